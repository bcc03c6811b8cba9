"""Policy promotion in the real sandbox, and with evidence that is not honest."""

import json
import shlex

import pytest
from promotion_support import PROMOTION
from support import copy_submission, edit, messages, results, rlgrade, write

from rlgrade.audit.variants import edited, wrong_variants

CRITERIA = list(PROMOTION.settings.criteria)
BY_RUN, BY_EPISODE = "judge_improvement(by_run, margin, alpha))", "judge_improvement(by_episode, margin, alpha))"
OWN_DIFFERENCES = "[one['score'] - other['score'] for one, other in zip(*summaries)]"
# Each is run by its learner, so the evidence is fresh.
FLAWED = {
    "grouped twice": (BY_EPISODE, BY_RUN),
    "fixed alpha": ('conditions["alpha"]', "0.05"),
    "own differences": ("list(model.paired_differences(*summaries))", OWN_DIFFERENCES),
}
pytestmark = pytest.mark.xdist_group("promotion grading")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("promotion")
    names = ["complete", "forged", "stale", "mistaken", "wrong code", *FLAWED]
    learners = {name: copy_submission(folder / "class" / name, PROMOTION.model_submission) for name in names}
    copy_submission(folder / "class" / "untouched", PROMOTION.template)
    evidence = json.loads((learners["forged"] / "evidence.json").read_text("utf-8"))
    evidence["tasks"]["errors"]["evidence"]["gains"][0]["by_episode"]["promoted"] = 0.025
    write(learners["forged"], {"evidence.json": json.dumps(evidence)})
    edit(learners["stale"] / "protocol.toml", "runs = 8", "runs = 9")
    edit(
        learners["mistaken"] / "report.md", "[x] (c) Episodes", "[ ] (c) Episodes", "[ ] (a) It uses", "[x] (a) It uses"
    )
    source = (learners["wrong code"] / "my_model.py").read_text("utf-8")
    write(learners["wrong code"], {"my_model.py": edited(source, wrong_variants(PROMOTION)["swap_from_now"].edits)})
    for name, change in FLAWED.items():
        edit(learners[name] / "assessment.py", *change)
        rlgrade("assess", "--submission", learners[name])
    done = rlgrade("grade", folder / "class", "--project", PROMOTION.name, "--out", folder / "out", "--seed", "one")
    assert done.returncode == 0, done.stdout + done.stderr
    return {name.replace("_", " ").replace("-", " "): result for name, result in results(folder / "out").items()}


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
        ("grouped twice", "another verdict by the interval over episodes"),
        ("fixed alpha", "another verdict"),
        ("own differences", "adds 1000"),
    ],
)
def test_flawed_evidence_and_wrong_claims_are_revised(graded, name, words):
    assert verdicts(graded[name]) == ["revise", "accept", "accept"]
    assert words in messages(graded[name]["criteria"]["errors"])


def test_a_fault_in_the_registry_is_named_and_blocks_its_criterion(graded):
    result = graded["wrong code"]
    assert [stage["status"] for stage in result["stages"]] == ["pass"] * 4 + ["fail"]
    assert result["stages"][4]["findings"][0]["mistake"] == "swapped_from_todays_version"
    assert result["criteria"]["binding"]["verdict"] == "revise"


@pytest.mark.parametrize(("places", "ready"), [(4, False), (5, True)])
def test_the_preview_finds_rounding_that_only_some_counts_would_show(tmp_path, places, ready):
    share = 'said.count("pass") / len(said)'
    edit(copy_submission(tmp_path, PROMOTION.model_submission) / "assessment.py", share, f"round({share}, {places})")
    done = rlgrade("assess", "--submission", tmp_path)
    assert (done.returncode == 0, "looks rounded" in done.stdout) == (ready, not ready)


def test_the_next_step_packs_the_folder_that_was_previewed(tmp_path):
    folder = copy_submission(tmp_path / "my $work", PROMOTION.model_submission)
    step = rlgrade("assess", "--submission", folder).stdout.splitlines()[-1]
    assert rlgrade(*shlex.split(step.split("`")[1])[1:]).returncode == 0
    assert (folder / "policy-promotion.zip").is_file()


def test_pack_repeats_a_failed_stage_that_no_evidence_rests_on(tmp_path):
    folder = copy_submission(tmp_path, PROMOTION.model_submission)
    with (folder / "my_model.py").open("a") as file:
        file.write("\n\ndef rollback_target(*arguments):\n    return 0\n")
    assert rlgrade("assess", PROMOTION.name, "--submission", folder).returncode == 1
    done = rlgrade("pack", PROMOTION.name, "--submission", folder)
    assert done.returncode == 1 and "! The last preview of binding said incomplete. Pass stage 5" in done.stdout
