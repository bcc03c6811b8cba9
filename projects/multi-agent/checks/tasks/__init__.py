"""The judges of the assessment's tasks, one module for each."""
