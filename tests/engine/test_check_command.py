"""`rlgrade check` and `rlgrade assess`, which the learner's scripts run."""

import json
import os
import signal
import subprocess
from itertools import takewhile

import pytest
from support import INTERRUPTIBLE, edit, messages, python, write
from toy_support import (
    COMMAND,
    PROJECT,
    SOLUTION,
    STAGE_ONE,
    TEMPLATE,
    copy_project,
    copy_submission,
    rlgrade,
    rlgrade_process,
)

from rlgrade.audit.variants import edited

ASSESS = ["assess", PROJECT.name]


def check(folder, source, stage, **files):
    write(folder, {"mine.py": source, **files})
    done = rlgrade(
        "check", PROJECT.name, "--implementation", "mine.py", "--stage", stage, "--report", "out.json", cwd=folder
    )
    report = json.loads((folder / "out.json").read_text())
    assert report["schema"] == 1 and done.stdout.splitlines()[-1].startswith("Next: ")
    return done, report["stages"]


def statuses(stages):
    return [stage["status"] for stage in stages]


def test_the_solution_passes():
    done = rlgrade("check", PROJECT.name, "--implementation", "solution", "--stage", "all")
    assert (done.returncode, done.stdout.count(": pass"), done.stderr) == (0, 3, "")


def test_the_template_is_not_implemented(tmp_path):
    done, stages = check(tmp_path, TEMPLATE, 3)
    assert (done.returncode, statuses(stages)) == (1, ["not_implemented"] * 3)
    assert "reset is not implemented" in done.stdout and "--stage 1" in done.stdout.splitlines()[-1]


def test_a_failure_shows_input_result_expectation_and_clause(tmp_path):
    done, stages = check(tmp_path, edited(SOLUTION, [("not terminated and ", "")]), 3)
    assert (done.returncode, statuses(stages)) == (1, ["fail", "skipped", "pass"])
    assert messages(stages[0]).splitlines()[2:5] == [
        "  Input:    step(position=2, elapsed=1, action=1, horizon=2)",
        "  Got:      True",
        "  Expected: False",
    ]
    assert "wrong at ['truncated']" in done.stdout and "Contract: Reaching the goal is termination" in done.stdout
    (finding,) = stages[0]["findings"]
    assert finding["mistake"] == "both_endings_at_once" and "Hint: " in done.stdout
    assert f"Lesson:   projects/{PROJECT.name}/lessons/walk-01.ipynb#Two-ways-to-end" in done.stdout
    assert "episode_return was skipped, because step did not pass" in messages(stages[1])
    assert stages[1]["checks"]["returns_are_suffix_sums"] == "pass"


def test_an_exception_shows_the_learners_line_and_print_and_none_of_our_frames(tmp_path):
    helper = "def moved(state):\n    print('so far so good')\n    return state.cell\n"
    source = edited(STAGE_ONE, [("    moved = ", "    from helper import moved\n    moved(position)\n    moved = ")])
    done, _ = check(tmp_path, source, 1, **{"helper.py": helper})
    assert "AttributeError" in done.stdout and "helper.py, line 3: return state.cell" in done.stdout
    assert "so far so good" in done.stdout
    assert "Traceback" not in done.stdout + done.stderr and "rlgrade" not in done.stdout + done.stderr


def test_a_branch_that_is_still_a_stub_is_not_a_failure(tmp_path):
    source = edited(SOLUTION, [("    if count < 2:\n", "    if count < 2:\n        raise NotImplementedError\n")])
    _, stages = check(tmp_path, source, 3)
    assert statuses(stages) == ["pass", "pass", "not_implemented"]


def test_slow_code_gets_its_functions_advice_and_later_stages_still_run(tmp_path):
    project = copy_project(tmp_path / "course", reference=False)
    edit(project.folder / "project.toml", 'title = "returns"', 'title = "returns"\nseconds = 1')
    slow = edited(SOLUTION, [("    return sum(rewards)", "    __import__('time').sleep(60)")])
    done = rlgrade(
        "--course",
        project.course,
        "check",
        project.name,
        "--implementation",
        write(tmp_path / "mine", {"my_model.py": slow}),
    )
    assert "timed out" in done.stdout and "Walk only once." in done.stdout and "estimates: pass" in done.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "no-such-project"],
        ["check", PROJECT.name, "--implementation", "no-such-file.py"],
        ["check", PROJECT.name, "--implementation", "starter", "--stage", "4"],
        ["check", PROJECT.name, "--implementation", "starter", "--report", "."],
        ["assess", PROJECT.name, "--submission", "."],
        ["assess", PROJECT.name, "--submission", ".", "--task", "4"],
        ["grade", "nowhere", "--project", PROJECT.name, "--out", "out"],
        ["grade", ".", "--project", PROJECT.name, "--out", "out", "--timeout", "nan"],
        ["grade", ".", "--project", PROJECT.name, "--out", "out", "--jobs", "0"],
        ["report", "."],
    ],
)
def test_a_wrong_call_exits_2_and_writes_nothing(tmp_path, arguments):
    done = rlgrade(*arguments, cwd=tmp_path)
    assert done.returncode == 2 and done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_one_task_keeps_the_others_evidence_and_a_preview_never_says_accept(tmp_path):
    folder = copy_submission(tmp_path / "mine")
    before = json.loads((folder / "evidence.json").read_text())["tasks"]
    edit(folder / "report.md", "[x] (b) One enters", "[ ] (b) One enters", "[ ] (a) Both ran", "[x] (a) Both ran")
    done = rlgrade(*ASSESS, "--submission", folder, "--task", 1)
    assert done.returncode == 0 and "Endings: ready" in done.stdout and "Overall" not in done.stdout
    after = json.loads((folder / "evidence.json").read_text())["tasks"]
    assert after["sampling"] == before["sampling"] and after["endings"]["made_at"] != before["endings"]["made_at"]
    assert "accept" not in done.stdout + (folder / "preview.html").read_text("utf-8")


def test_the_preview_tells_sound_evidence_from_an_open_claim(tmp_path):
    folder = copy_submission(tmp_path / "mine")
    edit(folder / "report.md", "[x] (b) One enters", "[ ] (b) One enters")
    done = rlgrade(*ASSESS, "--submission", folder, "--task", 1)
    assert done.returncode == 1 and "Endings: incomplete\n  The evidence holds." in done.stdout


def test_pack_warns_of_an_inconsistent_preview_until_it_is_put_right(tmp_path):
    folder = copy_submission(tmp_path / "mine")
    too_tight = "tolerance = 0.5", "tolerance = 1e-6"
    for change, code in ((too_tight, 1), (too_tight[::-1], 0)):
        edit(folder / "protocol.toml", *change)
        assert rlgrade(*ASSESS, "--submission", folder, "--task", 2).returncode == code
        done = rlgrade("pack", PROJECT.name, "--submission", folder)
        assert (done.returncode, done.stdout.count("sampling said inconsistent")) == (code, code)


def test_the_templates_preview_is_incomplete_and_a_damaged_evidence_file_is_kept(tmp_path):
    folder = write(copy_submission(tmp_path / "mine", PROJECT.template), {"evidence.json": "{half"})
    done = rlgrade(*ASSESS, "--submission", folder)
    assert (done.returncode, done.stdout.count(": incomplete")) == (1, 4)
    assert [file.read_text() for file in folder.glob("evidence*")] == ["{half"]


def test_watch_checks_again_after_each_save_until_ctrl_c(tmp_path):
    file = write(tmp_path, {"my_model.py": TEMPLATE}) / "my_model.py"
    command = [*INTERRUPTIBLE, *COMMAND, "check", PROJECT.name, "--implementation", file, "--stage", "1", "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watcher:

        def next_round():
            return "".join(takewhile(lambda line: not line.startswith("Watching"), watcher.stdout))

        try:
            assert "not implemented" in next_round()
            file.unlink()
            assert "There is no file" in next_round()
            write(tmp_path, {"my_model.py": "from helper import *", "helper.py": "def reset(:"})
            assert "helper.py, line 1" in next_round()
            write(tmp_path, {"helper.py": STAGE_ONE})
            assert "moves: pass" in next_round()
            watcher.send_signal(signal.SIGINT)
            assert (watcher.wait(60), watcher.stdout.read().strip()) == (0, "")
        finally:
            watcher.kill()


def test_a_learners_commands_import_nothing_that_only_unix_has(tmp_path):
    """Libraries may, behind their own guards. mypy checks the calls, with `--platform win32`."""
    guard = """
import builtins
real = builtins.__import__
def guarded(name, globals=None, *arguments, **options):
    if name in ("fcntl", "grp", "pty", "pwd", "resource", "sandlock", "termios"):
        assert not (globals or {}).get("__name__", "").startswith("rlgrade"), name
    return real(name, globals, *arguments, **options)
builtins.__import__ = guarded
"""
    # The worker gets the guard too.
    environment = os.environ | {"PYTHONPATH": str(write(tmp_path / "guard", {"sitecustomize.py": guard}))}
    folder = copy_submission(tmp_path / "mine")
    done = rlgrade_process(*ASSESS, "--submission", folder, "--task", 1, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    assert "AssertionError: pwd" in python("-c", "__name__ = 'rlgrade'; import pwd", env=environment).stderr
