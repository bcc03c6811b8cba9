"""The solution. It is synthetic: no learner wrote it."""

import hashlib
import json
import math
from typing import Any

import numpy as np

Outcome = dict[str, Any]
Bounds = list[float]
CAUSES = ("crash", "timeout", "limit", "malformed", "nan")


def episode_seed(root: int, index: int) -> int:
    return int.from_bytes(hashlib.sha256(f"{root} {index}".encode()).digest()[:4])


def cause_of(outcome: Outcome) -> str | None:
    if outcome["status"] != "ok":
        return outcome["status"]
    return None if math.isfinite(outcome["reward"]) else "nan"


def count_failures(outcomes: list[Outcome]) -> dict[str, int]:
    causes = [cause_of(outcome) for outcome in outcomes]
    return {cause: causes.count(cause) for cause in CAUSES}


def score_episodes(outcomes: list[Outcome], bounds: Bounds | None = None) -> list[float]:
    completed = [outcome["reward"] for outcome in outcomes if not cause_of(outcome)]
    if bounds and not all(bounds[0] <= reward <= bounds[1] for reward in completed):
        raise ValueError(f"a return is outside the bounds {bounds}")
    worst = bounds[0] if bounds else min(completed)
    return [worst if cause_of(outcome) else outcome["reward"] for outcome in outcomes]


def mean_interval(scores: list[float], alpha: float = 0.05) -> dict[str, float]:
    from scipy.special import stdtrit

    count = len(scores)
    if count < 2:
        raise ValueError("a variance needs two scores")
    mean, variance = np.mean(scores), np.var(scores, ddof=1)
    radius = stdtrit(count - 1, 1 - alpha / 2) * math.sqrt(variance / count)
    return {"mean": mean, "variance": variance, "low": mean - radius, "high": mean + radius}


def cache_key(
    weights: bytes, preprocessing: dict[str, Any], environment: dict[str, Any], script: bytes, seed: int
) -> str:
    parts = [hashlib.sha256(weights).hexdigest(), preprocessing, environment, hashlib.sha256(script).hexdigest(), seed]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def episodes_to_run(keys: list[str], cache: dict[str, Outcome]) -> list[int]:
    first: dict[str, int] = {}
    for index, key in enumerate(keys):
        if key not in cache:
            first.setdefault(key, index)
    return list(first.values())


def confidence_sequence(scores: list[float], bounds: Bounds, alpha: float = 0.05) -> tuple[Any, Any]:
    low, high = bounds
    if min(scores) < low or max(scores) > high:
        raise ValueError(f"a score is outside the bounds {bounds}")
    x, t, evidence = (np.array(scores) - low) / (high - low), np.arange(1, len(scores) + 1), math.log(2 / alpha)
    means = (0.5 + np.cumsum(x)) / (t + 1)
    variances = (0.25 + np.cumsum((x - means) ** 2)) / (t + 1)
    earlier_means, earlier_variances = np.append(0.5, means[:-1]), np.append(0.25, variances[:-1])
    bets = np.minimum(0.5, np.sqrt(2 * evidence / (earlier_variances * t * np.log(1 + t))))
    centres = np.cumsum(bets * x) / np.cumsum(bets)
    radii = (evidence + np.cumsum((x - earlier_means) ** 2 * (-np.log(1 - bets) - bets))) / np.cumsum(bets)
    lows, highs = np.clip([centres - radii, centres + radii], 0, 1) * (high - low) + low
    return lows, highs


def stopping_point(
    finished: list[list[Any]], bounds: Bounds, width: float, budget: int, alpha: float = 0.05
) -> tuple[int, str] | None:
    by_index, scores = dict(finished), []
    while len(scores) < budget and len(scores) in by_index:
        scores.append(by_index[len(scores)])
    if not scores:
        return None
    lows, highs = confidence_sequence(scores, bounds, alpha)
    narrow = np.flatnonzero(highs - lows <= width)
    if narrow.size:
        return int(narrow[0]) + 1, "width"
    return (budget, "budget") if len(scores) == budget else None
