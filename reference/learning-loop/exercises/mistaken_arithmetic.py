"""What known mistakes in stages 1 and 4 compute. Each function has, for each mistake, a list of its forms."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import arithmetic, bandit

Form = Callable[..., Any]
Forms = dict[str, dict[str, list[Form]]]


def _outcomes(change: Callable[[list[Any], int, float], list[Any]]) -> Form:
    """A backup of a table in which each outcome is changed, given their number and the discount."""

    def form(table: Any, values: Any, discount: float, policy: Any = None) -> Any:
        changed = [[[change(o, len(action), discount) for o in action] for action in state] for state in table]
        return arithmetic.bellman_backup(changed, values, discount, policy)

    return form


def _states(worth: Callable[[np.ndarray, Any], Any]) -> Form:
    def form(table: Any, values: Any, discount: float, policy: Any = None) -> Any:
        q = arithmetic.action_values(table, values, discount)
        return [worth(row, chances) for row, chances in zip(q, policy or [None] * len(q), strict=True)]

    return form


def _in_place(table: Any, values: Any, discount: float, policy: Any = None) -> Any:
    values = list(values)
    for state in range(len(values)):
        values[state] = arithmetic.bellman_backup(table, values, discount, policy)[state]
    return values


def _mask_of(*counted: str) -> Form:
    return lambda roles: np.isin(roles, counted).astype(float)


def _kept(values: Any, mask: Any) -> np.ndarray:
    return np.compress(mask, values)


def _guarded(guard: float) -> Form:
    return lambda weights: np.sum(weights) ** 2 / (np.square(weights).sum() + guard)


def _gradient(score: Callable[[np.ndarray, int], Any]) -> Form:
    return lambda logits, arm, reward, baseline: (reward - baseline) * score(bandit.chances(logits), arm)


returns, ONE_HOT = arithmetic.discounted_returns, np.eye(2)
FORMS: Forms = {
    "bellman_backup": {
        "termination_bootstraps": [_outcomes(lambda o, n, discount: [*o[:3], False])],
        "last_reward_lost": [_outcomes(lambda o, n, discount: [o[0], o[1] * (not o[3]), *o[2:]])],
        "reward_discounted": [_outcomes(lambda o, n, discount: [o[0], discount * o[1], *o[2:]])],
        "outcomes_not_weighted": [
            _outcomes(lambda o, n, discount: [1 / n, *o[1:]]),
            _outcomes(lambda o, n, discount: [1, *o[1:]]),
            _outcomes(lambda o, n, discount: [o[0], o[1] / o[0], *o[2:]]),
        ],
        "discount_ignored": [lambda discount, **given: arithmetic.bellman_backup(discount=1, **given)],
        "sweep_reads_new_values": [_in_place],
        "best_starts_at_zero": [_states(lambda q, p: max(q.max(), 0) if p is None else q @ p)],
        "policy_ignored": [
            _states(lambda q, p: q.max()),
            _states(lambda q, p: q.max() if p is None else q.mean()),
            _states(lambda q, p: q.max() if p is None else q[np.argmax(p)]),
        ],
        "actions_averaged": [_states(lambda q, p: q.mean() if p is None else q @ p)],
    },
    "discounted_returns": {
        "returns_reversed": [lambda rewards, discount: returns(rewards, discount)[::-1]],
        "returns_look_back": [lambda rewards, discount: returns(rewards[::-1], discount)[::-1]],
        "discount_ignored": [lambda rewards, discount: returns(rewards, 1)],
        "reward_discounted": [lambda rewards, discount: discount * returns(rewards, discount)],
        "discounted_from_the_start": [
            lambda rewards, discount: returns(rewards, discount) * discount ** np.arange(len(rewards))
        ],
        "discounted_once": [
            lambda rewards, discount: discount * returns(rewards, 1) + (1 - discount) * np.array(rewards)
        ],
    },
    "effective_sample_size": {
        "size_as_a_share": [lambda weights: arithmetic.effective_sample_size(weights) / len(weights)],
        "weights_assumed_normalised": [lambda weights: 1 / np.square(weights).sum()],
        "square_misplaced": [
            lambda weights: np.sum(weights) / np.square(weights).sum(),
            lambda weights: 1 / arithmetic.effective_sample_size(weights),
        ],
        "guard_swamps_small_weights": [_guarded(guard) for guard in (1e-6, 1e-12, 1e-15)],
    },
    "loss_mask": {
        "tool_results_counted": [_mask_of("action", "tool")],
        "prompt_counted": [_mask_of("action", "prompt"), _mask_of("action", "prompt", "tool")],
        "padding_counted": [_mask_of("action", "padding"), _mask_of("action", "tool", "padding")],
        "mask_inverted": [_mask_of("prompt", "tool", "padding")],
        "later_actions_lost": [lambda roles: _mask_of("action")(roles) * (_mask_of("tool")(roles).cumsum() == 0)],
    },
    "masked_mean": {
        "mean_over_all_positions": [
            lambda values, mask: _kept(values, mask).sum() / len(values),
            lambda values, mask: np.mean(np.multiply(values, mask)),
        ],
        "masked_by_multiplying": [lambda values, mask: np.multiply(values, mask).sum() / max(sum(mask), 1)],
        "mask_ignored": [lambda values, mask: np.mean(values)],
        "summed_not_averaged": [lambda values, mask: _kept(values, mask).sum()],
        "nothing_to_average": [lambda values, mask: _kept(values, mask).sum() / np.sum(mask)],
    },
    "expected_reward": {
        "arms_swapped": [lambda logits: bandit.expected_reward(logits[::-1])],
        "logits_as_chances": [lambda logits: bandit.PAYS @ logits],
        "policy_ignored": [lambda logits: bandit.PAYS.mean()],
    },
    "bandit_gradient": {
        "gradient_of_the_loss": [_gradient(lambda p, arm: p - ONE_HOT[arm])],
        "one_logit_moves": [_gradient(lambda p, arm: (1 - p) * ONE_HOT[arm])],
        "probability_for_its_log": [_gradient(lambda p, arm: p[arm] * (ONE_HOT[arm] - p))],
        "arms_swapped": [_gradient(lambda p, arm: ONE_HOT[1 - arm] - p)],
        "baseline_not_subtracted": [
            lambda baseline, **given: bandit.bandit_gradient(**given, baseline=0),
            lambda baseline, **given: bandit.bandit_gradient(**given, baseline=-baseline),
            lambda baseline, **given: bandit.bandit_gradient(**given, baseline=bandit.expected_reward(given["logits"])),
        ],
        "average_for_the_reward": [
            lambda reward, **given: bandit.bandit_gradient(**given, reward=bandit.PAYS[given["arm"]])
        ],
    },
}
