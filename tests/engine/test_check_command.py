"""check.py and check_assessments.py, as a learner runs them."""

import json
import os
import re
import signal
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest
from support import (
    INTERRUPTIBLE,
    PROJECT,
    ROOT,
    SOLUTION,
    STAGE_ONE,
    TEMPLATE,
    copy_course,
    copy_submission,
    edit,
    long_session,
    messages,
    python,
    rlgrade,
    write,
)

from rlgrade.audit.variants import edited
from rlgrade.judge.answers import Recorded
from rlgrade.judge.check import Run

CHECK = PROJECT.folder / "tests" / "check.py"
ASSESS = ROOT / "assessments" / "check_assessments.py"


def check(folder, source, stage, **files):
    write(folder, {"mine.py": source, **files})
    done = python(CHECK, "--implementation", "mine.py", "--stage", stage, "--report", "out.json", cwd=folder)
    report = json.loads((folder / "out.json").read_text())
    assert report["schema"] == 1 and done.stdout.splitlines()[-1].startswith("Next: ")
    return done, report["stages"]


def statuses(stages):
    return [stage["status"] for stage in stages]


@pytest.fixture
def handout(tmp_path):
    """The course without its reference."""
    return copy_course(tmp_path)


def test_the_solution_passes():
    done = python(CHECK, "--implementation", "solution", "--stage", "all")
    assert (done.returncode, done.stdout.count(": pass"), done.stderr) == (0, 5, "")


def test_the_template_is_not_implemented(tmp_path):
    done, stages = check(tmp_path, TEMPLATE, 5)
    assert (done.returncode, statuses(stages)) == (1, ["not_implemented"] * 5)
    assert "reset is not implemented" in done.stdout and "--stage 1" in done.stdout.splitlines()[-1]


def test_a_failure_shows_input_result_expectation_and_clause(tmp_path):
    done, stages = check(tmp_path, edited(SOLUTION, [("live & ~terminated & (", "live & (")]), 3)
    assert (done.returncode, statuses(stages)) == (1, ["fail", "skipped", "pass"])
    assert messages(stages[0]).splitlines()[2:5] == [
        "  Input:    step(State(position=2, elapsed=1, done=False), action=1, horizon=2)",
        "  Got:      terminated=True, truncated=True, done=True",
        "  Expected: terminated=True, truncated=False, done=True",
    ]
    assert "Contract: Reaching the goal is termination" in done.stdout
    (finding,) = stages[0]["findings"]
    assert finding["mistake"] == "both_endings_at_once" and "Hint: " in done.stdout
    assert f"Lesson:   projects/{PROJECT.name}/lessons/rl-01.ipynb#Two-ways-to-end" in done.stdout
    assert "rollout was skipped, because step did not pass" in messages(stages[1])
    assert stages[1]["checks"]["returns_are_suffix_sums"] == "pass"


def test_an_exception_shows_the_learners_line_and_print_and_none_of_our_frames(tmp_path):
    helper = "def moved(state):\n    print('so far so good')\n    return state.cell\n"
    source = edited(STAGE_ONE, [("    live = ~state.done\n", "    from helper import moved\n    moved(state)\n")])
    done, _ = check(tmp_path, source, 1, **{"helper.py": helper})
    assert "AttributeError" in done.stdout and "helper.py, line 3: return state.cell" in done.stdout
    assert "so far so good" in done.stdout
    assert "Traceback" not in done.stdout + done.stderr and "rlgrade" not in done.stdout + done.stderr


def test_a_method_that_is_still_a_stub_is_not_a_failure(tmp_path):
    source = edited(
        SOLUTION, [('    elif method == "ppo":\n', '    elif method == "ppo":\n        raise NotImplementedError\n')]
    )
    _, stages = check(tmp_path, source, 4)
    assert statuses(stages) == ["pass", "pass", "pass", "not_implemented"]


def test_a_loop_over_environments_is_told_to_vectorise(tmp_path, handout):
    slow = "    __import__('time').sleep(batch_size / 100)\n    keys ="
    write(tmp_path, {"slow.py": edited(SOLUTION, [("    keys =", slow)])})
    edit(
        handout / "projects" / PROJECT.name / "project.toml",
        '"stage2_collector"\nseconds = 60',
        '"stage2_collector"\nseconds = 2',
    )
    done = python(handout / CHECK.relative_to(ROOT), "--implementation", tmp_path / "slow.py", "--stage", 3)
    assert "timed out" in done.stdout and "must be vectorised" in done.stdout
    assert "gradient verification: pass" in done.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "no-such-project"],
        ["check", PROJECT.name, "--implementation", "no-such-file.py"],
        ["check", PROJECT.name, "--implementation", "starter", "--stage", "6"],
        ["check", PROJECT.name, "--implementation", "starter", "--report", "."],
        ["assess", PROJECT.name, "--submission", "."],
        ["assess", PROJECT.name, "--submission", ".", "--task", "7"],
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


def test_without_the_reference_a_learner_can_start_and_check_but_not_see_the_solution(handout):
    script = handout / CHECK.relative_to(ROOT)
    assert "rlgrade start" in python(script).stderr
    solution = python(script, "--implementation", "solution")
    assert solution.returncode == 2 and "instructors' copy" in solution.stderr
    mine = write(script.parents[1], {"my_model.py": STAGE_ONE}) / "my_model.py"
    start = f"from rlgrade.cli import main; main(['start', {PROJECT.name!r}], {str(handout)!r})"
    assert python("-c", start).returncode == 0
    assert mine.read_text("utf-8") == STAGE_ONE and mine.with_name("protocol.toml").exists()
    assert python(script, "--stage", 1).returncode == 0


def test_a_python_without_the_packages_hands_over_to_the_venv_or_says_how_to_set_up(handout):
    bare = [sys.executable, "-I", "-S", handout / ASSESS.relative_to(ROOT)]
    done = subprocess.run(bare, capture_output=True, text=True)
    assert done.returncode == 2 and "make setup" in done.stderr
    write(handout, {".venv/bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'})
    Path(handout, ".venv/bin/python").chmod(0o755)
    assert subprocess.run(bare, capture_output=True).returncode == 0


def test_a_wrong_worked_example_in_the_brief_is_noticed(handout):
    edit(handout / "assessments" / "rl.md", "| -3.6 | -3.6 | flat |", "| -3.6 | -3 | flat |")
    done = python(handout / ASSESS.relative_to(ROOT))
    assert done.returncode == 1 and "ratio 0.75 and target -4" in done.stdout


def test_one_task_keeps_the_others_evidence_and_a_preview_never_says_accept(tmp_path):
    folder = copy_submission(tmp_path / "mine")
    before = json.loads((folder / "evidence.json").read_text())["tasks"]
    edit(folder / "report.md", "[x] (b) One enters", "[ ] (b) One enters", "[ ] (a) Both ran", "[x] (a) Both ran")
    done = python(ASSESS, "--submission", folder, "--task", 1)
    assert done.returncode == 0 and "Boundary: ready" in done.stdout and "Overall" not in done.stdout
    after = json.loads((folder / "evidence.json").read_text())["tasks"]
    assert after["evaluation"] == before["evaluation"] and after["boundary"]["made_at"] != before["boundary"]["made_at"]
    assert "accept" not in done.stdout + (folder / "preview.html").read_text("utf-8")


def test_the_preview_tells_sound_evidence_from_an_open_claim(tmp_path):
    folder = copy_submission(tmp_path / "mine")
    edit(folder / "report.md", "[x] (b) One enters", "[ ] (b) One enters")
    done = python(ASSESS, "--submission", folder, "--task", 1)
    assert done.returncode == 1 and "Boundary: incomplete\n  The evidence holds." in done.stdout


def test_pack_warns_of_an_inconsistent_preview_until_it_is_put_right(tmp_path):
    folder = copy_submission(tmp_path / "mine")
    too_tight = "[0.0004, 0.004]", "[1e-6, 1e-6]"
    for change, code in ((too_tight, 1), (too_tight[::-1], 0)):
        edit(folder / "protocol.toml", *change)
        assert python(ASSESS, "--submission", folder, "--task", 3).returncode == code
        done = rlgrade("pack", PROJECT.name, "--submission", folder)
        assert (done.returncode, done.stdout.count("gradient said inconsistent")) == (code, code)


def test_the_templates_preview_is_incomplete_and_a_damaged_evidence_file_is_kept(tmp_path):
    folder = write(copy_submission(tmp_path / "mine", PROJECT.template), {"evidence.json": "{half"})
    done = python(ASSESS, "--submission", folder)
    assert (done.returncode, done.stdout.count(": incomplete")) == (1, 7)
    assert [file.read_text() for file in folder.glob("evidence*")] == ["{half"]


def test_a_solution_that_recompiles_on_every_call_stays_inside_the_memory_limit(tmp_path):
    """Without help, these updates keep about 600 MB of programs beside JAX's own 300."""
    unjitted = re.sub(r"@partial\(jax.jit, .*\n(?=def (rollout|exact_return))", "", SOLUTION)
    with long_session(write(tmp_path, {"my_model.py": unjitted})) as session:
        session.limits = session.limits.model_copy(update={"memory_mb": 750})
        run = Run(session, None, Recorded(PROJECT), seconds=300)
        seen = run.probe("train", "train(updates=130)", options={"updates": 130}, horizon=8)
        assert seen["history"].array("history", (131,))[-1] > 0.95


def test_watch_checks_again_after_each_save_until_ctrl_c(tmp_path):
    file = write(tmp_path, {"my_model.py": TEMPLATE}) / "my_model.py"
    command = [*INTERRUPTIBLE, sys.executable, CHECK, "--implementation", file, "--stage", "1", "--watch"]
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
            assert "boundary contract: pass" in next_round()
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
    done = python(ASSESS, "--submission", folder, "--task", 1, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    assert "AssertionError: pwd" in python("-c", "__name__ = 'rlgrade'; import pwd", env=environment).stderr
