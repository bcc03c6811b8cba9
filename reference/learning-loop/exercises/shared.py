"""What the exercises of several stages have in common."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rlgrade.author import Arguments, Rng

# The results of a mistake's forms.
Forms = Iterator[Any]
Scores = dict[str, Any]


def signed(rng: Rng, *shape: int) -> np.ndarray:
    """Return distinct numbers of either sign. None is near zero, so that a term which is left out shows."""
    sizes = rng.choice(np.arange(50, 400), shape, replace=False) / 100
    return np.asarray(sizes * rng.choice([-1, 1], shape))


def standardised(values: np.ndarray, ddof: int) -> Any:
    centred = values - values.mean()
    return centred / (np.sqrt(np.square(centred).sum() / (values.size - ddof)) + 1e-8)


def with_arrays(case: Arguments, *names: str) -> Arguments:
    """Return the case with NumPy arrays for the lists of scores in these arguments."""
    return case | {name: {task: np.array(runs, float) for task, runs in case[name].items()} for name in names}
