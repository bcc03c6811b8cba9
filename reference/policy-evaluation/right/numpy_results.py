"""Synthetic right solution: NumPy sampling seeded from the key, NumPy results where allowed."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


class State(NamedTuple):
    position: Array
    elapsed: Array
    done: Array


def reset(key: Array) -> State:
    return State(jax.random.choice(key, 2), jnp.int32(0), jnp.bool_(False))


def step(state: State, action: Array, horizon: int = 8) -> tuple[State, Array, Array, Array]:
    live = jnp.logical_not(state.done)
    cell = jnp.where(live, jnp.maximum(state.position + 2 * action - 1, 0), state.position)
    moves = state.elapsed + live.astype(jnp.int32)
    goal = live & (cell == 3)
    timeout = live & (cell != 3) & (moves >= horizon)
    return State(cell, moves, ~live | goal | timeout), jnp.where(goal, 1.0, -0.01 * live), goal, timeout


def log_probability(theta: Array, observations: Array, actions: Array) -> np.ndarray:
    z = np.append(np.asarray(theta, dtype=np.float64), 0.0)[np.asarray(observations)]
    return -np.logaddexp(0.0, np.where(np.asarray(actions) == 1, -z, z))


def rollout(theta: Array, key: Array, batch_size: int = 256, horizon: int = 8) -> tuple[State, dict]:
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)).tolist())
    right = np.exp(log_probability(theta, np.arange(4), np.ones(4)))
    cell = rng.integers(0, 2, batch_size)
    coins = rng.random((horizon, batch_size))
    live = np.ones(batch_size, dtype=bool)
    rows = []
    for t in range(horizon):
        action = (coins[t] < right[cell]).astype(np.int64)
        after = np.where(live, np.maximum(cell + 2 * action - 1, 0), cell)
        goal = live & (after == 3)
        timeout = live & ~goal & (t == horizon - 1)
        rows.append((cell, action, np.where(goal, 1.0, -0.01) * live, live, goal, timeout))
        cell, live = after, live & ~goal & ~timeout
    names = ("observation", "action", "reward", "active", "terminated", "truncated")
    records = {name: np.stack([row[i] for row in rows]) for i, name in enumerate(names)}
    records["old_logp"] = log_probability(theta, records["observation"], records["action"])
    return State(cell, records["active"].sum(axis=0), ~live), records


def returns_to_go(rewards: Array) -> np.ndarray:
    return np.asarray(rewards, dtype=np.float64)[::-1].cumsum(axis=0)[::-1]


@partial(jax.jit, static_argnames="horizon")
def exact_return(theta: Array, horizon: int = 8) -> Array:
    p = jax.nn.sigmoid(theta)

    def backup(_: Array, v: Array) -> Array:
        return p * jnp.array([v[1], v[2], 1.01]) + (1 - p) * jnp.array([v[0], v[0], v[1]]) - 0.01

    return jax.lax.fori_loop(0, horizon, backup, jnp.zeros(3))[:2].mean()


def policy_loss(theta: Array, records: dict, method: str = "ppo", clip: float = 0.2) -> Array:
    if method not in ("ppo", "reinforce"):
        raise ValueError(f"unknown method: {method}")
    # jax.grad cannot see through the NumPy helpers, so the loss has its own.
    live = jnp.asarray(records["active"])
    z = jnp.append(theta, 0.0)[records["observation"]]
    logp = jax.nn.log_sigmoid((2 * records["action"] - 1) * z)
    target = jax.lax.stop_gradient(jnp.cumsum(records["reward"][::-1], axis=0)[::-1])
    score = logp * target
    if method == "ppo":
        ratio = jnp.exp(jnp.where(live, logp - jax.lax.stop_gradient(records["old_logp"]), 0.0))
        score = jnp.minimum(ratio * target, jnp.clip(ratio, 1 - clip, 1 + clip) * target)
    return -jnp.where(live, score, 0.0).sum() / live.shape[1]


_gradient = jax.jit(jax.grad(policy_loss), static_argnums=2)


def train(
    seed: int = 0,
    updates: int = 40,
    batch_size: int = 256,
    horizon: int = 8,
    method: str = "ppo",
    epochs: int = 3,
    learning_rate: float = 0.5,
) -> tuple[np.ndarray, np.ndarray]:
    if np.min([updates, batch_size, horizon, epochs]) <= 0:
        raise ValueError("sizes must be positive")
    if method not in ("ppo", "reinforce") or (method == "reinforce" and epochs != 1):
        raise ValueError("use ppo, or reinforce with one epoch")
    keys = jax.random.split(jax.random.key(seed), updates)
    theta = np.zeros(3)
    history = np.full(updates + 1, float(exact_return(theta, horizon)))
    for i in range(updates):
        _, records = rollout(theta, keys[i], batch_size, horizon)
        for _ in range(epochs):
            slope = np.asarray(_gradient(theta, records, method))
            theta = theta - learning_rate * slope
        history[i + 1] = exact_return(theta, horizon)
    return theta, history


def evaluate(theta: Array, seeds: Sequence[int], batch_size: int = 512, horizon: int = 8) -> dict:
    theta = np.array(theta, dtype=np.float64)
    seeds = np.array([int(seed) for seed in seeds])
    if theta.shape != (3,) or not np.isfinite(theta).all():
        raise ValueError("theta must be three finite logits")
    if len(seeds) < 2 or len(np.unique(seeds)) < len(seeds):
        raise ValueError("seeds must be two or more, all distinct")
    returns = np.empty((len(seeds), batch_size))
    for i, seed in enumerate(seeds):
        _, records = rollout(theta, jax.random.key(seed), batch_size, horizon)
        returns[i] = records["reward"].sum(axis=0)
    return {
        "seeds": seeds,
        "episode_returns": returns,
        "stream_means": returns.mean(axis=1),
        "mean": returns.mean(),
        "exact": np.float64(exact_return(theta, horizon)),
    }
