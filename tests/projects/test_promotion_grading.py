"""Policy promotion in the real sandbox, and with evidence that is not honest."""

import json
import shlex

import pytest
from promotion_support import PROMOTION
from support import copy_submission, edit, messages, results, rlgrade, write

from rlgrade.assessment.experiment import Experiment
from rlgrade.audit.variants import edited, wrong_variants
from rlgrade.grading.grader import hidden_inputs
from rlgrade.judge.answers import Live
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure
from rlgrade.judge.session import Session

CRITERIA = list(PROMOTION.settings.criteria)
ASSESSMENT = (PROMOTION.model_submission / "assessment.py").read_text("utf-8")
SHARE = 'said.count("pass") / len(said)'
OWN_DIFFERENCES = "[one['score'] - other['score'] for one, other in zip(*summaries)]"
pytestmark = pytest.mark.xdist_group("promotion grading")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("promotion")
    names = ["complete", "forged", "stale", "mistaken", "miscoded"]
    learners = {name: copy_submission(folder / "class" / name, PROMOTION.model_submission) for name in names}
    copy_submission(folder / "class" / "untouched", PROMOTION.template)
    evidence = json.loads((learners["forged"] / "evidence.json").read_text("utf-8"))
    evidence["tasks"]["errors"]["evidence"]["gains"][0]["by_episode"]["promoted"] = 0.025
    write(learners["forged"], {"evidence.json": json.dumps(evidence)})
    edit(learners["stale"] / "protocol.toml", "runs = 8", "runs = 9")
    edit(
        learners["mistaken"] / "report.md", "[x] (c) Episodes", "[ ] (c) Episodes", "[ ] (a) It uses", "[x] (a) It uses"
    )
    write(learners["miscoded"], {"my_model.py": wrong_variants(PROMOTION)["swap_from_now"].source(PROMOTION)})
    done = rlgrade("grade", folder / "class", "--project", PROMOTION.name, "--out", folder / "out", "--seed", "one")
    assert done.returncode == 0, done.stdout + done.stderr
    return results(folder / "out")


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = copy_submission(tmp_path_factory.mktemp("bench"), PROMOTION.model_submission)
    with Session(folder, PROMOTION.probes, PROMOTION.settings.limits) as session:
        yield folder, session


def run_again(folder, session, source):
    """Run this assessment.py again as grading does, from evidence of a few trials."""
    write(folder, {"assessment.py": source})
    task = PROMOTION.checks("tasks.errors")
    experiment = Experiment(Run(session, hidden_inputs(PROMOTION, "one"), Live(PROMOTION)), "errors", task)
    conditions = task.FIXED | {"seed": 100, "trials": 2, "runs": 5}
    return experiment.reproduce(None, conditions, experiment.perform(conditions))


def verdicts(result):
    return [result["criteria"][name]["verdict"] for name in CRITERIA]


def test_the_model_submission_is_accepted_and_the_template_is_not_demonstrated(graded):
    assert verdicts(graded["complete"]) == ["accept"] * 3
    assert verdicts(graded["untouched"]) == ["not_demonstrated"] * 3
    assert {stage["status"] for stage in graded["untouched"]["stages"]} == {"not_implemented"}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("forged", "Share promoted by the interval over episodes"),
        ("stale", "stale"),
        ("mistaken", "G1"),
    ],
)
def test_flawed_evidence_and_wrong_claims_are_revised(graded, name, words):
    assert verdicts(graded[name]) == ["revise", "accept", "accept"]
    assert words in messages(graded[name]["criteria"]["errors"])


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("improvement(by_episode,", "improvement(by_run,", "another verdict by the interval over episodes"),
        ('conditions["alpha"]', "0.05", "another verdict"),
        ("list(model.paired_differences(*summaries))", OWN_DIFFERENCES, "adds 1000"),
    ],
    ids=["grouped twice", "fixed alpha", "own differences"],
)
def test_a_flawed_experiment_is_found_out(bench, old, new, words):
    assert run_again(*bench, ASSESSMENT) == []
    with pytest.raises(Failure) as raised:
        run_again(*bench, edited(ASSESSMENT, [(old, new)]))
    assert words in raised.value.summary


def test_a_fault_in_the_registry_is_named_and_blocks_its_criterion(graded):
    result = graded["miscoded"]
    assert [stage["status"] for stage in result["stages"]] == ["pass"] * 4 + ["fail"]
    assert result["stages"][4]["findings"][0]["mistake"] == "swapped_from_todays_version"
    assert result["criteria"]["binding"]["verdict"] == "revise"


def test_the_preview_finds_rounding_that_only_some_counts_would_show(tmp_path):
    edit(copy_submission(tmp_path, PROMOTION.model_submission) / "assessment.py", SHARE, f"round({SHARE}, 4)")
    done = rlgrade("assess", "--submission", tmp_path)
    assert done.returncode == 1 and "looks rounded" in done.stdout


def test_five_places_are_enough_and_the_next_step_packs_the_folder_that_was_previewed(tmp_path):
    folder = copy_submission(tmp_path / "my $work", PROMOTION.model_submission)
    edit(folder / "assessment.py", SHARE, f"round({SHARE}, 5)")
    done = rlgrade("assess", "--submission", folder)
    assert done.returncode == 0 and "looks rounded" not in done.stdout
    step = done.stdout.splitlines()[-1]
    assert rlgrade(*shlex.split(step.split("`")[1])[1:]).returncode == 0
    assert (folder / "policy-promotion.zip").is_file()


def test_pack_repeats_a_failed_stage_that_no_evidence_rests_on(tmp_path):
    folder = copy_submission(tmp_path, PROMOTION.model_submission)
    with (folder / "my_model.py").open("a") as file:
        file.write("\n\ndef rollback_target(*arguments):\n    return 0\n")
    assert rlgrade("assess", PROMOTION.name, "--submission", folder).returncode == 1
    done = rlgrade("pack", PROMOTION.name, "--submission", folder)
    assert done.returncode == 1 and "! The last preview of binding said incomplete. Pass stage 5" in done.stdout
