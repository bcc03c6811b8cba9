"""The corridor, solved."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

GOAL = 3
Records = dict[str, Array]


class State(NamedTuple):
    position: Array
    elapsed: Array
    done: Array


@jax.jit
def reset(key: Array) -> State:
    return State(jax.random.bernoulli(key).astype(int), jnp.array(0), jnp.array(False))


@partial(jax.jit, static_argnames="horizon")
def step(state: State, action: Array, horizon: int = 8) -> tuple[State, Array, Array, Array]:
    live = ~state.done
    moved = jnp.maximum(state.position + 2 * action - 1, 0)
    position = jnp.where(live, moved, state.position)
    elapsed = state.elapsed + live
    terminated = live & (position == GOAL)
    truncated = live & ~terminated & (elapsed >= horizon)
    reward = jnp.where(terminated, 1.0, jnp.where(live, -0.01, 0.0))
    return State(position, elapsed, state.done | terminated | truncated), reward, terminated, truncated


@jax.jit
def log_probability(theta: Array, observations: Array, actions: Array) -> Array:
    """log sigmoid(logit) for right and log sigmoid(-logit) for left. The goal borrows its neighbour's logit."""
    logits = theta[jnp.minimum(observations, GOAL - 1)]
    return jax.nn.log_sigmoid(jnp.where(actions == 1, logits, -logits))


@partial(jax.jit, static_argnames=("batch_size", "horizon"))
def rollout(theta: Array, key: Array, batch_size: int = 256, horizon: int = 8) -> tuple[State, Records]:
    keys = jax.random.split(key, 1 + batch_size)
    action_key, starts = keys[0], jax.vmap(reset)(keys[1:])
    draws = jax.random.uniform(action_key, (horizon, batch_size))

    def advance(state: State, draw: Array) -> tuple[State, Records]:
        chance = jax.nn.sigmoid(theta[jnp.minimum(state.position, GOAL - 1)])
        action = (draw < chance).astype(int)
        after, reward, terminated, truncated = jax.vmap(partial(step, horizon=horizon))(state, action)
        return after, {
            "observation": state.position,
            "action": action,
            "reward": reward,
            "active": ~state.done,
            "terminated": terminated,
            "truncated": truncated,
            "old_logp": log_probability(theta, state.position, action),
        }

    return jax.lax.scan(advance, starts, draws)


@jax.jit
def returns_to_go(rewards: Array) -> Array:
    return jnp.cumsum(rewards[::-1], axis=0)[::-1]


@partial(jax.jit, static_argnames="horizon")
def exact_return(theta: Array, horizon: int = 8) -> Array:
    """V_k(s) = sum over a of pi(a | s) * (r + V_{k-1}(s')), where k moves are left and the goal is worth nothing."""
    right = jax.nn.sigmoid(theta)

    def back_up(values: Array, _: None) -> tuple[Array, None]:
        if_left = values[jnp.array([0, 0, 1])] - 0.01
        if_right = jnp.append(values[1:] - 0.01, 1.0)
        return right * if_right + (1 - right) * if_left, None

    values, _ = jax.lax.scan(back_up, jnp.zeros(GOAL), length=horizon)
    return values[:2].mean()


@partial(jax.jit, static_argnames="method")
def policy_loss(theta: Array, records: Records, method: str = "ppo", clip: float = 0.2) -> Array:
    logp = log_probability(theta, records["observation"], records["action"])
    target = jax.lax.stop_gradient(returns_to_go(records["reward"]))
    if method == "reinforce":
        terms = logp * target
    elif method == "ppo":
        ratio = jnp.exp(logp - jax.lax.stop_gradient(records["old_logp"]))
        terms = jnp.minimum(ratio * target, jnp.clip(ratio, 1 - clip, 1 + clip) * target)
    else:
        raise ValueError(f"unknown method {method!r}")
    return -jnp.where(records["active"], terms, 0.0).sum() / terms.shape[1]


@partial(jax.jit, static_argnames="method")
def descend(theta: Array, records: Records, method: str, learning_rate: float) -> Array:
    gradient: Array = jax.grad(policy_loss)(theta, records, method)
    return theta - learning_rate * gradient


def train(
    seed: int = 0,
    updates: int = 40,
    batch_size: int = 256,
    horizon: int = 8,
    method: str = "ppo",
    epochs: int = 3,
    learning_rate: float = 0.5,
) -> tuple[Array, np.ndarray]:
    if method not in ("reinforce", "ppo"):
        raise ValueError(f"cannot train with {method!r}")
    if method == "reinforce" and epochs != 1:
        raise ValueError("REINFORCE is valid for one step on each batch")
    if min(updates, batch_size, horizon, epochs) <= 0:
        raise ValueError("sizes must be positive")
    theta, key = jnp.zeros(3), jax.random.key(seed)
    history = [exact_return(theta, horizon=horizon)]
    for update in range(updates):
        _, records = rollout(theta, jax.random.fold_in(key, update), batch_size=batch_size, horizon=horizon)
        for _ in range(epochs):
            theta = descend(theta, records, method, learning_rate)
        history.append(exact_return(theta, horizon=horizon))
    return theta, np.array(history)


def evaluate(theta: Array, seeds: Sequence[int], batch_size: int = 512, horizon: int = 8) -> dict[str, Any]:
    if np.shape(theta) != (3,) or not np.isfinite(theta).all():
        raise ValueError("theta must be three finite logits")
    if len(seeds) < 2 or len(set(seeds)) < len(seeds):
        raise ValueError("give at least two seeds, all distinct")
    streams = []
    for seed in seeds:
        _, batch = rollout(theta, jax.random.key(seed), batch_size=batch_size, horizon=horizon)
        streams.append(np.asarray(batch["reward"], dtype=float).sum(axis=0))
    returns = np.array(streams)
    return {
        "seeds": list(seeds),
        "episode_returns": returns,
        "stream_means": returns.mean(axis=1),
        "mean": returns.mean(),
        "exact": exact_return(theta, horizon=horizon),
    }
