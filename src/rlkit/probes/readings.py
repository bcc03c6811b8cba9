"""Reading one run: which move the trainer came to prefer at each choice."""

from itertools import pairwise
from typing import Literal

from rlkit.probes.task import Choice
from rlkit.probes.trace import Tally, Trace

Preference = Literal["right", "wrong", "undecided"]
SIGNIFICANT = 3.5  # Standard errors. A fair coin passes it on a given side once in 4,000 tries.
LEAST_PREFERENCE = 0.05  # Away from a half, so that a trainer which explores nine times in ten is still read.


def late_tally(trace: Trace, choice: Choice) -> Tally:
    """Count the right choices in the last quarter of the run."""
    return trace.tally(choice, 0.75, 1.0)


def preference(trace: Trace, choice: Choice) -> Preference:
    """Return what the trainer preferred late in the run. A preference that was still fading is undecided."""
    before, late = trace.tally(choice, 0.5, 0.75), late_tally(trace, choice)
    if abs(late.z_score) < SIGNIFICANT or abs(late.share - 0.5) < LEAST_PREFERENCE:
        return "undecided"
    has_moved = abs(late.z_score_above(before)) > 3
    if late.share > 0.5:
        return "undecided" if has_moved and late.share < before.share - 0.15 else "right"
    return "undecided" if has_moved and late.share > before.share + 0.05 else "wrong"


def all_right(trace: Trace) -> bool:
    """Return whether the trainer preferred the better move at every judged choice."""
    return all(preference(trace, choice) == "right" for choice in trace.labelled.task.choices if choice.judged)


def fault_shown(trace: Trace) -> str | None:
    """Return the fault of the first choice that is not right, if the trainer preferred the worse move there.

    So each choice is a control for those after it.
    """
    for choice in trace.labelled.task.choices:
        preferred = preference(trace, choice)
        if preferred != "right":
            return choice.fault if preferred == "wrong" else None
    return None


def clearly_right(trace: Trace) -> bool:
    """Return whether every choice was right throughout the second half of the run, so that it can stop here."""
    for choice in trace.labelled.task.choices:
        shares = [trace.tally(choice, start, stop).share for start, stop in pairwise((3 / 6, 4 / 6, 5 / 6, 1.0))]
        if min(shares) < 0.6 or shares[-1] < shares[0] - 0.1:
            return False
    return all_right(trace)
