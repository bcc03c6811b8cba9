"""The model assessment. It is synthetic: no learner wrote it."""

import platform
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

Conditions = Evidence = dict[str, Any]
SETTINGS = {"with_baseline": True, "without_baseline": False}


def chance_of_better(logits: Any) -> Any:
    return 1 / (1 + np.exp(-np.diff(logits)[..., 0]))


def variance(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    rng, noise = np.random.default_rng(conditions["seed"]), conditions["noise"]
    evidence: Evidence = {"policies": []}
    for logits in conditions["policies"]:
        arms = (rng.random(conditions["pulls"]) < chance_of_better(logits)).astype(int)
        rewards = rng.normal(1 + 2 * arms, noise)
        policy: Evidence = {"arms": arms, "rewards": rewards}
        for name, used in SETTINGS.items():
            baseline = float(model.expected_reward(logits)) if used else 0.0
            pulls = zip(arms.tolist(), rewards.tolist(), strict=True)
            gradients = [float(model.bandit_gradient(logits, arm, reward, baseline)[1]) for arm, reward in pulls]
            policy[name] = {"mean": np.mean(gradients), "variance": np.var(gradients, ddof=1)}
        evidence["policies"].append(policy)
    seeds = range(conditions["seed"], conditions["seed"] + conditions["runs"])
    for name, used in SETTINGS.items():
        runs = [model.train_bandit(s, conditions["steps"], conditions["learning_rate"], noise, used) for s in seeds]
        chances = chance_of_better(np.array([np.asarray(run["logits"]) for run in runs]))
        evidence[name] = {"chances": chances, "variance": chances[:, -1].var(ddof=1)}
    return evidence


def resume(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    agent, forgotten = lab.Agent(conditions["seed"]), {}
    lab.advance(agent, conditions["save_at"])
    with tempfile.TemporaryDirectory() as folder:
        model.save_checkpoint(agent, Path(folder))
        unbroken = lab.advance(agent, conditions["further"])["loss"]
        for piece in conditions["pieces"]:
            agent = lab.Agent(conditions["seed"] + 1)
            model.load_checkpoint(agent, Path(folder))
            lab.forget(agent, piece)
            losses = lab.advance(agent, conditions["further"])["loss"]
            first = next(iter(np.flatnonzero(losses != unbroken) + 1), None)
            forgotten[piece] = {"losses": losses, "mean_loss": losses.mean(), "first_difference": first}
    return {"unbroken": unbroken, "forgotten": forgotten}


def ablation(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    ranges, runs, started = conditions["ranges"], [], time.perf_counter()
    for lam, task, seed in product(conditions["lambdas"], ranges, conditions["seeds"]):
        run = lab.train(model, task, lam, seed, conditions["updates"])
        kept = {name: run[name] for name in ("returns", "interactions", "updates")}
        runs.append({"lam": lam, "task": task, "seed": seed, **kept, "value_loss": run["value_losses"].mean()})
    budgets = {name: sum(run[name] for run in runs) for name in ("interactions", "updates")}
    budgets |= {"seconds": time.perf_counter() - started, "hardware": f"one thread of a CPU, {platform.machine()}"}
    summaries, scores = [], []
    for lam in conditions["lambdas"]:
        episodes = [(run["task"], run["seed"], value) for run in runs if run["lam"] == lam for value in run["returns"]]
        raw, failed = model.collect_runs(episodes, {task: low for task, (low, _) in ranges.items()})
        scores.append(model.normalise(raw, ranges))
        interval = model.bootstrap_interval(scores[-1], lambda one: model.summarise(one)["iqm"], conditions["seeds"][0])
        summaries.append({"failed": failed, **model.summarise(scores[-1]), "interval": interval})
    improvement = model.probability_of_improvement(scores[-1], scores[0])
    return {"runs": runs, "summaries": summaries, "improvement": improvement, "budgets": budgets}
