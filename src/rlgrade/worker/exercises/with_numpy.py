"""Calling an exercise whose arguments are Python's own types and NumPy arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlgrade.worker.exercises.target import Target
from rlgrade.worker.learner import numbers
from rlgrade.worker.values import decode, plain_result


def call(target: Target, arguments: dict[str, Any], gradients: list[str]) -> dict[str, Any]:
    """Return the result of one call, and the arguments that it changed."""
    given = decode(arguments)
    before = snapshot(given)
    result = target(given)
    return {"result": plain_result(result), "gradients": {}, "changed": changed_since(before, given)}


def draw(
    target: Target,
    arguments: dict[str, Any],
    seed: int,
    count: int,
    convert_array: Callable[[np.ndarray], Any] = np.asarray,
    generator: Any = None,
) -> np.ndarray:
    """Return the results of `count` calls, which share one generator or have consecutive seeds."""
    generator = generator or np.random.default_rng(seed)
    results = []
    for index in range(count):
        randomness = seed + index if target.random_argument == "seed" else generator
        results.append(plain_result(target(decode(arguments, convert_array) | {target.random_argument: randomness})))
    return numbers(results, f"The result of {target.name}")


def snapshot(arguments: dict[str, Any]) -> dict[str, str]:
    """Return a text for each argument that differs once the argument has been changed."""
    return {name: repr([plain_result(value), _types_in(value)]) for name, value in arguments.items()}


def changed_since(before: dict[str, str], arguments: dict[str, Any]) -> list[str]:
    """Return the names of the arguments that no longer match their snapshot."""
    return [name for name, text in snapshot(arguments).items() if text != before[name]]


def _types_in(value: Any) -> Any:
    """Return the types of a value and of all within it, and for a tensor whether it is still part of its graph."""
    if isinstance(value, dict | list | tuple):
        return type(value), [_types_in(item) for item in (value.values() if isinstance(value, dict) else value)]
    return type(value), getattr(value, "requires_grad", None)
