"""Synthetic right solution: categorical sampling, log_softmax and transition matrices."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

# MOVES[cell, action] is a distribution over the next cell.
MOVES = np.eye(4, dtype=np.float32)[[[0, 1], [0, 2], [1, 3], [3, 3]]]
PAY = np.array([[-0.01, -0.01], [-0.01, -0.01], [-0.01, 1.0], [0.0, 0.0]], dtype=np.float32)
START = np.array([0.5, 0.5, 0.0, 0.0], dtype=np.float32)


class State(NamedTuple):
    position: Array
    elapsed: Array
    done: Array


def reset(key: Array) -> State:
    return State(jax.random.categorical(key, jnp.log(START)), jnp.int32(0), jnp.bool_(False))


def step(state: State, action: Array, horizon: int = 8) -> tuple[State, Array, Array, Array]:
    live = jnp.logical_not(state.done)
    cell = jnp.where(live, jnp.asarray(MOVES)[state.position, action].argmax(-1), state.position)
    reward = jnp.asarray(PAY)[state.position, action] * live
    elapsed = state.elapsed + live.astype(jnp.int32)
    done = (cell == 3) | (elapsed >= horizon) | state.done
    return State(cell, elapsed, done), reward, live & (cell == 3), live & done & (cell != 3)


def _log_policy(theta: Array) -> Array:
    return jax.nn.log_softmax(jnp.zeros((4, 2)).at[:3, 1].set(theta), axis=-1)


def log_probability(theta: Array, observations: Array, actions: Array) -> Array:
    return _log_policy(theta)[observations, actions]


@partial(jax.jit, static_argnames=("batch_size", "horizon"))
def rollout(theta: Array, key: Array, batch_size: int = 256, horizon: int = 8) -> tuple[State, dict]:
    keys = jax.random.split(key, horizon + 1)
    table = _log_policy(theta)

    def act(state: State, key: Array) -> tuple[State, tuple]:
        action = jax.random.categorical(key, table[state.position])
        after, *outcome = step(state, action, horizon)
        return after, (state.position, action, ~state.done, table[state.position, action], *outcome)

    final, columns = jax.lax.scan(act, jax.vmap(reset)(jax.random.split(keys[-1], batch_size)), keys[:-1])
    names = ("observation", "action", "active", "old_logp", "reward", "terminated", "truncated")
    return final, dict(zip(names, columns, strict=True))


def returns_to_go(rewards: Array) -> Array:
    return jnp.tensordot(jnp.triu(jnp.ones((len(rewards), len(rewards)))), rewards, axes=1)


@partial(jax.jit, static_argnames="horizon")
def exact_return(theta: Array, horizon: int = 8) -> Array:
    policy = jnp.exp(_log_policy(theta))
    chain = jnp.einsum("sa,sat->st", policy, MOVES)
    income = (policy * PAY).sum(-1)
    value, _ = jax.lax.scan(lambda v, _: (income + chain @ v, None), jnp.zeros(4), length=horizon)
    return value @ START


def policy_loss(theta: Array, records: dict, method: str = "ppo", clip: float = 0.2) -> Array:
    fixed = jax.lax.stop_gradient({name: records[name] for name in ("reward", "old_logp")})
    live = records["active"]
    logp = log_probability(theta, records["observation"], records["action"])
    target = returns_to_go(fixed["reward"] * live) * live
    match method:
        case "reinforce":
            terms = logp * target
        case "ppo":
            ratio = jnp.exp(jnp.where(live, logp - fixed["old_logp"], 0))
            terms = jnp.stack([ratio * target, ratio.clip(1 - clip, 1 + clip) * target]).min(axis=0)
        case _:
            raise ValueError(f"{method!r} is not a method")
    return -terms.sum() / live.shape[1]


@partial(jax.jit, static_argnames="method")
def _descend(theta: Array, records: dict, rate: float, method: str) -> Array:
    return theta - rate * jax.grad(policy_loss)(theta, records, method)


def train(
    seed: int = 0,
    updates: int = 40,
    batch_size: int = 256,
    horizon: int = 8,
    method: str = "ppo",
    epochs: int = 3,
    learning_rate: float = 0.5,
) -> tuple[Array, Array]:
    for name, size in {"updates": updates, "batch_size": batch_size, "horizon": horizon, "epochs": epochs}.items():
        if size <= 0:
            raise ValueError(f"{name} must be positive")
    if method != "ppo" and (method, epochs) != ("reinforce", 1):
        raise ValueError(f"cannot run {method!r} for {epochs} epochs")
    path = [jnp.zeros(3)]
    for key in jax.random.split(jax.random.key(seed), updates):
        theta = path[-1]
        records = rollout(theta, key, batch_size, horizon)[1]
        for _ in range(epochs):
            theta = _descend(theta, records, learning_rate, method)
        path.append(theta)
    return path[-1], jnp.stack([exact_return(point, horizon) for point in path])


def evaluate(theta: Array, seeds: Sequence[int], batch_size: int = 512, horizon: int = 8) -> dict:
    logits = jnp.asarray(theta, dtype=float)
    seeds = [int(seed) for seed in seeds]
    if logits.shape != (3,) or not jnp.isfinite(logits).all() or len(set(seeds)) < max(len(seeds), 2):
        raise ValueError("need three finite logits and two or more distinct seeds")
    rewards = [rollout(logits, jax.random.key(seed), batch_size, horizon)[1]["reward"] for seed in seeds]
    returns = jnp.einsum("ste->se", jnp.stack(rewards))
    return {
        "seeds": seeds,
        "episode_returns": returns,
        "stream_means": returns.mean(-1),
        "mean": returns.mean(),
        "exact": exact_return(logits, horizon),
    }
