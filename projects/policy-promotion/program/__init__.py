"""What run.py runs: rlkit's registry, on the learner's functions."""

from rlgrade.learner.programs import on_learners_functions
from rlkit.promotion import cli

app = on_learners_functions(cli.app)
