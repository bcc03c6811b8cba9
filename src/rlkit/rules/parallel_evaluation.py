"""The rules of an evaluation: seeds, scores for failed episodes, cache keys, intervals and when to stop.

Stored caches depend on what `episode_seed` and `cache_key` return, so those values must never change.
"""

import hashlib
import json
import math
from typing import Any

import numpy as np

# An episode's `status`, which is "ok" or the cause of its failure, and its `reward`.
Outcome = dict[str, Any]
# The lowest and the highest possible return.
Bounds = list[float]
CAUSES = ("crash", "timeout", "limit", "malformed", "nan")


def episode_seed(root: int, index: int) -> int:
    """Return the 32-bit seed of episode `index` in the evaluation `root`.

    It is a hash of both, so that it does not depend on who plays the episode, and nearby roots share no episodes.
    """
    digest = hashlib.sha256(f"{root} {index}".encode()).digest()
    return int.from_bytes(digest[:4], "big")


def count_failures(outcomes: list[Outcome]) -> dict[str, int]:
    """Return how many episodes failed for each cause, with the causes that never occurred."""
    counts = dict.fromkeys(CAUSES, 0)
    for outcome in outcomes:
        cause = _cause_of_failure(outcome)
        if cause:
            counts[cause] += 1
    return counts


def score_episodes(outcomes: list[Outcome], bounds: Bounds | None = None) -> list[float]:
    """Return each episode's score: its reward, or if it failed the lower bound, or else the lowest reward seen.

    Dropping failures would flatter a policy that crashes when it does badly. Raises ValueError if a reward is outside
    the bounds, or if there are no bounds and no episode completed.
    """
    rewards = [outcome["reward"] for outcome in outcomes if not _cause_of_failure(outcome)]
    if bounds:
        failure_score, highest = bounds
        if not all(failure_score <= reward <= highest for reward in rewards):
            raise ValueError(f"a return is outside the bounds {bounds}")
    elif rewards:
        failure_score = min(rewards)
    else:
        raise ValueError("no episode completed, and there are no bounds to score a failure by")
    return [failure_score if _cause_of_failure(outcome) else outcome["reward"] for outcome in outcomes]


def mean_interval(scores: list[float], alpha: float = 0.05) -> dict[str, float]:
    """Return the `mean`, the sample `variance`, and the `low` and `high` ends of the two-sided t-interval.

    The interval is mean ± t(n − 1, 1 − alpha/2) × sqrt(variance / n). Raises ValueError for fewer than two scores.
    """
    from scipy.special import stdtrit  # SciPy is slow to import.

    count = len(scores)
    if count < 2:
        raise ValueError("a variance needs two scores")
    mean = float(np.mean(scores))
    variance = float(np.var(scores, ddof=1))
    radius = float(stdtrit(count - 1, 1 - alpha / 2)) * math.sqrt(variance / count)
    return {"mean": mean, "variance": variance, "low": mean - radius, "high": mean + radius}


def cache_key(
    weights: bytes, preprocessing: dict[str, Any], environment: dict[str, Any], script: bytes, seed: int
) -> str:
    """Return a text that is the same for two episodes exactly when all five arguments are."""
    parts = [_sha256(weights), preprocessing, environment, _sha256(script), seed]
    return _sha256(json.dumps(parts, sort_keys=True).encode())


def episodes_to_run(keys: list[str], cache: dict[str, Outcome]) -> list[int]:
    """Return the indices of the keys that the cache lacks. Of equal keys, only the first has to run."""
    first_indices: dict[str, int] = {}
    for index, key in enumerate(keys):
        if key not in cache:
            first_indices.setdefault(key, index)
    return list(first_indices.values())


def confidence_sequence(scores: list[float], bounds: Bounds, alpha: float = 0.05) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and the upper ends of an interval after each score. All of them hold at once.

    This is the predictable plug-in empirical Bernstein sequence of Waudby-Smith and Ramdas. With the scores x scaled
    to lie from 0 to 1, and sums over i = 1 ... t:

        m_t = (1/2 + Σ x_i) / (t + 1)
        v_t = (1/4 + Σ (x_i − m_i)²) / (t + 1)
        λ_t = min(1/2, sqrt(2 ln(2/alpha) / (v_{t−1} t ln(1 + t))))
        centre = Σ λ_i x_i / Σ λ_i
        radius = (ln(2/alpha) + Σ (x_i − m_{i−1})² (−ln(1 − λ_i) − λ_i)) / Σ λ_i

    Raises ValueError for a score outside the bounds.
    """
    low, high = bounds
    if min(scores) < low or max(scores) > high:
        raise ValueError(f"a score is outside the bounds {bounds}")
    x = (np.array(scores) - low) / (high - low)
    t = np.arange(1, len(scores) + 1)
    threshold = math.log(2 / alpha)
    means = (0.5 + np.cumsum(x)) / (t + 1)
    variances = (0.25 + np.cumsum((x - means) ** 2)) / (t + 1)
    # Each weight may depend only on the scores before its own.
    previous_means = np.append(0.5, means[:-1])
    previous_variances = np.append(0.25, variances[:-1])
    weights = np.minimum(0.5, np.sqrt(2 * threshold / (previous_variances * t * np.log(1 + t))))
    centres = np.cumsum(weights * x) / np.cumsum(weights)
    penalties = (x - previous_means) ** 2 * (-np.log(1 - weights) - weights)
    radii = (threshold + np.cumsum(penalties)) / np.cumsum(weights)
    lows = np.clip(centres - radii, 0, 1) * (high - low) + low
    highs = np.clip(centres + radii, 0, 1) * (high - low) + low
    return lows, highs


def stopping_point(
    finished: list[list[Any]], bounds: Bounds, width: float, budget: int, alpha: float = 0.05
) -> tuple[int, str] | None:
    """Return how many episodes count and why, "width" or "budget", or None if more are needed.

    `finished` has the [index, score] of each episode that has ended. They are read by index, up to the first that is
    missing, because those that end first tend to be the short ones.
    """
    by_index = dict(finished)
    scores: list[float] = []
    while len(scores) < budget and len(scores) in by_index:
        scores.append(by_index[len(scores)])
    if not scores:
        return None
    lows, highs = confidence_sequence(scores, bounds, alpha)
    narrow_enough = np.flatnonzero(highs - lows <= width)
    if narrow_enough.size:
        return int(narrow_enough[0]) + 1, "width"
    return (budget, "budget") if len(scores) == budget else None


def _cause_of_failure(outcome: Outcome) -> str | None:
    if outcome["status"] != "ok":
        return str(outcome["status"])
    return None if math.isfinite(outcome["reward"]) else "nan"


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
