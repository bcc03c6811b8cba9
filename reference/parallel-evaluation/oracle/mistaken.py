"""What known mistakes compute. None of this decides a verdict."""

import math
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np

from rlgrade.judge.cases import slips

from . import right
from .right import Outcome, has_completed

Form = Callable[..., Any]


def _relabelled(function: Form, change: Callable[[Outcome], list[Outcome]]) -> Form:
    return lambda outcomes, *rest: function([new for old in outcomes for new in change(old)], *rest)


def _is_nan(outcome: Outcome) -> bool:
    return outcome["reward"] is not None and math.isnan(outcome["reward"])


def _is_infinite(outcome: Outcome) -> bool:
    return outcome["status"] == "ok" and math.isinf(outcome["reward"])


def _status_ignored(outcome: Outcome) -> list[Outcome]:
    return [outcome if outcome["reward"] is None else outcome | {"status": "ok"}]


def _zero_fails(outcome: Outcome) -> list[Outcome]:
    return [outcome | {"reward": math.nan} if outcome["reward"] == 0 else outcome]


def _scores(slip: str, outcomes: list[Outcome], bounds: list[float] | None = None) -> list[float]:
    rewards = [float(one["reward"]) if has_completed(one) else None for one in outcomes]
    kept = [reward for reward in rewards if reward is not None]
    low, high = bounds or (-math.inf, math.inf)
    outside = {
        "clipped": [],
        "unchecked": [],
        "below only": [reward for reward in kept if reward < low],
        "above only": [reward for reward in kept if reward > high],
        "ends outside": [reward for reward in kept if not low < reward < high],
    }
    if outside.get(slip, [reward for reward in kept if not low <= reward <= high]):
        raise ValueError
    if slip in ("zero", "zero without bounds") and not (bounds and slip != "zero"):
        return [0.0 if reward is None else reward for reward in rewards]
    worst = float(low) if bounds and slip != "lowest seen" else min(kept or [float(low)] * bool(bounds))
    scores = [worst if reward is None else reward for reward in rewards]
    return kept if slip == "dropped" else [min(max(s, low), high) for s in scores] if slip == "clipped" else scores


def _interval(slip: str, scores: list[float], alpha: float = 0.05) -> dict[str, float]:
    found, n = right.mean_interval(scores, alpha), len(scores)
    variance = found["variance"] * ((n - 1) / n if slip == "over n" else 1)
    quantile = {
        "normal": statistics.NormalDist().inv_cdf(1 - alpha / 2),
        "1.96": 1.96,
        "one-sided": right.t_quantile(n - 1, 2 * alpha),
        "n degrees": right.t_quantile(n, alpha),
        "always 95%": right.t_quantile(n - 1, 0.05),
    }.get(slip, right.t_quantile(n - 1, alpha))
    error = {"deviation": variance**0.5, "root lost": variance / n**0.5, "over n twice": variance**0.5 / n}
    reach = quantile * error.get(slip, (variance / n) ** 0.5)
    shown = variance**0.5 if slip == "reports deviation" else variance
    return found | {"variance": shown, "low": found["mean"] - reach, "high": found["mean"] + reach}


def _retrying(stands: Callable[[Outcome], Any]) -> Form:
    return lambda keys, cache: right.episodes_to_run(keys, {key: one for key, one in cache.items() if stands(one)})


def _sequence(slip: str, scores: list[float], bounds: list[float], alpha: float = 0.05) -> Any:
    floor, span = bounds[0], bounds[1] - bounds[0]
    xs = [(score - floor) / span for score in scores]
    if slip != "unchecked" and not all(0 <= x <= 1 for x in xs):
        raise ValueError
    level = math.log((1 if slip == "one-sided" else 2) / (0.05 if slip == "always 95%" else alpha))
    mean, variance, sums, ends = 0.5, 0.25, np.zeros(3), []
    for t, x in enumerate(xs, start=1):
        new_mean = mean + (x - mean) / (t + 1)
        new_variance = variance + ((x - (mean if slip == "variance lags" else new_mean)) ** 2 - variance) / (t + 1)
        bet = min(0.5, math.sqrt(2 * level / ((new_variance if slip == "bet peeks" else variance) * t * math.log1p(t))))
        surprise = (x - (new_mean if slip == "mean peeks" else mean)) ** 2
        sums += bet, bet * x, -surprise * (math.log1p(-bet) + bet)
        centre, radius = np.mean(xs[:t]) if slip == "plain mean" else sums[1] / sums[0], (level + sums[2]) / sums[0]
        mean, variance = new_mean, new_variance
        ends.append([centre - radius, centre + radius])
    lows, highs = np.transpose(ends if slip == "unclipped" else np.clip(ends, 0, 1))
    if slip == "intersected":
        lows, highs = np.maximum.accumulate(lows), np.minimum.accumulate(highs)
    return np.array([lows, highs]) * (1 if slip == "unit scale" else span) + floor * (
        slip not in ("unit scale", "no shift")
    )


def _stop(slip: str, finished: list[Any], bounds: list[float], width: float, budget: int, alpha: float = 0.05) -> Any:
    if slip in ("as they finish", "over gaps"):
        finished = [[place, row[1]] for place, row in enumerate(sorted(finished) if slip == "over gaps" else finished)]
    if slip == "latest":
        scores = [score for place, (index, score) in enumerate(sorted(finished)) if place == index][:budget]
        low, high = [(-math.inf, math.inf), *right.intervals(scores, bounds, alpha)][-1]
        return [len(scores), "width"] if high - low <= width else [budget, "budget"] if scores[budget - 1 :] else None
    width *= {"radius": 2, "unit scale": bounds[1] - bounds[0], "strict": 1 - 1e-9}.get(slip, 1)
    stop = right.stopping_point(finished, bounds, width, budget, 0.05 if slip == "always 95%" else alpha)
    beyond = right.stopping_point(finished, bounds, width, 10**9, alpha)
    changed = {
        "index": stop and [stop[0] - (stop[1] == "width"), stop[1]],
        "no budget": beyond,
        "reads past the budget": beyond or stop,
        "budget wins": stop and [stop[0], "budget" if stop[0] == budget else stop[1]],
        "budget counts any": stop or ([budget, "budget"] if len(finished) >= budget else None),
    }
    return changed.get(slip, stop)


FORMS: dict[str, dict[str, list[Form]]] = {
    "count_failures": {
        "nan_passes": [_relabelled(right.count_failures, lambda one: [one] * (one["status"] != "ok"))],
        "infinity_passes": [_relabelled(right.count_failures, lambda one: [one] * (not _is_infinite(one)))],
        "status_ignored": [
            _relabelled(right.count_failures, _status_ignored),
            _relabelled(right.count_failures, lambda one: [one | {"status": "ok"} if _is_nan(one) else one]),
        ],
        "zero_is_a_failure": [_relabelled(right.count_failures, _zero_fails)],
        "counted_twice": [
            _relabelled(
                right.count_failures,
                lambda one: [one, *[one | {"status": "ok"}] * (one["status"] != "ok" and _is_nan(one))],
            )
        ],
    },
    "score_episodes": {
        "status_ignored": [_relabelled(right.score_episodes, _status_ignored)],
        "zero_is_a_failure": [_relabelled(right.score_episodes, _zero_fails)],
        **slips(
            _scores,
            failures_dropped="dropped",
            failure_scores_zero=("zero", "zero without bounds"),
            failure_scores_lowest_seen="lowest seen",
            outside_clipped="clipped",
            outside_accepted=("unchecked", "below only", "above only"),
            bounds_exclusive="ends outside",
        ),
    },
    "mean_interval": slips(
        _interval,
        variance_over_n="over n",
        deviation_for_variance=("reports deviation", "root lost"),
        normal_for_t=("normal", "1.96"),
        one_tail="one-sided",
        degrees_of_freedom="n degrees",
        alpha_ignored="always 95%",
        not_the_standard_error=("deviation", "over n twice"),
    ),
    "episodes_to_run": {
        "failures_retried": [
            _retrying(has_completed),
            _retrying(lambda one: one["status"] == "ok"),
            _retrying(lambda one: one["status"] != "timeout"),
            _retrying(lambda one: one["reward"]),
        ],
        "repeats_run_twice": [lambda keys, cache: [place for place, key in enumerate(keys) if key not in cache]],
        "keys_for_indices": [lambda keys, cache: [keys[place] for place in right.episodes_to_run(keys, cache)]],
    },
    "confidence_sequence": slips(
        _sequence,
        bet_sees_its_score=("bet peeks", "mean peeks"),
        variance_lags="variance lags",
        plain_mean_as_centre="plain mean",
        one_tail="one-sided",
        alpha_ignored="always 95%",
        ends_not_clipped="unclipped",
        intervals_intersected="intersected",
        not_scaled_back=("unit scale", "no shift"),
        outside_accepted="unchecked",
    ),
    "stopping_point": slips(
        _stop,
        read_as_they_finish="as they finish",
        gap_skipped=("over gaps", "budget counts any"),
        only_the_latest_interval="latest",
        other_width=("radius", "unit scale", "strict"),
        index_for_count="index",
        budget_not_kept=("no budget", "reads past the budget"),
        budget_before_width="budget wins",
        alpha_ignored="always 95%",
    ),
}
