"""The files that Canvas and Moodle import."""

import re
from dataclasses import replace
from pathlib import Path

from rlgrade.errors import UsageError
from rlgrade.export.points import Scale, number
from rlgrade.export.tables import csv_text
from rlgrade.intake.roster import participant
from rlgrade.intake.spreadsheet import Spreadsheet, key, read_spreadsheet
from rlgrade.results import Batch, Person, Result

WORKSHEET_TITLES = ("identifier", "full name", "grade", "maximum grade", "feedback comments")


def canvas_csv(batch: Batch, results: list[Result], scale: Scale, title: str) -> tuple[str | None, list[str]]:
    """None if this is no Canvas class."""
    people = {person.learner: person for person in batch.roster}
    rows, without = [["Student", "ID", "SIS User ID", "SIS Login ID", "Section", title]], []
    for result in results:
        person = people.get(result.learner) or Person(name=result.name)
        # An anonymous download's ids are not the ones that an import needs.
        own_id = result.lms_id if result.lms == "Canvas" and not result.learner.startswith("anon_") else ""
        if user_id := own_id or (person.ids.get("id", "") if _is_canvas(batch) else ""):
            sis = [person.ids.get(column, "") for column in ("sis user id", "sis login id")]
            rows.append([result.name, user_id, *sis, person.section, number(scale.total(result))])
        else:
            without.append(result.name)
    if len(rows) == 1 and not any(result.lms == "Canvas" for result in results):
        return None, []
    return csv_text(rows), without


def _is_canvas(batch: Batch) -> bool:
    return any({"sis user id", "sis login id"} & person.ids.keys() for person in batch.roster)


def moodle_csv(
    batch: Batch, results: list[Result], scale: Scale, worksheet: Path, grade_column: str | None
) -> tuple[str, dict[str, list[str]], float]:
    """The worksheet with only its grades and comments changed, whom to announce, and its maximum grade."""
    sheet = read_spreadsheet(worksheet, WORKSHEET_TITLES)
    ids = {person.learner: person.ids.get("participant") for person in batch.roster}
    waiting = {r.lms_id if r.lms == "Moodle" else ids.get(r.learner) or f"not {r.learner}": r for r in results}
    identifier = sheet.column("identifier") or 0
    if not (rows := [(row, waiting.pop(n)) for row in sheet.rows if (n := participant(row[identifier])) in waiting]):
        raise UsageError(f"No row of {worksheet} is a graded learner's. Download this assignment's grading worksheet.")
    grade = _grade_column(sheet, worksheet, grade_column)
    maximum = rows[0][0][min(sheet.column("maximum grade") or grade + 1, len(sheet.header) - 1)].strip()
    if not (out_of := _amount(maximum)):
        raise UsageError(f"{worksheet} gives no maximum grade in points. An assignment with a scale cannot be filled.")
    replaced, ours = [], f"{next(iter(batch.criteria.values()))}: "
    for row, result in rows:
        total = number(replace(scale, out_of=out_of).total(result))
        if row[grade].strip() and _amount(row[grade].strip()) != _amount(total):
            replaced.append(result.label)
        row[grade] = total.replace(".", "," if "," in maximum else ".")
        comments = sheet.column("feedback comments")
        if comments is not None and (not row[comments] or row[comments].startswith(ours)):
            row[comments] = "; ".join(f"{c.title}: {c.verdict.replace('_', ' ')}" for c in result.criteria.values())
    notices = {
        "Not in moodle.csv, for lack of a row in the worksheet": [result.label for result in waiting.values()],
        "Had another grade in the worksheet": replaced,
    }
    return csv_text([sheet.header, *sheet.rows], sheet.separator), notices, out_of


def _grade_column(sheet: Spreadsheet, worksheet: Path, title: str | None) -> int:
    """In any language, the grade comes just before the maximum, which is one decimal number in every row."""
    if (named := sheet.column(key(title or "grade"))) is not None:
        return named
    columns = [{row[column].strip() for row in sheet.rows} for column in range(len(sheet.header))]
    maxima = [n for n, cells in enumerate(columns) if len(cells) == 1 and _amount(min(cells))]
    if title or not maxima or maxima[0] < 3 or maxima[-1] - maxima[0] > 1:
        raise UsageError(f"Name the grade's column of {worksheet} with --grade-column: {', '.join(sheet.header)}")
    return maxima[-1] - 1


def _amount(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if re.fullmatch(r"\d{1,6}([.,]\d+)?", cell) else None
