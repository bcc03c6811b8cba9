"""Whatever a worker replies or evidence.json holds, the outcome is a verdict that can be stored and shown.

An exception here would be an `error` result, which is no zero: a way out for a submission that would fail.
"""

import pytest
from forgery_support import forging
from support import ROOT
from toy_support import PROJECT

from rlgrade.grading.grader import hidden_inputs
from rlgrade.judge.failure import Failure
from rlgrade.judge.session import Session

pytestmark = pytest.mark.xdist_group("forgery")


@pytest.fixture(scope="module")
def forger(tmp_path_factory):
    with forging(PROJECT, hidden_inputs(PROJECT, "tests"), tmp_path_factory.mktemp("model")) as forger:
        yield forger


@pytest.mark.parametrize("stage", [1, 2, 3])
def test_forged_replies_to_stage_checks(forger, stage):
    assert forger.failed_rounds(stage, 60, rates=[0.1, 0.4, 0.9]) > 20


@pytest.mark.parametrize("task", ["endings", "sampling"])
def test_forged_evidence_and_forged_reruns(forger, task):
    assert forger.verdicts(task, 80).count("revise") > 40


def test_a_flood_of_results_is_cut_off():
    source = b"import numpy\ndef attempt():\n    return numpy.zeros(60 * 2**20, bool)"
    with (
        Session({"my_model.py": source}, ROOT / "tests" / "plain_probes", PROJECT.settings.limits) as session,
        pytest.raises(Failure, match="limit of 512 MB"),
    ):
        for _ in range(10):
            session.call("attempt", "attempt()", {}, 60)
