"""Grading a class, and what follows: stored results, points, pages, reviews and exports."""
