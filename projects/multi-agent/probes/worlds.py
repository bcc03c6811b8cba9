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
    """Its facts are fair coins: 12 from the reset's key, and then 12 from the step's."""

    model: Any
    agents: int
    horizon: int

    def reset(self, key: Array) -> Array:
        return self._toss(key)

    def observe(self, state: Array) -> Array:
        return jnp.zeros(self.agents, int)

    def step(self, state: Array, actions: Array, key: Array) -> tuple[Array, Array, Array]:
        return state, jnp.zeros(self.agents), jnp.concatenate([state, self._toss(key)])

    def _toss(self, key: Array) -> Array:
        """Toss four coins with this key, and with each of two keys that are split from it.

        Two of each four are tossed by the model's own choose_actions, so a key that it has had too shows itself.
        """

        def four_coins(key: Array) -> Array:
            chosen = self.model.choose_actions(key, jnp.zeros((2, 1, 2)), jnp.zeros(2, int))
            return jnp.concatenate([jax.random.bernoulli(key, 0.5, (2,)), chosen])

        keys = jnp.concatenate([key[None], jax.random.split(key)])
        return jax.vmap(four_coins)(keys).ravel().astype(float)
