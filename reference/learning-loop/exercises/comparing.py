"""Stage 6. Order statistics are weights on ranks here, and a resample is a multinomial count of each run."""

from typing import Any

import numpy as np

Scores = dict[str, list[float]]
RESAMPLES = 20_000


def collect_runs(episodes: list[Any], failure_scores: dict[str, float]) -> tuple[Scores, int]:
    returns, scores, failed = np.array([row[2] for row in episodes], float), {}, 0
    for task, floor in failure_scores.items():
        seeds = {row[1] for row in episodes if row[0] == task}
        means = np.array([returns[[row[0] == task and row[1] == seed for row in episodes]].mean() for seed in seeds])
        scores[task] = sorted(np.where(np.isfinite(means), means, floor).tolist())
        failed += int((~np.isfinite(means)).sum())
    return scores, failed


def normalise(scores: Scores, ranges: dict[str, list[float]]) -> Scores:
    return {task: np.polyval(np.polyfit(ranges[task], [0, 1], 1), runs).tolist() for task, runs in scores.items()}


def pooled(scores: Scores) -> np.ndarray:
    return np.array([score for runs in scores.values() for score in runs], float)


def central_mean(values: np.ndarray, counts: np.ndarray, dropped: int) -> Any:
    """The mean without the `dropped` lowest and highest, where each value occurs as often as `counts` says."""
    order = values.argsort()
    kept = counts.sum(axis=-1).max() - 2 * dropped
    ranks = np.clip(counts[..., order].cumsum(axis=-1) - dropped, 0, kept)
    return np.diff(ranks, prepend=0) @ values[order] / kept


def summarise(scores: Scores) -> dict[str, float]:
    values = pooled(scores)
    dropped = {"mean": 0, "median": (len(values) - 1) // 2, "iqm": len(values) // 4}
    return {name: central_mean(values, np.ones(len(values), int), count) for name, count in dropped.items()}


def probability_of_improvement(scores: Scores, others: Scores) -> float:
    signs = [np.sign(np.subtract.outer(scores[task], others[task])).mean() for task in scores]
    return float((1 + np.mean(signs)) / 2)


def bootstrap_interval(scores: Scores, statistic: str, confidence: float, resamples: int = RESAMPLES) -> list[float]:
    """`statistic` is "iqm", or "sum" for the sum of the tasks' means."""
    rng, values = np.random.default_rng(0), pooled(scores)
    sizes = [len(runs) for runs in scores.values()]
    counts = np.hstack([rng.multinomial(size, np.full(size, 1 / size), resamples) for size in sizes])
    if statistic == "iqm":
        estimates = central_mean(values, counts, len(values) // 4)
    else:
        estimates = counts @ (values / np.repeat(sizes, sizes))
    rank = round(resamples * (1 - confidence) / 2)
    return [float(value) for value in np.sort(estimates)[[rank, -1 - rank]]]
