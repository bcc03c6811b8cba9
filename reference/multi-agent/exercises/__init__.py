"""The multi-agent project's oracle. It shares no code with the solution, and uses no JAX.

Each name here is a question that a check may put with `run.ask`.
"""

from rlgrade.judge.cases import Tables

from . import right
from .commons import yield_moments
from .examples import Examples, hidden_inputs
from .mistaken import FORMS

_TABLES = Tables(Examples, vars(right), FORMS)
cases, mistaken = _TABLES.cases, _TABLES.mistaken

__all__ = ["cases", "hidden_inputs", "mistaken", "yield_moments"]
