"""A failure of the machine is retried, and is then an error. It is never a verdict, a reward or evidence."""

import json
import os
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import pytest
from promotion_support import OLD, SCRIPT, Team
from support import EPISODES, results, rlgrade, rows, until, write

import rlkit
from rlbase.errors import MachineError
from rlbase.sandbox import health
from rlbase.sandbox.backends import why_unusable
from rlbase.temporary import temporary_folder
from rlgrade.audit.samples import complete

MODEL = complete(EPISODES)["my_model.py"].decode()
# Starting a child marks the moment at which the test kills its parent.
PAUSE = "import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'import time; time.sleep(1) # pausing'])\n"
GRADE = [sys.executable, "-m", "rlgrade", "grade", "class", "--project", EPISODES.name, "--out", "out"]
POLICY = rlkit.from_arrays([([[0, 0, 0], [0, 0, 1]], None)])


def start(command, folder, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(list(map(str, command)), cwd=folder, **pipes, **options)


def kill_the_pausing_worker(ours):
    def pausing():
        with suppress(psutil.Error):
            children = psutil.Process(ours.pid).children(True)
            return next((one.parent() for one in children if "".join(one.cmdline()).endswith("# pausing")), None)

    until(pausing, ours).kill()


def points(folder):
    return [(row["status"], row["points"]) for row in rows(folder / "out/grades.csv")]


@pytest.mark.parametrize("backend", ["bubblewrap", "sandlock"])
def test_a_worker_that_is_killed_once_costs_nothing(tmp_path, backend):
    if reason := why_unusable(backend):
        pytest.skip(reason)
    write(tmp_path, {"class/a/my_model.py": PAUSE + MODEL})
    with start([*GRADE, "--sandbox", backend], tmp_path) as grader:
        kill_the_pausing_worker(grader)
        said = grader.stdout.read()
    assert (grader.returncode, points(tmp_path)) == (0, [("graded", "40")]), said


def test_a_death_that_repeats_is_the_submissions_own_and_one_learner_can_be_graded_again(tmp_path):
    fatal = MODEL + "\ndef episode_seed(root, index):\n    import os\n    os.kill(os.getpid(), 9)\n"
    write(tmp_path, {"class/a/my_model.py": fatal, "class/b/notes.txt": ""})
    assert subprocess.run(GRADE, cwd=tmp_path).returncode == 0
    assert points(tmp_path) == [("graded", "30"), ("graded", "0")] and "SIGKILL" in json.dumps(
        results(tmp_path / "out")
    )
    again = rlgrade(*GRADE[3:], "--regrade", "a", cwd=tmp_path)
    assert "1 of the results still stood and were kept, and 1 are new" in again.stdout
    assert results(tmp_path / "out")["a"]["changes"]["cause"] == "the instructor asked for it"
    unknown = rlgrade(*GRADE[3:], "--regrade", "c", cwd=tmp_path)
    assert unknown.returncode == 2 and "nothing from 'c'" in unknown.stderr


@pytest.mark.parametrize(
    ("attempts", "expected"),
    [
        (["", "unused"], 0),
        (["here", ""], 1),
        (["here", "here"], 1),
        (["here", "there", ""], 2),
        (["here", "there", "elsewhere"], 2),
        ([OSError(), ""], 1),
        ([MachineError(), "here", "there"], None),
        ([MachineError()] * 3, None),
    ],
)
def test_which_attempt_counts(monkeypatch, attempts, expected):
    monkeypatch.setattr(health, "PAUSE_SECONDS", 0)
    numbered = enumerate(attempts)

    def attempt():
        number, event = next(numbered)
        if isinstance(event, Exception):
            raise event
        return number, {event} - {""}

    if expected is None:
        with pytest.raises(MachineError, match="3 tries"):
            health.with_retries(attempt, "none")
    else:
        assert health.with_retries(attempt, "none") == expected


def test_a_death_that_repeats_while_the_kernel_kills_for_memory_is_an_error(monkeypatch):
    monkeypatch.setattr(health, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(health, "_out_of_memory_kills", iter(range(100)).__next__)
    with pytest.raises(MachineError, match="ran out of memory"):
        health.with_retries(lambda: ("a verdict", {"here"}), "none")


def test_a_temporary_folder_that_fills_up_gives_an_error_and_then_the_grade(tmp_path):
    if reason := why_unusable("bubblewrap"):
        pytest.skip(f"The small disk is made with bubblewrap: {reason}")
    write(tmp_path, {"class/a/my_model.py": f"{PAUSE}print('a line')\n{MODEL}"})
    small = write(tmp_path / "small", {})
    fill = f"read line; head -c 20000000 /dev/zero > {small}/filler"
    script = f"{shlex.join([*GRADE, '--no-sandbox'])} & {fill}; wait $!"
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", 8_000_000, "--tmpfs", small, "--setenv", "TMPDIR", small]
    with start([*small_disk, "sh", "-c", script], tmp_path, stdin=subprocess.PIPE) as grader:

        def is_pausing():
            with suppress(psutil.Error):
                return any(
                    "".join(c.cmdline()).endswith("# pausing") for c in psutil.Process(grader.pid).children(True)
                )

        until(is_pausing, grader)
        said = grader.communicate("\n")[0]
    assert (grader.returncode, points(tmp_path)) == (3, [("error", "")]) and "No space left on device" in said
    assert subprocess.run(GRADE, cwd=tmp_path).returncode == 0 and points(tmp_path) == [("graded", "40")]


def test_the_next_run_removes_what_a_killed_one_left_and_nothing_in_use(tmp_path, monkeypatch):
    write(tmp_path, {"class/a/my_model.py": PAUSE + MODEL, "tmp/rlgrade-notes/mine.txt": ""})
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    with temporary_folder() as in_use:
        with start(GRADE, tmp_path, env=environment) as grader:
            until(lambda: list(tmp_path.glob("tmp/*/submission/my_model.py")), grader)
            grader.kill()
        assert len(list(tmp_path.glob("tmp/*"))) == 3
        assert subprocess.run(GRADE, cwd=tmp_path, env=environment).returncode == 0
        assert {folder.name for folder in tmp_path.glob("tmp/*")} == {in_use.name, "rlgrade-notes"}


def test_killing_an_episode_of_the_incumbent_promotes_nobody(tmp_path):
    team = Team.start(tmp_path, ("improvement = 1", 'improvement = 1\nrule = "point"'))
    write(tmp_path, {"table.py": PAUSE + SCRIPT})
    team.judge("old", OLD)
    assert team.run("promote", "old").code == 0
    with closing(sqlite3.connect(team.registry / "episodes.sqlite", isolation_level=None)) as cache:
        incumbents = [key for (key,) in cache.execute("SELECT key FROM outcomes")]
        team.judge("equal", [*OLD, 10])
        cache.executemany("DELETE FROM outcomes WHERE key = ?", [(key,) for key in incumbents])
    with start(team.command("evaluate", "equal", team.rules), tmp_path) as evaluation:
        kill_the_pausing_worker(evaluation)
        said = evaluation.stdout.read()
    record = team.evaluate("equal")
    assert evaluation.returncode in (4, 5) and record["differences"] == [0, 0, 0], said


@pytest.mark.parametrize(
    "row",
    [
        "{",
        "[]",
        b"\xff",
        '{"status": "ok"}',
        json.dumps(
            {
                "status": "crash",
                "reward": None,
                "length": None,
                "violations": 0,
                "detail": "ended by SIGKILL",
                "sandbox": "none",
            }
        ),
    ],
    ids=["cut", "list", "bytes", "keys", "killed once"],
)
def test_a_cached_row_that_cannot_be_trusted_is_played_again(tmp_path, row):
    def evaluate():
        return rlkit.evaluate(POLICY, "corridor", 2, cache=tmp_path / "cache", implementation="solution")

    first = evaluate()
    with closing(sqlite3.connect(tmp_path / "cache", isolation_level=None)) as cache:
        cache.execute("UPDATE outcomes SET outcome = ? WHERE key = (SELECT min(key) FROM outcomes)", [row])
    assert [(answer.ran, answer.rewards) for answer in (evaluate(), evaluate())] == [
        (1, first.rewards),
        (0, first.rewards),
    ]
