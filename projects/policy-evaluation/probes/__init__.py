"""The halves of the checks that run beside the learner's code. They call it and report; they judge nothing."""

from rlgrade.worker.jax_setup import environment

# isort: split
from .assessment import alone, task
from .model import (
    declared,
    evaluate,
    evaluate_numpy,
    exact_return,
    leaks,
    loss_of_a_copy,
    policy_loss,
    rejects,
    reset,
    reset_batched,
    returns_to_go,
    rollout,
    state_fields,
    step,
    step_batched,
    train,
)

__all__ = [
    "alone",
    "declared",
    "environment",
    "evaluate",
    "evaluate_numpy",
    "exact_return",
    "leaks",
    "loss_of_a_copy",
    "policy_loss",
    "rejects",
    "reset",
    "reset_batched",
    "returns_to_go",
    "rollout",
    "state_fields",
    "step",
    "step_batched",
    "task",
    "train",
]
