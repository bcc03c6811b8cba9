"""Points come from what was shown, and every page and export agrees on them."""

import re
import shutil
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import edit, rows, write
from toy_support import PROJECT, copy_project, rlgrade

from rlbase.errors import UsageError
from rlbase.sandbox.backends import Sandbox
from rlgrade.audit.samples import complete, samples, with_wrong_ticks
from rlgrade.audit.variants import edited
from rlgrade.gradebook import store
from rlgrade.gradebook.points.rubric import build_rubric, parse_weights
from rlgrade.gradebook.points.score import scheme_of
from rlgrade.gradescope.results import results_json
from rlgrade.grading.grader import Grader
from rlgrade.intake import read_submission
from rlgrade.judge.answers import Recorded
from rlgrade.learner.preview import preview
from rlgrade.results import CriterionResult, Decision, PointOptions, Result, StageResult

shares_a_class = pytest.mark.xdist_group("points")
RUBRIC = build_rubric(PROJECT, PointOptions())
WHOLE = {name: content.decode() for name, content in complete(PROJECT).items()}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("points")
    members = samples(PROJECT)
    members["one-function-wrong"] = {"my_model.py": edited(WHOLE["my_model.py"], [("np.cumsum", "np.cumprod")])}
    members["report-only"] = {"report.md": WHOLE["report.md"]}
    for name, files in members.items():
        write(folder / "class" / name, files)
    assert rlgrade("grade", folder / "class", "--project", PROJECT.name, "--out", folder / "out").returncode == 0
    return folder


@pytest.fixture
def out(graded, tmp_path):
    return shutil.copytree(graded / "out", tmp_path / "out")


def exported(out, *flags, column="points"):
    done = rlgrade("export", out, *flags)
    assert done.returncode == 0, done.stderr
    return {row["learner"]: row[column] for row in rows(out / "export/points.csv")}


def decide(out, learner, name, verdict, share=None):
    machine = store.load_result(out, learner).criteria[name]
    who = {"reviewer": "Synthetic Reviewer", "decided_at": "2026-01-01", "comment": "A reason.", "share": share}
    decision = Decision(
        criterion=name, verdict=verdict, machine_verdict=machine.verdict, evidence=machine.digest, **who
    )
    store.add_decision(out, learner, decision)


@shares_a_class
def test_better_work_scores_higher(out):
    assert exported(out, "--out-of", 100) == {
        "question-mark": "0",
        "junk": "0",
        "report-only": "0",
        "one-function-wrong": "33.33",
        "code-only": "40",
        "two-wrong-ticks": "90",
        "complete": "100",
    }
    provisional = exported(out, column="provisional_points")
    assert [provisional[name] for name in ("code-only", "two-wrong-ticks", "complete")] == ["0", "20", "30"]


@shares_a_class
def test_every_page_and_export_shows_the_same_points(out):
    totals = exported(out, "--weights", "stage2=20,Limits=0", "--out-of", 50)
    assert totals["two-wrong-ticks"] == "44.83"  # 86.67 of 96.67.
    assert {row["learner"]: row["points"] for row in rows(out / "grades.csv")} == totals
    index, feedback = (out / "index.html").read_text("utf-8"), zipfile.ZipFile(out / "export/feedback.zip")
    rubric = store.load_batch(out).rubric.model_dump()
    for row in rows(out / "export/points.csv"):
        learner, report = row["learner"], (out / "reports" / f"{row['learner']}.html").read_text("utf-8")
        assert f">{row['points']} of 50 points" in report and feedback.read(f"{learner}.html").decode() == report
        assert re.search(rf"<bdi>{learner}</bdi></a></th>\s*<td[^>]*>{row['points']}\*?</td>", index)
        items = {title.partition(": ")[2]: cell for title, cell in row.items() if re.search(": (?!reviewer)", title)}
        assert all(f"{name}: {cell} of" in report for name, cell in items.items())
        assert sum(float(cell) for title, cell in row.items() if ": " in title) == pytest.approx(
            float(row["points"]), abs=0.1
        )
        autograded = results_json(store.load_result(out, learner), {"rubric": rubric, "visibility": "after_due_date"})
        assert autograded["score"] == float(row["points"])
        assert sum(test.get("score", 0) for test in autograded["tests"]) == pytest.approx(autograded["score"], abs=0.01)


@shares_a_class
def test_gradescope_shows_nothing_of_the_ticks_until_the_due_date(out):
    def visible(learner):
        shown = results_json(
            store.load_result(out, learner), {"rubric": RUBRIC.model_dump(), "visibility": "after_due_date"}
        )
        return shown["output"], [test for test in shown["tests"] if test["visibility"] == "visible"]

    assert visible("two-wrong-ticks") == visible("complete")
    assert sum(test["score"] for test in visible("complete")[1]) == pytest.approx(70, abs=1e-5)


@shares_a_class
def test_weights_change_without_grading_again_and_are_remembered(graded, out, tmp_path):
    before = {file.name: file.read_bytes() for file in out.glob("results/*")}
    course = copy_project(tmp_path / "course", reference=False).course
    with (course / "projects" / PROJECT.name / "project.toml").open("a") as file:
        file.write("\n[weights]\nstages = 140\n")
    assert rlgrade("--course", course, "report", out).returncode == 0
    assert "140 of 200 points" in (out / "reports/code-only.html").read_text("utf-8")
    assert exported(out, "--weights", "stage1=110")["code-only"] == "136.67"
    assert rlgrade("grade", graded / "class", "--project", PROJECT.name, "--out", out).returncode == 0
    assert exported(out)["code-only"] == "136.67" and exported(out, "--weights", "")["code-only"] == "40"
    assert before == {file.name: file.read_bytes() for file in out.glob("results/*")}


@shares_a_class
def test_points_by_verdict_keep_their_meaning(out, tmp_path):
    assert exported(out, "--points", "accept=2,revise=1", "--out-of", 100)["junk"] == "50"
    course = copy_project(tmp_path / "course", reference=False).course
    with (course / "projects" / PROJECT.name / "project.toml").open("a") as file:
        file.write("\n[points]\naccept = 5\nrevise = 2\n")
    assert exported(out, "--course", course)["two-wrong-ticks"] == "12"
    assert exported(out, "--course", course, "--itemised")["two-wrong-ticks"] == "90"
    assert rlgrade("export", out, "--points", "accept=3", "--weights", "stage1=1").returncode == 2


@shares_a_class
@pytest.mark.parametrize(
    ("learner", "verdict", "share", "points", "provisional"),
    [
        ("two-wrong-ticks", "revise", None, "90", "20"),
        ("two-wrong-ticks", "accept", None, "100", "20"),
        ("two-wrong-ticks", "revise", 0.5, "87.5", "20"),
        ("complete", "revise", None, "90", "20"),
        ("complete", "not_demonstrated", None, "75", "20"),
        ("code-only", "revise", None, "40", "0"),
    ],
)
def test_a_reviewer_sets_a_criterions_points(out, learner, verdict, share, points, provisional):
    decide(out, learner, "endings", verdict, share)
    score = scheme_of(RUBRIC).score(store.class_row(out, learner))
    assert (f"{score.earned:g}", f"{score.provisional:g}") == (points, provisional)


def stored_before_new_checks(first_check_status):
    """Return a result that ran all of the checks, and passed all but perhaps the first."""
    stages = []
    for number, worth in enumerate(RUBRIC.stages, start=1):
        checks = {check: "pass" for ids in worth.functions.values() for check in ids}
        status = first_check_status if number == 1 else "pass"
        checks[next(iter(checks))] = status
        stages.append(StageResult(stage=number, title=worth.title, status=status, checks=checks))
    criteria = {name: CriterionResult(title=name, verdict="revise") for name in RUBRIC.criteria}
    about = {"project": PROJECT.name, "title": "", "learner": "a", "name": "a", "sandbox": "none", "graded_at": ""}
    return Result(status="graded", stages=stages, criteria=criteria, **about)


@pytest.mark.parametrize(("status", "functions_lost"), [("pass", 0), ("fail", 1)])
def test_a_check_added_later_does_not_change_a_stored_grade(status, functions_lost):
    result = stored_before_new_checks(status)
    later = RUBRIC.model_copy(deep=True)
    for stage in later.stages:
        for function, checks in stage.functions.items():
            checks.append(f"new_check_of_{function}")
    first_stage = RUBRIC.stages[0]
    assert len(first_stage.functions) > 1  # So that a failed stage has a function that keeps its points.
    score = scheme_of(later).score(result)
    assert score == scheme_of(RUBRIC).score(result)
    assert score.earned == pytest.approx(40 - functions_lost * first_stage.points / len(first_stage.functions))


@pytest.mark.parametrize(("status", "earns"), [("pass", True), ("fail", False)])
def test_a_function_with_only_new_checks_goes_by_its_stored_stage(status, earns):
    later = RUBRIC.model_copy(deep=True)
    later.stages[0].functions["new_function"] = ["new_check"]
    item = scheme_of(later).score(stored_before_new_checks(status)).stages["stage1"].items[-1]
    assert item.name == "new_function" and item.possible > 0
    assert item.earned == (item.possible if earns else 0)


def test_what_the_template_provides_earns_nothing(tmp_path):
    project = copy_project(tmp_path)
    edit(
        project.template / "my_model.py", 'chance."""\n    raise NotImplementedError', 'chance."""\n    return seed % 2'
    )
    assert list(RUBRIC.stages[0].functions) == ["reset", "step"]
    assert list(build_rubric(project, PointOptions()).stages[0].functions) == ["step"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stage9=1", "The names are: stages, evidence, claims, stage1"),
        ("stage1=-1", "greater than or equal to 0"),
        ("stage1=nan", "stage1"),
        ("stage1=2,5", "as in stage1=10"),
        ("stage1=1,Stage1=2", "twice"),
        ("stages=0,evidence=0,claims=0", "Every weight is 0"),
    ],
)
def test_a_wrong_weight_gets_its_cause(text, cause):
    with pytest.raises(UsageError, match=cause):
        build_rubric(PROJECT, PointOptions(weights=parse_weights(text)))


def test_a_project_cannot_have_both_kinds_of_points(tmp_path):
    project = copy_project(tmp_path)
    edit(project.folder / "project.toml", "[criteria.limits]", "[points]\n[weights]\n[criteria.limits]")
    with pytest.raises(UsageError, match="Keep one of the two tables"):
        build_rubric(project, PointOptions())


# Each fault is a file, a text in it and what replaces that. Any set of them can be in one submission.
FAULTS = {
    "starts": ("my_model.py", "randrange(2)", "randrange(1)"),
    "endings": ("my_model.py", "not terminated and ", ""),
    "returns": ("my_model.py", "np.cumsum", "np.cumprod"),
    "episode": ("my_model.py", "return sum(rewards)", "return rewards[0]"),
    "variance": ("my_model.py", "ddof=1", "ddof=0"),
    "typed-in mean": ("assessment.py", "np.mean(returns)", "0.485"),
    "task raises": ("assessment.py", '    seeds = conditions["seeds"]', "    1 / 0"),
    "no prediction": ("protocol.toml", 'prediction = "From cell', 'note = "From cell'),
    "wrong tick": ("report.md", WHOLE["report.md"], with_wrong_ticks(PROJECT, 1)),
    "no limit": ("report.md", "### L1. The size", "### The size"),
    "two ticks": ("report.md", "[ ] (b) A third", "[x] (b) A third"),
}


@pytest.fixture(scope="module")
def grade_with(tmp_path_factory):
    """Grades the model submission with some faults in it, after making its evidence again."""
    known = {}

    def grade_with(faults):
        if faults not in known:
            files = {name: text for name, text in WHOLE.items() if name != "evidence.json"}
            for file, old, new in (FAULTS[name] for name in FAULTS if name in faults):
                files[file] = edited(files[file], [(old, new)])
            folder, limits = write(tmp_path_factory.mktemp("mended"), files), PROJECT.settings.limits
            preview(PROJECT, folder, list(PROJECT.settings.criteria), Recorded(PROJECT), lambda step: None)
            grader = Grader(PROJECT, "mending", Sandbox("none"), limits)
            known[faults] = grader.grade("a", "a", read_submission(folder, PROJECT, limits))
        return known[faults]

    return grade_with


WEIGHTS = st.dictionaries(st.sampled_from(["stage1", "stage3", "claims", "endings", "limits"]), st.floats(0, 50))


@settings(max_examples=5)
@given(st.permutations(list(FAULTS)), WEIGHTS)
@pytest.mark.long
def test_mending_any_part_never_lowers_the_points(grade_with, order, weights):
    faults = order[:4]
    results = [grade_with(frozenset(faults[mended:])) for mended in range(len(faults) + 1)]
    for rubric in (RUBRIC, build_rubric(PROJECT, PointOptions(weights=weights))):
        totals = [scheme_of(rubric).total(result) for result in results]
        assert totals == sorted(totals) and totals[-1] == pytest.approx(rubric.out_of)
    assert scheme_of(RUBRIC).total(results[0]) < 100
