"""The corridor's oracle, in NumPy float64. It shares no code and no method with the JAX solution.

The modules named after stages hold the exercises. The names here are what hand-written checks get with `run.ask`.
"""

from .hidden import hidden_inputs
from .losses import clipped_terms
from .mistaken_training import first_losses, mistaken_runs, two_steps
from .stage2_policy import mistaken_chances
from .training import estimator, increment_spread, single_episode_runs, training_band
from .world import central_differences, episode_chances, exact, log_probabilities, return_chances, transitions

__all__ = [
    "central_differences",
    "clipped_terms",
    "episode_chances",
    "estimator",
    "exact",
    "first_losses",
    "hidden_inputs",
    "increment_spread",
    "log_probabilities",
    "mistaken_chances",
    "mistaken_runs",
    "return_chances",
    "single_episode_runs",
    "training_band",
    "transitions",
    "two_steps",
]
