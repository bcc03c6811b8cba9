"""Random arguments that are short enough for a learner to read in a finding."""

from collections.abc import Iterable
from typing import Any

import numpy as np

Rng = np.random.Generator


def uniform(rng: Rng, low: float, high: float, *shape: int) -> Any:
    """Return a float with two decimals, or nested lists of them if a shape is given."""
    return rng.uniform(low, high, shape).round(2).tolist()


def whole(rng: Rng, low: int, high: int) -> int:
    """Return an int from `low` to `high`, both included."""
    return int(rng.integers(low, high, endpoint=True))


def shuffled(rng: Rng, items: Iterable[Any]) -> list[Any]:
    """Return the items in a random order."""
    listed = list(items)
    return [listed[place] for place in rng.permutation(len(listed))]
