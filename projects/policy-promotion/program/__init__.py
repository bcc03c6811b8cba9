"""What run.py runs: a registry around the learner's functions."""

from .cli import app

__all__ = ["app"]
