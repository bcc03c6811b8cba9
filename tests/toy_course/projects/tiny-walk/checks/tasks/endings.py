"""Task 1: how walking right ends from each start."""

from pydantic import BaseModel
from rlgrade.author import Conditions, Many, Number, Recomputation, shaped

from ..inputs import Run

FIXED = {"horizon": 2}


class Plan(BaseModel):
    """The learner chooses nothing."""


class Evidence(BaseModel):
    returns: Many[Number]
    mean: Number


def recompute(run: Run, sheet: Recomputation, conditions: Conditions, evidence: Evidence) -> None:
    """Compare the returns from both starts, and their mean, with the oracle's."""
    expected = run.ask("exact_returns", chances=[1, 1, 1], horizon=conditions["horizon"])
    for start, reported in enumerate(shaped("'returns'", evidence.returns, (2,))):
        sheet.compare(f"The return from cell {start}", reported, expected[start])
    sheet.compare("The mean return", evidence.mean, sum(expected) / 2)
