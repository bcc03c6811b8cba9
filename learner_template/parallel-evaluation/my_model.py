"""Your evaluation's logic. The contract is in projects/parallel-evaluation/README.md.

Keep the names, the order of the arguments and the defaults. All else is yours, helper modules included.
"""

import hashlib
import json
import math
from typing import Any

import numpy as np

Outcome = dict[str, Any]  # "status" and "reward"
Bounds = list[float]  # the lowest and the highest possible return

# Stage 1: seeds


def episode_seed(root: int, index: int) -> int:
    """The seed of one episode, whoever runs it and whenever."""
    raise NotImplementedError


# Stage 2: aggregation


def count_failures(outcomes: list[Outcome]) -> dict[str, int]:
    """For each of crash, timeout, limit, malformed and nan, how many episodes failed so."""
    raise NotImplementedError


def score_episodes(outcomes: list[Outcome], bounds: Bounds | None = None) -> list[float]:
    """A score for every episode, the failed ones too."""
    raise NotImplementedError


def mean_interval(scores: list[float], alpha: float = 0.05) -> dict[str, float]:
    """mean, variance, and the low and high ends of the t-interval."""
    raise NotImplementedError


# Stage 3: cache


def cache_key(
    weights: bytes, preprocessing: dict[str, Any], environment: dict[str, Any], script: bytes, seed: int
) -> str:
    """A text that is the same exactly when all five are."""
    raise NotImplementedError


def episodes_to_run(keys: list[str], cache: dict[str, Outcome]) -> list[int]:
    """The indices of the episodes whose outcome is not known."""
    raise NotImplementedError


# Stage 4: stopping


def confidence_sequence(scores: list[float], bounds: Bounds, alpha: float = 0.05) -> tuple[Any, Any]:
    """(lows, highs), after each score."""
    raise NotImplementedError


def stopping_point(
    finished: list[list[Any]], bounds: Bounds, width: float, budget: int, alpha: float = 0.05
) -> tuple[int, str] | None:
    """None to go on, or the number of episodes that count and the reason: "width" or "budget"."""
    raise NotImplementedError
