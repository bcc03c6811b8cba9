"""The model submission's evidence. It is synthetic: no learner wrote it."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Conditions = Evidence = dict[str, Any]


def boundary(model: Any, conditions: Conditions) -> Evidence:
    traces = []
    for start in conditions["starts"]:
        state, calls = model.State(jnp.array(start), jnp.array(0), jnp.array(False)), []
        for action in conditions["actions"]:
            after, reward, terminated, truncated = model.step(state, jnp.array(action), horizon=conditions["horizon"])
            cells = {"before": state.position, "after": after.position}
            flags = {"terminated": terminated, "truncated": truncated, "done": after.done}
            calls.append(cells | {"reward": reward, "elapsed": after.elapsed} | flags)
            state = after
        traces.append(calls)
    timeout = conditions["timeout"]
    return {
        "traces": traces,
        "always_right_return": 0.5 * (-0.01 + 1) + 0.5 * (-0.01 - 0.01),
        "timeout_targets": {
            "finite_horizon": timeout["reward"],
            "continuing": timeout["reward"] + timeout["discount"] * timeout["next_value"],
        },
    }


def reconstruct(episode: dict[str, Any], horizon: int) -> list[str]:
    cell, live, differences = episode["observation"][0], True, []
    for t, action in enumerate(episode["action"]):
        rebuilt = {"observation": cell, "active": live, "reward": 0.0, "terminated": False, "truncated": False}
        if live:
            cell = cell + 1 if action else max(cell - 1, 0)
            arrived = cell == 3
            rebuilt.update(
                reward=1 if arrived else -0.01, terminated=arrived, truncated=not arrived and t + 1 == horizon
            )
            live = not arrived
        differences += [f"{key} at step {t}" for key, value in rebuilt.items() if abs(episode[key][t] - value) > 1e-6]
    if episode["final_position"] != cell:
        differences.append("final position")
    return differences


def collect(model: Any, logits: list[float], seed: int, batch_size: int, horizon: int) -> tuple[Any, dict[str, Any]]:
    final, records = model.rollout(jnp.array(logits), jax.random.key(seed), batch_size=batch_size, horizon=horizon)
    names = ("observation", "action", "reward", "active", "terminated", "truncated", "old_logp")
    return final, {name: jnp.asarray(np.asarray(records[name])) for name in names}


def collector(model: Any, conditions: Conditions) -> Evidence:
    horizon, count = conditions["horizon"], conditions["batch_size"]
    final, batch = collect(model, conditions["logits"], conditions["seed"], count, horizon)
    records, finals = {name: np.asarray(values) for name, values in batch.items()}, np.asarray(final.position)
    episodes = [
        {name: values[:, i].tolist() for name, values in records.items()} | {"final_position": int(finals[i])}
        for i in range(count)
    ]
    advance = jax.jit(jax.vmap(lambda state, action: model.step(state, action, horizon=horizon)))
    state, masks, rewards = model.State(batch["observation"][0], np.zeros(count, int), np.zeros(count, bool)), [], []
    for action in records["action"].astype(int):
        state, reward, _, _ = advance(state, action)
        masks.append(~np.asarray(state.done))  # The fault: this belongs before the step.
        rewards.append(np.asarray(reward) * masks[-1])
    return {
        "axes": dict.fromkeys(records, ("time", "environment")),
        "records": records,
        "differences": [reconstruct(episode, horizon) for episode in episodes],
        "broken": {"active": masks, "reward": rewards, "lost_episode": records["terminated"].any(axis=0).argmax()},
        "repaired": {
            "endings": records["terminated"].sum(axis=0) + records["truncated"].sum(axis=0),
            "padding_reward": np.where(records["active"], 0, records["reward"]).sum(axis=0),
            "final_observation": finals,
        },
    }


def enumerate_return(logits: list[float], horizon: int) -> float:
    def value(cell: int, moves: int) -> float:
        if moves == 0:
            return 0.0
        right = 1 / (1 + math.exp(-logits[cell]))
        if_right = 1.0 if cell == 2 else value(cell + 1, moves - 1) - 0.01
        return right * if_right + (1 - right) * (value(max(cell - 1, 0), moves - 1) - 0.01)

    return (value(0, horizon) + value(1, horizon)) / 2


def gradient(model: Any, conditions: Conditions) -> Evidence:
    logits, horizon = conditions["logits"], conditions["horizon"]

    def exact(theta: Any) -> Any:
        return model.exact_return(jnp.asarray(theta), horizon=horizon)

    autodiff, differences, estimates = np.asarray(jax.grad(exact)(jnp.array(logits))), [], []
    for step in conditions["steps"]:
        slopes = [
            (float(exact(logits + nudge)) - float(exact(logits - nudge))) / (2 * step) for nudge in step * np.eye(3)
        ]
        differences.append({"gradient": slopes, "error": np.abs(slopes - autodiff).max()})
    for size in conditions["batch_sizes"]:
        for seed in conditions["seeds"]:
            _, records = collect(model, logits, seed, size, horizon)
            estimate = -np.asarray(jax.grad(model.policy_loss)(jnp.array(logits), records, method="reinforce"))
            error = np.linalg.norm(estimate - autodiff)
            estimates.append({"batch_size": size, "seed": seed, "gradient": estimate, "error_norm": error})
    return {
        "enumerated_return": enumerate_return(logits, horizon),
        "exact_return": exact(logits),
        "autodiff": autodiff,
        "central_differences": differences,
        "estimates": estimates,
    }


def clipping(model: Any, conditions: Conditions) -> Evidence:
    ratios, clip, terms = np.array(conditions["ratios"]), conditions["clip"], []
    for target in conditions["targets"]:
        plain, clipped = ratios * target, ratios.clip(1 - clip, 1 + clip) * target
        minimum = np.minimum(plain, clipped)
        terms.append({"unclipped": plain, "clipped": clipped, "minimum": minimum, "flat": clipped < plain})
    _, records = collect(model, [0.0] * 3, conditions["seed"], conditions["batch_size"], conditions["horizon"])
    theta = jnp.array(conditions["logits"])

    def loss(replaced: dict[str, Any]) -> Any:
        return model.policy_loss(theta, records | replaced, method="ppo", clip=clip)

    def ratios_against(old_logp: Any) -> Any:
        return np.exp(np.where(records["active"], logp - np.asarray(old_logp), 0))

    logp = np.asarray(model.log_probability(theta, records["observation"], records["action"]))
    leaks = jax.grad(loss)({name: records[name] for name in ("old_logp", "reward")})
    return {
        "terms": terms,
        "records": records,
        "ratios": ratios_against(records["old_logp"]),
        "loss": loss({}),
        "gradient_norms": {name: np.linalg.norm(leak) for name, leak in leaks.items()},
        "refreshed_ratios": ratios_against(logp),
        "refreshed_loss": loss({"old_logp": jnp.asarray(logp)}),
    }


def evaluation(model: Any, conditions: Conditions) -> Evidence:
    size = {"batch_size": conditions["batch_size"], "horizon": conditions["horizon"]}
    seeds, epochs, updates = conditions["training_seeds"], conditions["epochs"], conditions["updates"]

    def train(method: str, seed: int) -> dict[str, Any]:
        rate = conditions["learning_rate"]
        theta, history = model.train(seed, updates, method=method, epochs=epochs[method], learning_rate=rate, **size)
        return {"method": method, "seed": seed, "theta": np.array(theta), "history": np.array(history)}

    def agent(method: str, seed: int) -> dict[str, Any]:
        trained = train(method, seed)
        theta = jnp.asarray(trained["theta"])
        returns = np.array(model.evaluate(theta, conditions["evaluation_seeds"], **size)["episode_returns"], float)
        return trained | {
            "gradient_steps": updates * epochs[method],
            "episode_returns": returns.round(6),
            "mean": returns.mean(),
            "standard_error": returns.std(ddof=1) / math.sqrt(returns.size),
            "theta_after": theta,
        }

    agents = {method: [agent(method, seed) for seed in seeds] for method in epochs}
    means = {method: np.array([one["mean"] for one in group]) for method, group in agents.items()}
    finals = {method: np.array([one["history"][-1] for one in group], float) for method, group in agents.items()}
    baselines = {"uniform": 0.0, "always_left": -30.0, "always_right": 30.0}
    return {
        "agents": [one for group in agents.values() for one in group],
        "baselines": {
            name: model.exact_return(jnp.full(3, logit), size["horizon"]) for name, logit in baselines.items()
        },
        "replay": train("ppo", seeds[0]),
        "summary": {
            method: {"mean": means[method].mean(), "between_agents": finals[method].std(ddof=1)} for method in agents
        },
        "paired_differences": means["ppo"] - means["reinforce"],
    }
