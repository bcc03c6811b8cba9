"""A damaged graded folder never gives a wrong grade: each command names the file and the way to mend it."""

import json
import shutil
import time

import pytest
from support import rows, until, write
from toy_support import REPORT, grade, rlgrade, start_grading

from rlgrade.gradebook import store

pytestmark = pytest.mark.xdist_group("damage")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("damage"), {f"class/{name}/report.md": REPORT for name in "ab"})
    assert grade(folder / "class", folder / "out").returncode == 0
    return folder


@pytest.fixture
def out(graded, tmp_path):
    return shutil.copytree(graded, tmp_path, dirs_exist_ok=True) / "out"


def change(edit, part="criteria"):
    def damage(file):
        content = json.loads(file.read_bytes())
        edit(content[part])
        file.write_text(json.dumps(content))

    return damage


DAMAGE = {
    "deleted": lambda file: file.unlink(),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:500]),
    "not UTF-8": lambda file: file.write_bytes(file.read_bytes().replace(b"Four", b"F\xf6ur")),
    "a criterion added": change(lambda criteria: criteria.update(bonus=criteria["limits"])),
    "a criterion removed": change(lambda criteria: criteria.pop("endings")),
    "a stage removed": change(lambda stages: stages.pop(), "stages"),
    "a misspelt key": change(
        lambda criteria: criteria["limits"].update(claim_held=criteria["limits"].pop("claims_held"))
    ),
    "a preview's verdict": change(lambda criteria: criteria["limits"].update(verdict="ready")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_result_is_named_and_grading_mends_it(out, damage):
    before = rows(out / "grades.csv")
    DAMAGE[damage](out / "results/b.json")
    for command in ("export", "report"):
        done = rlgrade(command, out)
        assert done.returncode == 2 and "results/b.json" in done.stderr and "Run `rlgrade grade` again" in done.stderr
    assert not (out / "export").exists()
    assert [(row["learner"], row["points"]) for row in rows(out / "grades.csv")] == [("b", ""), ("a", "0")]
    assert grade(out.parent / "class", out).returncode == 0 and rows(out / "grades.csv") == before
    assert len(list(out.glob("history/b/damaged-*.json"))) == (damage != "deleted")


@pytest.mark.parametrize(
    ("old", "new"), [('"decisions"', '"decision"'), ('"limits"', '"limit"'), ("comment", "coment")]
)
def test_a_misspelt_review_is_not_passed_over(out, old, new):
    digest = store.load_result(out, "b").criteria["limits"].digest
    decision = {"criterion": "limits", "verdict": "revise", "machine_verdict": "accept", "comment": "A reason."}
    review = json.dumps(
        {"schema": 1, "decisions": [decision | {"reviewer": "R", "decided_at": "", "evidence": digest}]}
    )
    write(out, {"reviews/b.json": review.replace(old, new)})
    write(out.parent, {"class/c/report.md": REPORT})
    for done in (rlgrade("export", out), grade(out.parent / "class", out)):
        assert done.returncode == 2 and "reviews/b.json" in done.stderr and "Correct the file" in done.stderr
    assert [row["limits"] for row in rows(out / "grades.csv")] == ["", "accept", "accept"]


def test_grading_again_mends_a_damaged_zip_and_gets_past_damaged_history(out):
    write(out, {next(out.glob("files/a/*.zip")): "PK", "history/b/1.json": "{"})
    assert "Run `rlgrade grade` again" in rlgrade("replay", out, "a").stderr
    assert grade(out.parent / "class", out, "--regrade", "b").returncode == 0
    assert rlgrade("replay", out, "a").returncode == 0 and (out / "history/b/1.json").read_text() == "{"


def test_pages_are_written_under_the_folders_locks(out):
    with store.exclusive(out, store.load_batch(out).project):
        assert all("Another grader is working" in rlgrade(command, out).stderr for command in ("report", "export"))
    write(out.parent, {"class/c/report.md": REPORT})
    with store.writing(out):
        grader = start_grading(out.parent / "class", out)
        until(lambda: list(out.glob("files/c/*.zip")), grader)
        time.sleep(1)
        assert not (out / "reports/c.html").exists()
    grader.communicate()
    assert (out / "reports/c.html").exists()
