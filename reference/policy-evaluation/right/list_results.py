"""Synthetic right solution: plain lists and floats as results, extra record keys, odd but legal padding."""

import math
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

LOSS_KEYS = ("observation", "action", "reward", "active", "old_logp")


class State(NamedTuple):
    position: Array
    elapsed: Array
    done: Array


def reset(key: Array) -> State:
    return State((jax.random.normal(key) > 0).astype(jnp.int32), jnp.int32(0), jnp.bool_(False))


def step(state: State, action: Array, horizon: int = 8) -> tuple[State, Array, Array, Array]:
    position, elapsed, done = (jnp.asarray(field) for field in state)
    wins = ~done & (position == 2) & (action == 1)
    expires = ~done & ~wins & (horizon - elapsed <= 1)
    position = jnp.select([done, action == 1, position > 0], [position, position + 1, position - 1], position)
    reward = jnp.select([done, wins], [0.0, 1.0], -0.01)
    return State(position, jnp.where(done, elapsed, elapsed + 1), done | wins | expires), reward, wins, expires


def _logp(theta: Array, cells: Array, actions: Array) -> Array:
    z = jnp.asarray(theta)[jnp.asarray(cells) % 3]
    return jnp.where(jnp.asarray(actions) == 1, jax.nn.log_sigmoid(z), jax.nn.log_sigmoid(-z))


def log_probability(theta: Array, observations: Array, actions: Array) -> list | float:
    return _logp(theta, observations, actions).tolist()


@partial(jax.jit, static_argnums=(2, 3))
def _collect(theta: Array, key: Array, batch_size: int, horizon: int) -> tuple[State, dict]:
    starts, moves = jax.random.split(key)

    def once(state: State, coin: Array) -> tuple[State, dict]:
        action = jnp.where(coin < jax.nn.sigmoid(theta[state.position % 3]), 1, 0)
        after, reward, wins, expires = step(state, action, horizon)
        # Padding is free to hold any valid action and any finite log-probability.
        return after, {
            "observation": state.position,
            "action": jnp.where(state.done, jnp.arange(batch_size) % 2, action),
            "reward": reward,
            "active": ~state.done,
            "terminated": wins,
            "truncated": expires,
            "old_logp": jnp.where(
                state.done, jnp.where(coin < 0.5, -777.0, 12.5), _logp(theta, state.position, action)
            ),
            "next_observation": after.position,
            "next_elapsed": after.elapsed,
            "coin": coin,
            "done": after.done,
        }

    first = jax.vmap(reset)(jax.random.split(starts, batch_size))
    return jax.lax.scan(once, first, jax.random.uniform(moves, (horizon, batch_size)))


def rollout(theta: Array, key: Array, batch_size: int = 256, horizon: int = 8) -> tuple[State, dict]:
    final, records = _collect(jnp.asarray(theta), key, batch_size, horizon)
    return State(*(field.tolist() for field in final)), {name: table.tolist() for name, table in records.items()}


def _suffix(rewards: Array) -> Array:
    return jax.lax.associative_scan(jnp.add, jnp.asarray(rewards), reverse=True)


def returns_to_go(rewards: Array) -> list:
    return _suffix(rewards).tolist()


def exact_return(theta: Array, horizon: int = 8) -> Array:
    p = list(jax.nn.sigmoid(jnp.asarray(theta)))
    worth = [0.0] * 4
    for _ in range(horizon):
        right = [(1.0 if cell == 2 else -0.01) + worth[cell + 1] for cell in range(3)]
        left = [-0.01 + worth[max(cell - 1, 0)] for cell in range(3)]
        worth = [*(q * r + (1 - q) * w for q, r, w in zip(p, right, left, strict=True)), 0.0]
    return 0.5 * worth[0] + 0.5 * worth[1]


def policy_loss(theta: Array, records: dict, method: str = "ppo", clip: float = 0.2) -> Array:
    cells, actions, rewards, live, old = (jnp.asarray(records[name]) for name in LOSS_KEYS)
    logp = _logp(theta, cells, actions)
    target = jax.lax.stop_gradient(_suffix(jnp.where(live, rewards, 0.0)))

    def clipped() -> Array:
        ratio = jnp.exp(jnp.where(live, logp - jax.lax.stop_gradient(old), 0.0))
        return jnp.minimum(ratio * target, jnp.clip(ratio, 1 - clip, 1 + clip) * target)

    objectives = {"reinforce": lambda: logp * target, "ppo": clipped}
    if method not in objectives:
        raise ValueError(f"choose from {sorted(objectives)}")
    return -jnp.where(live, objectives[method](), 0.0).sum() / len(live[0])


_gradient = jax.jit(jax.grad(policy_loss), static_argnums=2)


def train(
    seed: int = 0,
    updates: int = 40,
    batch_size: int = 256,
    horizon: int = 8,
    method: str = "ppo",
    epochs: int = 3,
    learning_rate: float = 0.5,
) -> tuple[list[float], list[float]]:
    if not all(n > 0 for n in (updates, batch_size, horizon, epochs)):
        raise ValueError("sizes must be positive")
    if method not in ("ppo", "reinforce") or (method == "reinforce" and epochs != 1):
        raise ValueError("method and epochs do not fit")
    theta = [0.0, 0.0, 0.0]
    history = [float(exact_return(theta, horizon))]
    for key in jax.random.split(jax.random.key(seed), updates):
        _, records = _collect(jnp.asarray(theta), key, batch_size, horizon)
        for _ in range(epochs):
            slope = _gradient(jnp.asarray(theta), records, method).tolist()
            theta = [w - learning_rate * g for w, g in zip(theta, slope, strict=True)]
        history.append(float(exact_return(theta, horizon)))
    return theta, history


def evaluate(theta: Array, seeds: Sequence[int], batch_size: int = 512, horizon: int = 8) -> dict:
    if np.shape(theta) != (3,) or not all(math.isfinite(w) for w in theta):
        raise ValueError("three finite logits are needed")
    theta, seeds = [float(w) for w in theta], [int(s) for s in seeds]
    if len(seeds) < 2 or len(set(seeds)) != len(seeds):
        raise ValueError("two or more distinct seeds are needed")
    streams = [_collect(jnp.asarray(theta), jax.random.key(s), batch_size, horizon)[1]["reward"] for s in seeds]
    returns = [stream.sum(0).tolist() for stream in streams]
    means = [fmean(row) for row in returns]
    exact = float(exact_return(theta, horizon))
    return {"seeds": seeds, "episode_returns": returns, "stream_means": means, "mean": fmean(means), "exact": exact}
