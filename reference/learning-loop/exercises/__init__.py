"""The learning loop's oracle, in NumPy float64. It shares no code and no method with the solution.

Each name here is a question that a check may put with `run.ask`.
"""

from .bandit import bandit_paths, bandit_terms
from .comparing import bootstrap_interval, collect_runs, normalise, probability_of_improvement, summarise
from .hidden import hidden_inputs
from .tables import cases, mistaken

__all__ = [
    "bandit_paths",
    "bandit_terms",
    "bootstrap_interval",
    "cases",
    "collect_runs",
    "hidden_inputs",
    "mistaken",
    "normalise",
    "probability_of_improvement",
    "summarise",
]
