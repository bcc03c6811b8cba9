"""What run.py runs: options, pages and the folder watcher around `rlkit.evaluation`."""

from .cli import app

__all__ = ["app"]
