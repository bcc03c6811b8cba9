"""A class is graded again after a change that can alter a verdict, and after no other."""

import shutil

import pytest
from support import ROOT, python

# In a process of its own, on a copy of the engine.
PRINT = """
import sys
from pathlib import Path
sys.path.insert(0, "src")
from rlgrade.course import Project
from rlgrade.grading.fingerprint import fingerprint
print(fingerprint(Project(Path.cwd(), "parallel-evaluation"))["checks"])
"""
PARTS = ["src", *(f"{folder}/parallel-evaluation" for folder in ("projects", "reference", "learner_template"))]
COMMENT, STATEMENT = "# A remark.\n", "LIMIT = 3\n"


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copy")
    for part in PARTS:
        shutil.copytree(ROOT / part, folder / part)
    return folder


@pytest.fixture(scope="module")
def original(copy):
    return fingerprint_in(copy)


def fingerprint_in(folder):
    done = python("-c", PRINT, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


def fingerprint_after(folder, patterns, added):
    files = {file: file.read_text("utf-8") for pattern in patterns for file in folder.glob(pattern)}
    assert files
    try:
        for file, text in files.items():
            file.write_text(text + added, "utf-8")
        return fingerprint_in(folder)
    finally:
        for file, text in files.items():
            file.write_text(text, "utf-8")


def test_the_place_of_the_course_comments_and_code_that_grading_never_runs_change_nothing(copy, original):
    assert fingerprint_in(ROOT) == original
    assert fingerprint_after(copy, ["**/*.py"], COMMENT) == original
    unused = ["src/rlkit/multiagent/*.py", "src/rlgrade/gradebook/**/*.py", "projects/*/program/*.py", "**/right/*.py"]
    assert fingerprint_after(copy, unused, STATEMENT) == original


@pytest.mark.parametrize(
    "pattern",
    [
        "reference/*/exercises/stage4_stopping.py",
        "reference/*/answers.toml",
        "projects/*/probes/lab.py",
        "src/rlgrade/exercises/compare.py",
        "src/rlgrade/worker/exercises/with_torch.py",
        "src/rlkit/**/corridor.py",
    ],
)
def test_a_change_to_what_verdicts_depend_on_is_seen(copy, original, pattern):
    assert fingerprint_after(copy, [pattern], STATEMENT) != original


def test_a_missing_part_is_named(copy):
    key = copy / "reference" / "parallel-evaluation" / "answers.toml"
    aside = key.rename(copy / "aside")
    try:
        assert f"{key} is missing" in python("-c", PRINT, cwd=copy).stderr
    finally:
        aside.rename(key)
