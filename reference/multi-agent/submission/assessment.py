"""The model assessment. It is synthetic: no learner wrote it."""

from typing import Any

import jax
import numpy as np
from scipy import stats

Conditions = Evidence = dict[str, Any]


def dilemma(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    world, seeds, arms = conditions["world"], conditions["seeds"], []
    commons, agents = lab.commons(model, world), world["agents"]

    @jax.jit
    def evaluate(logits: jax.Array, seed: int) -> jax.Array:
        # Training folds its update's number into the seed's key, and never gets this far.
        keys = jax.random.split(jax.random.fold_in(jax.random.key(seed), 10**9), conditions["episodes"])
        facts = jax.vmap(lambda key: model.play_episode(key, logits, commons)["facts"])(keys)
        return facts[..., agents : 2 * agents].sum(axis=1).mean(axis=0)

    for sharing in conditions["sharings"]:
        logits = [lab.train(model, world, sharing, seed, conditions["updates"]) for seed in seeds]
        arms.append({"logits": logits, "yields": np.array(list(map(evaluate, logits, seeds)), float)})
    gaps = np.sum(arms[1]["yields"], axis=1) - np.sum(arms[0]["yields"], axis=1)
    reach = stats.t.ppf(1 - conditions["alpha"] / 2, len(gaps) - 1) * stats.sem(gaps)
    return {"arms": arms, "gap": {"mean": gaps.mean(), "low": gaps.mean() - reach, "high": gaps.mean() + reach}}
