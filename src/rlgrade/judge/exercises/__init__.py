"""Judging an exercise: calling the learner's function on each case, comparing, and naming the mistake."""
