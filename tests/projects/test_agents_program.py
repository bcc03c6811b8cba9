"""The multi-agent project's run.py: actors, a cluster, checkpoints and the page."""

import json
import shutil
import subprocess
import sys
from base64 import b64decode

import pytest
from safetensors import safe_open
from safetensors.numpy import save_file
from support import AGENTS, rlgrade, until, write

pytestmark = pytest.mark.xdist_group("agents")
EXAMPLES, OUTPUTS = AGENTS.folder / "examples", ("summary.json", "controller.jsonl")
# Uneven shards, a rule that acts, and a rate that is held back: all that a run has to keep.
CONFIG = (EXAMPLES / "roads.toml").read_text(
    "utf-8"
) + "every = 3\n[learning]\nepisodes = 103\nshards = 5\nrate = 0.5\n"


def command(config, out, *flags):
    return ["run", AGENTS.name, config, "--out", out, "--implementation", "solution", *flags]


def train(config, out, *flags):
    done = rlgrade(*command(config, out, *flags))
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def start(config, out, *flags):
    arguments = [sys.executable, "-m", "rlgrade", *map(str, command(config, out, *flags))]
    return subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def outputs(out):
    return [(out / name).read_bytes() for name in OUTPUTS]


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    files = {"c.toml": CONFIG, "roads.py": (EXAMPLES / "roads.py").read_bytes()}
    return write(tmp_path_factory.mktemp("agents"), files) / "c.toml"


@pytest.fixture(scope="module")
def unbroken(config):
    out = config.parent / "unbroken"
    assert "150/150" in train(config, out, "--actors", 1)
    events = {json.loads(line)["event"] for line in (out / "controller.jsonl").read_text("utf-8").splitlines()}
    assert events == {"weights updated", "weights held back", "world changed"}
    return out


@pytest.mark.long
def test_a_killed_run_goes_on_with_other_actors_and_ends_the_same(tmp_path, config, unbroken):
    with start(config, tmp_path, "--actors", 2) as process:
        until((tmp_path / "checkpoint.safetensors").exists, process)
        process.kill()
    assert not (tmp_path / "summary.json").exists()
    assert "Going on from update" in train(config, tmp_path, "--actors", 3)
    assert outputs(tmp_path) == outputs(unbroken)


@pytest.mark.long
def test_an_alert_that_no_longer_holds_says_so(tmp_path):
    """The rule mends the collapse that the run starts in."""
    early = (EXAMPLES / "governed.toml").read_text("utf-8") + "[monitor]\nwindow = 5\nfloor = 0.4\n"
    said = train(write(tmp_path, {"c.toml": early}) / "c.toml", tmp_path / "out")
    assert next(line for line in said.splitlines() if "collapsed" in line).endswith(" Not so at the end.")


@pytest.mark.long
def test_a_finished_run_can_be_made_longer(tmp_path, config, unbroken):
    (shorter := config.with_name("shorter.toml")).write_text(CONFIG.replace("updates = 150", "updates = 47"))
    train(shorter, tmp_path)
    assert "Going on from update 47" in train(config, tmp_path)
    assert outputs(tmp_path) == outputs(unbroken)


@pytest.mark.long
def test_a_cluster_that_loses_a_worker_gives_the_same(tmp_path, config, unbroken, cluster):
    cluster.add_workers(2)
    with start(config, out := tmp_path / "out", "--scheduler", cluster.address) as process:
        until((out / "checkpoint.safetensors").exists, process)
        cluster.workers[0].kill()
        assert not (out / "summary.json").exists()
        said = process.communicate()[0]
    assert process.returncode == 0, said
    assert outputs(out) == outputs(unbroken)


@pytest.mark.parametrize(
    ("fault", "said"), [("seed", "its seed is 0, and yours is 5"), ("cut", "is damaged"), ("newer", "version 2")]
)
def test_a_checkpoint_that_does_not_fit_is_refused_and_kept(tmp_path, config, unbroken, fault, said):
    file = shutil.copytree(unbroken, tmp_path / "out") / "checkpoint.safetensors"
    if fault == "cut":
        file.write_bytes(file.read_bytes()[:-9])
    if fault == "newer":
        with safe_open(unbroken / file.name, "numpy") as opened:
            save_file(opened.get_tensors(), file, opened.metadata() | {"schema": "2"})
    before, done = file.read_bytes(), rlgrade(*command(config, file.parent, *["--seed", 5] * (fault == "seed")))
    assert done.returncode == 2 and said in done.stderr and file.read_bytes() == before


def test_the_page_shows_the_returns_the_optimum_the_stock_and_the_alerts(tmp_path, browser):
    config = shutil.copy(EXAMPLES / "hacked.toml", tmp_path / "<b>hacked.toml")
    said, page = train(config, tmp_path / "out"), browser.new_page(offline=True)
    summary = json.loads((tmp_path / "out" / "summary.json").read_text("utf-8"))
    assert summary["schema"] == 1 and f"At update {summary['alerts']['hacked']}, hacked" in said
    assert "Not so" not in next(line for line in said.splitlines() if "collapsed" in line)
    page.goto((tmp_path / "out" / "index.html").as_uri())
    assert page.inner_text("h1") == "Training with <b>hacked.toml"
    team, each, stock = (
        b64decode(image.get_attribute("src").partition(",")[2]).decode() for image in page.locator("img").all()
    )
    assert all(word in team for word in ("yield", "pay", "optimum", "fixed rule", "hacked", "collapsed"))
    assert all(word in each for word in ("agent 0", "agent 1", "optimum / 2")) and "floor" in stock
    assert str(summary["alerts"]["hacked"]) in page.locator("tr", has_text="pay had risen").inner_text()
    page.close()


def test_unfinished_functions_do_not_train(tmp_path):
    done = rlgrade("run", AGENTS.name, "--implementation", "starter", "--out", tmp_path / "out")
    assert done.returncode == 1 and "this needs stage 1" in done.stdout + done.stderr
    assert not (tmp_path / "out").exists()
