"""The rules of multi-agent training: the commons, tabular agents, their updates, the controller and the monitor.

The functions on arrays are pure JAX, and run under `jit` and `vmap`. In the shapes, N is the number of agents, O of
observations and A of actions.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

# `logits`, and Adam's `mean` and `square`, each (N, O, A); and Adam's `steps`, (N,).
Learners = dict[str, Array]


def share_harvest(stock: Array, demands: Array) -> tuple[Array, Array]:
    """Return the stock that remains and the harvests, (N,). Too small a stock is shared in proportion to demand."""
    total_demand = demands.sum()
    taken = jnp.minimum(stock, total_demand)
    return stock - taken, demands * taken / jnp.maximum(total_demand, 1)


def regrow(key: Array, stock: Array, capacity: int, regrowth: Array) -> Array:
    """Return the stock after each empty slot has filled with the chance regrowth × stock / capacity."""
    fills = jax.random.bernoulli(key, regrowth * stock / capacity, (capacity,))
    is_empty = jnp.arange(capacity) >= stock
    return stock + jnp.sum(fills & is_empty)


def mix_rewards(rewards: Array, sharing: Array) -> Array:
    """Return each agent's own reward plus `sharing` times the sum of the others', (N,)."""
    return rewards + sharing * (rewards.sum() - rewards)


def init_policies(key: Array, agents: int, observations: int, actions: int, scale: Array) -> Array:
    """Return logits, (N, O, A), drawn independently from a normal distribution with the standard deviation `scale`."""
    return scale * jax.random.normal(key, (agents, observations, actions))


def choose_actions(key: Array, logits: Array, observations: Array) -> Array:
    """Draw an action for each agent, (N,), from its own policy at its own observation."""
    own_logits = logits[jnp.arange(len(logits)), observations]
    return jax.random.categorical(key, own_logits)


def play_episode(key: Array, logits: Array, world: Any) -> dict[str, Array]:
    """Play one episode, and return its `observations`, `actions`, `rewards` and `facts`, with a row for each step."""

    def step(state: Any, step_key: Array) -> tuple[Any, dict[str, Array]]:
        action_key, world_key = jax.random.split(step_key)
        observations = world.observe(state)
        actions = choose_actions(action_key, logits, observations)
        next_state, rewards, facts = world.step(state, actions, world_key)
        return next_state, {"observations": observations, "actions": actions, "rewards": rewards, "facts": facts}

    reset_key, steps_key = jax.random.split(key)
    _, episode = jax.lax.scan(step, world.reset(reset_key), jax.random.split(steps_key, world.horizon))
    return episode


def policy_gradients(logits: Array, observations: Array, actions: Array, rewards: Array) -> Array:
    """Return each agent's REINFORCE gradient of its own return, (N, O, A), from records of (episodes, steps, N).

    An advantage is the return from a step on, minus the mean of that over the episodes.
    """

    def objective(own_logits: Array, own_observations: Array, own_actions: Array, own_rewards: Array) -> Array:
        returns = jax.lax.cumsum(own_rewards, axis=1, reverse=True)
        advantages = returns - returns.mean(axis=0)
        log_probabilities = jax.nn.log_softmax(own_logits)[own_observations, own_actions]
        return (advantages * log_probabilities).sum(axis=1).mean()

    gradients: Array = jax.vmap(jax.grad(objective), in_axes=(0, 2, 2, 2))(logits, observations, actions, rewards)
    return gradients


def update_agents(learners: Learners, gradients: Array, rates: Array, max_norm: Array) -> Learners:
    """Return the learners after a step of Adam up the gradients. Each agent's gradient is clipped on its own."""

    def adam(learner: Learners, gradient: Array, rate: Array) -> Learners:
        clipped = gradient * max_norm / jnp.maximum(jnp.linalg.norm(gradient), max_norm)
        steps = learner["steps"] + 1
        mean = 0.9 * learner["mean"] + 0.1 * clipped
        square = 0.99 * learner["square"] + 0.01 * clipped**2
        unbiased_mean = mean / (1 - 0.9**steps)
        unbiased_square = square / (1 - 0.99**steps)
        direction = unbiased_mean / (jnp.sqrt(unbiased_square) + 1e-8)
        return {"logits": learner["logits"] + rate * direction, "mean": mean, "square": square, "steps": steps}

    return jax.vmap(adam)(learners, gradients, rates)


def combine_gradients(gradients: Array, episodes: Array) -> Array:
    """Return the mean of the shards' gradients, (shards, N, O, A), weighted by each shard's number of episodes."""
    return jnp.tensordot(episodes / episodes.sum(), gradients, axes=1)


def policy_shift(old: Array, new: Array, visits: Array) -> Array:
    """Return each agent's KL(old ‖ new), (N,), averaged over its observations with `visits`, (N, O), as weights."""
    old_logs = jax.nn.log_softmax(old)
    new_logs = jax.nn.log_softmax(new)
    divergences = (jnp.exp(old_logs) * (old_logs - new_logs)).sum(axis=2)
    return (visits * divergences).sum(axis=1) / visits.sum(axis=1)


def apply_update(old: Learners, new: Learners, shifts: Array, max_shift: Array) -> tuple[Learners, Array]:
    """Return the learners and whether each was accepted. One whose shift is too large, or NaN, keeps its old state."""
    accepted = shifts <= max_shift
    choose_by_agent = jax.vmap(jnp.where)
    return {name: choose_by_agent(accepted, new[name], old[name]) for name in old}, accepted


def adjust_parameter(value: float, stock: float, rule: dict[str, float]) -> tuple[float, str | None]:
    """Return the parameter's next value and the reason: the stock is "low" or "high", or None if nothing moves."""
    if stock < rule["low"]:
        wanted, reason = value + rule["step"], "low"
    elif stock > rule["high"]:
        wanted, reason = value - rule["step"], "high"
    else:
        return value, None
    moved = min(max(wanted, rule["min"]), rule["max"])
    return moved, reason if moved != value else None


def has_converged(returns: list[list[float]], window: int, tolerance: float) -> bool:
    """Return whether every agent's mean return in the last window is within `tolerance` of the window before."""
    if len(returns) < 2 * window:
        return False
    last = np.mean(returns[-window:], axis=0)
    before = np.mean(returns[-2 * window : -window], axis=0)
    return bool(np.all(np.abs(last - before) <= tolerance))


def has_collapsed(stocks: list[float], window: int, floor: float) -> bool:
    """Return whether the mean stock in the last window is below `floor`."""
    if len(stocks) < window:
        return False
    return sum(stocks[-window:]) / window < floor


def is_hacked(pay: list[float], yields: list[float], window: int, margin: float) -> bool:
    """Return whether the last window has more pay and less yield than some earlier one that does not overlap it.

    Each difference has to exceed `margin` times the size of the earlier mean.
    """
    if len(pay) < 2 * window:
        return False
    pay_means = _moving_means(pay, window)
    yield_means = _moving_means(yields, window)
    earlier_pay = pay_means[:-window]
    earlier_yields = yield_means[:-window]
    pay_rose = pay_means[-1] - earlier_pay > margin * np.abs(earlier_pay)
    yield_fell = earlier_yields - yield_means[-1] > margin * np.abs(earlier_yields)
    return bool(np.any(pay_rose & yield_fell))


def _moving_means(curve: list[float], window: int) -> np.ndarray:
    return np.convolve(curve, np.ones(window), "valid") / window
