"""What run.py runs: an ablation, and rlkit's comparison of runs, on the learner's functions."""

from .cli import app

__all__ = ["app"]
