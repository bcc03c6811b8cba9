"""What known mistakes in stage 6 compute."""

import math
from collections.abc import Callable
from itertools import groupby
from typing import Any

import numpy as np

from . import comparing
from .comparing import Scores, pooled
from .mistaken_arithmetic import Form, Forms

Values = np.ndarray


def _runs(
    score: Callable[[Values], Any] = lambda returns: [returns.mean()],
    on_failure: Callable[[Values, float], Any] = lambda returns, floor: [floor],
    failures: Callable[[Values], Any] = lambda returns: not np.isfinite(returns).all(),
    gather: bool = True,
) -> Form:
    def form(episodes: list[Any], failure_scores: dict[str, float]) -> tuple[Scores, int]:
        scores, failed = {task: list[float]() for task in failure_scores}, 0
        for (task, _), rows in groupby(
            sorted(episodes, key=lambda row: row[:2]) if gather else episodes, lambda r: r[:2]
        ):
            returns = np.array([row[2] for row in rows], float)
            scores[task] += on_failure(returns, failure_scores[task]) if failures(returns) else score(returns)
            failed += int(failures(returns))
        return scores, failed

    return form


def _episodes_as_runs(episodes: list[Any], failure_scores: dict[str, float]) -> tuple[Scores, int]:
    return comparing.collect_runs([[task, n, value] for n, (task, _, value) in enumerate(episodes)], failure_scores)


def _survivors(returns: Values, floor: float) -> list[float]:
    return [returns[np.isfinite(returns)].mean() if np.isfinite(returns).any() else floor]


def _scaled(scale: Callable[[Values, float, float], Any]) -> Form:
    return lambda scores, ranges: {task: scale(np.array(runs), *ranges[task]) for task, runs in scores.items()}


def _by_position(scores: Scores, ranges: dict[str, Any]) -> Scores:
    """The probe lists the second dict backwards."""
    return comparing.normalise(scores, dict(zip(scores, reversed(ranges.values()), strict=False)))


def _iqm(estimate: Callable[[Values], Any]) -> Form:
    return lambda scores: comparing.summarise(scores) | {"iqm": estimate(np.sort(pooled(scores)))}


def _without(values: Values, low: int, high: int) -> Any:
    kept = values[low : len(values) - high]
    return kept.sum() / np.float64(len(kept))


def _between_quartiles(values: Values) -> Any:
    low, high = np.percentile(values, [25, 75])
    return _without(values[(low <= values) & (values <= high)], 0, 0)


def _per_task(*names: str) -> Form:
    def form(scores: Scores) -> dict[str, Any]:
        each = [comparing.summarise({task: runs}) for task, runs in scores.items()]
        return comparing.summarise(scores) | {name: np.mean([one[name] for one in each]) for name in names}

    return form


def _wins(share: Callable[[Values, Values], Any]) -> Form:
    return lambda scores, others: np.mean([share(np.array(scores[t]), np.array(others[t])) for t in scores])


def _won(x: Any, y: Any) -> Any:
    return (np.sign(x - y) + 1) / 2


def _weighted_by_pairs(scores: Scores, others: Scores) -> Any:
    return np.concatenate([_won(np.c_[scores[task]], others[task]).ravel() for task in scores]).mean()


FORMS: Forms = {
    "collect_runs": {
        "episodes_as_runs": [_episodes_as_runs, _runs(score=list)],
        "run_not_averaged": [
            _runs(score=lambda returns: [returns.sum()]),
            _runs(score=lambda returns: [returns.max()]),
            _runs(score=lambda returns: [returns[-1]]),
            _runs(score=lambda returns: [np.median(returns)]),
        ],
        "rows_assumed_sorted": [_runs(gather=False)],
        "failed_runs_dropped": [_runs(on_failure=lambda returns, floor: [])],
        "failed_episodes_dropped": [
            _runs(on_failure=_survivors),
            _runs(
                score=lambda returns: _survivors(returns, 0), failures=lambda returns: not np.isfinite(returns).any()
            ),
        ],
        "failure_scores_zero": [_runs(on_failure=lambda returns, floor: [0.0])],
        "failed_episodes_counted": [_runs(failures=lambda returns: (~np.isfinite(returns)).sum())],
        "infinity_not_a_failure": [_runs(failures=lambda returns: np.isnan(returns).any())],
        "zero_taken_for_failure": [_runs(failures=lambda returns: not (np.isfinite(returns) & (returns != 0)).all())],
    },
    "normalise": {
        "scores_clipped": [_scaled(lambda x, low, high: np.clip((x - low) / (high - low), 0, 1))],
        "low_left_out": [
            _scaled(lambda x, low, high: x / high),
            _scaled(lambda x, low, high: (x - low) / high),
            _scaled(lambda x, low, high: x / (high - low)),
        ],
        "range_from_the_scores": [_scaled(lambda x, low, high: (x - x.min()) / np.ptp(x))],
        "tasks_matched_by_position": [_by_position],
    },
    "summarise": {
        "iqm_by_quartile_values": [_iqm(_between_quartiles), _iqm(lambda x: np.percentile(x, [25, 75]).mean())],
        "iqm_trims_another_number": [
            _iqm(lambda x: _without(x, math.ceil(len(x) / 4), math.ceil(len(x) / 4))),
            _iqm(lambda x: _without(x, round(len(x) / 4), round(len(x) / 4))),
            _iqm(lambda x: _without(x, len(x) // 4, math.ceil(len(x) / 4))),
            _iqm(lambda x: _without(x, len(x) // 8, len(x) // 8)),
            _iqm(lambda x: _without(x, len(x) // 4, len(x) // 4 or len(x))),
        ],
        "scores_not_sorted": [
            lambda scores: (
                comparing.summarise(scores) | {"iqm": _without(x := pooled(scores), len(x) // 4, len(x) // 4)}
            )
        ],
        "median_of_an_even_number": [
            lambda scores: comparing.summarise(scores) | {"median": np.quantile(pooled(scores), 0.5, method="higher")},
            lambda scores: comparing.summarise(scores) | {"median": np.quantile(pooled(scores), 0.5, method="lower")},
        ],
        "summarised_task_by_task": [
            _per_task("iqm"),
            _per_task("mean"),
            _per_task("mean", "median", "iqm"),
            lambda scores: comparing.summarise({"": [float(np.mean(runs)) for runs in scores.values()]}),
        ],
    },
    "probability_of_improvement": {
        "ties_not_halved": [_wins(lambda x, y: (np.c_[x] > y).mean()), _wins(lambda x, y: (np.c_[x] >= y).mean())],
        "comparison_reversed": [lambda scores, others: comparing.probability_of_improvement(others, scores)],
        "runs_paired_off": [_wins(lambda x, y: _won(x[: len(y)], y[: len(x)]).mean())],
        "means_compared": [_wins(lambda x, y: _won(x.mean(), y.mean())), _wins(lambda x, y: _won(x, y.mean()).mean())],
        "tasks_pooled": [lambda scores, others: _won(np.c_[pooled(scores)], pooled(others)).mean(), _weighted_by_pairs],
        "tasks_matched_by_position": [
            lambda scores, others: comparing.probability_of_improvement(
                scores, dict(zip(scores, reversed(others.values()), strict=True))
            )
        ],
    },
}
