"""Comparing algorithms over several tasks and seeds: IQM, probability of improvement and bootstrap intervals.

`scores` reads a CSV file, and `comparison` sums it up with an estimator from `estimator`. `cli` and `page` are the
command.
"""
