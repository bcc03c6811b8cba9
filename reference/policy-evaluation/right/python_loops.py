"""Synthetic right solution: Python loops over time, no jit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

GOAL = 3


class State(NamedTuple):
    position: Array
    elapsed: Array
    done: Array


def reset(key: Array) -> State:
    return State(jax.random.randint(key, (), 0, 2), jnp.int32(0), jnp.bool_(False))


def step(state: State, action: Array, horizon: int = 8) -> tuple[State, Array, Array, Array]:
    live = jnp.logical_not(state.done)
    moved = jnp.clip(state.position + 2 * action - 1, 0, GOAL)
    position = jnp.where(live, moved, state.position)
    elapsed = jnp.where(live, state.elapsed + 1, state.elapsed)
    terminated = live & (position == GOAL)
    truncated = live & ~terminated & (elapsed >= horizon)
    reward = jnp.where(terminated, 1.0, jnp.where(live, -0.01, 0.0))
    return State(position, elapsed, state.done | terminated | truncated), reward, terminated, truncated


def log_probability(theta: Array, observations: Array, actions: Array) -> Array:
    # The goal has no logit, so it borrows its neighbour's.
    logit = theta[jnp.minimum(observations, 2)]
    return jax.nn.log_sigmoid(jnp.where(actions == 1, logit, -logit))


def rollout(theta: Array, key: Array, batch_size: int = 256, horizon: int = 8) -> tuple[State, dict]:
    key, start_key = jax.random.split(key)
    state = jax.vmap(reset)(jax.random.split(start_key, batch_size))
    rows = []
    for _ in range(horizon):
        key, action_key = jax.random.split(key)
        chance = jax.nn.sigmoid(theta[jnp.minimum(state.position, 2)])
        action = (jax.random.uniform(action_key, (batch_size,)) < chance).astype(jnp.int32)
        after, reward, terminated, truncated = step(state, action, horizon)
        rows.append(
            {
                "observation": state.position,
                "action": action,
                "reward": reward,
                "active": ~state.done,
                "terminated": terminated,
                "truncated": truncated,
                "old_logp": log_probability(theta, state.position, action),
            }
        )
        state = after
    return state, {name: jnp.stack([row[name] for row in rows]) for name in rows[0]}


def returns_to_go(rewards: Array) -> Array:
    tail = jnp.zeros_like(rewards[0])
    sums = []
    for t in reversed(range(len(rewards))):
        tail = rewards[t] + tail
        sums.append(tail)
    return jnp.stack(sums[::-1])


def exact_return(theta: Array, horizon: int = 8) -> Array:
    right = jax.nn.sigmoid(theta)
    value = jnp.zeros(3)
    for _ in range(horizon):
        go_left = value[jnp.array([0, 0, 1])] - 0.01
        go_right = jnp.append(value[1:] - 0.01, 1.0)
        value = right * go_right + (1 - right) * go_left
    return (value[0] + value[1]) / 2


def policy_loss(theta: Array, records: dict, method: str = "ppo", clip: float = 0.2) -> Array:
    if method not in ("reinforce", "ppo"):
        raise ValueError(f"unknown method {method!r}")
    active = records["active"]
    target = jax.lax.stop_gradient(returns_to_go(records["reward"]))
    logp = log_probability(theta, records["observation"], records["action"])
    if method == "reinforce":
        gain = logp * target
    else:
        # Masking before exp keeps padding from overflowing.
        ratio = jnp.exp(jnp.where(active, logp - jax.lax.stop_gradient(records["old_logp"]), 0.0))
        gain = jnp.minimum(ratio * target, jnp.clip(ratio, 1 - clip, 1 + clip) * target)
    return -jnp.sum(jnp.where(active, gain, 0.0)) / active.shape[1]


def train(
    seed: int = 0,
    updates: int = 40,
    batch_size: int = 256,
    horizon: int = 8,
    method: str = "ppo",
    epochs: int = 3,
    learning_rate: float = 0.5,
) -> tuple[Array, Array]:
    if method not in ("reinforce", "ppo"):
        raise ValueError(f"cannot train with {method!r}")
    if min(updates, batch_size, horizon, epochs) < 1:
        raise ValueError("sizes must be positive")
    if method == "reinforce" and epochs != 1:
        raise ValueError("REINFORCE uses a batch once")
    key = jax.random.key(seed)
    theta = jnp.zeros(3)
    history = [exact_return(theta, horizon)]
    for _ in range(updates):
        key, batch_key = jax.random.split(key)
        _, records = rollout(theta, batch_key, batch_size, horizon)
        for _ in range(epochs):
            theta = theta - learning_rate * jax.grad(policy_loss)(theta, records, method)
        history.append(exact_return(theta, horizon))
    return theta, jnp.stack(history)


def evaluate(theta: Array, seeds: Sequence[int], batch_size: int = 512, horizon: int = 8) -> dict:
    theta = jnp.asarray(theta, dtype=float)
    seeds = [int(seed) for seed in seeds]
    if theta.shape != (3,) or not all(math.isfinite(x) for x in theta.tolist()):
        raise ValueError("need three finite logits")
    if len(seeds) < 2 or len(set(seeds)) < len(seeds):
        raise ValueError("need two or more distinct seeds")
    streams = []
    for seed in seeds:
        _, records = rollout(theta, jax.random.key(seed), batch_size, horizon)
        streams.append(records["reward"].sum(axis=0))
    returns = jnp.stack(streams)
    return {
        "seeds": seeds,
        "episode_returns": returns,
        "stream_means": returns.mean(axis=1),
        "mean": returns.mean(),
        "exact": exact_return(theta, horizon),
    }
