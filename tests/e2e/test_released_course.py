"""Courses and programs that were written against the released engine work on this one.

stored/course-1.zip is the released course, without its lessons. stored/imports-1.txt has a line for each module that
the released docs, projects, lessons and tests import, followed by the names that they take from it.
"""

import re
import zipfile

import pytest
from support import ROOT, python, results, rlgrade, write

from rlgrade.audit.variants import wrong_variants
from rlgrade.course import Project
from rlkit import from_arrays

STORED = ROOT / "tests" / "stored"
IMPORT_EACH = """
import sys
for line in open(sys.argv[1]):
    module, *names = line.split()
    for statement in [f"import {module}", *(f"from {module} import {name}" for name in names)]:
        try:
            exec(statement, {})
        except ImportError:
            print(statement)
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with zipfile.ZipFile(STORED / "course-1.zip") as archive:
        archive.extractall(folder)
    return folder


def test_every_name_that_was_imported_still_imports():
    done = python("-c", IMPORT_EACH, STORED / "imports-1.txt")
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("policy-evaluation", marks=pytest.mark.long),
        pytest.param("learning-loop", marks=pytest.mark.long),
        "parallel-evaluation",
        "policy-promotion",
        pytest.param("multi-agent", marks=pytest.mark.long),
    ],
)
def test_a_released_project_accepts_its_model_submission_and_names_a_mistake(course, name, tmp_path):
    project = Project(course, name)
    write(
        tmp_path / "class" / "model", {file: (project.model_submission / file).read_bytes() for file in project.files}
    )
    done = rlgrade("--course", course, "grade", tmp_path / "class", "--project", name, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout + done.stderr
    assert results(tmp_path / "out")["model"]["overall"] == "accept"

    # One that a diagnosis names, which is where a project reaches furthest into the engine.
    wrong = [one for one in wrong_variants(project).values() if one.mistake and one.stage <= 2][-1]
    file = write(tmp_path, {"my_model.py": wrong.source(project)}) / "my_model.py"
    done = rlgrade("--course", course, "check", name, "--implementation", file, "--stage", wrong.stage)
    assert done.returncode == 1 and project.mistakes[wrong.mistake].what in " ".join(done.stdout.split())


def test_the_released_programs_start_and_write_their_pages(course, tmp_path):
    scores = "".join(f"{name},task,{seed},{seed + len(name)}\n" for name in ("a", "bb") for seed in range(5))
    write(tmp_path, {"scores.csv": f"algorithm,task,seed,score\n{scores}"})
    from_arrays([([[0, 0, 0], [1, 1, 1]], None)], rule="sampled").save(tmp_path / "policy")
    for arguments in (
        ["learning-loop", "compare", "scores.csv"],
        ["parallel-evaluation", "policy", "--env", "corridor", "--episodes", "2"],
        ["policy-promotion", "--help"],
        ["multi-agent", "--help"],
    ):
        done = rlgrade("--course", course, "run", *arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
    assert len(list(tmp_path.glob("*/index.html"))) == 2


def test_the_released_authoring_example_records_audits_and_grades(course, tmp_path):
    page = (course / "docs" / "authoring.md").read_text("utf-8")
    files = dict(re.findall(r"^`([\w./]+)`\n\n```\w+\n(.*?)^```$", page, re.DOTALL | re.MULTILINE))
    write(tmp_path / "course", files)
    write(
        tmp_path / "class" / "synthetic",
        {name.rpartition("/")[2]: text for name, text in files.items() if "/submission/" in name},
    )
    for command in (
        ["record", "discounting"],
        ["audit", "discounting"],
        ["grade", "class", "--project", "discounting", "--out", "graded"],
        ["handout", "course.zip"],
    ):
        done = rlgrade("--course", "course", *command, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
    assert results(tmp_path / "graded")["synthetic"]["overall"] == "accept"
