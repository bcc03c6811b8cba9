"""Judging what a learner shows beyond code: experiments, their evidence, and the claims in the report."""
