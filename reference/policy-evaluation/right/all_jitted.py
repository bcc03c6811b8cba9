"""Synthetic right solution: everything jitted, scans over updates and epochs, lookup tables in step."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

NEXT = np.array([[0, 1], [0, 2], [1, 3], [3, 3]], dtype=np.int32)
REWARD = np.array([[-0.01, -0.01], [-0.01, -0.01], [-0.01, 1.0], [0.0, 0.0]], dtype=np.float32)


class State(NamedTuple):
    position: Array
    elapsed: Array
    done: Array


@jax.jit
def reset(key: Array) -> State:
    return State((jax.random.bits(key) & 1).astype(jnp.int32), jnp.int32(0), jnp.bool_(False))


@partial(jax.jit, static_argnames="horizon")
def step(state: State, action: Array, horizon: int = 8) -> tuple[State, Array, Array, Array]:
    live = ~state.done
    position = jnp.where(live, jnp.asarray(NEXT)[state.position, action], state.position)
    reward = jnp.where(live, jnp.asarray(REWARD)[state.position, action], 0.0)
    elapsed = state.elapsed + live
    terminated = live & (position == 3)
    truncated = live & (position != 3) & (elapsed >= horizon)
    return State(position, elapsed, state.done | terminated | truncated), reward, terminated, truncated


@jax.jit
def log_probability(theta: Array, observations: Array, actions: Array) -> Array:
    logits = jnp.pad(theta, (0, 1))
    return jax.nn.log_sigmoid(jnp.stack([-logits, logits], axis=1))[observations, actions]


@partial(jax.jit, static_argnames=("batch_size", "horizon"))
def rollout(theta: Array, key: Array, batch_size: int = 256, horizon: int = 8) -> tuple[State, dict]:
    reset_key, move_key = jax.random.split(key)
    chances = jax.nn.sigmoid(jnp.pad(theta, (0, 1)))

    def body(state: State, key: Array) -> tuple[State, dict]:
        action = jax.random.bernoulli(key, chances[state.position]).astype(jnp.int32)
        after, reward, terminated, truncated = step(state, action, horizon)
        return after, {
            "observation": state.position,
            "action": action,
            "reward": reward,
            "active": ~state.done,
            "terminated": terminated,
            "truncated": truncated,
            "old_logp": log_probability(theta, state.position, action),
        }

    first = jax.vmap(reset)(jax.random.split(reset_key, batch_size))
    return lax.scan(body, first, jax.random.split(move_key, horizon))


@jax.jit
def returns_to_go(rewards: Array) -> Array:
    return lax.scan(lambda tail, r: (tail + r, tail + r), jnp.zeros_like(rewards[0]), rewards, reverse=True)[1]


@partial(jax.jit, static_argnames="horizon")
def exact_return(theta: Array, horizon: int = 8) -> Array:
    p = jax.nn.sigmoid(jnp.pad(theta, (0, 1)))

    def sweep(value: Array, _: None) -> tuple[Array, None]:
        q = REWARD + value[NEXT]
        return (1 - p) * q[:, 0] + p * q[:, 1], None

    value, _ = lax.scan(sweep, jnp.zeros(4), length=horizon)
    return value[:2].mean()


@partial(jax.jit, static_argnames="method")
def policy_loss(theta: Array, records: dict, method: str = "ppo", clip: float = 0.2) -> Array:
    if method not in ("ppo", "reinforce"):
        raise ValueError(f"unknown method {method!r}")
    active = records["active"]
    target = lax.stop_gradient(returns_to_go(records["reward"]))
    logp = log_probability(theta, records["observation"], records["action"])
    if method == "ppo":
        ratio = jnp.exp(jnp.where(active, logp - lax.stop_gradient(records["old_logp"]), 0.0))
        terms = jnp.minimum(ratio * target, jnp.clip(ratio, 1 - clip, 1 + clip) * target)
    else:
        terms = logp * target
    return -jnp.where(active, terms, 0.0).sum() / active.shape[1]


@partial(jax.jit, static_argnames=("updates", "batch_size", "horizon", "method", "epochs"))
def _run(key: Array, rate: float, updates: int, batch_size: int, horizon: int, method: str, epochs: int) -> tuple:
    def update(theta: Array, key: Array) -> tuple[Array, Array]:
        _, records = rollout(theta, key, batch_size, horizon)

        def epoch(w: Array, _: None) -> tuple[Array, None]:
            return w - rate * jax.grad(policy_loss)(w, records, method), None

        improved, _ = lax.scan(epoch, theta, length=epochs)
        return improved, exact_return(improved, horizon)

    theta, curve = lax.scan(update, jnp.zeros(3), jax.random.split(key, updates))
    return theta, jnp.append(exact_return(jnp.zeros(3), horizon), curve)


def train(
    seed: int = 0,
    updates: int = 40,
    batch_size: int = 256,
    horizon: int = 8,
    method: str = "ppo",
    epochs: int = 3,
    learning_rate: float = 0.5,
) -> tuple[Array, Array]:
    if min(updates, batch_size, horizon, epochs) <= 0:
        raise ValueError("sizes must be positive")
    if method not in ("ppo", "reinforce") or (method == "reinforce" and epochs != 1):
        raise ValueError("use ppo, or reinforce with one epoch")
    return _run(jax.random.key(seed), learning_rate, updates, batch_size, horizon, method, epochs)


@partial(jax.jit, static_argnames=("batch_size", "horizon"))
def _report(theta: Array, keys: Array, batch_size: int, horizon: int) -> dict:
    returns = lax.map(lambda key: rollout(theta, key, batch_size, horizon)[1]["reward"].sum(0), keys)
    exact = exact_return(theta, horizon)
    return {"episode_returns": returns, "stream_means": returns.mean(1), "mean": returns.mean(), "exact": exact}


def evaluate(theta: Array, seeds: Sequence[int], batch_size: int = 512, horizon: int = 8) -> dict:
    # Checks on values cannot run under jit, so they stay out here.
    theta, seeds = jnp.asarray(theta, dtype=float), [int(seed) for seed in seeds]
    if theta.shape != (3,) or not np.isfinite(theta).all():
        raise ValueError("need three finite logits")
    if len(seeds) < 2 or len(set(seeds)) != len(seeds):
        raise ValueError("need two or more distinct seeds")
    keys = jnp.stack([jax.random.key(seed) for seed in seeds])
    return {"seeds": seeds, **_report(theta, keys, batch_size, horizon)}
