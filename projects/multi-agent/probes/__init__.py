"""The halves of the checks that run beside the learner's code. They call it and report; they judge nothing."""

import rlgrade.worker.jax_setup  # noqa: F401  (must configure XLA before JAX starts)

# isort: split
from .assessment import environment, task, trained
from .model import call, coin_episodes, draws

__all__ = ["call", "coin_episodes", "draws", "environment", "task", "trained"]
