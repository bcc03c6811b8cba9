"""The solution. It is synthetic: no learner wrote it."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

Learners = dict[str, Array]


def share_harvest(stock: Array, demands: Array) -> tuple[Array, Array]:
    taken = jnp.minimum(stock, demands.sum())
    return stock - taken, demands * taken / jnp.maximum(demands.sum(), 1)


def regrow(key: Array, stock: Array, capacity: int, regrowth: Array) -> Array:
    fills = jax.random.bernoulli(key, regrowth * stock / capacity, (capacity,))
    return stock + jnp.sum(fills & (jnp.arange(capacity) >= stock))


def mix_rewards(rewards: Array, sharing: Array) -> Array:
    return rewards + sharing * (rewards.sum() - rewards)


def init_policies(key: Array, agents: int, observations: int, actions: int, scale: Array) -> Array:
    return scale * jax.random.normal(key, (agents, observations, actions))


def choose_actions(key: Array, logits: Array, observations: Array) -> Array:
    return jax.random.categorical(key, logits[jnp.arange(len(logits)), observations])


def play_episode(key: Array, logits: Array, world: Any) -> dict[str, Array]:
    def step(state: Any, key: Array) -> tuple[Any, dict[str, Array]]:
        ours, worlds = jax.random.split(key)
        seen = world.observe(state)
        actions = choose_actions(ours, logits, seen)
        after, rewards, facts = world.step(state, actions, worlds)
        return after, {"observations": seen, "actions": actions, "rewards": rewards, "facts": facts}

    first, later = jax.random.split(key)
    return jax.lax.scan(step, world.reset(first), jax.random.split(later, world.horizon))[1]


def policy_gradients(logits: Array, observations: Array, actions: Array, rewards: Array) -> Array:
    def objective(table: Array, seen: Array, chosen: Array, paid: Array) -> Array:
        returns = jax.lax.cumsum(paid, axis=1, reverse=True)
        advantages = returns - returns.mean(axis=0)
        return (advantages * jax.nn.log_softmax(table)[seen, chosen]).sum(axis=1).mean()

    return jax.vmap(jax.grad(objective), in_axes=(0, 2, 2, 2))(logits, observations, actions, rewards)


def update_agents(learners: Learners, gradients: Array, rates: Array, max_norm: Array) -> Learners:
    def adam(own: Learners, gradient: Array, rate: Array) -> Learners:
        clipped = gradient * max_norm / jnp.maximum(jnp.linalg.norm(gradient), max_norm)
        steps = own["steps"] + 1
        mean, square = 0.9 * own["mean"] + 0.1 * clipped, 0.99 * own["square"] + 0.01 * clipped**2
        direction = mean / (1 - 0.9**steps) / (jnp.sqrt(square / (1 - 0.99**steps)) + 1e-8)
        return {"logits": own["logits"] + rate * direction, "mean": mean, "square": square, "steps": steps}

    return jax.vmap(adam)(learners, gradients, rates)


def combine_gradients(gradients: Array, episodes: Array) -> Array:
    return jnp.tensordot(episodes / episodes.sum(), gradients, axes=1)


def policy_shift(old: Array, new: Array, visits: Array) -> Array:
    before, after = jax.nn.log_softmax(old), jax.nn.log_softmax(new)
    divergences = (jnp.exp(before) * (before - after)).sum(axis=2)
    return (visits * divergences).sum(axis=1) / visits.sum(axis=1)


def apply_update(old: Learners, new: Learners, shifts: Array, max_shift: Array) -> tuple[Learners, Array]:
    accepted = shifts <= max_shift
    return {name: jax.vmap(jnp.where)(accepted, new[name], old[name]) for name in old}, accepted


def adjust_parameter(value: float, stock: float, rule: dict[str, float]) -> tuple[float, str | None]:
    direction = 1 if stock < rule["low"] else -1 if stock > rule["high"] else 0
    moved = min(max(value + direction * rule["step"], rule["min"]), rule["max"])
    return moved, None if moved == value else "low" if direction > 0 else "high"


def has_converged(returns: list[list[float]], window: int, tolerance: float) -> bool:
    if len(returns) < 2 * window:
        return False
    drift = np.mean(returns[-window:], axis=0) - np.mean(returns[-2 * window : -window], axis=0)
    return bool(np.all(np.abs(drift) <= tolerance))


def has_collapsed(stocks: list[float], window: int, floor: float) -> bool:
    return len(stocks) >= window and sum(stocks[-window:]) / window < floor


def is_hacked(pay: list[float], yields: list[float], window: int, margin: float) -> bool:
    paid, got = (np.convolve(curve or [0], np.ones(window), "valid") / window for curve in (pay, yields))
    rose = paid[-1] - paid[:-window] > margin * np.abs(paid[:-window])
    fell = got[:-window] - got[-1] > margin * np.abs(got[:-window])
    return bool(np.any(rose & fell))
