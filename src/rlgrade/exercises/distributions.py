"""The distribution that an oracle gives for a random exercise, as data."""

from typing import Any

import numpy as np

# A continuous distribution is known by the values below which these shares of its draws fall.
LEVELS = np.array([0.005, 0.07, 0.25, 0.5, 0.75, 0.93, 0.995])


def stored_distribution(distribution: Any) -> dict[str, Any]:
    """Return a SciPy distribution as its quantiles, or an array as the chances of 0, 1, 2, … along its last axis."""
    if hasattr(distribution, "ppf"):
        return {"quantiles": np.stack([distribution.ppf(level) for level in LEVELS], axis=-1).tolist()}
    chances = np.asarray(distribution, float)
    if not chances.ndim or not np.allclose(chances.sum(axis=-1), 1):
        raise ValueError("with `draws`, return a SciPy distribution, or chances that add up to 1 along the last axis")
    return {"chances": chances.tolist()}


def sample(distribution: dict[str, Any], count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` draws from a stored distribution. Between quantiles they are spread evenly."""
    table = np.array(distribution.get("chances", distribution.get("quantiles")))
    shares = rng.random((count, *table.shape[:-1]))
    if "chances" in distribution:
        return np.asarray((shares[..., None] > table.cumsum(axis=-1)[..., :-1]).sum(axis=-1))
    draws = np.zeros(shares.shape)
    for index in np.ndindex(table.shape[:-1]):
        quantiles = table[index]
        ends = [2 * quantiles[0] - quantiles[1], *quantiles, 2 * quantiles[-1] - quantiles[-2]]
        draws[:, *index] = np.interp(shares[:, *index], [0, *LEVELS, 1], ends)
    return draws
