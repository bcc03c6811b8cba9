"""Comparisons that diagnoses are made of."""

from typing import Any

import numpy as np

from rlgrade.judge.failure import differs


def near(got: Any, other: Any, tolerance: Any = 1e-5) -> bool:
    return not differs(got, other, tolerance).any()


def only(wrong: np.ndarray, where: np.ndarray) -> bool:
    """Something is wrong, and all of it lies in `where`."""
    return bool(wrong.any() and not (wrong & ~where).any())


def matching(got: Any, mistaken: dict[str, list[Any]], tolerance: Any) -> dict[str, bool]:
    """For each mistake, whether `got` is what the oracle computes for one of its forms."""
    return sole({name: any(near(got, form, tolerance) for form in forms) for name, forms in mistaken.items()})


def sole(signs: dict[str, bool]) -> dict[str, bool]:
    """Where two mistakes fit equally, neither is named."""
    return signs if sum(signs.values()) == 1 else {}
