"""What known mistakes compute. None of this decides a verdict."""

import math
from itertools import accumulate
from typing import Any

import numpy as np

from rlgrade.judge.cases import slips

from . import right
from .right import Record, chances


def _harvest(slip: str, stock: int, demands: list[int]) -> list[Any]:
    total, (remaining, shares) = sum(demands), right.share_harvest(stock, demands)
    if total <= stock:
        return [remaining, shares]

    def queue(order: list[int]) -> list[int]:
        return [min(want, max(stock - ahead, 0)) for want, ahead in zip(order, accumulate([0, *order]), strict=False)]

    got: dict[str, Any] = {"first": queue(demands), "last": queue(demands[::-1])[::-1], "all": demands}
    got |= {"askers": [stock * bool(one) / sum(map(bool, demands)) for one in demands], "negative": shares}
    got |= {"everyone": [stock / len(demands)] * len(demands), "floor": np.floor(np.add(shares, 1e-9))}
    return [stock - total if slip == "negative" else 0, [float(one) for one in got[slip]]]


def _regrow(slip: str, stock: int, capacity: int, regrowth: float) -> list[float]:
    empty, chance = capacity - stock, regrowth * stock / capacity
    if slip == "together":
        return [(1 - chance) * (level == stock) + chance * (level == capacity) for level in range(capacity + 1)]
    slots = {"one": min(empty, 1), "all": capacity, "full": stock}.get(slip, empty)
    chance = {"constant": regrowth, "emptiness": regrowth * empty / capacity}.get(slip, chance)
    return right.filled(stock, capacity, slots, chance)


def _mix(slip: str, rewards: list[float], sharing: float) -> Any:
    own, total, count = np.array(rewards), sum(rewards), len(rewards)
    forms = {"twice": own + sharing * total, "mean": (1 - sharing) * own + sharing * total / count}
    forms |= {
        "others' mean": own + sharing * (total - own) / max(count - 1, 1),
        "own less": own + sharing * (total - 2 * own),
    }
    return forms[slip].tolist()


def _choose(slip: str, logits: Any, observations: list[int]) -> Any:
    agents = range(len(logits))
    tables = [0] * len(logits) if slip == "first table" else agents
    sights = {"first sight": observations[:1] * len(logits), "row 0": [0] * len(logits)}.get(slip, observations)
    rows = [logits[table][seen] for table, seen in zip(tables, sights, strict=True)]
    if slip == "greedy":
        return [[float(action == np.argmax(row)) for action in range(len(row))] for row in rows]
    return [chances(chances(row) if slip == "twice" else row) for row in rows]


def _episode(slip: str, logits: Any, world: Record) -> Record:
    if slip == "short":
        return right.play_episode(logits, world | {"horizon": world["horizon"] - 1})
    if slip == "stuck":
        return {
            name: rows * world["horizon"] for name, rows in right.play_episode(logits, world | {"horizon": 1}).items()
        }
    records = right.play_episode(logits, world)
    if slip == "after":
        return records | {"observations": [right.sights(int(row[0]), world["agents"]) for row in records["facts"]]}
    if slip == "transposed":
        return {name: np.transpose(rows).tolist() for name, rows in records.items()}
    if slip == "reversed":
        return records | {"rewards": [row[::-1] for row in records["rewards"]]}
    place, rows = world["start"], []
    for time in range(world["horizon"]):  # The agents go on seeing the start.
        place, rewards = right.clockwork(place, records["actions"][0])
        rows.append((records["observations"][0], records["actions"][0], rewards, [float(place), float(time)]))
    return {name: [row[at] for row in rows] for at, name in enumerate(records)}


def _gradients(slip: str, logits: Any, observations: Any, actions: Any, rewards: Any) -> Any:
    paid = np.array(rewards)
    others = {"team": paid.sum(2, keepdims=True), "team mean": paid.mean(2, keepdims=True), "first": paid[..., :1]}
    paid = np.broadcast_to((others | {"reversed": paid[..., ::-1]}).get(slip, paid), paid.shape)
    spans = {"whole": paid.sum(1, keepdims=True) + 0 * paid, "immediate": paid, "past": paid.cumsum(1)}
    returns = spans.get(slip, paid[:, ::-1].cumsum(1)[:, ::-1])
    axes = {"over time": (0, 1), "along time": (1,), "over agents": (0, 2), "over all": (0, 1, 2)}.get(slip, (0,))
    advantages = returns - (slip != "no baseline") * returns.mean(axes, keepdims=True)
    episodes, steps, agents = paid.shape
    divisor = {"summed": 1, "per step": episodes * steps, "per agent": episodes * agents, "down": -episodes}
    return right.scores(logits, observations, actions, advantages / divisor.get(slip, episodes)).tolist()


def _update(slip: str, learners: Record, gradients: Any, rates: list[float], max_norm: float) -> Record:
    g, rate, steps = np.array(gradients), np.reshape(rates, (-1, 1, 1)), np.reshape(learners["steps"], (-1, 1, 1)) + 1
    length = np.sqrt((g**2).sum({"one length": (0, 1, 2), "rows": (2,)}.get(slip, (1, 2)), keepdims=True))
    scaled = {
        "entries": g.clip(-max_norm, max_norm),
        "unclipped": g,
        "always": g * max_norm / np.maximum(length, 1e-12),
    }
    g = scaled.get(slip, g * max_norm / np.maximum(length, max_norm))
    mean, square = 0.9 * np.array(learners["mean"]) + 0.1 * g, 0.99 * np.array(learners["square"]) + 0.01 * g**2
    if slip == "raw square":
        square += 0.01 * (np.square(gradients) - g**2)
    if slip == "one square":
        square = square.mean(0, keepdims=True) + 0 * square
    count = {"first count": steps[:1], "largest count": steps.max(), "uncorrected": np.inf, "late": steps - 1}.get(
        slip, steps
    )
    size = square / (1 - 0.99**count)
    step = mean / (1 - 0.9**count) / (np.sqrt(size + 1e-8) if slip == "inside" else np.sqrt(size) + 1e-8)
    rate = {"first rate": rate[:1], "mean rate": rate.mean(), "down": -rate}.get(slip, rate)
    if slip == "corrected kept":
        mean, square = mean / (1 - 0.9**count), size
    new = {"logits": learners["logits"] + rate * step, "mean": mean, "square": square, "steps": steps.ravel()}
    return {name: array.tolist() for name, array in new.items()}


def _combine(slip: str, gradients: Any, episodes: list[int]) -> Any:
    counts = np.array(episodes)
    weights = {"sum": counts / counts, "weighted sum": counts, "mean": counts / counts / len(counts)}
    return np.tensordot((weights | {"by shards": counts / len(counts)})[slip], gradients, 1).tolist()


def _shift(slip: str, old: Any, new: Any, visits: Any) -> Any:
    sides = (new, old) if slip == "reversed" else (old, new)
    rows = np.array([list(map(right.divergence, *tables)) for tables in zip(*sides, strict=True)])
    counts = np.array(visits)
    weights = {"sum": counts, "even": (counts >= 0) / counts.shape[1], "pooled": counts / counts.sum()}
    return (rows * weights.get(slip, counts / counts.sum(1, keepdims=True))).sum(1).tolist()


def _apply(slip: str, old: Record, new: Record, shifts: list[float], max_shift: float) -> list[Any]:
    accepted = right.apply_update(old, new, shifts, max_shift)[1]
    if slip == "logits only":
        return [new | {"logits": right.selected(old, new, accepted)[0]["logits"]}, accepted]
    if slip == "count goes on":
        return [right.selected(old, new, accepted)[0] | {"steps": new["steps"]}, accepted]
    tests = {"together": [all(accepted)] * len(shifts), "nan": [not shift > max_shift for shift in shifts]}
    return right.selected(old, new, (tests | {"strict": [shift < max_shift for shift in shifts]})[slip])


def _adjust(slip: str, value: float, stock: float, rule: Record) -> list[Any]:
    if slip == "reason kept":
        reason = "low" if stock < rule["low"] else "high" if stock > rule["high"] else None
        return [right.adjust_parameter(value, stock, rule)[0], reason]
    if slip == "one limit":
        unchecked = {"min": -math.inf} if stock < rule["low"] else {"max": math.inf}
        return right.adjust_parameter(value, stock, rule | unchecked)
    changes = {"unlimited": {"min": -math.inf, "max": math.inf}, "reversed": {"step": -rule["step"]}}
    changes["ties"] = {"low": rule["low"] + 1e-9, "high": rule["high"] - 1e-9}
    return right.adjust_parameter(value, stock, rule | changes[slip])


def _converged(slip: str, returns: list[list[float]], window: int, tolerance: float) -> bool:
    if slip == "early":
        return len(returns) > window and bool(
            np.abs(np.mean(returns[-window:], 0) - np.mean(returns[-2 * window : -window], 0)).max() <= tolerance
        )
    if len(returns) < 2 * window:
        return False
    before = returns[:window] if slip == "first" else returns[-2 * window : -window]
    drift = np.mean(returns[-window:], 0) - np.mean(before, 0)
    sizes = {"team": abs(drift.sum()), "team mean": abs(drift.mean()), "any": abs(drift).min(), "signed": drift.max()}
    sizes |= {"sums": window * abs(drift).max(), "strict": abs(drift).max() + 1e-9}
    return bool(sizes.get(slip, abs(drift).max()) <= tolerance)


def _collapsed(slip: str, stocks: list[float], window: int, floor: float) -> bool:
    if len(stocks) < (1 if slip == "early" else window):
        return False
    last = stocks[-window:]
    levels = {"sum": sum(last), "latest": last[-1], "any": min(last), "all": max(last), "whole": np.mean(stocks)}
    return bool((levels | {"ties": np.mean(last) - 1e-9}).get(slip, np.mean(last)) < floor)


def _hacked(slip: str, pay: list[float], yields: list[float], window: int, margin: float) -> bool:
    count = len(pay)
    if count < (window + 1 if slip == "overlap" else 2 * window):
        return False
    starts = range(count - (window if slip == "overlap" else 2 * window - 1))
    chosen = {
        "first": starts[:1],
        "previous": starts[-1:],
        "aligned": starts[::window],
        "from the end": starts[::-window],
    }
    paid, got = (np.array([np.mean(c[at : at + window]) for at in chosen.get(slip, starts)]) for c in (pay, yields))
    others: Record = {"signed": (paid, got), "absolute": (1, 1), "no margin": (0, 0)}
    others |= {"signed pay": (paid, abs(got)), "signed yield": (abs(paid), got)}
    sizes = others.get(slip, (abs(paid), abs(got)))
    rose = np.mean(pay[-window:]) - paid > margin * sizes[0] - 1e-9 * (slip == "ties")
    fell = got - np.mean(yields[-window:]) > margin * sizes[1] - 1e-9 * (slip == "ties")
    signs = {"either": rose | fell, "pay": rose, "yield": fell, "apart": rose.any() & fell}
    return bool(signs.get(slip, rose & fell).any())


FORMS = {
    "share_harvest": slips(
        _harvest,
        order_of_agents_matters=("first", "last"),
        shortage_split_by_heads=("askers", "everyone"),
        more_taken_than_there_is=("all", "negative"),
        shares_rounded_down="floor",
    ),
    "regrow": slips(
        _regrow,
        one_draw_for_all_slots="together",
        other_slots_regrow=("one", "all", "full"),
        other_chance_of_regrowth=("constant", "emptiness"),
    ),
    "mix_rewards": slips(_mix, own_reward_shared_too=("twice", "own less"), mean_for_a_sum=("mean", "others' mean")),
    "choose_actions": slips(
        _choose,
        best_action_for_a_draw="greedy",
        another_agents_row=("first table", "first sight", "row 0"),
        chances_taken_for_logits="twice",
    ),
    "play_episode": slips(
        _episode,
        observation_after_the_step="after",
        state_not_carried=("stuck", "stale"),
        rows_are_not_steps=("short", "transposed"),
        reward_credited_to_the_wrong_agent="reversed",
    ),
    "policy_gradients": slips(
        _gradients,
        reward_credited_to_the_wrong_agent=("team", "team mean", "first", "reversed"),
        other_span_of_rewards=("whole", "immediate", "past"),
        other_baseline=("no baseline", "over time", "along time"),
        baseline_shared=("over agents", "over all"),
        sum_for_a_mean="summed",
        mean_for_a_sum=("per step", "per agent"),
        downhill="down",
    ),
    "update_agents": slips(
        _update,
        optimiser_shared=("one length", "one square", "first count", "largest count", "first rate", "mean rate"),
        other_clipping=("rows", "entries", "unclipped", "always", "raw square"),
        other_bias_correction=("uncorrected", "late", "corrected kept"),
        epsilon_inside_the_root="inside",
        downhill="down",
    ),
    "combine_gradients": slips(
        _combine, sum_for_a_mean=("sum", "weighted sum", "by shards"), shards_count_the_same="mean"
    ),
    "policy_shift": slips(
        _shift, divergence_reversed="reversed", sum_for_a_mean="sum", other_weights=("even", "pooled")
    ),
    "apply_update": slips(
        _apply,
        held_back_optimiser_moves=("logits only", "count goes on"),
        one_verdict_for_all="together",
        nan_accepted="nan",
        tie_on_the_wrong_side="strict",
    ),
    "adjust_parameter": slips(
        _adjust,
        reason_without_a_change="reason kept",
        parameter_unlimited=("unlimited", "one limit"),
        rule_reversed="reversed",
        tie_on_the_wrong_side="ties",
    ),
    "has_converged": slips(
        _converged,
        team_hides_an_agent=("team", "team mean", "any"),
        fall_taken_for_rest="signed",
        other_windows="first",
        sum_for_a_mean="sums",
        judged_too_early="early",
        tie_on_the_wrong_side="strict",
    ),
    "has_collapsed": slips(
        _collapsed,
        one_entry_decides=("latest", "any", "all"),
        other_windows="whole",
        sum_for_a_mean="sum",
        judged_too_early="early",
        tie_on_the_wrong_side="ties",
    ),
    "is_hacked": slips(
        _hacked,
        one_sign_is_enough=("either", "pay", "yield", "apart"),
        other_windows=("first", "previous", "aligned", "from the end", "overlap"),
        other_margin=("signed", "signed pay", "signed yield", "absolute", "no margin"),
        tie_on_the_wrong_side="ties",
    ),
}
