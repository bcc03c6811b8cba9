"""run.py of the deep-RL project: its options, its files, stopping and going on, and its pages."""

import json
import signal
import subprocess
import sys
import zipfile

import gymnasium
import numpy as np
import pytest
import toy_support
from support import DEEP, INTERRUPTIBLE, ROOT, rows, until, write

import rlkit
from rlgrade.audit.variants import edited

pytestmark = pytest.mark.xdist_group("deep program")
SOLUTION = (DEEP.model_submission / "my_model.py").read_text("utf-8")
SHORT = ("--steps", 64, "--copies", 2, "--set", "rollout_steps=16", "--episodes", 2)


def train(folder, *arguments, implementation="solution"):
    options = ("--implementation", implementation, "--out", folder)
    return toy_support.rlgrade("--course", ROOT, "run", DEEP.name, *arguments, *options)


def record_in(folder):
    return json.loads((folder / "run.json").read_text("utf-8"))


class Odd(gymnasium.Env):
    """Has a dict for an observation, no time limit and no picture."""

    observation_space = gymnasium.spaces.Dict(
        cell=gymnasium.spaces.Discrete(3), level=gymnasium.spaces.Box(0, 1, (2, 1))
    )

    def __init__(self, action_space):
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return {"cell": 1, "level": self.np_random.random((2, 1), np.float32)}, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.reset()[0], float(np.sum(action)), self.np_random.random() < 0.2, False, {}


SPACES = {
    "OddShifted-v0": gymnasium.spaces.Discrete(3, start=-1),
    "OddUnbounded-v0": gymnasium.spaces.Box(-np.inf, np.inf, (2, 2)),
    "OddSeveral-v0": gymnasium.spaces.MultiDiscrete([2, 2]),
}
for name, space in SPACES.items():
    gymnasium.register(name, Odd, kwargs={"action_space": space})


@pytest.mark.parametrize("mode", ["same-step", "Next-Step"])
@pytest.mark.parametrize("env_id", ["OddShifted-v0", "OddUnbounded-v0"])
def test_unusual_spaces_are_trained_on(tmp_path, env_id, mode):
    done = train(tmp_path, env_id, *SHORT, "--autoreset", mode)
    assert done.returncode == 0 and "has no time limit" in done.stdout, done.stdout + done.stderr
    folder = tmp_path / "ppo" / env_id / "seed-0"
    assert [update["steps"] for update in record_in(folder)["updates"]] == [32, 64]
    assert rlkit.load_policy(folder / "policy").manifest.observations == 5
    assert "cannot draw itself" in (folder / "index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["Cartpole-v1"], "Did you mean: `CartPole`"),
        (["OddSeveral-v0"], "Only Discrete and a Box"),
        (["--set", "lr=0.1"], "The names are seed, total_steps"),
        (["--set", "epochs"], "NAME=VALUE"),
        (["--set", "gamma=1,5"], "The setting gamma"),
        (["--set", "learning_rate=nan"], "finite"),
        (["--steps", 5, "--set", "Total-Steps=6"], "given twice"),
        (["--name", "../up"], "--name is"),
        (["--name", "=sum"], "--name is"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(tmp_path, arguments, said):
    done = train(tmp_path, *arguments)
    assert done.returncode == 2 and said in done.stderr and not list(tmp_path.iterdir())


def test_the_page_has_five_curves_and_an_animation(tmp_path, offline_page):
    assert train(tmp_path, "CartPole-v1", "--steps", 2048, "--episodes", 1, "--set", " Epochs = 2").returncode == 0
    offline_page.goto((tmp_path / "ppo/CartPole-v1/seed-0/index.html").as_uri())
    titles = ["Return", "KL divergence", "Clip fraction", "Entropy", "Explained variance"]
    assert offline_page.locator("h2").all_text_contents() == ["The policy", *titles, "Settings"]
    images = offline_page.evaluate(
        "[...document.images].map(image => image.naturalWidth > 0 && image.src.slice(5, 14))"
    )
    assert images == ["image/gif", *["image/svg"] * 5]


def test_the_broken_trainers_have_a_page(tmp_path, offline_page):
    assert train(tmp_path, "--broken").returncode == 0
    offline_page.goto((tmp_path / "broken.html").as_uri())
    assert offline_page.locator("img").count() == 20
    failed = [section.count("FAIL") for section in offline_page.locator("section").all_text_contents()[1:]]
    assert failed == [2, 2, 0, 0]


@pytest.mark.long
def test_a_stopped_run_goes_on_and_is_not_mixed_with_another(tmp_path):
    plan = ["FrozenLake-v1", "--steps", 3200, "--copies", 2, "--set", "rollout_steps=16", "--set", "epochs=1"]
    # The third update waits to be stopped.
    waiting = '    if trainer["steps"] == 64:\n        __import__("time").sleep(600)\n    rate = annealed_rate('
    slow = write(tmp_path, {"slow.py": edited(SOLUTION, [("    rate = annealed_rate(", waiting)])}) / "slow.py"
    out = tmp_path / "runs"
    folder = out / "ppo/FrozenLake-v1/seed-0"
    command = [sys.executable, DEEP.folder / "run.py", *plan, "--implementation", slow, "--unchecked", "--out", out]
    with subprocess.Popen([*INTERRUPTIBLE, *map(str, command)], stdout=subprocess.PIPE, text=True) as process:
        until((folder / "run.json").exists, process)
        assert "Another process is training" in train(out, *plan).stderr
        process.send_signal(signal.SIGINT)
        assert "The same command goes on" in process.communicate()[0]
    before = record_in(folder)["updates"]
    other = train(out, *plan, "--set", "gamma=0.5")
    assert other.returncode == 2 and "gamma was 0.99, not 0.5" in other.stderr
    assert f"Going on from step {before[-1]['steps']}" in train(out, *plan).stdout
    updates = record_in(folder)["updates"]
    assert updates[: len(before)] == before and [update["steps"] for update in updates] == list(range(32, 3201, 32))
    assert [file.name for file in folder.glob("*.pt")] == ["trainer-100.pt"]


def test_a_run_that_raises_is_counted_and_the_others_go_on(tmp_path):
    raising = '    if settings["seed"] == 1:\n        raise ValueError("<b>diverged</b>")\n    rate = annealed_rate('
    file = write(tmp_path, {"raises.py": edited(SOLUTION, [("    rate = annealed_rate(", raising)])}) / "raises.py"
    done = train(tmp_path / "runs", "OddShifted-v0", *SHORT, "--seeds", 3, "--unchecked", implementation=file)
    assert done.returncode == 1 and "raises.py" in done.stderr
    scores = rows(tmp_path / "runs/scores.csv")
    assert [(row["seed"], row["score"] == "failed") for row in scores] == [
        *[("0", False)] * 2,
        ("1", True),
        *[("2", False)] * 2,
    ]
    assert "&lt;b&gt;diverged" in (tmp_path / "runs/ppo/OddShifted-v0/seed-1/index.html").read_text("utf-8")


def test_code_that_fails_its_checks_is_not_trained(tmp_path):
    done = train(tmp_path / "runs", *SHORT, implementation=DEEP.template / "my_model.py")
    assert done.returncode == 1 and "this needs stage 1" in done.stdout and not (tmp_path / "runs").exists()


def test_stored_runs_of_the_first_version_go_on(tmp_path):
    zipfile.ZipFile(ROOT / "tests/stored/ppo-runs-1.zip").extractall(tmp_path)
    done = train(tmp_path, "CartPole-v1", "--seeds", 2, "--steps", 2048, "--episodes", 2)
    assert "Seed 0 was finished before" in done.stdout and "Going on from step 1,024" in done.stdout
    assert [row["seed"] for row in rows(tmp_path / "scores.csv")] == ["0", "0", "1", "1"]

    file = tmp_path / "ppo/CartPole-v1/seed-0/run.json"
    file.write_text(file.read_text("utf-8").replace('"schema":1', '"schema":2'), "utf-8")
    done = train(tmp_path, "CartPole-v1", "--steps", 2048)
    assert done.returncode == 2 and "run.json cannot be read: schema" in done.stderr
