"""Exercises: how an author defines one, and the tables of cases and results that are computed from it."""
