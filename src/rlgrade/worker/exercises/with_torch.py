"""Calling an exercise whose arrays are PyTorch tensors."""

from typing import Any

import numpy as np
import torch

from rlgrade.worker.exercises import with_numpy
from rlgrade.worker.exercises.target import Target
from rlgrade.worker.values import decode, plain_result


def call(target: Target, arguments: dict[str, Any], gradients: list[str]) -> dict[str, Any]:
    """Return the result, the gradient of its sum into each named argument, and the arguments that were changed."""
    given = decode(arguments, _tensor)
    leaves = {name: given[name].requires_grad_() for name in gradients}
    # In a real loop they are results of a network, which PyTorch lets a function change in place.
    given |= {name: leaf.clone() for name, leaf in leaves.items()}
    before = with_numpy.snapshot(given)
    result = target(given)
    if isinstance(result, torch.Tensor) and result.requires_grad:
        torch.autograd.backward(result.sum())
    arrived = {name: torch.zeros_like(leaf) if leaf.grad is None else leaf.grad for name, leaf in leaves.items()}
    changed = with_numpy.changed_since(before, given)
    return {"result": plain_result(result), "gradients": plain_result(arrived), "changed": changed}


def draw(target: Target, arguments: dict[str, Any], seed: int, count: int) -> np.ndarray:
    """Return the results of `count` calls."""
    generator = torch.Generator().manual_seed(seed) if target.random_argument == "generator" else None
    return with_numpy.draw(target, arguments, seed, count, _tensor, generator)


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else None)
