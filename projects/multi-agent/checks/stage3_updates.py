"""Stage 3: each agent learns from what is its own."""

from rlgrade.judge.cases import require

from .exactness import first_case, require_unmoved, with_others
from .inputs import Run
from .subjects import GRADIENTS, UPDATE


@GRADIENTS.check
def the_estimate_weighs_scores_by_advantages(run: Run) -> None:
    """An advantage is the return from a step, minus its mean over episodes at that step. The estimate is advantage ×
    the gradient of the action's log-probability, summed over steps and averaged over episodes."""
    require(run, GRADIENTS, "one agent")


@GRADIENTS.check
def another_agents_reward_moves_nothing(run: Run) -> None:
    """An agent's gradient depends on its own rewards alone."""
    before = first_case(run, "policy_gradients", "several")
    after = before | {"rewards": with_others(before["rewards"], 2, lambda rewards: 1 - 2 * rewards)}
    require_unmoved(run, "policy_gradients", before, after, "only the other agent's rewards")


@GRADIENTS.check
def each_agent_has_its_own_estimate(run: Run) -> None:
    """Each agent's estimate is what it would be if its records were the only ones."""
    require(run, GRADIENTS, "several")


@GRADIENTS.check
def the_estimate_survives_large_logits(run: Run) -> None:
    """Logits reach ±100."""
    require(run, GRADIENTS, "extreme")


@UPDATE.check
def the_step_is_adams(run: Run) -> None:
    """steps, mean, square and logits follow the contract's formulas, up the gradient."""
    require(run, UPDATE, "one agent")


@UPDATE.check
def a_long_gradient_is_scaled_down(run: Run) -> None:
    """A gradient whose whole table is longer than max_norm is scaled down to that length. It may be all zeros."""
    require(run, UPDATE, "lengths")


@UPDATE.check
def another_agents_optimiser_moves_nothing(run: Run) -> None:
    """An agent's update depends on no other's gradient, rate, moments or count of steps."""
    before = first_case(run, "update_agents", "several")
    for name in ("gradients", "rates"):
        after = before | {name: with_others(before[name], 0, lambda values: 3 * values)}
        require_unmoved(run, "update_agents", before, after, f"only the others' {name}")
    learners = {name: with_others(values, 0, lambda values: 3 * values) for name, values in before["learners"].items()}
    require_unmoved(run, "update_agents", before, before | {"learners": learners}, "only the others' learners")


@UPDATE.check
def each_agent_has_its_own_optimiser(run: Run) -> None:
    """Each agent is updated as if it were alone, with its own rate and its own count of steps."""
    require(run, UPDATE, "several")
