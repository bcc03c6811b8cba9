"""The multi-agent assessment in the real sandbox, and with evidence that is not honest."""

import copy
import json

import numpy as np
import pytest
from support import AGENTS, copy_submission, edit, messages, results, rlgrade, write

from rlgrade.assessment.experiment import Experiment
from rlgrade.assessment.recomputation import Recomputation
from rlgrade.audit.variants import edited
from rlgrade.grading.grader import hidden_inputs
from rlgrade.judge.answers import Live
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure
from rlgrade.judge.session import Session

TASK, INPUTS = AGENTS.checks("tasks.dilemma"), hidden_inputs(AGENTS, "test")
SOLUTION, ASSESSMENT = (
    (AGENTS.model_submission / name).read_text("utf-8") for name in ("my_model.py", "assessment.py")
)
ENTRY = json.loads((AGENTS.model_submission / "evidence.json").read_text("utf-8"))["tasks"]["dilemma"]
CHANGED = INPUTS.changed_conditions["dilemma"]


def test_the_model_submission_is_accepted_in_the_sandbox_and_the_template_shows_nothing(tmp_path):
    ticked = copy_submission(tmp_path / "class" / "one_wrong_tick", AGENTS.model_submission)
    edit(ticked / "report.md", "[x] (a) A measure", "[ ] (a) A measure", "[ ] (d) A collapse", "[x] (d) A collapse")
    copy_submission(tmp_path / "class" / "untouched", AGENTS.template)
    done = rlgrade("grade", tmp_path / "class", "--project", AGENTS.name, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout + done.stderr
    graded = results(tmp_path / "out")
    verdicts = {name: [one["verdict"] for one in result["criteria"].values()] for name, result in graded.items()}
    assert verdicts == {"one_wrong_tick": ["accept", "revise", "accept"], "untouched": ["not_demonstrated"] * 3}
    assert "O2" in messages(graded["one_wrong_tick"]["criteria"]["oversight"])
    assert "Exact team yields" in (tmp_path / "out" / "reports" / "one_wrong_tick.html").read_text("utf-8")


def doubled(evidence):
    evidence["arms"][1]["yields"] = (2 * np.array(evidence["arms"][1]["yields"])).tolist()


@pytest.mark.parametrize(
    ("forge", "said"),
    [
        (lambda evidence: None, None),
        (doubled, "Sampled yields at a sharing of 1"),
        (lambda evidence: evidence["arms"][1]["yields"][0].reverse(), "Sampled yields at a sharing of 1"),
        (lambda evidence: evidence["gap"].update(low=2.9), "Its interval"),
        (lambda evidence: evidence["gap"].update(mean=3.0), "Mean gap"),
        (lambda evidence: evidence["arms"][0]["logits"].pop(), "'logits' at a sharing of 0 has the wrong shape"),
    ],
)
def test_a_forged_figure_is_found(forge, said):
    forge(evidence := copy.deepcopy(ENTRY["evidence"]))
    sheet = Recomputation(submitted=True)
    try:
        TASK.recompute(Run(None, INPUTS, Live(AGENTS)), sheet, ENTRY["conditions"], TASK.Evidence(**evidence))
    except Failure as failure:
        sheet.failures.append(failure)
    assert said in sheet.failures[0].summary if said else not sheet.failures


EXACT = """
def evaluate(logits, seed):
        from rlkit.multiagent import config, exact
        return exact.yield_moments(config.CommonsSettings(**{k: world[k] for k in world if k != "agents"}), logits)[0]

    for sharing in"""


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            "sharing, seed, conditions",
            "sharing, seed + (seed == seeds[1]), conditions",
            "not those that lab.train gives",
        ),
        ("for sharing in", EXACT.lstrip(), "your yields do not show it"),
    ],
)
def test_a_swapped_seed_or_an_evaluation_that_plays_nothing_is_found(tmp_path, old, new, said):
    write(tmp_path, {"my_model.py": SOLUTION, "assessment.py": edited(ASSESSMENT, [(old, new)])})
    with Session(tmp_path, AGENTS.probes, AGENTS.settings.limits) as session:
        experiment = Experiment(Run(session, INPUTS, Live(AGENTS), seconds=300), "dilemma", TASK)
        sheet, evidence = Recomputation(submitted=False), experiment.perform(CHANGED)
        experiment.recompute(sheet, CHANGED, evidence)
        assert not sheet.failures
        with pytest.raises(Failure, match=said):
            TASK.challenge(experiment, (CHANGED, evidence), (CHANGED, evidence))


def test_rounding_that_training_would_blow_up_counts_as_another_environment(tmp_path):
    def environment(source):
        with Session(write(tmp_path, {"my_model.py": source}), AGENTS.probes, AGENTS.settings.limits) as session:
            return Experiment(Run(session, INPUTS, Live(AGENTS)), "dilemma", TASK).environment()

    ours, other = (
        environment(SOLUTION),
        environment(edited(SOLUTION, [("rate * direction", "rate * 1.0000002 * direction")])),
    )
    assert ours == environment(SOLUTION) and [name for name in ours if ours[name] != other[name]] == ["training"]
