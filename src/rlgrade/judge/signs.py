"""Comparisons for recognising a known mistake from what a learner's code returned."""

from typing import Any

import numpy as np

from rlgrade.judge.failure import differs


def near(got: Any, other: Any, tolerance: Any = 1e-5) -> bool:
    """Return whether every element of `got` is within `tolerance` of `other`."""
    return not differs(got, other, tolerance).any()


def only(wrong: np.ndarray, where: np.ndarray) -> bool:
    """Return whether the mask `wrong` is true somewhere, and nowhere outside the mask `where`."""
    return bool(wrong.any() and not (wrong & ~where).any())


def matching(got: Any, mistaken: dict[str, list[Any]], tolerance: Any) -> dict[str, bool]:
    """Return for each mistake whether `got` is near one of its results in `mistaken`, filtered by `sole`."""
    return sole({name: any(near(got, form, tolerance) for form in forms) for name, forms in mistaken.items()})


def sole(signs: dict[str, bool]) -> dict[str, bool]:
    """Return `signs` if exactly one is true, and otherwise none. Where two mistakes fit equally, neither is named."""
    return signs if sum(signs.values()) == 1 else {}
