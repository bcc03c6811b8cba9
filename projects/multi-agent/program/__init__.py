"""What run.py runs: rlkit's multi-agent trainer, on the learner's functions."""

from pathlib import Path

from rlgrade.learner.programs import on_learners_functions
from rlkit.multiagent import cli

app = on_learners_functions(cli.app, file=Path(__file__).parents[1] / "examples" / "independent.toml")
