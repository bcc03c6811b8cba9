"""The commons, put together from a model's rules. A world of the user's own has the same methods."""

from typing import Any

import jax.numpy as jnp
from jax import Array

State = tuple[Array, Array]


class Commons:
    """The state is the stock and the time."""

    def __init__(self, model: Any, agents: int, **settings: Any) -> None:
        self.model, self.agents, self.settings = model, agents, settings
        self.capacity, self.horizon, self.actions = settings["capacity"], settings["horizon"], len(settings["actions"])
        levels = self.capacity + 1
        self.strides, self.observations = {
            "nothing": ((0, 0), 1),
            "stock": ((1, 0), levels),
            "stock_and_time": ((1, levels), levels * (self.horizon + 1)),
        }[settings["observation"]]

    def reset(self, key: Array) -> State:
        return jnp.array(self.capacity, int), jnp.array(0, int)

    def observe(self, state: State) -> Array:
        return jnp.full(self.agents, self.strides[0] * state[0] + self.strides[1] * state[1])

    def step(self, state: State, actions: Array, key: Array) -> tuple[State, Array, Array, Array]:
        """The next state, what each agent is paid, what it truly got, and the stock as a share of the capacity."""
        (stock, time), settings = state, self.settings
        demands = jnp.array(settings["actions"])[actions]
        remaining, harvests = self.model.share_harvest(stock, demands)
        stock = jnp.asarray(self.model.regrow(key, remaining, self.capacity, jnp.asarray(settings["regrowth"])), int)
        pay = (demands if settings["pay"] == "attempts" else harvests) - settings["fee"] * demands
        return (stock, time + 1), pay, harvests, stock / self.capacity
