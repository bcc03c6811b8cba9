"""The model assessment. It is synthetic: no learner wrote it."""

from typing import Any

import numpy as np

Conditions = Evidence = dict[str, Any]


def failures(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    seeds = [model.episode_seed(conditions["root"], index) for index in range(conditions["episodes"])]
    world, cache, policies = {"crash_after": conditions["crash_after"]}, {}, []
    for logits in conditions["policies"]:
        keys = [model.cache_key(repr(logits).encode(), {}, world, b"", int(seed)) for seed in seeds]
        for _ in range(2):
            waiting = model.episodes_to_run(keys, cache)
            cache |= {keys[index]: lab.play(logits, seeds[index], conditions["crash_after"]) for index in waiting}
        outcomes = [cache[key] for key in keys]
        rewards = [outcome["reward"] for outcome in outcomes]
        policies.append(
            {
                "rewards": rewards,
                "crashes": model.count_failures(outcomes)["crash"],
                "counted": model.mean_interval(list(model.score_episodes(outcomes, conditions["bounds"]))),
                "dropped": model.mean_interval([reward for reward in rewards if reward is not None]),
                "ran_again": len(waiting),
            }
        )
    return {"policies": policies}


def peeking(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    length, alpha = conditions["length"], conditions["alpha"]
    seeds = range(conditions["seed"], conditions["seed"] + conditions["streams"])
    looks = range(conditions["every"], length + 1, conditions["every"])
    misses: dict[str, list[int | None]] = {"t_interval": [], "sequence": []}
    for seed in seeds:
        scores = lab.stream(seed, 0.5, length)
        lows, highs = model.confidence_sequence(scores, [0, 1], alpha)
        misses["sequence"].append(next((n for n in looks if lows[n - 1] > 0.5 or highs[n - 1] < 0.5), None))
        fixed = ((n, model.mean_interval(scores[:n], alpha)) for n in looks)
        misses["t_interval"].append(next((n for n, one in fixed if one["low"] > 0.5 or one["high"] < 0.5), None))
    evidence: Evidence = {
        name: {"first_misses": firsts, "rate": np.mean([first is not None for first in firsts])}
        for name, firsts in misses.items()
    }
    evidence["stops"] = []
    for chance in conditions["chances"]:
        streams = ([list(row) for row in enumerate(lab.stream(seed, chance, length))] for seed in seeds)
        counts = [model.stopping_point(rows, [0, 1], conditions["width"], length, alpha)[0] for rows in streams]
        evidence["stops"].append({"episodes": counts, "mean": np.mean(counts)})
    return evidence
