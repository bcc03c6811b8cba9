"""A synthetic right solution: arrays and NumPy scalars wherever the contract allows them, and a chatty import."""

import hashlib
import json

import numpy as np
import scipy.special

print("loading my evaluation")


def episode_seed(root, index):
    return np.random.SeedSequence(root, spawn_key=(index,)).generate_state(1)[0]


def columns(outcomes):
    statuses = np.array([outcome["status"] for outcome in outcomes], dtype="U9")
    rewards = np.array([outcome["reward"] for outcome in outcomes], dtype=float)
    return np.where((statuses == "ok") & ~np.isfinite(rewards), "nan", statuses), rewards


def count_failures(outcomes):
    return {cause: (columns(outcomes)[0] == cause).sum() for cause in ("nan", "malformed", "limit", "timeout", "crash")}


def score_episodes(outcomes, bounds=None):
    statuses, rewards = columns(outcomes)
    kept = rewards[statuses == "ok"]
    low, high = (kept.min(), np.inf) if bounds is None else bounds
    if (kept != kept.clip(low, high)).any():
        raise ValueError("out of bounds")
    return np.where(statuses == "ok", rewards, low)


def mean_interval(scores, alpha=0.05):
    x = np.asarray(scores, float)
    if x.size <= 1:
        raise ValueError("too few")
    low, high = x.mean() + scipy.special.stdtrit(x.size - 1, [alpha / 2, 1 - alpha / 2]) * x.std() / np.sqrt(x.size - 1)
    return {"low": low, "high": high, "mean": x.mean(), "variance": x.std(ddof=1) ** 2}


def cache_key(weights, preprocessing, environment, script, seed):
    digest = hashlib.blake2b()
    settings = [json.dumps(part, sort_keys=True).encode() for part in (preprocessing, environment, seed)]
    for part in (weights, script, *settings):
        digest.update(len(part).to_bytes(8, "little") + part)
    return f"episode-{digest.hexdigest()}"


def episodes_to_run(keys, cache):
    unique, firsts = np.unique(np.array(keys, dtype=str), return_index=True)
    return np.sort(firsts[~np.isin(unique, np.array(list(cache), dtype=str))])


def confidence_sequence(scores, bounds, alpha=0.05):
    if np.any(np.clip(scores, *bounds) != scores):
        raise ValueError("out of bounds")
    x = np.interp(scores, bounds, [0, 1])
    counts = np.arange(1, len(x) + 2)
    m = np.r_[0.5, x].cumsum() / counts
    v = np.r_[0.25, (x - m[1:]) ** 2].cumsum() / counts
    lam = np.sqrt(2 * np.log(2 / alpha) / (v * counts * np.log1p(counts)))[:-1].clip(max=0.5)
    slack = np.log(2 / alpha) - ((x - m[:-1]) ** 2 * (np.log1p(-lam) + lam)).cumsum()
    return np.interp(((lam * x).cumsum() + np.outer([-1, 1], slack)) / lam.cumsum(), [0, 1], bounds)


def stopping_point(finished, bounds, width, budget, alpha=0.05):
    slots = np.full(budget + 1, np.nan)
    for index, score in finished:
        if index < budget:
            slots[index] = score
    ready = np.isnan(slots).argmax()
    narrow = np.diff(confidence_sequence(slots[:ready], bounds, alpha), axis=0)[0] <= width
    if narrow.any():
        return [narrow.argmax() + 1, "width"]
    return [ready, "budget"] if ready == budget else None
