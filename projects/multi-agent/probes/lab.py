"""What a function of assessment.py gets as `lab`: the program's trainer and its commons, built from a model."""

from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from rlkit.multiagent.config import Config
from rlkit.multiagent.society import Society
from rlkit.multiagent.training import Training

World = dict[str, Any]
USED = (
    "share_harvest",
    "regrow",
    "mix_rewards",
    "init_policies",
    "play_episode",
    "policy_gradients",
    "update_agents",
    "combine_gradients",
    "policy_shift",
    "apply_update",
    "has_converged",
    "has_collapsed",
    "is_hacked",
)


def train(model: Any, world: World, sharing: float, seed: int, updates: int) -> np.ndarray:
    """Return the agents' logits after training with run.py's defaults, in one shard."""
    return np.array(_trained(_society(model, world), float(sharing), int(seed), int(updates)))


def commons(model: Any, world: World, sharing: float = 0.0) -> Any:
    """Return a world for play_episode. A step's facts are N agents' pay, then their N yields, then the stock."""
    return _society(model, world).world({"sharing": sharing})


def _society(model: Any, world: World) -> Society:
    """Return the compiled trainer. It is cached by the model's functions, since each task gets a copy of the module."""
    return _built(tuple(getattr(model, name) for name in USED), tuple(sorted(world.items())))


@lru_cache(maxsize=2)
def _built(functions: tuple[Any, ...], world: tuple[tuple[str, Any], ...]) -> Society:
    config = Config.model_validate({"world": dict(world), "learning": {"shards": 1}})
    return Society(SimpleNamespace(**dict(zip(USED, functions, strict=True))), config)


@lru_cache(maxsize=64)
def _trained(society: Society, sharing: float, seed: int, updates: int) -> Any:
    training = Training.start(society, seed)
    training.parameters = {"sharing": sharing}
    for _ in range(updates):
        training.advance(society)
    return training.learners["logits"]
