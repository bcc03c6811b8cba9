"""check.py, check_assessments.py and selftest on the real course, as a learner runs them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import PROJECT, PROJECTS, ROOT, STAGE_ONE, copy_course, edit, python, rlgrade, write

CHECK = PROJECT.folder / "tests" / "check.py"
ASSESS = ROOT / "assessments" / "check_assessments.py"


@pytest.fixture
def handout(tmp_path):
    """The course without its reference."""
    return copy_course(tmp_path)


def test_the_solution_passes_its_first_stage():
    """The handout's test runs this script on every stage."""
    done = python(CHECK, "--implementation", "solution", "--stage", 1)
    assert (done.returncode, done.stdout.count(": pass"), done.stderr) == (0, 1, "")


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
    for later in PROJECTS[1:]:  # Each would start its libraries too.
        shutil.rmtree(handout / "projects" / later.name)
    edit(handout / "assessments" / "rl.md", "| -3.6 | -3.6 | flat |", "| -3.6 | -3 | flat |")
    done = python(handout / ASSESS.relative_to(ROOT))
    assert done.returncode == 1 and "ratio 0.75 and target -4" in done.stdout


def test_selftest_passes_here():
    done = rlgrade("selftest")
    assert done.returncode == 0 and done.stdout.endswith("This machine can check and grade.\n"), done.stdout


def test_selftest_finds_a_broken_library(tmp_path):
    write(tmp_path, {"jax.py": "raise ImportError('built for another processor')"})
    done = rlgrade("selftest", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 1 and "built for another processor" in done.stdout and "make setup" in done.stdout
