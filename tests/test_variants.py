"""Public and hidden checks fail every wrong solution at its stage, and pass every right one."""

import re

import pytest
from support import PROJECT, SOLUTION, WarmSession

from rlgrade.audit.variants import right_variants, wrong_variants
from rlgrade.grading import hidden_inputs
from rlgrade.judge.answers import Live, Recorded
from rlgrade.judge.check import Run
from rlgrade.judge.stages import run_stages, stage_checks
from rlgrade.render.terminal import progress

WRONG = wrong_variants(PROJECT)
RIGHT = {"solution": SOLUTION} | right_variants(PROJECT)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with WarmSession(tmp_path_factory.mktemp("variants")) as warm:
        yield warm


def public_and_hidden(session, last):
    yield list(run_stages(PROJECT, Run(session, PROJECT.checks("inputs").Inputs(), Recorded(PROJECT)), last))
    yield list(run_stages(PROJECT, Run(session, hidden_inputs(PROJECT, "tests"), Live(PROJECT)), last))


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_solution_fails_first_at_its_stage(session, name):
    wrong = WRONG[name]
    public, hidden = public_and_hidden(session.use(wrong.source(PROJECT)), wrong.stage)
    for stages in (public, hidden):
        assert [stage.status for stage in stages] == ["pass"] * (wrong.stage - 1) + ["fail"]
    assert public[-1].checks[wrong.check] == "fail"


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_solution_passes(tmp_path, name):
    # A worker of its own, since one of them turns on float64.
    with WarmSession(tmp_path) as session:
        for stages in public_and_hidden(session.use(RIGHT[name]), 5):
            assert {stage.status for stage in stages} == {"pass"}, "\n".join(map(progress, stages))


def test_every_check_states_its_clause_and_is_failed_by_some_variant():
    checks = [check for stage in range(1, 6) for check in stage_checks(PROJECT, stage)]
    assert all(check.clause for check in checks)
    assert sorted(check.name for check in checks) == sorted({wrong.check for wrong in WRONG.values()})


def test_a_solution_that_recompiles_on_every_call_stays_inside_the_memory_limit(tmp_path):
    """Without help, these updates keep about 600 MB of programs beside JAX's own 300."""
    unjitted = re.sub(r"@partial\(jax.jit, .*\n(?=def (rollout|exact_return))", "", SOLUTION)
    with WarmSession(tmp_path) as session:
        session.limits = session.limits.model_copy(update={"memory_mb": 750})
        run = Run(session.use(unjitted), None, Recorded(PROJECT), seconds=300)
        seen = run.probe("train", "train(updates=130)", options={"updates": 130}, horizon=8)
        assert seen["history"].array("history", (131,))[-1] > 0.95
