"""The doctor on real trainers, through its command and from Python. `make bench PARTS=doctor` tries many more."""

import json
import signal
import subprocess
import sys

import psutil
import pytest
from support import INTERRUPTIBLE, ROOT, is_alive, python, rlgrade, until, write

import rlkit
from benchmarks.subjects import TRAINERS, faulty_copies, script
from rlbase.errors import UsageError
from rlkit.probes.report import Report
from rlkit.probes.trainer import TrainerError

TABULAR = TRAINERS / "tabular.py"
MAKES = "import sys, time, gymnasium\nenv = gymnasium.make(sys.argv[1])\n"
STEPS = f"{MAKES}env.reset()\nenv.step(0)\n"


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    return faulty_copies(TRAINERS / "faults.toml", tmp_path_factory.mktemp("copies"))


def variant(folder, old, new):
    source = TABULAR.read_text("utf-8")
    assert source.count(old) == 1
    return script(write(folder, {"variant.py": source.replace(old, new)}) / "variant.py")


def test_a_right_trainer_passes_every_probe(tmp_path):
    done = rlgrade("doctor", "--gamma", 0.99, "--json", tmp_path / "report.json", "--", *script(TABULAR))
    report = json.loads((tmp_path / "report.json").read_text())
    assert done.returncode == 0 and "No fault found." in done.stdout and "missing PPO clip" in done.stdout
    assert (report["schema"], report["diagnoses"]) == (1, [])
    assert [probe["status"] for probe in report["probes"]] == ["pass"] * 10
    # The evidence was clear long before the trainer would have ended.
    assert all(run["steps"] < run["told_steps"] / 2 for run in report["probes"][1]["runs"])


@pytest.mark.long
def test_a_ppo_that_takes_a_time_limit_for_the_end_is_told_so_and_drawn(copies, tmp_path, offline_page):
    outputs = "--json", tmp_path / "report.json", "--out", tmp_path / "page"
    done = rlgrade("doctor", "--steps", 6000, *outputs, "--", *copies["ppo_time_limit_ends"].command)
    report = json.loads((tmp_path / "report.json").read_text())
    (diagnosis,) = report["diagnoses"]
    assert done.returncode == 1 and diagnosis["id"] == "time_limit_as_termination"
    printed = " ".join(done.stdout.split())
    assert all(diagnosis[key] in printed for key in ("message", "hint", "lesson"))
    statuses = {probe["id"]: probe["status"] for probe in report["probes"]}
    assert [statuses[name] for name in ("termination", "time_limit", "autoreset")] == ["pass", "fail", "skipped"]

    offline_page.set_viewport_size({"width": 375, "height": 800})
    offline_page.goto((tmp_path / "page" / "index.html").as_uri())
    assert offline_page.locator("#time_limit svg").count() == 4
    assert offline_page.evaluate("document.querySelector('#time_limit img').naturalWidth") > 0
    assert offline_page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize(
    "name",
    [
        "table_never_updated",
        pytest.param("table_updates_next_row", marks=pytest.mark.long),
        pytest.param("table_no_mask", marks=pytest.mark.long),
        "table_no_discount",
        pytest.param("table_reward_sign", marks=pytest.mark.long),
        "table_no_reset_after_cut",
        pytest.param("ppo_action_not_clipped", marks=pytest.mark.long),
    ],
)
def test_a_fault_is_named(copies, name):
    report = rlkit.doctor(copies[name].command, steps=6000, **copies[name].options)
    assert [diagnosis.id for diagnosis in report.diagnoses] == [copies[name].expect] and not report.passed


@pytest.mark.long
def test_an_allowed_finding_is_reported_and_is_no_fault(copies):
    report = rlkit.doctor(copies["table_reward_clipped"].command, steps=6000, allow=["rewards_clipped"])
    assert report.passed and [finding.id for finding in report.allowed] == ["rewards_clipped"]
    assert "skipped" not in [probe.status for probe in report.probes] and "Allowed:" in str(report)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("EPSILON = 0.2", "EPSILON = 0.97"),
        ("STEP_SIZE = 0.1", "STEP_SIZE = 0.0005"),
        (
            "        state = next_state\n",
            "        q *= _ > 12_000  # Learning starts late.\n        state = next_state\n",
        ),
    ],
    ids=["endless exploration", "slow", "late start"],
)
@pytest.mark.long
def test_a_slow_learner_is_not_called_faulty(tmp_path, old, new):
    assert rlkit.doctor(variant(tmp_path, old, new), steps=6000).diagnoses == []


def test_too_few_steps_are_inconclusive_even_for_a_faulty_trainer(copies):
    done = rlgrade("doctor", "--steps", 50, "--", *copies["table_never_updated"].command)
    assert done.returncode == 4 and "Inconclusive" in done.stdout and "20,000 steps" in done.stdout


def test_a_function_is_examined_in_subprocess_vector_environments():
    def train(env_id, steps, seed):
        import gymnasium

        envs = gymnasium.make_vec(env_id, 2, "async", {"context": "spawn"})
        envs.reset(seed=[seed, seed])
        for _ in range(steps):
            envs.step([0, 1])

    assert [diagnosis.id for diagnosis in rlkit.doctor(train, jobs=1).diagnoses] == ["one_seed_for_every_copy"]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import no_such_library", ["exit code 1", "never made the environment", "No module named"]),
        (f"{MAKES}env.action_space.low", ["actions in Discrete(2)", "--actions", "has no attribute 'low'"]),
        (MAKES, ["The trainer ended", "never stepped it", "It printed nothing"]),
        (f"{STEPS}print('<b>\\x1b[2Jlast words'); sys.exit(7)", ["exit code 7", "taken 1 steps", "last words"]),
        (f"{STEPS}import os; os.kill(os.getpid(), 9)", ["signal 9"]),
        (f"{MAKES}env.reset(); env.step([0, 1])", ["the action holds 2 numbers"]),
        (f"{MAKES}while True: env.reset()", ["without playing episodes"]),
    ],
)
def test_a_trainer_that_cannot_run_gets_the_cause_and_is_not_called_faulty(tmp_path, code, words):
    outputs = "--json", tmp_path / "report.json", "--out", tmp_path
    done = rlgrade("doctor", "--steps", 100, *outputs, "--", sys.executable, "-c", code, "{env}")
    assert done.returncode == 2 and all(word in done.stderr for word in words), done.stderr
    assert "\x1b" not in done.stderr and "<b>" not in (tmp_path / "index.html").read_text("utf-8")
    assert json.loads((tmp_path / "report.json").read_text())["diagnoses"] == []


def test_a_hung_trainer_raises_with_its_output():
    with pytest.raises(TrainerError, match=r"(?s)hung: it took no step for 2 seconds.*waiting"):
        rlkit.doctor([sys.executable, "-c", "import time; print('waiting'); time.sleep(99)", "{env}"], patience=2)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_behind(stop):
    code = "import subprocess, time; subprocess.Popen(['sleep', '99'], start_new_session=True); time.sleep(99)"
    command = [sys.executable, "-m", "rlgrade", "doctor", "--jobs", "2", "--", sys.executable, "-c", code, "{env}"]
    doctor = subprocess.Popen([*INTERRUPTIBLE, *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    until(lambda: len(psutil.Process(doctor.pid).children(recursive=True)) == 4, doctor)
    started = psutil.Process(doctor.pid).children(recursive=True)
    doctor.send_signal(stop)
    assert "Traceback" not in doctor.communicate()[1] and doctor.returncode == 130
    psutil.wait_procs([process for process in started if is_alive(process)], timeout=10)
    assert not any(map(is_alive, started))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--", "python", "train.py"], "needs {env}"),
        (["--", "python train.py {env}"], "separate words"),
        (["--gamma", "0.5", "--", "python", "{env}"], "gamma: Input should be greater than or equal to 0.9"),
        (["--allow", "clipping", "--", "python", "{env}"], "clipping is not a fault's id"),
        (["--json", ".", "--", "python", "{env}"], "is a folder"),
    ],
)
def test_a_wrong_call_is_explained(arguments, words):
    done = rlgrade("doctor", *arguments)
    assert done.returncode == 2 and words in done.stderr


def test_the_trainers_own_options_and_braces_reach_it_unchanged():
    words = ["--course", "x", "--help", '{"a": 1}', "steps={steps}", "$HOME"]
    code = "import sys; sys.exit(repr(sys.argv[2:]))"
    done = rlgrade("doctor", "--steps", 7, "--", sys.executable, "-c", code, "{env}", *words)
    assert repr([*words[:4], "steps=7", "$HOME"]) in done.stderr


def test_a_function_that_cannot_travel_is_explained():
    unfinished = (number for number in range(3))
    with pytest.raises(UsageError, match="Create that object inside the function"):
        rlkit.doctor(lambda env_id, steps, seed: next(unfinished))


def test_a_stored_report_opens():
    report = Report.model_validate_json((ROOT / "tests" / "stored" / "doctor-1.json").read_bytes())
    assert report.diagnoses[0].id == "time_limit_as_termination" and report.probes[1].runs[0].choices[0].total > 0


@pytest.mark.long
def test_the_manuals_test_passes_for_a_right_trainer_and_shows_the_fault_of_a_wrong_one(copies, tmp_path):
    example = (ROOT / "docs" / "doctor.md").read_text("utf-8").split("```python\n")[1].split("```")[0]
    write(tmp_path, {"test_trainer.py": example, "train.py": TABULAR.read_text("utf-8")})
    assert python("-m", "pytest", "-q", cwd=tmp_path).returncode == 0
    write(tmp_path, {"train.py": TABULAR.read_text("utf-8").replace("env.reset()", "env.reset(seed=1)")})
    assert "Every episode is reset with the same seed." in python("-m", "pytest", "-q", cwd=tmp_path).stdout
