"""A synthetic right solution: classes, its own errors, consecutive seeds from a hashed start, and readable keys."""

import json
import math
import zlib
from collections import Counter
from dataclasses import dataclass, field
from hashlib import sha1
from itertools import count, takewhile


class OutOfBounds(ValueError):
    pass


def episode_seed(root, index):
    return (int(sha1(b"%d" % root).hexdigest(), 16) + index) % 2**32


def cause(outcome):
    match outcome:
        case {"status": "ok", "reward": reward}:
            return "ok" if reward - reward == 0 else "nan"
    return outcome["status"]


def count_failures(outcomes):
    counts = Counter(crash=0, timeout=0, limit=0, malformed=0, nan=0)
    counts.update(map(cause, outcomes))
    return counts


def inside(value, bounds):
    if bounds and not bounds[0] <= value <= bounds[1]:
        raise OutOfBounds(value)
    return value


def score_episodes(outcomes, bounds=None):
    scores = [inside(outcome["reward"], bounds) if cause(outcome) == "ok" else None for outcome in outcomes]
    worst = min(bounds or [score for score in scores if score is not None])
    return [worst if score is None else score for score in scores]


def mean_interval(scores, alpha=0.05):
    from scipy.special import fdtri

    if len(scores) < 2:
        raise ValueError
    mean = squares = 0.0
    for n, score in enumerate(scores, 1):
        step = score - mean
        mean += step / n
        squares += step * (score - mean)
    half = math.sqrt(fdtri(1, n - 1, 1 - alpha) * squares / (n - 1) / n)
    return {"mean": mean, "variance": squares / (n - 1), "low": mean - half, "high": mean + half}


def cache_key(weights, preprocessing, environment, script, seed):
    parts = {"w": zlib.compress(weights).hex(), "s": sha1(script).hexdigest(), "p": preprocessing, "e": environment}
    return f"{seed}:{json.dumps(parts, sort_keys=True)}"


def episodes_to_run(keys, cache):
    return tuple(index for index, key in enumerate(keys) if key not in cache and key not in keys[:index])


@dataclass
class Sequence:
    alpha: float
    xs: list = field(default_factory=list)
    means: list = field(default_factory=lambda: [0.5])
    bets: list = field(default_factory=list)

    def add(self, x):
        t, level = len(self.xs) + 1, math.log(2 / self.alpha)
        variance = (0.25 + sum((old - mean) ** 2 for old, mean in zip(self.xs, self.means[1:], strict=True))) / t
        self.bets.append(min(0.5, (2 * level / variance / t / math.log(t + 1)) ** 0.5))
        self.xs.append(x)
        rows = list(zip(self.xs, self.means, self.bets, strict=True))
        self.means.append((0.5 + sum(self.xs)) / (t + 1))
        centre = sum(bet * old for old, _, bet in rows) / sum(self.bets)
        radius = (level - sum((old - mean) ** 2 * (math.log(1 - bet) + bet) for old, mean, bet in rows)) / sum(
            self.bets
        )
        return max(0, centre - radius), min(1, centre + radius)


def confidence_sequence(scores, bounds, alpha=0.05):
    sequence, span = Sequence(alpha), bounds[1] - bounds[0]
    ends = [sequence.add((inside(score, bounds) - bounds[0]) / span) for score in scores]
    return [[bounds[0] + span * pair[side] for pair in ends] for side in (0, 1)]


def stopping_point(finished, bounds, width, budget, alpha=0.05):
    scores, sequence, span = dict(map(tuple, finished)), Sequence(alpha), bounds[1] - bounds[0]
    for index in takewhile(scores.__contains__, count()):
        low, high = sequence.add((scores[index] - bounds[0]) / span)
        if (high - low) * span <= width:
            return index + 1, "width"
        if index + 1 == budget:
            return budget, "budget"
    return None
