"""`rlgrade new`, projects that are code alone, and what an author is told about a slip."""

import pytest
from support import edit, results, rlgrade, rows, write

from rlbase.errors import GraderError, UsageError
from rlgrade.audit.recording import write_recordings
from rlgrade.audit.variants import wrong_variants
from rlgrade.author.scaffold import write_new_project
from rlgrade.course import Project

EXERCISES = "reference/sums/exercises.py"
SETTINGS = "projects/sums/project.toml"
REPORT = "reference/sums/submission/report.md"


def succeed(course, *arguments):
    done = rlgrade("--course", course, *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_new_project_is_five_files_and_seventy_lines_and_passes_its_audit(tmp_path):
    course = tmp_path / "a new folder"
    listed = [line.strip() for line in succeed(course, "new", "sums").splitlines() if line.startswith("  ")]
    texts = [(course / file).read_text("utf-8") for file in listed]
    assert len(texts) <= 5 and sum(len(text.splitlines()) for text in texts) <= 70
    assert "2 of 2  The exercises' mistaken forms" in succeed(course, "audit", "sums")
    template = "".join(file.read_text("utf-8") for file in (course / "learner_template" / "sums").iterdir())
    assert not [secret for secret in ("enumerate", "[x]", "hint", "0 ** 0") if secret in template]

    again = rlgrade("--course", course, "new", "sums")
    assert again.returncode == 2 and "exists already" in again.stderr
    assert rlgrade("--course", course, "new", "../elsewhere").returncode == 2
    assert "--course DIR" in rlgrade("new", "sums").stderr


def test_a_template_keeps_what_is_given_and_loses_the_solutions_helpers(tmp_path):
    write_new_project(tmp_path, "sums")
    helpers = "import math\n\n# given\nLIMIT = 3\nSECRET = 4\n\n\ndef helper():\n    pass\n\n\ndef present_value("
    edit(tmp_path / "reference/sums/submission/my_model.py", "def present_value(", helpers)
    write_recordings(Project(tmp_path, "sums"), print)
    template = (tmp_path / "learner_template/sums/my_model.py").read_text("utf-8")
    assert [word in template for word in ("import math", "LIMIT = 3", "SECRET", "helper")] == [True, True, False, False]


@pytest.mark.parametrize(
    "criteria", ["", '[criteria.code]\ntitle = "Code"\nstage = 1\ntask = false\nclaims = []\n'], ids=["none", "bare"]
)
@pytest.mark.long
def test_a_project_may_be_code_alone(tmp_path, criteria):
    course, work = tmp_path / "course", tmp_path / "class"
    write_new_project(course, "sums")
    (course / REPORT).unlink()
    write(course, {SETTINGS: (course / SETTINGS).read_text("utf-8").partition("[criteria")[0] + criteria})
    succeed(course, "record", "sums")
    succeed(course, "audit", "sums")
    solution = (course / "reference/sums/submission/my_model.py").read_text("utf-8")
    template = (course / "learner_template/sums/my_model.py").read_text("utf-8")
    models = {"right": solution, "wrong": solution.replace("(rewards)", "(rewards, 1)"), "untouched": template}
    write(work, {f"{name}/my_model.py": code for name, code in models.items()})
    succeed(course, "grade", work, "--project", "sums", "--out", tmp_path / "out")
    verdicts = {name: result["overall"] for name, result in results(tmp_path / "out").items()}
    assert verdicts == {"right": "accept", "wrong": "revise", "untouched": "not_demonstrated"}
    points = {row["learner"]: float(row["points"]) for row in rows(tmp_path / "out" / "grades.csv")}
    assert points == {"right": 100, "wrong": 0, "untouched": 0}
    assert "Overall: ready" in succeed(course, "assess", "sums", "--submission", work / "right")
    assert "hand in the zip" in succeed(course, "pack", "sums", "--submission", work / "right")


SLIPS = {
    "syntax": (EXERCISES, "def starts_at_one(rewards, discount):", "def starts_at_one(rewards, discount)", "Syntax"),
    "unknown option": (EXERCISES, "@exercise(stage=1)", "@exercise(stage=1, libary='jax')", "'libary'"),
    "no such stage": (EXERCISES, "@exercise(stage=1)", "@exercise(stage=2)", "stages 1 to 1"),
    "no such argument": (EXERCISES, "@exercise(stage=1)", "@exercise(stage=1, may_change=['reward'])", "'reward'"),
    "no such need": (EXERCISES, "@exercise(stage=1)", "@exercise(stage=1, needs=['step'])", "not checked before"),
    "gradients": (EXERCISES, "@exercise(stage=1)", "@exercise(stage=1, gradients=['rewards'])", "need library"),
    "bare decorator": (EXERCISES, "@exercise(stage=1)", "@exercise", "stage="),
    "oracle breaks": (
        EXERCISES,
        "    return np.polyval(rewards[::-1], discount)",
        "    return max(rewards)",
        "case at",
    ),
    "case lacks one": (EXERCISES, "    yield case", '    yield {"rewards": [1]}', "'discount'"),
    "case is a tuple": (EXERCISES, "    yield case", "    yield [1], 0.5", "is a tuple"),
    "case holds a set": (EXERCISES, "    yield case", '    yield case | {"rewards": {1}}', "a set cannot be sent"),
    "forgot from": (EXERCISES, "yield from edges.empty(", "yield edges.empty(", "is a generator"),
    "no such path": (EXERCISES, 'edges.zeros(case, "discount")', 'edges.zeros(case, "gamma")', "nothing at 'gamma'"),
    "mistake breaks": (EXERCISES, "    return discount * present", "    return gamma * present", "NameError"),
    "mistake always breaks": (EXERCISES, "    return discount * present", "    return [] * present", "TypeError"),
    "no hint": (EXERCISES, ', hint="Which reward comes soonest?")', ")", "a hint"),
    "no words": (EXERCISES, '"The last reward counts most.", hint="Which reward comes soonest?"', "", "no words"),
    "toml": (SETTINGS, "stage = 1", "stage = = 1", "Invalid"),
    "no such claim": (SETTINGS, '["H1"]', '["H2"]', "no heading"),
}


@pytest.mark.parametrize(("file", "old", "new", "words"), SLIPS.values(), ids=SLIPS)
def test_a_slip_is_reported_with_its_file_and_line(tmp_path, file, old, new, words):
    write_new_project(tmp_path, "sums")
    line = (tmp_path / file).read_text("utf-8").partition(old)[0].count("\n") + 1
    edit(tmp_path / file, old, new)
    with pytest.raises(UsageError) as caught:
        write_recordings(Project(tmp_path, "sums"), print)
    message = str(caught.value)
    assert message.startswith(str(tmp_path / file)) and f"line {line}" in message and words in message


def test_a_claim_without_a_hint_and_an_edit_that_matches_nothing_are_placed(tmp_path):
    write_new_project(tmp_path, "sums")
    project = Project(tmp_path, "sums")
    write(tmp_path, {"reference/sums/wrong/a.toml": "[rewards_are_discounted]\nlate.edits = [['gamma', '1']]"})
    with pytest.raises(UsageError, match=r"a\.toml, line 2: late: An edit should match once"):
        wrong_variants(project)
    edit(tmp_path / REPORT, "hint:", "note:")
    with pytest.raises(UsageError, match=r"report\.md, line 1: H1 needs"):
        write_recordings(project, print)


def test_a_mistake_that_no_case_shows_fails_the_audit_at_its_line(tmp_path):
    write_new_project(tmp_path, "sums")
    edit(tmp_path / EXERCISES, "present_value(rewards[::-1], discount)", "present_value(rewards[:9], discount)")
    succeed(tmp_path, "record", "sums")
    done = rlgrade("--course", tmp_path, "audit", "sums")
    assert done.returncode == 1 and "exercises.py, line 26: counts_from_the_end passes every case" in done.stdout


def test_a_probe_that_is_missing_is_the_graders_failure_and_not_the_learners(tmp_path):
    write_new_project(tmp_path, "sums")
    edit(tmp_path / EXERCISES, "@exercise(stage=1)", "@exercise(stage=1, through='adapter')")
    with pytest.raises(GraderError, match="needs its probe adapter"):
        write_recordings(Project(tmp_path, "sums"), print)
