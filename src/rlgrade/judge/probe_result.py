"""A worker's reply. Learner code could have written any of it, so a bad one is a finding and never our crash."""

import json
from typing import Any

import numpy as np

from rlgrade.judge.failure import Failure, WrongShape, WrongType, show


class ProbeResult:
    def __init__(self, value: Any, call: str) -> None:
        self.value, self.call = value, call

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def __getitem__(self, key: str | int) -> "ProbeResult":
        if key in self if isinstance(key, str) else isinstance(self.value, list) and key < len(self.value):
            return ProbeResult(self.value[key], self.call)
        raise self._unreadable()

    def about(self, call: str) -> "ProbeResult":
        """The same reply, with findings that quote one call of the several that a probe made."""
        return ProbeResult(self.value, call)

    def array(self, what: str, shape: tuple[int, ...] | None = (), kind: str | None = None) -> np.ndarray:
        """As float64, of any shape if that is None. `kind` is "int" or "bool" where the contract fixes the type."""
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
        """Any JSON value."""
        try:
            json.dumps(self.value)
        except TypeError:
            raise self._unreadable() from None
        return self.value

    def files(self) -> dict[str, np.ndarray]:
        """Bytes by their file's name, to pass on to another worker unopened."""
        contents = self.value.values() if isinstance(self.value, dict) else [None]
        if not all(isinstance(content, np.ndarray) and content.dtype == np.uint8 for content in contents):
            raise self._unreadable()
        return dict(self.value)

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            raise self._unreadable()
        return self.value

    def text(self) -> str:
        if not isinstance(self.value, str | None):
            raise self._unreadable()
        return (self.value or "")[:1000]

    def texts(self) -> list[str]:
        if not isinstance(self.value, list):
            raise self._unreadable()
        return [ProbeResult(item, self.call).text() for item in self.value]

    def _unreadable(self) -> Failure:
        return Failure("Your code changed what the checker reports, so the result cannot be read.", input=self.call)
