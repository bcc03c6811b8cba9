"""Calls of the functions that take tensors. `arguments` are by name, in the contract's order."""

from typing import Any

import torch

from rlgrade.worker.learner import Learner, numbers

Seen = dict[str, Any]


def targets(learner: Learner, function: str, arguments: dict[str, Any]) -> Seen:
    given = _tensors(arguments)
    result = getattr(learner.model, function)(*given.values())
    return {"parts": {"the result": _read(result, function)}, "changed": _changed(arguments, given)}


def loss(learner: Learner, function: str, arguments: dict[str, Any]) -> Seen:
    """The loss, and its gradient into each argument. Where none arrives, that is zeros."""
    given = _tensors(arguments)
    leaves = {name: given[name].requires_grad_() for name in given if name not in ("noise", "aims")}
    # In a real loop they are results of a network, which PyTorch lets a function change in place.
    given |= {name: leaf.clone() for name, leaf in leaves.items()}
    values = [_critic(value) if name == "aims" else value for name, value in given.items()]
    result = getattr(learner.model, function)(*values)
    parts = {"the loss": _read(result, function)}
    if isinstance(result, torch.Tensor) and result.requires_grad:
        torch.autograd.backward(result.sum())
    for name, leaf in leaves.items():
        parts[f"the gradient into {name}"] = _read(torch.zeros_like(leaf) if leaf.grad is None else leaf.grad, function)
    detached = [name for name in leaves if not given[name].requires_grad]
    return {"parts": parts, "changed": _changed(arguments, given) or detached}


def _critic(aims: torch.Tensor) -> Any:
    return lambda actions: -(actions - aims).square().sum(dim=-1)


def _tensors(arguments: dict[str, Any]) -> dict[str, Any]:
    def converted(name: str, value: Any) -> Any:
        dtype = torch.bool if name in ("terminated", "truncated") else torch.float32
        return torch.tensor(value, dtype=dtype) if isinstance(value, list) else float(value)

    return {name: converted(name, value) for name, value in arguments.items()}


def _changed(arguments: dict[str, Any], given: dict[str, Any]) -> list[str]:
    originals = {name: value for name, value in _tensors(arguments).items() if isinstance(value, torch.Tensor)}
    return [name for name, value in originals.items() if not torch.equal(value, given[name])]


def _read(result: Any, function: str) -> Any:
    return numbers(result.detach() if isinstance(result, torch.Tensor) else result, f"The result of {function}")
