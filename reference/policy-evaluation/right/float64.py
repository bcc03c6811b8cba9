"""Synthetic right solution: 64-bit throughout, with jax_enable_x64 set at import."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

jax.config.update("jax_enable_x64", True)


class State(NamedTuple):
    position: Array
    elapsed: Array
    done: Array


def _wide(x: Array) -> Array:
    return jnp.asarray(x, dtype=jnp.float64)


def reset(key: Array) -> State:
    return State(jax.random.randint(key, (), 0, 2, dtype=jnp.int64), jnp.int64(0), jnp.bool_(False))


def step(state: State, action: Array, horizon: int = 8) -> tuple[State, Array, Array, Array]:
    live = jnp.logical_not(state.done)
    shift = jnp.where(action == 1, 1, jnp.where(state.position > 0, -1, 0))
    position = state.position + jnp.where(live, shift, 0)
    elapsed = state.elapsed + jnp.where(live, 1, 0)
    terminated = live & (position == 3)
    truncated = live & (position < 3) & (elapsed == horizon)
    reward = _wide(terminated) - 0.01 * _wide(live & ~terminated)
    return State(position, elapsed, ~live | terminated | truncated), reward, terminated, truncated


def log_probability(theta: Array, observations: Array, actions: Array) -> Array:
    z = _wide(theta)[jnp.clip(observations, 0, 2)]
    # exp(100) fits in 64 bits, and log1p keeps the small side accurate.
    signed = jnp.where(actions == 1, z, -z)
    return jnp.where(signed < -300, signed, -jnp.log1p(jnp.exp(-jnp.maximum(signed, -400))))


@partial(jax.jit, static_argnames=("batch_size", "horizon"))
def rollout(theta: Array, key: Array, batch_size: int = 256, horizon: int = 8) -> tuple[State, dict]:
    start_key, noise_key = jax.random.split(key)
    theta = _wide(theta)

    def move(state: State, noise: Array) -> tuple[State, dict]:
        # Logistic noise falls below a logit with probability sigmoid(logit).
        action = (noise < theta[jnp.minimum(state.position, 2)]).astype(jnp.int64)
        after, reward, terminated, truncated = step(state, action, horizon)
        row = {"observation": state.position, "action": action, "reward": reward, "active": ~state.done}
        return after, {**row, "terminated": terminated, "truncated": truncated, "next_elapsed": after.elapsed}

    first = jax.vmap(reset)(jax.random.split(start_key, batch_size))
    final, records = jax.lax.scan(move, first, jax.random.logistic(noise_key, (horizon, batch_size), jnp.float64))
    return final, {**records, "old_logp": log_probability(theta, records["observation"], records["action"])}


def returns_to_go(rewards: Array) -> Array:
    return jax.lax.cumsum(_wide(rewards), axis=0, reverse=True)


@partial(jax.jit, static_argnames="horizon")
def exact_return(theta: Array, horizon: int = 8) -> Array:
    a, b, c = jax.nn.sigmoid(_wide(theta))
    # The constant fourth coordinate makes the Bellman backup linear.
    backup = jnp.array([[1 - a, a, 0, -0.01], [1 - b, 0, b, -0.01], [0, 1 - c, 0, 1.01 * c - 0.01], [0, 0, 0, 1]])
    return jnp.linalg.matrix_power(backup, horizon)[:2, 3].mean()


def policy_loss(theta: Array, records: dict, method: str = "ppo", clip: float = 0.2) -> Array:
    if method not in ("ppo", "reinforce"):
        raise ValueError(f"method must be ppo or reinforce, not {method!r}")
    live = records["active"]
    target = jnp.where(live, jax.lax.stop_gradient(returns_to_go(records["reward"])), 0)
    logp = log_probability(theta, records["observation"], records["action"])
    if method == "reinforce":
        return -jnp.vdot(logp, target) / live.shape[1]
    ratio = jnp.exp(jnp.where(live, logp - jax.lax.stop_gradient(_wide(records["old_logp"])), 0))
    return jnp.maximum(-target * ratio, -target * jnp.clip(ratio, 1 - clip, 1 + clip)).sum(0).mean()


_gradient = jax.jit(jax.grad(policy_loss), static_argnums=2)


def train(
    seed: int = 0,
    updates: int = 40,
    batch_size: int = 256,
    horizon: int = 8,
    method: str = "ppo",
    epochs: int = 3,
    learning_rate: float = 0.5,
) -> tuple[Array, Array]:
    sizes_fit = min(updates, batch_size, horizon, epochs) > 0
    if not sizes_fit or method not in ("ppo", "reinforce") or (method == "reinforce" and epochs > 1):
        raise ValueError("bad training settings")
    theta, key = jnp.zeros(3, jnp.float64), jax.random.key(seed)
    history = [exact_return(theta, horizon)]
    while len(history) <= updates:
        use, key = jax.random.split(key)
        _, records = rollout(theta, use, batch_size, horizon)
        for _ in range(epochs):
            theta -= learning_rate * _gradient(theta, records, method)
        history.append(exact_return(theta, horizon))
    return theta, _wide(history)


def evaluate(theta: Array, seeds: Sequence[int], batch_size: int = 512, horizon: int = 8) -> dict:
    theta, seeds = _wide(theta), [int(seed) for seed in seeds]
    if theta.shape != (3,) or not jnp.all(jnp.isfinite(theta)):
        raise ValueError("bad logits")
    if not 2 <= len(set(seeds)) == len(seeds):
        raise ValueError("bad seeds")
    totals = _wide([rollout(theta, jax.random.key(s), batch_size, horizon)[1]["reward"].sum(0) for s in seeds])
    return {
        "seeds": jnp.array(seeds),
        "episode_returns": totals,
        "stream_means": totals.mean(1),
        "mean": totals.mean(),
        "exact": exact_return(theta, horizon),
    }
