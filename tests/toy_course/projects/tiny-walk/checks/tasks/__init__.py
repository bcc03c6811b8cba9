"""The judges of the tasks, one module for each."""
