"""What a function of assessment.py gets as `lab`: the program's trainer and its commons, built from a model."""

from functools import lru_cache
from typing import Any

import numpy as np

from rlkit.multiagent.config import Config
from rlkit.multiagent.society import Society
from rlkit.multiagent.training import Training

World = dict[str, Any]


def train(model: Any, world: World, sharing: float, seed: int, updates: int) -> np.ndarray:
    """The agents' logits after training with run.py's defaults, in one shard."""
    society = _society(model, *world.items())
    training = Training.start(society, int(seed))
    training.parameters = {"sharing": float(sharing)}
    for _ in range(updates):
        training.advance(society)
    return np.array(training.learners["logits"])


def commons(model: Any, world: World, sharing: float = 0.0) -> Any:
    """A world for play_episode. A step's facts are N agents' pay, then their N yields, then the stock."""
    return _society(model, *world.items()).world({"sharing": sharing})


@lru_cache(maxsize=2)
def _society(model: Any, *world: tuple[str, Any]) -> Society:
    return Society(model, Config.model_validate({"schema": 1, "world": dict(world), "learning": {"shards": 1}}))
