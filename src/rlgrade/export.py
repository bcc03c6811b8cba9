"""grades.csv."""

import csv
import io

from rlgrade.results import Batch, Result


def grades_csv(batch: Batch, results: list[Result]) -> str:
    """An error has empty verdicts, never a zero. The BOM makes spreadsheets read accents rightly."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["learner", "status", "overall", *batch.criteria, "stages_passed", "provisional", "problem"])
    for result in results:
        verdicts = [result.criteria[name].verdict if name in result.criteria else "" for name in batch.criteria]
        passed = str(sum(stage.status == "pass" for stage in result.stages)) if result.stages else ""
        provisional = "yes" if "accept" in verdicts else ""
        problem = (result.problem or "").strip().rpartition("\n")[2]
        cells = [result.learner, result.status, result.overall or "", *verdicts, passed, provisional, problem]
        writer.writerow(map(_as_text, cells))
    return "\ufeff" + text.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
