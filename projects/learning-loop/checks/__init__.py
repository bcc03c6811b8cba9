"""The learning loop's judges: a module for each stage, and one in `tasks` for each task of the assessment."""
