"""A module for each task of the assessment. `rlgrade.judge.experiment` says what a module provides."""
