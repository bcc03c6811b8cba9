"""A worker's reply. Learner code could have written any of it, so a bad one is a finding and never our crash."""

import json
from typing import Any

import numpy as np

from rlgrade.judge.failure import Failure, WrongShape, WrongType, show


class ProbeResult:
    """What a probe returned, with methods that read it as a given type and raise a Failure if it is not one.

    Index it to reach the parts of a dict or a list. `call` describes the call of the learner's code, for findings.
    """

    def __init__(self, value: Any, call: str) -> None:
        self.value = value
        self.call = call

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def __getitem__(self, key: str | int) -> "ProbeResult":
        is_entry = isinstance(key, str) and key in self
        is_index = not isinstance(key, str) and isinstance(self.value, list) and key < len(self.value)
        if is_entry or is_index:
            return ProbeResult(self.value[key], self.call)
        raise self._unreadable()

    def about(self, call: str) -> "ProbeResult":
        """Return the same reply, with findings that quote one call of the several that a probe made."""
        return ProbeResult(self.value, call)

    def array(self, what: str, shape: tuple[int, ...] | None = (), kind: str | None = None) -> np.ndarray:
        """Return the value as a float64 array, after checking its shape and type. `what` names it in findings.

        A `shape` of None allows any. `kind` is "int" or "bool" where the contract fixes the type.
        """
        if not isinstance(self.value, np.ndarray):
            raise self._unreadable()
        if shape is not None and self.value.shape != shape:
            raise WrongShape(what, self.call, self.value.shape, shape)
        if kind and self.value.dtype.kind not in {"int": "iu", "bool": "b"}[kind]:
            got = f"{self.value.dtype} {show(self.value)}"
            raise WrongType(f"{what} has the wrong type.", input=self.call, got=got, expected=kind)
        with np.errstate(invalid="ignore"):
            return self.value.astype(float)

    def plain(self) -> Any:
        """Return the value, which may be any JSON data but may hold no array."""
        try:
            json.dumps(self.value)
        except TypeError:
            raise self._unreadable() from None
        return self.value

    def files(self) -> dict[str, np.ndarray]:
        """Return a dict of files' bytes by their names, to pass on to another worker unopened."""
        if not isinstance(self.value, dict):
            raise self._unreadable()
        contents = self.value.values()
        if not all(isinstance(content, np.ndarray) and content.dtype == np.uint8 for content in contents):
            raise self._unreadable()
        return dict(self.value)

    def flag(self) -> bool:
        """Return the value, which has to be a bool."""
        if not isinstance(self.value, bool):
            raise self._unreadable()
        return self.value

    def text(self) -> str:
        """Return the first 1,000 characters of a string, or "" for None."""
        if not isinstance(self.value, str | None):
            raise self._unreadable()
        return (self.value or "")[:1000]

    def texts(self) -> list[str]:
        """Return a list of strings, each read as by `text`."""
        if not isinstance(self.value, list):
            raise self._unreadable()
        return [ProbeResult(item, self.call).text() for item in self.value]

    def _unreadable(self) -> Failure:
        return Failure("Your code changed what the checker reports, so the result cannot be read.", input=self.call)
