"""A policy at work, in NumPy float64."""

import json
import os
import random
from collections.abc import Callable
from typing import Any

import numpy as np
from safetensors.numpy import load

MANIFEST, WEIGHTS = "policy.json", "weights.safetensors"
ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
}


class Actor:
    """For one episode. `manifest` is a whole one, as `Policy` gives it, and `seed` decides any sampled actions."""

    def __init__(self, manifest: dict[str, Any], weights: bytes, seed: int) -> None:
        self.manifest = manifest
        self.tensors = {name: tensor.astype(float) for name, tensor in load(weights).items()}
        # Python's generator gives the same numbers in every version, and NumPy's does not promise to.
        self.random = random.Random(f"actions {seed}")
        self.states: dict[int, np.ndarray] = {}

    @classmethod
    def in_episode(cls, weights: str, seed: int) -> "Actor":
        """From the two arguments that an episode's script gets."""
        with open(os.path.join(os.path.dirname(weights), MANIFEST), "rb") as manifest, open(weights, "rb") as file:
            return cls(json.load(manifest), file.read(), seed)

    def outputs(self, observation: Any) -> np.ndarray:
        x = np.asarray(observation, float).ravel()
        if normaliser := self.manifest["normaliser"]:
            x = (x - normaliser["mean"]) / normaliser["std"]
            x = np.clip(x, -normaliser["clip"], normaliser["clip"]) if normaliser["clip"] else x
        for place, layer in enumerate(self.manifest["layers"]):
            if layer["type"] in ACTIVATIONS:
                x = ACTIVATIONS[layer["type"]](x)
                continue
            x = self.tensors[layer["weight"]] @ x + (self.tensors[layer["bias"]] if layer["bias"] else 0)
            if layer["type"] == "recurrent":
                state = self.states.get(place, self.tensors[layer["start"]])
                x = self.states[place] = np.tanh(x + self.tensors[layer["feedback"]] @ state)
        return x

    def __call__(self, observation: Any) -> Any:
        """An int, or an array for a continuous action."""
        outputs, action = self.outputs(observation), self.manifest["action"]
        if not np.isfinite(outputs).all():  # argmax would turn NaN into action 0.
            raise FloatingPointError("the policy's outputs are not finite")
        sampled = action["rule"] == "sampled"
        if action["distribution"] == "categorical":
            logits = np.where(action["mask"] or True, outputs, -np.inf)
            if not sampled:
                return int(logits.argmax())
            return self.random.choices(range(len(logits)), np.exp(logits - logits.max()).tolist())[0]
        if sampled:
            outputs = outputs + np.exp(action["log_std"]) * [self.random.normalvariate(0, 1) for _ in outputs]
        low, high = action["low"], action["high"]
        if action["squash"]:
            return low + np.subtract(high, low) * (1 + np.tanh(outputs)) / 2
        return np.clip(outputs, low, high) if low else outputs
