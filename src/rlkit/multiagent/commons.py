"""The commons, which is the default world. A world of the user's own has the same methods."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from rlkit.implementation import Rules

State = tuple[Array, Array]


class Commons:
    """Agents harvest from one stock, which grows back. The state is the stock and the time."""

    def __init__(self, rules: Rules, agents: int, **settings: Any) -> None:
        self.rules = rules
        self.agents = agents
        self.settings = settings
        self.capacity = settings["capacity"]
        self.horizon = settings["horizon"]
        self.actions = len(settings["actions"])
        levels = self.capacity + 1
        # An observation is stock × stock_stride + time × time_stride, so a stride of 0 hides that part.
        self.stock_stride = 0 if settings["observation"] == "nothing" else 1
        self.time_stride = levels if settings["observation"] == "stock_and_time" else 0
        self.observations = self.capacity * self.stock_stride + self.horizon * self.time_stride + 1

    def reset(self, key: Array) -> State:
        """Return the first state: a full stock, at time 0."""
        return jnp.array(self.capacity, int), jnp.array(0, int)

    def observe(self, state: State) -> Array:
        """Return each agent's observation, which is the same for all."""
        stock, time = state
        return jnp.full(self.agents, self.stock_stride * stock + self.time_stride * time)

    def step(self, state: State, actions: Array, key: Array) -> tuple[State, Array, Array, Array]:
        """Return the next state, each agent's pay, each one's harvest, and the stock as a share of the capacity."""
        stock, time = state
        settings = self.settings
        demands = jnp.array(settings["actions"])[actions]
        remaining, harvests = self.rules.share_harvest(stock, demands)
        stock = jnp.asarray(self.rules.regrow(key, remaining, self.capacity, jnp.asarray(settings["regrowth"])), int)
        paid_for = demands if settings["pay"] == "attempts" else harvests
        pay = paid_for - settings["fee"] * demands
        return (stock, time + 1), pay, harvests, stock / self.capacity
