"""The class as spreadsheets. Where there is no verdict, a cell is empty and never 0."""

import csv
import io
import re
from collections.abc import Iterable

from rlgrade.export.points import Scale, number
from rlgrade.results import Batch, Result


def csv_text(rows: Iterable[Iterable[str]], separator: str = ",") -> str:
    """The BOM makes spreadsheets read accents rightly."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(map(_as_text, row) for row in rows)
    return "\ufeff" + text.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. Moodle needs its lone dash as it is."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-[\d.,]*", cell)
    return "'" + cell if is_formula else cell


def grades_csv(batch: Batch, results: list[Result]) -> str:
    rows = [["learner", "status", "overall", *batch.criteria, "stages_passed", "provisional", "problem", "name"]]
    for result in results:
        verdicts = [result.criteria[name].verdict if name in result.criteria else "" for name in batch.criteria]
        passed = str(sum(stage.status == "pass" for stage in result.stages)) if result.stages else ""
        problem = (result.problem or "").strip().rpartition("\n")[2]
        outcome = [result.status, result.overall or "", *verdicts, passed, "yes" * result.provisional, problem]
        rows.append([result.learner, *outcome, result.name])
    rows += [["", "absent", *[""] * (len(rows[0]) - 3), person.name] for person in batch.absent]
    return csv_text(rows)


def points_csv(batch: Batch, results: list[Result], scale: Scale) -> str:
    rows = [["learner", "name", "id", "status", "points", "out_of", *batch.criteria, "provisional"]]
    for result in results:
        each = [number(scale.of(result.criteria[n].verdict)) if n in result.criteria else "" for n in batch.criteria]
        who = [result.learner, result.name, result.lms_id, result.status]
        rows.append([*who, number(scale.total(result)), number(scale.out_of), *each, "yes" * result.provisional])
    for person in batch.absent:
        rows.append(["", person.name, next(iter(person.ids.values()), ""), "absent", *[""] * (len(rows[0]) - 4)])
    return csv_text(rows)
