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
    """`submitted` is true for the learner's own evidence.json, and false for evidence that we had made again."""

    submitted: bool
    failures: list[Failure] = field(default_factory=list)
    comparisons: list[Row] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)

    def fail(self, summary: str, **details: str) -> None:
        self.failures.append(Failure(summary, **details))

    def agrees(self, what: str, reported: Any, recomputed: Any, tolerance: Any = 1e-5, hint: str = "") -> bool:
        """Note a failure unless the two agree."""
        expected = np.asarray(recomputed, dtype=float)
        got = shaped(what, reported, expected.shape)
        if (index := first(differs(got, expected, tolerance))) is None:
            return True
        summary = f"{what}: the reported and recomputed values differ{f' at index {list(index)}' if index else ''}."
        if got[index] and any(got[index] == expected[index].round(places) for places in range(2, 7)):
            hint = ROUNDED
        self.fail(summary, reported=show(got[index]), expected=show(expected[index]), hint=hint)
        return False

    def compare(self, what: str, reported: Any, recomputed: Any, tolerance: Any = 1e-5, hint: str = "") -> None:
        """As `agrees`, and show the two side by side."""
        mark = "" if self.agrees(what, reported, recomputed, tolerance, hint) else "differs"
        self.comparisons.append(Row(cells=[what, show(reported), show(recomputed)], mark=mark))

    def table(self, title: str, columns: Sequence[str], rows: Iterable[tuple[Sequence[Any], str]]) -> None:
        """Each row is its cells and a mark, which is empty unless the row deserves a look."""
        shown = [Row(cells=[c if isinstance(c, str) else show(c) for c in cells], mark=mark) for cells, mark in rows]
        self.tables.append(Table(title=title, columns=list(columns), rows=shown))

    def all_tables(self) -> list[Table]:
        columns = ["Value", "Reported", "Recomputed"]
        compared = Table(title="Reported beside recomputed", columns=columns, rows=self.comparisons)
        return [compared, *self.tables] if self.comparisons else self.tables


def shaped(what: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    try:
        array = np.asarray(value, dtype=float)
    except ValueError:
        raise Failure(f"{what} has rows of different lengths.", expected=f"shape {shape}") from None
    if array.shape != shape:
        raise Failure(f"{what} has the wrong shape.", reported=f"shape {array.shape}", expected=f"shape {shape}")
    return array
