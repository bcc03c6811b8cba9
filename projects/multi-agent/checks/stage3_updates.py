"""Stage 3: nothing of one agent's moves another. Each check compares two calls of the learner's function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlgrade.author import Arguments, Comparer, Failure, Subject, call, cases_of, show

from .inputs import Run


@Subject("policy_gradients").check_before("each_agent_has_its_own_estimate")
def another_agents_reward_moves_nothing(run: Run) -> None:
    """An agent's gradient depends on its own rewards alone."""
    case, _ = cases_of(run, "policy_gradients", "each_agent_has_its_own_estimate")[0]
    rewards = case["rewards"].copy()
    rewards[..., 1:] = 1 - 2 * rewards[..., 1:]
    _require_unmoved(run, "policy_gradients", case, "rewards", rewards)


@Subject("update_agents").check_before("each_agent_has_its_own_optimiser")
def another_agents_optimiser_moves_nothing(run: Run) -> None:
    """An agent's update depends on no other's gradient, rate, moments or count of steps."""
    case, _ = cases_of(run, "update_agents", "each_agent_has_its_own_optimiser")[0]
    for name in ("gradients", "rates", "learners"):
        _require_unmoved(run, "update_agents", case, name, _for_each_array(_others_tripled, case[name]))


def _require_unmoved(run: Run, function: str, case: Arguments, name: str, changed: Any) -> None:
    """Require that agent 0's part of the result stays when an argument is changed for the other agents."""
    before, after = call(run, function, case), call(run, function, case | {name: changed})
    was, now = _for_each_array(_first_row, before.result), _for_each_array(_first_row, after.result)
    if found := Comparer().difference(now, was):
        place = "".join(f"[{key!r}]" for key in found.keys)
        summary = f"Agent 0's result{place} changed when only the other agents' {name} did."
        raise Failure(summary, input=before.call, got=show(found.expected), then=after.call, now=show(found.got))


def _for_each_array(change: Callable[[Any], Any], value: Any) -> Any:
    return {name: change(array) for name, array in value.items()} if isinstance(value, dict) else change(value)


def _others_tripled(array: np.ndarray) -> np.ndarray:
    return np.concatenate([array[:1], 3 * array[1:]])


def _first_row(rows: Any) -> Any:
    return rows[0] if isinstance(rows, list) and rows else rows
