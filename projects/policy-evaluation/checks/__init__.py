"""The corridor's hand-written checks: a module for each stage, and one in `tasks` for each task of the assessment."""
