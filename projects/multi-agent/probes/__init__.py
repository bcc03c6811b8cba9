"""The halves of the checks that run beside the learner's code. They call it and report; they judge nothing."""

from rlkit.jax_worker import environment

# isort: split
from .assessment import task, trained
from .model import call, coin_episodes, draws

__all__ = ["call", "coin_episodes", "draws", "environment", "task", "trained"]
