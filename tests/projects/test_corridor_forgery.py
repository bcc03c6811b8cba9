"""The corridor's hand-written judges give a verdict, and never an error, on forged replies and evidence."""

import pytest
from forgery_support import forging
from support import CRITERIA, PROJECT

from rlgrade.grading.grader import hidden_inputs

pytestmark = pytest.mark.xdist_group("corridor forgery")
SMALL = {"large": {"batch_size": 2048, "horizon": 4}, "very_long": {"batch_size": 64, "horizon": 12}}
INPUTS = hidden_inputs(PROJECT, "tests").model_copy(update=SMALL)


@pytest.fixture(scope="module")
def forger(tmp_path_factory):
    with forging(PROJECT, INPUTS, tmp_path_factory.mktemp("model")) as forger:
        yield forger


@pytest.mark.parametrize("stage", [1, 2, 3, 4, 5])
def test_forged_replies_to_stage_checks(forger, stage):
    assert forger.failed_rounds(stage, 60, rates=[0.02, 0.1, 0.4]) > 20


@pytest.mark.parametrize("task", CRITERIA[:5])
def test_forged_evidence_and_forged_reruns(forger, task):
    assert forger.verdicts(task, 80).count("revise") > 40
