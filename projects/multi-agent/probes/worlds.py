"""The two worlds in which play_episode is tried."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

State = dict[str, Array]


@dataclass(frozen=True)
class Clockwork:
    """Nothing here is left to chance, and every action changes all that follows."""

    agents: int
    horizon: int
    start: int

    def reset(self, key: Array) -> State:
        return {"place": jnp.array(self.start, int), "time": jnp.array(0, int)}

    def observe(self, state: State) -> Array:
        return (state["place"] + jnp.arange(self.agents)) % 3

    def step(self, state: State, actions: Array, key: Array) -> tuple[State, Array, Array]:
        place = (state["place"] + 1 + jnp.sum(actions * jnp.arange(1, self.agents + 1))) % 7
        rewards = state["place"] + actions / 2 + jnp.arange(self.agents) / 8
        return {"place": place, "time": state["time"] + 1}, rewards, jnp.array([place, state["time"]], float)


@dataclass(frozen=True)
class Coins:
    """Its facts are fair coins: two from the reset, then two from the step, then two more from the step.

    The last two are tossed by the model's own choose_actions, so a key that it has already had shows itself.
    """

    model: Any
    agents: int
    horizon: int

    def reset(self, key: Array) -> Array:
        return jax.random.bernoulli(key, 0.5, (2,))

    def observe(self, state: Array) -> Array:
        return jnp.zeros(self.agents, int)

    def step(self, state: Array, actions: Array, key: Array) -> tuple[Array, Array, Array]:
        mirrored = self.model.choose_actions(key, jnp.zeros((self.agents, 1, 2)), self.observe(state))
        coins = jnp.concatenate([state, self.reset(key), jnp.asarray(mirrored)[:2]])
        return state, jnp.zeros(self.agents), coins.astype(float)
