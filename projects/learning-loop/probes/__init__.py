"""The halves of the checks that run beside the learner's code. They call it and report; they judge nothing."""

import os
from importlib import import_module
from typing import Any

if scratch := os.environ.get("RLGRADE_SCRATCH"):  # In a worker, and not when a learner imports the DQN.
    # A sandbox has no user's name for PyTorch to make this folder's name from.
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", scratch)
    os.environ.setdefault("MPLBACKEND", "Agg")

# Imported on first use, so that a stage which needs no PyTorch starts none.
MODULES = {
    "plain": ("call", "rejects", "train_bandit", "bandit_steps", "bootstrap"),
    "comparison": ("runs_of", "estimate", "improvement"),
    "tensors": ("targets", "loss"),
    "checkpoints": ("unbroken", "save", "resume", "infer"),
    "experiments": ("task", "environment", "forgetting", "train"),
}


def __getattr__(name: str) -> Any:
    for module, probes in MODULES.items():
        if name in probes:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(name)
