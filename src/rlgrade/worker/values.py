"""Sending an exercise's arguments and results as JSON.

Arguments keep their types, so that a function gets the tuple, the bytes or the array that its contract promises.
Results do not: a list, a tuple and an array of the same numbers are the same answer.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rlgrade.worker.tasks import plain


def encode(value: Any) -> Any:
    """Return an argument as JSON data. Raises TypeError for a type that cannot be sent."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [encode(item) for item in value]
    if isinstance(value, tuple):
        return {"$tuple": [encode(item) for item in value]}
    if isinstance(value, bytes):
        return {"$bytes": value.decode("latin-1")}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return {"$numbers": value.ravel().tolist(), "dtype": value.dtype.name, "shape": list(value.shape)}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {str(key): encode(item) for key, item in value.items()}
        return {"$pairs": [[encode(key), encode(item)] for key, item in value.items()]}
    raise TypeError(
        f"a {type(value).__name__} cannot be sent to the learner's code. "
        "Use numbers, texts, bytes, lists, tuples, dicts and NumPy arrays of numbers"
    )


def decode(data: Any, convert_array: Callable[[np.ndarray], Any] = np.asarray) -> Any:
    """Return a new copy of the argument that `encode` was given. `convert_array` can make its arrays tensors."""
    if isinstance(data, list):
        return [decode(item, convert_array) for item in data]
    if not isinstance(data, dict):
        return data
    if "$tuple" in data:
        return tuple(decode(data["$tuple"], convert_array))
    if "$bytes" in data:
        return data["$bytes"].encode("latin-1")
    if "$numbers" in data:
        return convert_array(np.array(data["$numbers"], data["dtype"]).reshape(data["shape"]))
    if "$pairs" in data:
        return dict(decode(data["$pairs"], convert_array))
    return {key: decode(item, convert_array) for key, item in data.items()}


def plain_result(value: Any) -> Any:
    """Return a result as JSON data, with lists for its tuples, arrays and tensors."""
    if isinstance(value, Mapping):
        return {str(key): plain_result(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_result(item) for item in value]
    if isinstance(value, bytes):
        return repr(value)
    # NumPy refuses a tensor that is still part of a graph.
    return plain(value.detach() if hasattr(value, "detach") else value)
