"""What known misconceptions would compute. Each answer maps a mistake's id to the results of its common forms."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .losses import loss_cases
from .world import MOVES, log_probabilities

Forms = dict[str, list[Any]]
DISCOUNTS = (0.9, 0.95, 0.98, 0.99, 0.995, 0.999)
OTHER_CELLS = ([0, 0, 0], [1, 1, 1], [2, 2, 2], [0, 1, 1], [1, 2, 2], [2, 0, 1], [0, 0, 1], [2, 1, 0])


def mistaken_log_probabilities(logits: list[float]) -> Forms:
    theta, table = np.array(logits), log_probabilities(logits)
    right = table[:, 1]
    return {
        "actions_swapped": [table[:, ::-1]],
        "probability_for_its_log": [np.exp(table)],
        "log_probability_negated": [-table],
        "action_ignored": [table[:, [0, 0]], table[:, [1, 1]]],
        "complement_taken_after_the_log": [np.stack([left, right], axis=1) for left in (1 - right, -right)],
        "logit_of_another_cell": [table[cells] for cells in OTHER_CELLS],
        "logits_rescaled": [log_probabilities(scale * theta) for scale in (2, 0.5)],
    }


def mistaken_chances(logits: list[float]) -> Forms:
    """The chance of going right in each cell."""
    theta = np.array(logits)

    def chances(theta: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(log_probabilities(theta))[:, 1])

    return {
        "actions_swapped": [chances(-theta)],
        "policy_ignored": [chances(0 * theta)],
        "logits_rescaled": [chances(scale * theta) for scale in (2, 0.5)],
        "logit_used_as_a_chance": [theta.clip(0, 1)],
        "chance_used_as_a_logit": [chances(chances(theta)), chances(2 * chances(theta) - 1)],
        "chance_compared_with_a_normal_draw": [[(1 + math.erf(p / math.sqrt(2))) / 2 for p in chances(theta)]],
        "logit_of_another_cell": [chances(theta[cells]) for cells in OTHER_CELLS],
    }


def mistaken_returns(rewards: list[list[float]]) -> Forms:
    r = np.array(rewards)
    right = np.array([r[t:].sum(axis=0) for t in range(len(r))])
    across = r[:, ::-1].cumsum(axis=1)
    flat = r.ravel()[::-1].cumsum()[::-1].reshape(r.shape)
    return {
        "sums_run_forward": [r.cumsum(axis=0)],
        "sums_left_reversed": [right[::-1], r.cumsum(axis=0)[::-1]],
        "sums_cross_environments": [across, across[:, ::-1], r.cumsum(axis=1), flat, right[:, ::-1]],
        "own_reward_left_out": [right - r],
        "whole_return_as_target": [r.sum(axis=0) + 0 * r],
        "immediate_reward_as_target": [r],
    }


def mistaken_expectations(logits: list[float], horizons: list[int]) -> Forms:
    table = np.exp(log_probabilities(logits))

    def values(
        starts: tuple[float, ...] = (0.5, 0.5, 0, 0),
        moves: dict[tuple[int, int], tuple[int, float]] = MOVES,
        policy: np.ndarray | None = table,
        sweeps: Callable[[int], int] = int,
        discount: float = 1,
        first_discount: float = 1,
        at_goal: float = 0,
    ) -> list[float]:
        """Without a policy, each cell takes its better action."""
        results = []
        for horizon in horizons:
            value = np.zeros(4)
            for _ in range(sweeps(horizon)):
                options = np.zeros((3, 2))
                for choice, (after, reward) in moves.items():
                    options[choice] = first_discount * reward + discount * value[after]
                cells = options.max(axis=1) if policy is None else (policy * options).sum(axis=1)
                value = np.append(cells, value[3] + at_goal)
            results.append(float(value @ starts))
        return results

    def in_place(horizon: int, order: list[int]) -> float:
        value = np.zeros(4)
        for cell in order * horizon:
            value[cell] = table[cell] @ [MOVES[cell, a][1] + value[MOVES[cell, a][0]] for a in (0, 1)]
        return float(value[:2].mean())

    third = 1 / 3
    other_starts = [(1, 0, 0, 0), (0, 1, 0, 0), (1, 1, 0, 0), (0, 0.5, 0.5, 0), (third, third, third, 0), (0.25,) * 4]
    free = {choice: (after, max(reward, 0)) for choice, (after, reward) in MOVES.items()}
    walls = [{(0, 0): (after, -0.01)} for after in (1, 2, 3)] + [{(0, 0): (3, reward)} for reward in (0, 1)]
    return {
        "wrong_starts_averaged": [values(starts=starts) for starts in other_starts],
        "sweeps_off_by_one": [values(sweeps=lambda h: h - 1), values(sweeps=lambda h: h + 1)],
        "values_swept_in_place": [[in_place(h, order) for h in horizons] for order in ([0, 1, 2], [2, 1, 0])],
        "horizon_ignored": [values(sweeps=lambda h: 8)],
        "rewards_discounted": [values(discount=d, first_discount=f) for d in DISCOUNTS for f in (1, d)],
        "goal_move_charged": [values(moves=MOVES | {(2, 1): (3, 0.99)})],
        "success_rate_for_the_return": [values(moves=free)],
        "best_action_for_the_policy": [values(policy=None), values(policy=table.round())],
        "actions_swapped": [values(policy=table[:, ::-1])],
        "logit_of_another_cell": [values(policy=table[cells]) for cells in OTHER_CELLS],
        "wall_missing": [values(moves=MOVES | wall) for wall in walls],
        "wall_move_is_special": [values(moves=MOVES | {(0, 0): (0, 0)})],
        "left_does_not_move": [values(moves=MOVES | {(cell, 0): (cell, -0.01) for cell in range(3)})],
        "reward_after_the_end": [values(at_goal=reward) for reward in (1, -0.01)],
    }


def mistaken_losses(seed: int, logits: list[float], method: str) -> Forms:
    """A form is the loss of each of the short made-up batches."""
    batches = [case["records"] for case in loss_cases("short episodes", seed, logits, method, 0.2)]
    each = [_mistaken_loss(logits, {key: np.array(value) for key, value in batch.items()}, method) for batch in batches]
    return {name: np.transpose([forms[name] for forms in each]).tolist() for name in each[0]}


def _mistaken_loss(logits: list[float], records: dict[str, np.ndarray], method: str) -> Forms:
    live, rewards, old = records["active"], records["reward"], records["old_logp"]
    logp = log_probabilities(logits)[records["observation"].clip(0, 2), records["action"]]
    (steps, episodes), lag = live.shape, np.arange(len(live)) - np.arange(len(live))[:, None]

    def to_go(discount: float = 1) -> np.ndarray:
        return np.asarray(np.triu(discount ** lag.clip(0)) @ rewards)

    def terms(target: Any = None, weight: Any = None, factor: Any = 1) -> np.ndarray:
        """`weight` stands in for the log-probability, or under 'ppo' for the ratio."""
        target = to_go() if target is None else target
        if method == "reinforce":
            return np.asarray(-(logp if weight is None else weight) * target * live)
        ratio = np.exp(logp - old) if weight is None else weight
        return np.asarray(-np.minimum(ratio * target, np.clip(ratio, 0.8, 1.2) * target) * factor * live)

    def loss(**changes: Any) -> float:
        return float(terms(**changes).sum() / episodes)

    total = terms().sum()
    shared = {
        "loss_has_the_wrong_sign": [-loss()],
        "loss_averaged_over_steps": [
            total / live.sum(),
            total / live.size,
            (terms() / live.sum(axis=0)).sum() / episodes,
        ],
        "loss_divided_by_the_horizon": [total / steps],
        "loss_not_averaged": [total],
        "whole_return_as_target": [loss(target=rewards.sum(axis=0))],
        "immediate_reward_as_target": [loss(target=rewards)],
        "own_reward_left_out": [loss(target=to_go() - rewards)],
        "sums_run_forward": [loss(target=rewards.cumsum(axis=0))],
        "rewards_discounted": [loss(target=to_go(discount)) for discount in DISCOUNTS],
    }
    if method == "reinforce":
        ratio = np.exp(logp - old)
        clipped = -np.minimum(ratio * to_go(), ratio.clip(0.8, 1.2) * to_go()) * live
        return shared | {
            "stored_log_probability_used": [loss(weight=old)],
            "probability_for_its_log": [loss(weight=np.exp(logp))],
            "reinforce_uses_a_ratio": [loss(weight=ratio), loss(weight=ratio * logp), clipped.sum() / episodes],
        }
    return shared | {
        "old_logp_refreshed": [loss(weight=1.0)],
        "ratio_upside_down": [loss(weight=np.exp(old - logp))],
        "ratio_is_not_of_probabilities": [
            loss(weight=weight)
            for weight in (logp - old, logp / np.where(old, old, 1e-9), 1 + logp - old, np.exp(logp))
        ],
        "ratio_times_log_probability": [loss(factor=logp), loss(target=to_go() * logp)],
    }
