"""Stage 1's hand-written checks. Any way of drawing a start passes, so starts are judged by their distribution."""

import numpy as np
from rlgrade.author import Failure, Subject, first, implausible, show

from .inputs import Run

RESET = Subject("reset", if_slow="A start takes one draw.")
DRAWS = 400


def _starts(run: Run) -> np.ndarray:
    seen = run.probe("starts", f"reset(seed) for {DRAWS} seeds", first_seed=run.inputs.first_seed, count=DRAWS)
    return seen["cells"].array("The starts", (DRAWS,), "int")


@RESET.check
def reset_starts_an_episode(run: Run) -> None:
    """An episode starts in cell 0 or 1."""
    starts = _starts(run)
    if (place := first(~np.isin(starts, (0, 1)))) is not None:
        raise Failure("reset did not return a starting cell.", got=show(starts[place]), expected="0 or 1")


@RESET.check
def starts_are_equally_likely(run: Run) -> None:
    """Both starting cells have the same chance."""
    ones = _starts(run).sum()
    if implausible(ones, DRAWS, run.ask("chance_of_start", cell=1)):
        raise Failure("The starts are uneven.", got=f"cell 1 in {ones:.0f} of {DRAWS}").named("start_is_biased")
