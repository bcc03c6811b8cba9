"""What run.py runs: the machinery around the learner's functions."""

from .cli import app

__all__ = ["app"]
