"""Generators of the cases that ordinary random ones miss, and on which plausible code goes wrong.

Each takes a case and the paths of the arguments to change, and yields changed copies of it. A path is an argument's
name, and may go on into it: "outcomes.*.reward" is the reward of every outcome, and "rows.*.1" the second column.
Several paths are changed together, so that lists of one length keep one length. Use only what the contract allows.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

Case = Mapping[str, Any]
MAX_ROTATIONS = 4


class AnnotatedCase(dict[str, Any]):
    """A case whose absolute tolerance is multiplied by `scale`, and whose findings show `note`."""

    scale = 1.0
    note: str | None = None


class EdgeCase(AnnotatedCase):
    """An unusual case. A mistake is named from the ordinary cases if it shows there, whatever happens in these."""


def zeros(case: Case, *paths: str) -> Iterator[EdgeCase]:
    """Yield the case with the first, a middle, the last and then all of these numbers set to 0.

    They catch code that takes 0 for a missing value.
    """
    count = max(len(_numbers_at(case, path)) for path in paths)
    for places in ({0}, {count // 2}, {count - 1}, set(range(count))):
        yield _with_numbers(case, paths, partial(_zeroed, places))


def ties(case: Case, *paths: str) -> Iterator[EdgeCase]:
    """Yield the case with the largest number occurring twice, then the smallest, and then with all numbers equal."""
    yield _with_numbers(case, paths, partial(_tied, max))
    yield _with_numbers(case, paths, partial(_tied, min))
    yield _with_numbers(case, paths, lambda numbers: numbers[:1] * len(numbers))


def scaled(case: Case, *paths: str, by: Iterable[float] = (1e-6, 1e6), scale_free: bool = False) -> Iterator[EdgeCase]:
    """Yield the case with these numbers multiplied by each factor. They catch clamps, and constants such as 1e-8.

    The result is taken to scale with them, and so is the absolute tolerance. Say `scale_free` if it does not.
    """
    for factor in by:
        edge = _with_numbers(case, paths, partial(_multiplied, factor))
        edge.scale = 1.0 if scale_free else factor
        yield edge


def retyped(case: Case, *paths: str) -> Iterator[EdgeCase]:
    """Yield the case with these ints as floats, and these whole floats as ints: 200 and 200.0 are equal."""
    yield _with_numbers(case, paths, lambda numbers: [_in_the_other_type(number) for number in numbers])


def empty(case: Case, *paths: str) -> Iterator[EdgeCase]:
    """Yield the case with nothing in these lists, arrays or dicts."""
    yield _with_items(case, paths, lambda count: [])


def single(case: Case, *paths: str) -> Iterator[EdgeCase]:
    """Yield the case with only the first item in these lists, arrays or dicts."""
    yield _with_items(case, paths, lambda count: [0][:count])


def repeats(case: Case, *paths: str) -> Iterator[EdgeCase]:
    """Yield the case with the first item of these lists occurring again, and then with every item occurring twice.

    They catch code that goes through a set or a dict.
    """
    yield _with_items(case, paths, lambda count: [*range(count), 0])
    yield _with_items(case, paths, lambda count: sorted([*range(count)] * 2))


def first(case: Case, *paths: str) -> Iterator[EdgeCase]:
    """Yield the case with these lists rotated, so that the item which decides the answer comes first in one of them.

    They catch code that takes index 0 for "not found". A list of up to five items gets every rotation.
    """
    for shift in range(1, MAX_ROTATIONS + 1):
        yield _with_items(case, paths, partial(_rotated, shift))


def reordered(case: Case, *paths: str) -> Iterator[EdgeCase]:
    """Yield the case with the keys of these dicts in reverse order, at every depth."""
    yield _changed(case, paths, with_keys_reversed)


def with_keys_reversed(value: Any) -> Any:
    """Return an equal value in which every dict lists its keys backwards."""
    if isinstance(value, dict):
        return {key: with_keys_reversed(value[key]) for key in reversed(value)}
    return [with_keys_reversed(item) for item in value] if isinstance(value, list) else value


def _zeroed(places: set[int], numbers: list[Any]) -> list[Any]:
    return [type(number)(0) if place in places else number for place, number in enumerate(numbers)]


def _tied(extreme: Callable[[list[Any]], Any], numbers: list[Any]) -> list[Any]:
    tied = list(numbers)
    tied[numbers.index(extreme(numbers)) - 1] = extreme(numbers)
    return tied


def _multiplied(factor: float, numbers: list[Any]) -> list[float]:
    # Rounded, so that a finding shows 2.3e-06 and not 2.2999999999999996e-06.
    return [float(f"{number * factor:.12g}") for number in numbers]


def _in_the_other_type(number: float) -> float:
    if isinstance(number, int):
        return float(number)
    return int(number) if number.is_integer() else number


def _rotated(shift: int, count: int) -> list[int]:
    return [(place + shift) % count for place in range(count)]


def _with_items(case: Case, paths: Iterable[str], choose: Callable[[int], list[int]]) -> EdgeCase:
    """Return the case in which each container holds the items at the places that `choose` gives for its length."""

    def chosen(container: Any) -> Any:
        places = choose(len(container))
        if isinstance(container, np.ndarray):
            return container[places]
        items = list(container.items()) if isinstance(container, dict) else container
        return type(container)(items[place] for place in places)

    return _changed(case, paths, chosen)


def _with_numbers(case: Case, paths: Iterable[str], change: Callable[[list[Any]], list[Any]]) -> EdgeCase:
    """Return the case in which `change` has replaced the numbers under each path, taken as one flat list."""
    edge = EdgeCase(case)
    for path in paths:
        edge = _with_these_numbers(edge, path, change(_numbers_at(case, path)))
    return edge


def _with_these_numbers(case: Case, path: str, numbers: list[Any]) -> EdgeCase:
    unused = iter(numbers)
    return _changed(case, [path], partial(_map_numbers, lambda old: next(unused)))


def _numbers_at(case: Case, path: str) -> list[Any]:
    numbers: list[Any] = []

    def note(number: Any) -> Any:
        numbers.append(number)
        return number

    _changed(case, [path], partial(_map_numbers, note))
    if not numbers:
        raise ValueError(f"the case has no number at {path!r}")
    return numbers


def _map_numbers(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.array(_map_numbers(change, value.tolist()))
    if isinstance(value, dict):
        return {key: _map_numbers(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_map_numbers(change, item) for item in value)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return change(value) if is_number else value


def _changed(case: Case, paths: Iterable[str], change: Callable[[Any], Any]) -> EdgeCase:
    edge = deepcopy(dict(case))
    for path in paths:
        edge = _changed_at(edge, path.split("."), change)
    return EdgeCase(edge)


def _changed_at(value: Any, steps: list[str], change: Callable[[Any], Any]) -> Any:
    if not steps:
        return change(value)
    items = value if isinstance(value, dict) else dict(enumerate(value))
    if steps[0] != "*" and steps[0] not in map(str, items):
        raise ValueError(f"the case has nothing at {steps[0]!r}, only at {', '.join(map(str, items))}")
    changed = {
        key: _changed_at(item, steps[1:], change) if steps[0] in ("*", str(key)) else item
        for key, item in items.items()
    }
    if isinstance(value, dict):
        return changed
    return np.array(list(changed.values())) if isinstance(value, np.ndarray) else type(value)(changed.values())
