"""A template of the first release, handed in untouched, is still recognised as one."""

import zipfile

import pytest
from support import ROOT, results, rows, write
from toy_support import rlgrade

from rlgrade.audit.samples import complete
from rlgrade.course import Project
from rlgrade.intake import read_submission
from rlgrade.intake.completeness import completeness

NAMES = ["policy-evaluation", "learning-loop", "parallel-evaluation", "policy-promotion", "multi-agent"]
FILES = ["my_model.py", "assessment.py", "protocol.toml", "report.md"]


@pytest.fixture(params=NAMES)
def project(request):
    return Project(ROOT, request.param)


@pytest.fixture
def template(project):
    with zipfile.ZipFile(ROOT / "tests/stored/templates-1.zip") as archive:
        return {name: archive.read(f"{project.name}/{name}") for name in FILES}


def test_it_is_not_implemented_and_earns_nothing(tmp_path, project, template):
    write(tmp_path / "class/untouched", template)
    done = rlgrade("--course", ROOT, "grade", "class", "--project", project.name, "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    result = results(tmp_path / "out")["untouched"]
    assert [stage["status"] for stage in result["stages"]] == ["not_implemented"] * len(project.settings.stages)
    verdicts = {name: criterion["verdict"] for name, criterion in result["criteria"].items()}
    assert verdicts == dict.fromkeys(project.settings.criteria, "not_demonstrated")
    assert [row["points"] for row in rows(tmp_path / "out/grades.csv")] == ["0"]


def test_intake_finds_no_work_in_it_and_takes_the_work_beside_it(tmp_path, project, template):
    assert {name: completeness(project, name, content) for name, content in template.items()} == dict.fromkeys(FILES, 0)
    work = {name: complete(project)[name] for name in FILES}
    renamed = {name.replace(".", " (1)."): content for name, content in work.items()}
    found = read_submission(write(tmp_path, template | renamed), project, project.settings.limits)
    assert {name: found.files[name] for name in FILES} == work and found.warnings == []


def test_pack_says_that_it_is_still_the_template(tmp_path, project, template):
    done = rlgrade("--course", ROOT, "pack", project.name, "--submission", write(tmp_path, template))
    claims = [claim for criterion in project.settings.criteria.values() for claim in criterion.claims]
    assert done.returncode == 1
    assert [line for line in done.stdout.splitlines() if line.startswith("! ")] == [
        "! my_model.py is still the template.",
        "! assessment.py is still the template.",
        "! evidence.json is missing.",
        f"! report.md lacks a tick or an explanation for {', '.join(claims)}.",
    ]
