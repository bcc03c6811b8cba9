"""Synthetic right solution: fold_in, one key per environment, vmap over whole episodes."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.random import fold_in


class State(NamedTuple):
    position: Array
    elapsed: Array
    done: Array


def reset(key: Array) -> State:
    cell = (jax.random.uniform(key) < 0.5).astype(jnp.int32)
    return State(position=cell, elapsed=jnp.zeros_like(cell), done=jnp.array(False))


def step(state: State, action: Array, horizon: int = 8) -> tuple[State, Array, Array, Array]:
    cell = jnp.maximum(state.position + jnp.where(action == 0, -1, 1), 0)
    arrived = cell == 3
    expired = state.elapsed + 1 >= horizon
    if_live = (
        State(cell, state.elapsed + 1, arrived | expired),
        jnp.where(arrived, 1.0, -0.01),
        arrived,
        expired & ~arrived,
    )
    if_done = (state, 0.0, False, False)
    return jax.tree.map(partial(jnp.where, state.done), if_done, if_live)


def _logit(theta: Array, cell: Array) -> Array:
    # A fourth logit keeps the goal in range.
    return jnp.append(theta, 0.0)[cell]


def log_probability(theta: Array, observations: Array, actions: Array) -> Array:
    z = _logit(theta, observations)
    return -jax.nn.softplus(jnp.where(actions == 1, -z, z))


def _episode(theta: Array, key: Array, horizon: int) -> tuple[State, dict]:
    def tick(state: State, t: Array) -> tuple[State, dict]:
        coin = jax.random.uniform(fold_in(key, t + 1))
        action = (coin < jax.nn.sigmoid(_logit(theta, state.position))).astype(jnp.int32)
        after, reward, terminated, truncated = step(state, action, horizon)
        return after, {
            "observation": state.position,
            "action": action,
            "reward": reward,
            "active": ~state.done,
            "terminated": terminated,
            "truncated": truncated,
            "old_logp": log_probability(theta, state.position, action),
            "next_observation": after.position,
        }

    # Index 0 belongs to the start, so the moves count from 1.
    return jax.lax.scan(tick, reset(fold_in(key, 0)), jnp.arange(horizon))


@partial(jax.jit, static_argnums=(2, 3))
def rollout(theta: Array, key: Array, batch_size: int = 256, horizon: int = 8) -> tuple[State, dict]:
    keys = jax.vmap(lambda i: fold_in(key, i))(jnp.arange(batch_size))
    return jax.vmap(lambda k: _episode(theta, k, horizon), out_axes=(0, 1))(keys)


def returns_to_go(rewards: Array) -> Array:
    return jnp.flip(jnp.cumsum(jnp.flip(rewards, 0), 0), 0)


@partial(jax.jit, static_argnums=1)
def exact_return(theta: Array, horizon: int = 8) -> Array:
    p = jax.nn.sigmoid(theta)

    def backup(v: Array, _: None) -> tuple[Array, None]:
        v0 = -0.01 + p[0] * v[1] + (1 - p[0]) * v[0]
        v1 = -0.01 + p[1] * v[2] + (1 - p[1]) * v[0]
        v2 = p[2] + (1 - p[2]) * (v[1] - 0.01)
        return jnp.stack([v0, v1, v2]), None

    return jax.lax.scan(backup, jnp.zeros(3), length=horizon)[0][:2].mean()


@partial(jax.jit, static_argnames="method")
def policy_loss(theta: Array, records: dict, method: str = "ppo", clip: float = 0.2) -> Array:
    if method not in {"ppo", "reinforce"}:
        raise ValueError(method)

    def one_episode(cell: Array, action: Array, reward: Array, live: Array, old: Array) -> Array:
        target = jax.lax.stop_gradient(returns_to_go(reward)) * live
        logp = log_probability(theta, cell, action)
        if method == "reinforce":
            return jnp.sum(logp * target)
        ratio = jnp.exp((logp - jax.lax.stop_gradient(old)) * live)
        bounded = jnp.clip(ratio, 1 - clip, 1 + clip)
        return jnp.sum(jnp.minimum(ratio * target, bounded * target))

    columns = [records[name] for name in ("observation", "action", "reward", "active", "old_logp")]
    return -jax.vmap(one_episode, in_axes=1)(*columns).mean()


_slope = jax.jit(jax.grad(policy_loss), static_argnames="method")


def train(
    seed: int = 0,
    updates: int = 40,
    batch_size: int = 256,
    horizon: int = 8,
    method: str = "ppo",
    epochs: int = 3,
    learning_rate: float = 0.5,
) -> tuple[Array, Array]:
    if any(size < 1 for size in (updates, batch_size, horizon, epochs)):
        raise ValueError("a size is not positive")
    if method not in {"ppo", "reinforce"}:
        raise ValueError(f"unknown method {method}")
    if method == "reinforce" and epochs != 1:
        raise ValueError("reinforce needs epochs=1")
    root = jax.random.key(seed)
    theta = jnp.zeros(3)
    history = [exact_return(theta, horizon)]
    for update in range(updates):
        _, batch = rollout(theta, fold_in(root, update), batch_size, horizon)
        for _epoch in range(epochs):
            theta = theta - learning_rate * _slope(theta, batch, method=method)
        history.append(exact_return(theta, horizon))
    return theta, jnp.asarray(history)


def evaluate(theta: Array, seeds: Sequence[int], batch_size: int = 512, horizon: int = 8) -> dict:
    theta = jnp.array(theta, dtype=float)
    seeds = tuple(map(int, seeds))
    if theta.shape != (3,):
        raise ValueError("three logits, please")
    if not jnp.isfinite(theta).all():
        raise ValueError("finite logits, please")
    if len(seeds) < 2:
        raise ValueError("two seeds or more, please")
    if len(set(seeds)) != len(seeds):
        raise ValueError("distinct seeds, please")

    def stream(seed: int) -> Array:
        # The tag keeps evaluation apart from training under the same seed.
        key = fold_in(jax.random.key(seed), 0x7FFF_0001)
        return rollout(theta, key, batch_size, horizon)[1]["reward"].sum(axis=0)

    returns = jnp.stack([stream(seed) for seed in seeds])
    return {
        "seeds": seeds,
        "episode_returns": returns,
        "stream_means": returns.mean(axis=1),
        "mean": float(returns.mean()),
        "exact": float(exact_return(theta, horizon)),
    }
