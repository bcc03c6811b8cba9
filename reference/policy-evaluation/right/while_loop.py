"""Synthetic right solution: lax.while_loop and fori_loop over preallocated buffers."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax


class State(NamedTuple):
    position: Array
    elapsed: Array
    done: Array


def reset(key: Array) -> State:
    return State(jax.random.bernoulli(key).astype(int), jnp.zeros((), int), jnp.zeros((), bool))


def step(state: State, action: Array, horizon: int = 8) -> tuple[State, Array, Array, Array]:
    state = State(jnp.asarray(state.position, int), jnp.asarray(state.elapsed, int), jnp.asarray(state.done, bool))

    def rest() -> tuple:
        return state, jnp.float32(0), jnp.bool_(False), jnp.bool_(False)

    def move() -> tuple:
        cell = jnp.where(action == 1, state.position + 1, jnp.maximum(state.position - 1, 0))
        clock = state.elapsed + 1
        won = cell == 3
        late = (clock == horizon) & ~won
        return State(cell, clock, won | late), jnp.where(won, 1.0, -0.01).astype(jnp.float32), won, late

    return lax.cond(state.done, rest, move)


def log_probability(theta: Array, observations: Array, actions: Array) -> Array:
    logit = jnp.take(theta, observations, mode="clip")
    return -jnp.logaddexp(0.0, (1 - 2 * actions) * logit)


@partial(jax.jit, static_argnames=("batch_size", "horizon"))
def rollout(theta: Array, key: Array, batch_size: int = 256, horizon: int = 8) -> tuple[State, dict]:
    start_key, loop_key = jax.random.split(key)
    shape = (horizon, batch_size)
    kinds = {"observation": int, "action": int, "reward": float, "old_logp": float}
    kinds |= dict.fromkeys(("active", "terminated", "truncated"), bool)

    def unfinished(carry: tuple) -> Array:
        return ~jnp.all(carry[2].done)

    def advance(carry: tuple) -> tuple:
        t, key, state, book = carry
        key, draw = jax.random.split(key)
        action = jax.random.bernoulli(draw, jax.nn.sigmoid(jnp.take(theta, state.position, mode="clip"))).astype(int)
        after, reward, won, late = jax.vmap(partial(step, horizon=horizon))(state, action)
        row = {"observation": state.position, "action": action, "reward": reward, "active": ~state.done}
        row |= {"terminated": won, "truncated": late, "old_logp": log_probability(theta, state.position, action)}
        return t + 1, key, after, {name: book[name].at[t].set(row[name]) for name in book}

    first = jax.vmap(reset)(jax.random.split(start_key, batch_size))
    blank = {name: jnp.zeros(shape, kind) for name, kind in kinds.items()}
    _, _, final, book = lax.while_loop(unfinished, advance, (0, loop_key, first, blank))
    # An early exit leaves rows unwritten, and they must show the final cell.
    book["observation"] = jnp.where(book["active"], book["observation"], final.position)
    return final, book


@jax.jit
def returns_to_go(rewards: Array) -> Array:
    last = rewards.shape[0] - 1
    return lax.fori_loop(0, last, lambda i, sums: sums.at[last - 1 - i].add(sums[last - i]), rewards)


@partial(jax.jit, static_argnames="horizon")
def exact_return(theta: Array, horizon: int = 8) -> Array:
    p = jax.nn.sigmoid(theta)

    def spread(_: Array, carry: tuple) -> tuple:
        mass, total = carry
        east, west = mass * p, mass * (1 - p)
        total = total + east[2] - 0.01 * (mass.sum() - east[2])
        return jnp.stack([west[0] + west[1], east[0] + west[2], east[1]]), total

    return lax.fori_loop(0, horizon, spread, (jnp.array([0.5, 0.5, 0.0]), jnp.zeros(())))[1]


def policy_loss(theta: Array, records: dict, method: str = "ppo", clip: float = 0.2) -> Array:
    live = records["active"]
    target = returns_to_go(lax.stop_gradient(jnp.where(live, records["reward"], 0.0)))
    logp = log_probability(theta, records["observation"], records["action"])
    if method == "reinforce":
        weight = logp
    elif method == "ppo":
        ratio = jnp.exp(jnp.where(live, logp - lax.stop_gradient(records["old_logp"]), 0.0))
        # The sign of the target decides which side of the band binds.
        weight = jnp.where(target >= 0, jnp.minimum(ratio, 1 + clip), jnp.maximum(ratio, 1 - clip))
    else:
        raise ValueError(f"no such method: {method}")
    return -jnp.mean(jnp.sum(weight * target, axis=0, where=live))


@partial(jax.jit, static_argnames=("batch_size", "horizon", "method"))
def _update(theta: Array, key: Array, rate: float, epochs: int, batch_size: int, horizon: int, method: str) -> Array:
    batch = rollout(theta, key, batch_size, horizon)[1]
    return lax.fori_loop(0, epochs, lambda _, w: w - rate * jax.grad(policy_loss)(w, batch, method), theta)


def train(
    seed: int = 0,
    updates: int = 40,
    batch_size: int = 256,
    horizon: int = 8,
    method: str = "ppo",
    epochs: int = 3,
    learning_rate: float = 0.5,
) -> tuple[Array, Array]:
    if updates <= 0 or batch_size <= 0 or horizon <= 0 or epochs <= 0:
        raise ValueError("every size must be above zero")
    if not (method == "ppo" or (method == "reinforce" and epochs == 1)):
        raise ValueError("use ppo, or reinforce with one epoch")
    theta = jnp.zeros(3)
    history = [exact_return(theta, horizon)]
    for key in jax.random.split(jax.random.key(seed), updates):
        theta = _update(theta, key, learning_rate, epochs, batch_size, horizon, method)
        history.append(exact_return(theta, horizon))
    return theta, jnp.array(history)


def evaluate(theta: Array, seeds: Sequence[int], batch_size: int = 512, horizon: int = 8) -> dict:
    ids = np.array(list(seeds))
    if np.shape(theta) != (3,) or not np.isfinite(theta).all():
        raise ValueError("theta must hold three finite logits")
    if ids.size < 2 or np.unique(ids).size != ids.size:
        raise ValueError("seeds must be distinct, and two at least")
    theta = jnp.asarray(theta, float)
    table = jnp.stack([rollout(theta, jax.random.key(s), batch_size, horizon)[1]["reward"].sum(0) for s in ids])
    means = table.mean(1)
    exact = exact_return(theta, horizon)
    return {"seeds": ids, "episode_returns": table, "stream_means": means, "mean": means.mean(), "exact": exact}
