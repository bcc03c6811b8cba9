"""Verifying the brief's worked examples against the oracle's recorded answers."""

import re

from rlgrade.author import Failure, differs, show

from .inputs import Run

CLIP = 0.1
CASES = [(1.25, 3.0), (0.75, 3.0), (1.25, -4.0), (0.75, -4.0)]
_ROW = re.compile(r"^\|" + r" *(-?[\d.]+) *\|" * 5 + r" *(flat|sloped) *\|$", re.MULTILINE)


def verify(run: Run, brief: str) -> int:
    """Check the brief's examples, and return how many there are.

    Each is a row of ratio, target, unclipped term, clipped term, minimum, and flat or sloped.
    """
    rows = {(float(ratio), float(target)): rest for ratio, target, *rest in _ROW.findall(brief)}
    for ratio, target in CASES:
        terms = run.ask("clipped_terms", ratios=[ratio], clip=CLIP, target=target)
        expected = [terms[name][0] for name in ("unclipped", "clipped", "minimum", "flat")]
        *numbers, slope = rows.get((ratio, target), ["nan"] * 4)
        if differs([*map(float, numbers), slope == "flat"], expected, 1e-9).any():
            summary = f"The brief's example for ratio {ratio:g} and target {target:g} is wrong or missing."
            raise Failure(summary, got=", ".join([*numbers, slope]), expected=show(expected))
    return len(CASES)
