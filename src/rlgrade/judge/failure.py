"""The exceptions with which a check fails, and helpers for comparing and showing numbers."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from rlgrade.results import Finding

LABEL_WIDTH = 10


class Failure(Exception):
    """A failed check: a one-line summary, and labelled details such as `input`, `got` and `expected`."""

    mistake: str | None = None

    def __init__(self, summary: str, **details: str | None) -> None:
        super().__init__(summary)
        self.summary, self.details = summary, details

    def named(self, mistake: str | None) -> Self:
        """Set the id of the mistake behind this failure, and return the failure."""
        self.mistake = mistake
        return self

    def finding(self, check: str | None = None, **more: str | None) -> Finding:
        """Return the text that a learner reads, with `more` after the failure's own details."""
        lines = [self.summary]
        for label, text in (self.details | more).items():
            if text:
                text = text.replace("\n", "\n" + " " * (LABEL_WIDTH + 2))
                lines.append(f"  {label.capitalize() + ':':<{LABEL_WIDTH}}{text}")
        return Finding(message="\n".join(lines), check=check)


class Missing(Failure):
    """Something has not been written or run yet, which is not the same as being wrong."""


class Raised(Failure):
    """The learner's code raised an exception. A refusal is a ValueError, or one of its subclasses."""

    kind = ""
    is_refusal = False


class Unreadable(Failure):
    """A result is not the kind of thing that the contract names."""


class WrongType(Failure):
    """A result has the right value in the wrong type, such as a float for an int."""


class WrongShape(Failure):
    """An array has another shape than the contract gives it."""

    def __init__(self, what: str, call: str, got: tuple[int, ...], expected: tuple[int, ...]) -> None:
        shown = [f"shape {shape}" if shape else "a single number" for shape in (got, expected)]
        super().__init__(f"{what} has the wrong shape.", input=call, got=shown[0], expected=shown[1])
        self.what, self.got, self.expected = what, got, expected


class TimedOut(Failure):
    """The learner's code ran past its time limit."""


def show(value: Any) -> str:
    """Return numbers and arrays as a learner would type them, short enough for a line or two."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_argument, value[:12])) + (", ...]" if len(value) > 12 else "]")
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={_argument(item)}" for key, item in value.items())
    return f"{value + 0.0:.7g}" if isinstance(value, float) else repr(value)


def _argument(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_argument(item)}" for key, item in value.items()) + "}"
    return show(value)


def differs(got: Any, expected: Any, tolerance: Any) -> np.ndarray:
    """Return where two arrays are further apart than `tolerance`. NaN differs from everything."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(~(np.abs(np.subtract(got, expected, dtype=float)) <= tolerance))


def first(mask: np.ndarray | np.bool) -> tuple[int, ...] | None:
    """Return the index of the first true entry, or None if there is none."""
    return tuple(map(int, np.unravel_index(mask.argmax(), mask.shape))) if mask.any() else None
