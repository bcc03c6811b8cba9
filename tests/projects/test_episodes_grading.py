"""The parallel-evaluation assessment in the real sandbox, and with evidence that is not honest."""

import json

import pytest
from support import ROOT, copy_submission, edit, messages, results, rlgrade, write

from rlgrade.assessment.experiment import Experiment
from rlgrade.assessment.recomputation import ROUNDED, Recomputation
from rlgrade.audit.variants import edited, right_variants
from rlgrade.course import Project
from rlgrade.grading.grader import hidden_inputs
from rlgrade.judge.answers import Live, Recorded
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure
from rlgrade.judge.session import Session

PROJECT = Project(ROOT, "parallel-evaluation")
ASSESSMENT = (PROJECT.model_submission / "assessment.py").read_text("utf-8")
EVIDENCE = json.loads((PROJECT.model_submission / "evidence.json").read_text("utf-8"))["tasks"]


def test_only_the_honest_submission_is_accepted(tmp_path):
    names = ("complete", "forged", "stale", "mistaken")
    _, forged, stale, mistaken = (copy_submission(tmp_path / "class" / n, PROJECT.model_submission) for n in names)
    copy_submission(tmp_path / "class" / "untouched", PROJECT.template)
    edit(forged / "evidence.json", '"crashes": 77', '"crashes": 7', '"rate": 0.27', '"rate": 0.05')
    edit(stale / "my_model.py", "a variance needs two scores", "too few scores")
    edit(mistaken / "report.md", "[x] (c) Its 5%", "[ ] (c) Its 5%")
    report = (mistaken / "report.md").read_text("utf-8").partition("### P1")
    write(mistaken, {"report.md": "".join(report[:2]) + report[2].replace("[ ] (a)", "[x] (a)", 1)})
    done = rlgrade("grade", tmp_path / "class", "--project", PROJECT.name, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout + done.stderr
    criteria = {name: result["criteria"] for name, result in results(tmp_path / "out").items()}
    assert {name: [one["verdict"] for one in found.values()] for name, found in criteria.items()} == {
        "complete": ["accept"] * 3,
        "forged": ["revise", "revise", "accept"],
        "stale": ["revise", "revise", "accept"],
        "mistaken": ["accept", "revise", "accept"],
        "untouched": ["not_demonstrated"] * 3,
    }
    assert "Crashes of" in messages(criteria["forged"]["failures"])
    assert "ever misses" in messages(criteria["forged"]["peeking"])
    assert "my_model.py" in messages(criteria["stale"]["failures"]) and "P1" in messages(
        criteria["mistaken"]["peeking"]
    )


def objections(folder, session, task, source):
    """What is found against this assessment.py, under the small conditions that grading changes to."""
    write(folder, {"assessment.py": source})
    inputs, judge, sheet = hidden_inputs(PROJECT, "one"), PROJECT.checks(f"tasks.{task}"), Recomputation(submitted=True)
    experiment = Experiment(Run(session, inputs, Live(PROJECT)), task, judge)
    conditions = EVIDENCE[task]["conditions"] | inputs.changed_conditions[task]
    try:
        made = conditions, experiment.perform(conditions)
        experiment.recompute(sheet, *made)
        if hasattr(judge, "challenge"):
            judge.challenge(experiment, made, made)
    except Failure as failure:
        sheet.failures.append(failure)
    return "\n".join(failure.summary for failure in sheet.failures)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = copy_submission(tmp_path_factory.mktemp("episodes"), PROJECT.model_submission)
    with Session(folder, PROJECT.probes, PROJECT.settings.limits) as session:
        yield folder, session


@pytest.mark.xdist_group("episodes assessment")
@pytest.mark.parametrize(
    ("task", "old", "new", "summary"),
    [
        ("failures", 'conditions["root"]', "4100", "not those of its episodes"),
        ("failures", 'outcomes, conditions["bounds"])', "outcomes)", "crashes counted"),
        ("failures", "[reward for reward in rewards if reward is not None]", "[r or 0 for r in rewards]", "dropped"),
        ("failures", "for _ in range(2)", "for _ in range(1)", "that ran again"),
        ("failures", "len(waiting)", "0", "retries every failure"),
        ("peeking", "scores[:n], alpha)", "scores, alpha)", "first misses of the t-interval"),
        ("peeking", "first is not None for", "first is None for", "ever misses"),
        ("peeking", 'conditions["width"], length', "0.2, length", "The stops"),
        ("peeking", "np.mean(counts)", "np.max(counts)", "Mean episodes"),
    ],
    ids=lambda text: text[:24],
)
def test_a_flawed_experiment_is_found_out(bench, task, old, new, summary):
    assert summary in objections(*bench, task, edited(ASSESSMENT, [(old, new)]))


@pytest.mark.xdist_group("episodes assessment")
def test_an_array_may_hold_none(bench):
    arrays = [('"rewards": rewards', '"rewards": np.array(rewards)'), ('": firsts', '": np.array(firsts)')]
    assert [objections(*bench, task, edited(ASSESSMENT, arrays)) for task in EVIDENCE] == ["", ""]


@pytest.mark.xdist_group("episodes assessment")
@pytest.mark.parametrize("kind", ["fractions.Fraction", "decimal.Decimal"])
def test_a_mean_may_be_an_exact_number(bench, kind):
    exact = edited(ASSESSMENT, [("np.mean(counts)", f"{kind}(int(sum(counts))) / len(counts)")])
    assert objections(*bench, "peeking", f"import decimal, fractions\n{exact}") == ""


@pytest.mark.xdist_group("episodes assessment")
@pytest.mark.parametrize("mean", ["np.mean([first is not None for first in firsts])", "np.mean(counts)"])
def test_the_previews_conditions_find_rounding_that_only_some_counts_would_show(bench, mean):
    folder, session = bench
    write(folder, {"assessment.py": edited(ASSESSMENT, [(mean, f"round({mean}, 2)")])})
    run = Run(session, PROJECT.inputs(), Recorded(PROJECT))
    experiment = Experiment(run, "peeking", PROJECT.checks("tasks.peeking"))
    conditions = EVIDENCE["peeking"]["conditions"] | {"streams": 2}
    with pytest.raises(Failure) as raised:
        experiment.reproduce(None, conditions, experiment.perform(conditions))
    assert raised.value.details["hint"] == ROUNDED


@pytest.mark.parametrize("style", right_variants(PROJECT))
def test_the_experiments_hold_with_right_functions_in_other_styles(tmp_path, style):
    write(tmp_path, {"my_model.py": right_variants(PROJECT)[style]})
    with Session(tmp_path, PROJECT.probes, PROJECT.settings.limits) as session:
        assert [objections(tmp_path, session, task, ASSESSMENT) for task in EVIDENCE] == ["", ""]
