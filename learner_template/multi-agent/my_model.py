"""Your agents and their world. The contract is in projects/multi-agent/README.md.

Keep the names and the order of the arguments. All else is yours, helper modules included.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

Learners = dict[str, Array]  # logits, mean, square and steps, each with the agents first

# Stage 1: shared world


def share_harvest(stock: Array, demands: Array) -> tuple[Array, Array]:
    """(what remains, each agent's harvest)"""
    raise NotImplementedError


def regrow(key: Array, stock: Array, capacity: int, regrowth: Array) -> Array:
    """The stock after its empty slots have had their chance."""
    raise NotImplementedError


def mix_rewards(rewards: Array, sharing: Array) -> Array:
    """What each agent learns from."""
    raise NotImplementedError


# Stage 2: agents


def init_policies(key: Array, agents: int, observations: int, actions: int, scale: Array) -> Array:
    """Logits of the shape (agents, observations, actions)."""
    raise NotImplementedError


def choose_actions(key: Array, logits: Array, observations: Array) -> Array:
    """An action for each agent."""
    raise NotImplementedError


def play_episode(key: Array, logits: Array, world: Any) -> dict[str, Array]:
    """observations, actions, rewards and facts, with time first."""
    raise NotImplementedError


# Stage 3: independent updates


def policy_gradients(logits: Array, observations: Array, actions: Array, rewards: Array) -> Array:
    """Each agent's own gradient, from records of the shape (episodes, steps, agents)."""
    raise NotImplementedError


def update_agents(learners: Learners, gradients: Array, rates: Array, max_norm: Array) -> Learners:
    """A step of Adam for each agent."""
    raise NotImplementedError


# Stage 4: controller


def combine_gradients(gradients: Array, episodes: Array) -> Array:
    """One gradient from the shards'."""
    raise NotImplementedError


def policy_shift(old: Array, new: Array, visits: Array) -> Array:
    """How far each agent's policy has moved, where it matters."""
    raise NotImplementedError


def apply_update(old: Learners, new: Learners, shifts: Array, max_shift: Array) -> tuple[Learners, Array]:
    """(the learners, whether each agent's update was accepted)"""
    raise NotImplementedError


def adjust_parameter(value: float, stock: float, rule: dict[str, float]) -> tuple[float, str | None]:
    """(the new value, "low", "high" or None)"""
    raise NotImplementedError


# Stage 5: monitor


def has_converged(returns: list[list[float]], window: int, tolerance: float) -> bool:
    """Whether no agent's return is still moving."""
    raise NotImplementedError


def has_collapsed(stocks: list[float], window: int, floor: float) -> bool:
    """Whether the stock is staying low."""
    raise NotImplementedError


def is_hacked(pay: list[float], yields: list[float], window: int, margin: float) -> bool:
    """Whether the pay has risen while what it stands for has fallen."""
    raise NotImplementedError
