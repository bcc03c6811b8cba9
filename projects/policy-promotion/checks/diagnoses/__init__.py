"""Each mistake here is known by the results that it gives. mistakes.toml has the words."""

from rlgrade.judge.cases import diagnose

__all__ = ["diagnose"]
