"""Your corridor. The contract is in projects/policy-evaluation/README.md.

Keep the names, the order of the arguments and the defaults. All else is yours, helper modules included.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

# Stage 1: the boundary contract


class State(NamedTuple):
    position: Array  # int: the cell, 0 to 3
    elapsed: Array  # int: the moves made so far
    done: Array  # bool


def reset(key: Array) -> State:
    """The start of an episode: cell 0 or 1, with equal chance. Must work under jit and vmap."""
    raise NotImplementedError


def step(state: State, action: Array, horizon: int = 8) -> tuple[State, Array, Array, Array]:
    """(next state, reward, terminated, truncated). Must work under jit and vmap, with a static horizon."""
    raise NotImplementedError


# Stage 2: the collector


def log_probability(theta: Array, observations: Array, actions: Array) -> Array:
    """The log of each action's chance, element by element. Accurate for logits up to ±100, and finite at the goal."""
    raise NotImplementedError


def rollout(theta: Array, key: Array, batch_size: int = 256, horizon: int = 8) -> tuple[State, dict[str, Array]]:
    """(final state, records) of one episode in each environment.

    The records are arrays of shape (horizon, batch_size):
    observation, action, reward, active, terminated, truncated, old_logp.
    """
    raise NotImplementedError


def returns_to_go(rewards: Array) -> Array:
    """For each step, the sum of the rewards from that step on. Time is axis 0."""
    raise NotImplementedError


# Stage 3: gradient verification


def exact_return(theta: Array, horizon: int = 8) -> Array:
    """The expected return, by dynamic programming. Must work under jax.grad."""
    raise NotImplementedError


def policy_loss(theta: Array, records: dict[str, Array], method: str = "ppo", clip: float = 0.2) -> Array:
    """The loss of a batch: method "reinforce" for stage 3, and "ppo" for stage 4. Must work under jax.grad."""
    raise NotImplementedError


# Stage 4: clipping


def train(
    seed: int = 0,
    updates: int = 40,
    batch_size: int = 256,
    horizon: int = 8,
    method: str = "ppo",
    epochs: int = 3,
    learning_rate: float = 0.5,
) -> tuple[Array, Any]:
    """(theta, history), where history is the exact return before training and after each update."""
    raise NotImplementedError


# Stage 5: protocol evaluation


def evaluate(theta: Array, seeds: Sequence[int], batch_size: int = 512, horizon: int = 8) -> dict[str, Any]:
    """A dict of seeds, episode_returns (streams × episodes), stream_means, mean and exact."""
    raise NotImplementedError
