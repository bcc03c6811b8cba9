"""What both exporters build: a chain of layers, which is then held against the network that it came from."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlbase.errors import UsageError
from rlkit.policy import Policy, from_arrays

SUPPORTED = "A policy is one chain of linear layers, tanh, relu, sigmoid and arithmetic with constants."


def unsupported(what: str) -> UsageError:
    return UsageError(f"{what} cannot be exported. {SUPPORTED}")


class Chain:
    def __init__(self, observations: int) -> None:
        self.observations = self.size = observations
        self.layers: list[Any] = []

    def linear(self, weight: Any, bias: Any = 0.0) -> None:
        weight = np.array(weight, float)
        if weight.shape[1:] != (self.size,):
            raise UsageError(f"A layer takes {weight.shape[-1]} inputs, and would be given {self.size}.")
        self.size = len(weight)
        self.layers.append((weight, np.zeros(self.size) + bias))

    def arithmetic(self, operation: str, constant: Any, constant_first: bool) -> None:
        """It is folded into the linear layer before it, or into a new one."""
        value = np.asarray(constant, float).ravel()
        if value.size not in (1, self.size) or (operation == "div" and constant_first):
            raise unsupported(f"This use of {operation}")
        with np.errstate(divide="ignore"):
            forms = {"add": (1, value), "mul": (value, 0), "div": (1 / value, 0)}
        scale, shift = (forms | {"sub": (-1, value) if constant_first else (1, -value)})[operation]
        if not self.layers or isinstance(self.layers[-1], str):
            self.linear(np.eye(self.size))
        weight, bias = self.layers[-1]
        self.layers[-1] = weight * np.reshape(scale, (-1, 1)), bias * scale + shift

    def policy(self, original: Callable[[np.ndarray], Any], options: dict[str, Any]) -> Policy:
        """A trace can miss a hook, or a branch. A diverged network passes, so that its episodes count as NaN."""
        actor = from_arrays(self.layers).actor()
        for observation in np.random.default_rng(0).normal(size=(8, self.observations)).astype(np.float32):
            ours, theirs = actor.outputs(observation), np.asarray(original(observation), float).ravel()
            scale = 1 + np.abs(theirs).max()
            if ours.shape != theirs.shape or (np.abs(ours - theirs) > 1e-3 * scale).any():
                raise UsageError(f"The network does something that its trace does not show. {SUPPORTED}")
        return from_arrays(self.layers, **options)
