"""A second world. Each day, commuters take the bypass, or a bridge that is quicker until they crowd it."""

import jax
import jax.numpy as jnp
from jax import Array


class World:
    """The state is whether it rains, which slows the bridge. Action 1 takes the bridge."""

    observations, actions = 2, 2

    def __init__(self, agents: int, days: int = 5, toll: float = 0.0) -> None:
        self.agents, self.horizon, self.toll = agents, days, toll

    def reset(self, key: Array) -> Array:
        return jax.random.bernoulli(key, 0.3).astype(int)

    def observe(self, state: Array) -> Array:
        return jnp.full(self.agents, state)

    def step(self, state: Array, actions: Array, key: Array) -> tuple[Array, Array, Array, Array]:
        crowding = actions.mean()
        time_saved = actions * (1 - 0.3 * state - 0.9 * crowding)
        return self.reset(key), time_saved - self.toll * actions, time_saved, 1 - crowding
