"""The half of the engine that runs beside a learner's code. It imports NumPy and the standard library only."""
