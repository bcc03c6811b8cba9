"""A failure of the machine is retried, and is then an error. It is never a verdict, a reward or evidence."""

import json
import os
import shlex
import subprocess
from contextlib import suppress

import psutil
import pytest
from accident_support import PAUSE, kill_the_pausing_worker, start
from support import results, rows, until, write
from toy_support import COMMAND, PROJECT, SOLUTION, rlgrade

from rlbase.errors import MachineError
from rlbase.sandbox import health
from rlbase.sandbox.backends import why_unusable
from rlbase.temporary import temporary_folder

GRADE = ["grade", "class", "--project", PROJECT.name, "--out", "out"]
GRADER = [*COMMAND, *GRADE]


def points(folder):
    return [(row["status"], row["points"]) for row in rows(folder / "out/grades.csv")]


@pytest.mark.parametrize("backend", ["bubblewrap", "sandlock"])
def test_a_worker_that_is_killed_once_costs_nothing(tmp_path, backend):
    if reason := why_unusable(backend):
        pytest.skip(reason)
    write(tmp_path, {"class/a/my_model.py": PAUSE + SOLUTION})
    with start([*GRADER, "--sandbox", backend], tmp_path) as grader:
        kill_the_pausing_worker(grader)
        said = grader.stdout.read()
    assert (grader.returncode, points(tmp_path)) == (0, [("graded", "40")]), said


def test_a_death_that_repeats_is_the_submissions_own_and_one_learner_can_be_graded_again(tmp_path):
    fatal = SOLUTION + "\ndef returns_to_go(rewards):\n    import os\n    os.kill(os.getpid(), 9)\n"
    write(tmp_path, {"class/a/my_model.py": fatal, "class/b/notes.txt": ""})
    assert rlgrade(*GRADE, cwd=tmp_path).returncode == 0
    assert points(tmp_path) == [("graded", "33.33"), ("graded", "0")]
    assert "SIGKILL" in json.dumps(results(tmp_path / "out"))
    again = rlgrade(*GRADE, "--regrade", "a", cwd=tmp_path)
    assert "1 of the results still stood and were kept, and 1 are new" in again.stdout
    assert results(tmp_path / "out")["a"]["changes"]["cause"] == "the instructor asked for it"
    unknown = rlgrade(*GRADE, "--regrade", "c", cwd=tmp_path)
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
    write(tmp_path, {"class/a/my_model.py": f"{PAUSE}print('a line')\n{SOLUTION}"})
    small = write(tmp_path / "small", {})
    fill = f"read line; head -c 20000000 /dev/zero > {small}/filler"
    script = f"{shlex.join([*GRADER, '--no-sandbox'])} & {fill}; wait $!"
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
    assert rlgrade(*GRADE, cwd=tmp_path).returncode == 0 and points(tmp_path) == [("graded", "40")]


def test_the_next_run_removes_what_a_killed_one_left_and_nothing_in_use(tmp_path, monkeypatch):
    write(tmp_path, {"class/a/my_model.py": PAUSE + SOLUTION, "tmp/rlgrade-notes/mine.txt": ""})
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    with temporary_folder() as in_use:
        with start(GRADER, tmp_path, env=environment) as grader:
            until(lambda: list(tmp_path.glob("tmp/*/submission/my_model.py")), grader)
            grader.kill()
        assert len(list(tmp_path.glob("tmp/*"))) == 3
        assert subprocess.run(GRADER, cwd=tmp_path, env=environment).returncode == 0
        assert {folder.name for folder in tmp_path.glob("tmp/*")} == {in_use.name, "rlgrade-notes"}
