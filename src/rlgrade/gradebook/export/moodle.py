"""Filling in Moodle's grading worksheet."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from rlbase.errors import UsageError
from rlgrade.gradebook.points.score import Scheme, Score, number
from rlgrade.gradebook.tables import csv_text
from rlgrade.intake import teams
from rlgrade.intake.roster import participant
from rlgrade.intake.spreadsheet import Spreadsheet, key, read_spreadsheet
from rlgrade.results import Batch, Result

WORKSHEET_TITLES = ("identifier", "full name", "grade", "maximum grade", "feedback comments")


@dataclass
class Credit:
    """A row of the worksheet, and the result that it gets."""

    row: list[str]
    participant: str
    name: str
    result: Result


def moodle_csv(
    batch: Batch, results: list[Result], scale: Scheme, worksheet: Path, grade_column: str | None
) -> tuple[str, dict[str, list[str]], float]:
    """The worksheet with only its grades and comments changed, whom to announce, and its maximum grade."""
    sheet = read_spreadsheet(worksheet, WORKSHEET_TITLES)
    if not (credits := credited_rows(batch, results, sheet)):
        advice = "Download this assignment's grading worksheet. For teams, it has to have their column."
        raise UsageError(f"No row of {worksheet} has a graded learner's id and name. {advice}")
    grade, comments = _grade_column(sheet, worksheet, grade_column), sheet.column("feedback comments")
    maximum = credits[0].row[min(sheet.column("maximum grade") or grade + 1, len(sheet.header) - 1)].strip()
    if not (out_of := _amount(maximum)):
        raise UsageError(f"{worksheet} gives no maximum grade in points. An assignment with a scale cannot be filled.")
    replaced, start_of_ours = [], f"{next(iter(batch.criteria.values()))}: "
    for credit in credits:
        row, score = credit.row, replace(scale, out_of=out_of).score(credit.result)
        total = number(score.earned if score else None)
        if row[grade].strip() and _amount(row[grade].strip()) != _amount(total):
            replaced.append(f"{credit.name} ({credit.participant})")
        row[grade] = total.replace(".", "," if "," in maximum else ".")
        if comments is not None and (not row[comments] or row[comments].startswith(start_of_ours)):
            row[comments] = _comment(credit.result, score) if score else ""
    credited = {credit.result.learner for credit in credits}
    notices = {
        "Not in moodle.csv, for lack of a row in the worksheet": [
            r.label for r in results if r.learner not in credited
        ],
        "Had another grade in the worksheet": replaced,
    }
    # Moodle shows a comment as it is, so a quote before the instructor's own "- see me" would reach the learner.
    return csv_text([sheet.header, *sheet.rows], sheet.separator, verbatim_column=comments), notices, out_of


def credited_rows(batch: Batch, results: list[Result], sheet: Spreadsheet) -> list[Credit]:
    """A team's result goes to each member. A learner's goes to the row with their id, if the name fits too."""
    from_moodle = [result for result in results if result.lms == "Moodle"]
    team_column = teams.team_column(sheet, [result.lms_name for result in from_moodle])
    by_team = {teams.team_key(result.lms_name): result for result in from_moodle}
    by_id = {result.lms_id: result for result in from_moodle}
    others = {result.learner: result for result in results if result.lms != "Moodle"}
    by_roster = {p.ids.get("participant"): others[p.learner] for p in batch.roster if p.learner in others}
    identifier, name_column, credits = sheet.column("identifier") or 0, teams.name_column(sheet) or 0, []
    for row in sheet.rows:
        if not (number_of_row := participant(row[identifier])):
            continue
        if team_column is not None:
            result = by_team.get(teams.team_key(row[team_column]))
        elif (result := by_id.get(number_of_row)) and not teams.could_be(
            result.lms_name, row[identifier], row[name_column]
        ):
            result = None
        if result := result or by_roster.get(number_of_row):
            credits.append(Credit(row, number_of_row, row[name_column].strip(), result))
    return credits


def _comment(result: Result, score: Score) -> str:
    lines = []
    for name, criterion in result.criteria.items():
        part = score.criteria[name]
        points = f" ({number(part.earned)} of {number(part.possible)})" if score.stages else ""
        lines.append(f"{criterion.title}: {criterion.verdict.replace('_', ' ')}{points}")
    lines += [f"{part.title}: {number(part.earned)} of {number(part.possible)}" for part in score.stages.values()]
    return "; ".join(lines)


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
