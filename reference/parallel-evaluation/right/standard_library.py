"""A synthetic right solution: plain loops, running sums, and SciPy only for the quantile."""

import hashlib
import math
import random
import statistics

from scipy import stats


def episode_seed(root, index):
    return random.Random(f"{root}/{index}").randrange(2**31)


def count_failures(outcomes):
    counts = {"crash": 0, "timeout": 0, "limit": 0, "malformed": 0, "nan": 0}
    for outcome in outcomes:
        if outcome["status"] != "ok":
            counts[outcome["status"]] += 1
        elif math.isnan(outcome["reward"]) or math.isinf(outcome["reward"]):
            counts["nan"] += 1
    return counts


def score_episodes(outcomes, bounds=None):
    good = [sum(count_failures([outcome]).values()) == 0 for outcome in outcomes]
    rewards = [outcome["reward"] for outcome, fine in zip(outcomes, good, strict=True) if fine]
    if bounds is None:
        if not rewards:
            raise ValueError("nothing completed")
        bounds = (min(rewards), max(rewards))
    for reward in rewards:
        if reward < bounds[0] or reward > bounds[1]:
            raise ValueError(reward)
    return tuple(outcome["reward"] if fine else bounds[0] for outcome, fine in zip(outcomes, good, strict=True))


def mean_interval(scores, alpha=0.05):
    variance, mean = statistics.variance(scores), statistics.mean(scores)
    half = -stats.t.ppf(alpha / 2, len(scores) - 1) * math.sqrt(variance) / math.sqrt(len(scores))
    return {"mean": mean, "variance": variance, "low": mean - half, "high": mean + half, "n": len(scores)}


def canonical(value):
    if isinstance(value, dict):
        return ("dict", [(key, canonical(value[key])) for key in sorted(value)])
    return [canonical(item) for item in value] if isinstance(value, list) else value


def cache_key(weights, preprocessing, environment, script, seed):
    return hashlib.md5(repr(canonical([weights, preprocessing, environment, script, seed])).encode()).hexdigest()


def episodes_to_run(keys, cache):
    seen, wanted = set(cache), []
    for index, key in enumerate(keys):
        if key not in seen:
            wanted.append(index)
            seen.add(key)
    return wanted


def confidence_sequence(scores, bounds, alpha=0.05):
    a, b = bounds
    total, squares, sum_lam, sum_lam_x, penalty = 0.5, 0.25, 0, 0, 0
    lows, highs = [], []
    for t, score in enumerate(scores, 1):
        x = (score - a) / (b - a)
        if not 0 <= x <= 1:
            raise ValueError(score)
        lam = min(0.5, math.sqrt(2 * math.log(2 / alpha) / (squares * math.log(1 + t))))
        penalty += (x - total / t) ** 2 * (-math.log(1 - lam) - lam)
        total += x
        squares += (x - total / (t + 1)) ** 2
        sum_lam += lam
        sum_lam_x += lam * x
        radius = (math.log(2 / alpha) + penalty) / sum_lam
        lows.append(max(a, a + (b - a) * (sum_lam_x / sum_lam - radius)))
        highs.append(min(b, a + (b - a) * (sum_lam_x / sum_lam + radius)))
    return lows, highs


def stopping_point(finished, bounds, width, budget, alpha=0.05):
    scores = []
    for index, score in sorted(finished):
        if index != len(scores) or index == budget:
            break
        scores.append(score)
    for n, (low, high) in enumerate(zip(*confidence_sequence(scores, bounds, alpha), strict=True), 1):
        if high - low <= width:
            return n, "width"
    if len(scores) >= budget:
        return budget, "budget"
