"""Where a task's judge writes: reported values beside recomputed ones, tables, charts and failures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlbase.pages.figures import Chart, Row, Table
from rlgrade.judge.failure import Failure, differs, first, show

ROUNDED = "The reported value looks rounded. Give each number in full."


@dataclass
class Recomputation:
    """What a task's judge finds when it recomputes a learner's evidence: failures, tables and charts.

    `submitted` is true for the learner's own evidence.json, and false for evidence from running their code again.
    """

    submitted: bool
    failures: list[Failure] = field(default_factory=list)
    comparisons: list[Row] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)

    def fail(self, summary: str, **details: str) -> None:
        """Record a failure and carry on. The arguments are those of `Failure`."""
        self.failures.append(Failure(summary, **details))

    def agrees(self, what: str, reported: Any, recomputed: Any, tolerance: Any = 1e-5, hint: str = "") -> bool:
        """Return whether a reported value is within `tolerance` of the recomputed one, and record a failure if not."""
        expected = np.asarray(recomputed, dtype=float)
        got = shaped(what, reported, expected.shape)
        index = first(differs(got, expected, tolerance))
        if index is None:
            return True
        where = f" at index {list(index)}" if index else ""
        summary = f"{what}: the reported and recomputed values differ{where}."
        if got[index] and any(got[index] == expected[index].round(places) for places in range(2, 7)):
            hint = ROUNDED
        self.fail(summary, reported=show(got[index]), expected=show(expected[index]), hint=hint)
        return False

    def compare(self, what: str, reported: Any, recomputed: Any, tolerance: Any = 1e-5, hint: str = "") -> None:
        """Check a value as `agrees` does, and add both numbers to the table of comparisons."""
        mark = "" if self.agrees(what, reported, recomputed, tolerance, hint) else "differs"
        self.comparisons.append(Row(cells=[what, show(reported), show(recomputed)], mark=mark))

    def table(self, title: str, columns: Sequence[str], rows: Iterable[tuple[Sequence[Any], str]]) -> None:
        """Add a table to the report. Each row is its cells and a mark, which is empty unless it deserves a look."""
        shown = [Row(cells=[c if isinstance(c, str) else show(c) for c in cells], mark=mark) for cells, mark in rows]
        self.tables.append(Table(title=title, columns=list(columns), rows=shown))

    def all_tables(self) -> list[Table]:
        """Return the tables to show, starting with that of the comparisons if there are any."""
        columns = ["Value", "Reported", "Recomputed"]
        compared = Table(title="Reported beside recomputed", columns=columns, rows=self.comparisons)
        return [compared, *self.tables] if self.comparisons else self.tables


def shaped(what: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Return `value` as an array of floats. Raises a Failure about `what` unless it has this shape."""
    try:
        array = np.asarray(value, dtype=float)
    except ValueError:
        raise Failure(f"{what} has rows of different lengths.", expected=f"shape {shape}") from None
    if array.shape != shape:
        raise Failure(f"{what} has the wrong shape.", reported=f"shape {array.shape}", expected=f"shape {shape}")
    return array
