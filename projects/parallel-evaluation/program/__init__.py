"""What run.py runs: rlkit's evaluator, on the learner's functions."""

from rlgrade.learner.programs import on_learners_functions
from rlkit.evaluation import cli

app = on_learners_functions(cli.app)
