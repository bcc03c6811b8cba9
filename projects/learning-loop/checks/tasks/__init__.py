"""A module for each task of the assessment. `rlgrade.assessment.experiment` says what a module provides."""
