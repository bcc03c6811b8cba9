"""Noticing that a call has changed one of the model's top-level values, and so may affect later calls."""

import zlib
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from rlgrade.worker.tracing import namespace

# Values are looked at after every probe. More than this is not watched, and counts as changed.
MAX_ITEMS = 100_000
MAX_DEPTH = 8


class TooLarge(Exception):
    """A module's values are too many, or too deeply nested, to watch."""


class Variables:
    """The top-level values of a module, as they were when this was made."""

    def __init__(self, module: ModuleType) -> None:
        self.names = namespace(module)
        self._items = 0
        self._at_first = self._snapshot()

    def have_changed(self) -> bool:
        """Return whether any value differs from what it was, or cannot be watched."""
        return self._at_first is None or self._snapshot() != self._at_first

    def _snapshot(self) -> object:
        self._items = 0
        try:
            return self._contents(_public(self.names), 0)
        except Exception:  # TooLarge, or whatever a value of the learner's own kind raises.
            return None

    def _contents(self, value: Any, depth: int) -> object:
        """Return plain data that changes when the value, or something that it holds, does."""
        self._items += value.size if isinstance(value, np.ndarray) else 1
        if self._items > MAX_ITEMS or depth > MAX_DEPTH:
            raise TooLarge
        if value is None or isinstance(value, str | bytes | int | float):
            return repr(value)
        if isinstance(value, np.ndarray):
            return value.shape, zlib.crc32(value.tobytes())
        if hasattr(type(value), "is_deleted"):  # A JAX array cannot change, but a call can use it up.
            return id(value), value.is_deleted()
        if hasattr(type(value), "detach"):  # A PyTorch tensor.
            return self._contents(value.detach().numpy(), depth + 1), value.requires_grad, value.grad is None
        parts = self._parts(value)
        return id(value) if parts is None else [self._contents(part, depth + 1) for part in parts]

    def _parts(self, value: Any) -> list[Any] | None:
        """Return what a value holds, or None if it is not one of the kinds that are looked into."""
        if isinstance(value, dict):
            return [*value.keys(), *value.values()]
        if isinstance(value, list | tuple | set):
            return list(value)
        if isinstance(value, partial):
            return [value.func, *value.args, *value.keywords.values()]
        if isinstance(value, type) and value.__module__ == self.names["__name__"]:
            return [_public(dict(vars(value)))]
        return None


def _public(names: dict[str, Any]) -> dict[str, Any]:
    """Leave out the names that Python keeps for itself, such as its record of warnings."""
    return {name: value for name, value in names.items() if not name.startswith("__")}
