"""What run.py runs: options, checkpoints and the page around `rlkit.multiagent`."""

from .cli import app

__all__ = ["app"]
