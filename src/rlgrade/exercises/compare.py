"""Comparing nested data up to a tolerance. Results, evidence and recordings are all compared here."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

TOLERANCE = 2e-5
Keys = tuple[str | int, ...]


class AnyOrder:
    """In an oracle's result: a list whose items may come in any order."""

    def __init__(self, items: Iterable[Any]) -> None:
        self.items = list(items)


class OneOf:
    """In an oracle's result: a value for which the contract allows several answers."""

    def __init__(self, *answers: Any) -> None:
        self.answers = answers


@dataclass(frozen=True)
class Difference:
    """The first place at which two values differ, as the keys that lead to it, and what each value holds there."""

    keys: Keys
    got: Any
    expected: Any
    # The numbers agree, but one is an integer or a flag and the other is not.
    is_of_type: bool = False


@dataclass(frozen=True)
class Comparer:
    """Numbers agree within `absolute + relative × |expected|`, or within `absolute` if an int is expected.

    NaN agrees with NaN. With `exact_types`, an expected int or bool needs one of the same type.
    """

    absolute: float = TOLERANCE
    relative: float = TOLERANCE
    allows_extra_keys: bool = True
    exact_types: bool = False

    def difference(self, got: Any, expected: Any, keys: Keys = ()) -> Difference | None:
        """Return the first difference between two pieces of JSON data, or None if they agree."""
        if not self.exact_types and got == expected:
            return None
        if isinstance(expected, OneOf):
            differences = [self.difference(got, answer, keys) for answer in expected.answers]
            return differences[0] if all(differences) else None
        if isinstance(expected, AnyOrder):
            return None if self._has_items(got, expected.items) else Difference(keys, got, expected.items)
        if isinstance(expected, dict) and isinstance(got, dict):
            has_keys = got.keys() >= expected.keys() if self.allows_extra_keys else got.keys() == expected.keys()
            return self._within(got, expected, list(expected), keys) if has_keys else Difference(keys, got, expected)
        if isinstance(expected, list) and isinstance(got, list) and len(got) == len(expected):
            return self._within(got, expected, range(len(expected)), keys)
        if got != expected and not self._is_close(got, expected):
            return Difference(keys, got, expected)
        if self.exact_types and isinstance(expected, int) and type(got) is not type(expected):
            return Difference(keys, got, expected, is_of_type=True)
        return None

    def _within(self, got: Any, expected: Any, inner_keys: Iterable[str | int], keys: Keys) -> Difference | None:
        for key in inner_keys:
            if found := self.difference(got[key], expected[key], (*keys, key)):
                return found
        return None

    def _has_items(self, got: Any, expected: list[Any]) -> bool:
        if not isinstance(got, list) or len(got) != len(expected):
            return False
        unmatched = list(got)
        for item in expected:
            matches = [place for place, other in enumerate(unmatched) if not self.difference(other, item)]
            if not matches:
                return False
            del unmatched[matches[0]]
        return True

    def _is_close(self, got: Any, expected: Any) -> bool:
        if not (isinstance(got, int | float) and isinstance(expected, int | float)):
            return False
        if expected != expected:
            return got != got
        if abs(got) > 1e300 or abs(expected) > 1e300:  # Infinities, and integers that no float can hold.
            return False
        relative = 0 if isinstance(expected, int) else self.relative
        return abs(got - expected) <= self.absolute + relative * abs(expected)
