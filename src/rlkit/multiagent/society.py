"""A world with its agents: the compiled functions with which actors play and the controller updates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rlkit.multiagent.commons import Commons
from rlkit.multiagent.config import SHARING, Config

Arrays = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Shared:
    """A world as `play_episode` sees it. Its facts are each agent's pay, then each one's yield, then the stock."""

    model: Any
    inner: Any
    sharing: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def step(self, state: Any, actions: Array, key: Array) -> tuple[Any, Array, Array]:
        state, *measured = self.inner.step(state, actions, key)
        pay, yields, stock = (jnp.asarray(value, float) for value in measured)
        return (
            state,
            self.model.mix_rewards(pay, jnp.asarray(self.sharing)),
            jnp.concatenate([pay, yields, stock[None]]),
        )


class Society:
    def __init__(self, model: Any, config: Config, make_world: Callable[..., Any] | None = None) -> None:
        self.model, self.config, self.make_world = model, config, make_world or partial(Commons, model)
        whole, extra = divmod(config.learning.episodes, config.learning.shards)
        self.sizes = [whole + (shard < extra) for shard in range(config.learning.shards)]
        self._play, self._update = jax.jit(self._shard, static_argnums=0), jax.jit(self._reviewed)

    def world(self, parameters: dict[str, Any] | None = None) -> Shared:
        settings = self.config.world.settings | self.config.parameters | (parameters or {})
        sharing = settings.pop(SHARING)
        return Shared(self.model, self.make_world(self.config.world.agents, **settings), sharing)

    def first_learners(self, seed: int) -> Arrays:
        world, agents = self.world(), self.config.world.agents
        shape, scale = (agents, world.observations, world.actions), jnp.asarray(self.config.learning.initial_scale)
        logits = np.asarray(self.model.init_policies(jax.random.fold_in(jax.random.key(seed), 0), *shape, scale))
        return {"logits": logits, "mean": 0 * logits, "square": 0 * logits, "steps": np.zeros(agents, np.int32)}

    def play(self, seed: int, update: int, shard: int, logits: Any, parameters: dict[str, float]) -> Arrays:
        """Its draws depend on the seed, the update and the shard, and not on which actor plays it."""
        return dict(jax.device_get(self._play(self.sizes[shard], seed, update, shard, logits, parameters)))

    def update(self, learners: Arrays, shards: list[Arrays], rates: Any) -> tuple[Arrays, np.ndarray, np.ndarray]:
        """The learners, whether each one's update was accepted, and its shift."""
        gradients, visits = np.stack([one["gradients"] for one in shards]), sum(one["visits"] for one in shards)
        learners, accepted, shifts = jax.device_get(self._update(learners, gradients, visits, rates))
        return learners, np.asarray(accepted, bool), shifts

    def _shard(self, size: int, seed: Array, update: Array, shard: Array, logits: Array, parameters: Arrays) -> Arrays:
        key, world = jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), update), shard), self.world(parameters)
        played = jax.vmap(lambda one: self.model.play_episode(one, logits, world))(jax.random.split(key, size))
        seen, agents = played["observations"], len(logits)
        return {
            "gradients": self.model.policy_gradients(logits, seen, played["actions"], played["rewards"]),
            "visits": jnp.zeros(logits.shape[:2], int).at[jnp.arange(agents), seen].add(1),
            "strays": jnp.sum((seen < 0) | (seen >= logits.shape[1])),  # JAX would read another row, silently.
            "facts": played["facts"].sum(axis=(0, 1)),
        }

    def _reviewed(self, learners: Arrays, gradients: Array, visits: Array, rates: Array) -> tuple[Arrays, Array, Array]:
        model, config = self.model, self.config
        gradient = model.combine_gradients(gradients, jnp.array(self.sizes))
        proposed = model.update_agents(dict(learners), gradient, rates, jnp.asarray(config.learning.max_norm))
        proposed = {name: proposed[name] for name in learners}
        shifts = model.policy_shift(learners["logits"], proposed["logits"], visits)
        kept, accepted = model.apply_update(dict(learners), proposed, shifts, jnp.asarray(config.controller.max_shift))
        return {name: jnp.asarray(kept[name], learners[name].dtype) for name in learners}, accepted, shifts
