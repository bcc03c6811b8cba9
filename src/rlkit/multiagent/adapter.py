"""Any config's world as a PettingZoo parallel environment."""

import secrets
from pathlib import Path
from typing import Any

import jax
import numpy as np
from gymnasium.spaces import Discrete
from pettingzoo import ParallelEnv

from rlgrade.course import Project, default_course
from rlkit.multiagent.recipe import Recipe
from rlkit.multiagent.society import Society

ByAgent = dict[str, Any]


def parallel_env(config: str | Path, implementation: str | None = None) -> "Adapter":
    return Adapter(Recipe.read(Project(default_course(), "multi-agent"), Path(config), implementation)[0].society())


class Adapter(ParallelEnv):  # type: ignore[misc]
    """Rewards are mixed as the config says. Each agent's info has its own `pay`, its true `yield`, and the `stock`."""

    metadata = {"name": "rlkit_multiagent_v1", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(self, society: Society) -> None:
        self.world = world = society.world()
        self.possible_agents = [f"agent_{number}" for number in range(society.config.world.agents)]
        self.agents: list[str] = []
        self.observation_spaces = {agent: Discrete(world.observations) for agent in self.possible_agents}
        self.action_spaces = {agent: Discrete(world.actions) for agent in self.possible_agents}
        self._key, self._time = jax.random.key(secrets.randbits(31)), 0

        def step(key: Any, state: Any, actions: Any) -> tuple[Any, ...]:
            key, drawn = jax.random.split(key)
            state, rewards, facts = world.step(state, actions, drawn)
            return key, state, (world.observe(state), rewards, facts)

        self._step = jax.jit(step)

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        self._key, drawn = jax.random.split(self._key if seed is None else jax.random.key(seed % 2**32))
        self._state, self._time, self.agents = self.world.reset(drawn), 0, list(self.possible_agents)
        return self._named(np.asarray(self.world.observe(self._state), np.int64)), {agent: {} for agent in self.agents}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        if not self.agents:
            raise RuntimeError("There is no episode under way. Call reset first.")
        if wrong := [agent for agent in self.agents if actions.get(agent) not in range(self.world.actions)]:
            raise ValueError(f"{wrong[0]} needs an action from 0 to {self.world.actions - 1}.")
        chosen = np.array([actions[agent] for agent in self.agents], np.int32)
        self._key, self._state, results = self._step(self._key, self._state, chosen)
        seen, rewards, facts = jax.device_get(results)
        self._time += 1
        over, pairs = self._time >= self.world.horizon, facts[:-1].reshape(2, -1).T.tolist()
        infos = [{"pay": pay, "yield": got, "stock": float(facts[-1])} for pay, got in pairs]
        columns = seen.astype(np.int64), rewards.tolist(), [False] * len(seen), [over] * len(seen), infos
        self.agents = [] if over else self.agents
        return tuple(map(self._named, columns))

    def _named(self, values: Any) -> ByAgent:
        return dict(zip(self.possible_agents, values, strict=True))
