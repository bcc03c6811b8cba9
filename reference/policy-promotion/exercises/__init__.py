"""Policy promotion's oracle. It shares no code and no method with the solution.

Each name here is a question that a check may put with `run.ask`.
"""

from rlgrade.judge.cases import Tables

from . import right
from .examples import Examples, hidden_inputs
from .mistaken import FORMS
from .right import judge_improvement

_TABLES = Tables(Examples, vars(right), FORMS)
cases, mistaken = _TABLES.cases, _TABLES.mistaken

__all__ = ["cases", "hidden_inputs", "judge_improvement", "mistaken"]
