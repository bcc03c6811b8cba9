"""An auto-grader that runs learners' code in one process and judges it in another."""

__version__ = "0.1.0"
