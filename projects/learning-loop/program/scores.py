"""Reading anyone's scores, and the ranges to normalise them by."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from rlbase.errors import UsageError
from rlgrade.intake.spreadsheet import key, read_spreadsheet

# For each algorithm, rows of task, seed and score. None is a failure.
Episodes = dict[str, list[tuple[str, str, float | None]]]
Ranges = dict[str, tuple[float, float]]
# Of several titles for one column, the first that the file has is used.
TITLES = {
    "algorithm": ("algorithm", "algo", "method", "agent"),
    "task": ("task", "environment", "env", "env id", "game"),
    "seed": ("seed", "run"),
    "score": ("score", "return", "reward"),
    "episode": ("episode",),
    "status": ("status", "state"),
    "low": ("low", "min"),
    "high": ("high", "max"),
}
FAILED = {"fail", "failed", "crash", "crashed", "error", "killed"}
NO_SCORE = {"", "nan", "na", "n/a", "none", "null", "inf", "infinity", *FAILED}
MAX_ROWS, MAX_ALGORITHMS, MAX_TASKS, MAX_RUNS, MAX_SIZE = 200_000, 20, 200, 10_000, 1e100
SUMMARY_ROWS = {"mean", "average", "avg", "median", "std", "sd", "total", "all"}
PROBLEMS_SHOWN = 10
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass
class Columns:
    """Some columns of a file, with all that is wrong in them, so that one message can list it."""

    path: Path
    separator: str
    lines: list[int]
    cells: dict[str, list[str]]
    others: dict[str, list[str]]
    problems: list[tuple[int, str]]

    def names(self, column: str) -> list[str]:
        spellings: dict[str, tuple[str, int]] = {}
        for line, name in zip(self.lines, self.cells[column], strict=True):
            spelling, first_line = spellings.setdefault(name.casefold(), (name, line))
            if not name:
                self.problems.append((line, f"the {column} is empty"))
            elif name != spelling:
                self.problems.append(
                    (line, f"the {column} {name!r} is {spelling!r} on line {first_line}; spell it one way")
                )
        return self.cells[column]

    def numbers(self, column: str, may_fail: bool = False) -> list[float | None]:
        texts = [text.replace("−", "-") for text in self.cells[column]]
        mark = "." if any("." in text for text in texts) else ","
        marked = [text for text in texts if mark in text]
        # Spreadsheets that separate by semicolons have a decimal comma, and the others a decimal point.
        doubtful = (mark == ",") != (self.separator == ";") and all(map(_THOUSANDS.fullmatch, marked))
        values: list[float | None] = []
        for line, text in zip(self.lines, texts, strict=True):
            number = text.replace(mark, "?" if doubtful else ".")
            values.append(float(number) if _NUMBER.fullmatch(number) else None)
            if abs(values[-1] or 0) > MAX_SIZE:
                self.problems.append((line, f"the {column} {text[:40]} is past the limit of {MAX_SIZE:g}"))
            elif values[-1] is None and not (may_fail and text.casefold().lstrip("+-#") in NO_SCORE):
                advice = " that can be read in one way; use one decimal mark, and none for thousands"
                self.problems.append(
                    (line, f"the {column} {text[:40]!r} is not a number{advice * ('?' in number or ',' in text)}")
                )
        return values

    def other(self, column: str) -> list[str]:
        """A column that a file may lack."""
        found = (cells for title, cells in self.others.items() if key(title) in TITLES[column])
        return next(found, [""] * len(self.lines))

    def require_sound(self) -> None:
        if self.problems:
            lines = [
                f"{self.path}, line {line}: {problem}." for line, problem in sorted(self.problems)[:PROBLEMS_SHOWN]
            ]
            more = len(self.problems) - len(lines)
            raise UsageError("\n".join(lines + [f"And {more} more."] * bool(more)))


def read_scores(path: Path) -> Episodes:
    table = _read(path, "algorithm", "task", "seed", "score")
    # A spreadsheet writes a column with a gap in it as 1.0, 2.0 and so on.
    seeds = [re.sub(r"^0*(\d+?)([.,]0*)?$", r"\1", seed) for seed in table.names("seed")]
    keys = list(zip(table.names("algorithm"), table.names("task"), seeds, strict=True))
    scores = table.numbers("score", may_fail=True)
    _note_rows_that_are_no_episodes(table, keys)
    table.require_sound()
    episodes: Episodes = {}
    for (algorithm, task, seed), score, status in zip(keys, scores, table.other("status"), strict=True):
        episodes.setdefault(algorithm, []).append((task, seed, None if status.casefold() in FAILED else score))
    tasks = tasks_of(episodes)
    _limit(path, len(episodes), MAX_ALGORITHMS, "algorithms")
    _limit(path, len(tasks), MAX_TASKS, "tasks")
    for algorithm, own in episodes.items():
        runs = Counter(task for task, _ in {row[:2] for row in own})
        _limit(path, runs.total(), MAX_RUNS, "runs of one algorithm")
        if thin := next((task for task in tasks if runs[task] < 2), None):
            advice = (
                "Each algorithm needs two seeds or more on every task. Give a failed run a row with an empty score."
            )
            raise UsageError(f"{path}: {algorithm!r} has {'one run' if runs[thin] else 'no run'} of {thin!r}. {advice}")
    return episodes


def _note_rows_that_are_no_episodes(table: Columns, keys: list[tuple[str, str, str]]) -> None:
    """Averaging a learning curve or a sweep, or counting a spreadsheet's mean as a run, would mislead silently."""
    first_rows: dict[tuple[str, ...], int] = {}
    for row, (line, run, episode) in enumerate(zip(table.lines, keys, table.other("episode"), strict=True)):
        first = first_rows.setdefault((*run, episode), row)
        if run[2].casefold() in SUMMARY_ROWS:
            table.problems.append((line, f"the seed {run[2]!r} looks like a summary of other rows; remove it"))
        elif title := next((t for t, cells in table.others.items() if t and cells[row] != cells[first]), None):
            advice = "keep one, or name the algorithms apart, or if they are episodes number them in a column 'episode'"
            table.problems.append((line, f"this run is on line {table.lines[first]} with another {title!r}; {advice}"))


def read_ranges(path: Path, episodes: Episodes) -> Ranges:
    table, ranges = _read(path, "task", "low", "high"), Ranges()
    rows = zip(table.lines, table.names("task"), table.numbers("low"), table.numbers("high"), strict=True)
    for line, task, low, high in rows:
        if low is None or high is None:
            continue
        if not high - low > 1 / MAX_SIZE:
            table.problems.append((line, "high is not above low"))
        elif ranges.setdefault(task.casefold(), (low, high)) != (low, high):
            table.problems.append((line, f"{task!r} has another range above"))
    table.require_sound()
    if missing := [task for task in tasks_of(episodes) if task.casefold() not in ranges]:
        raise UsageError(f"{path} has no range for {', '.join(map(repr, missing[:PROBLEMS_SHOWN]))}.")
    return {task: ranges[task.casefold()] for task in tasks_of(episodes)}


def tasks_of(episodes: Episodes) -> list[str]:
    return sorted({row[0] for rows in episodes.values() for row in rows})


def _read(path: Path, *columns: str) -> Columns:
    sheet = read_spreadsheet(path, {title for column in columns for title in TITLES[column]})
    if not sheet.rows:
        raise UsageError(f"{path} has no rows under its titles.")
    _limit(path, len(sheet.rows), MAX_ROWS, "rows")
    keys, cells = list(map(key, sheet.header)), {}
    others = {
        title: [" ".join(unicodedata.normalize("NFC", row[index]).split()) for row in sheet.rows]
        for index, title in enumerate(sheet.header)
    }
    for column in columns:
        if (index := sheet.column(*TITLES[column])) is None:
            found = ", ".join(repr(title[:40]) for title in sheet.header[:12])
            raise UsageError(f"{path} has no column {column!r}. It needs {', '.join(columns)}, and has {found}.")
        if keys.count(keys[index]) > 1:
            raise UsageError(f"{path} has two columns titled {sheet.header[index]!r}. Keep one.")
        cells[column] = others.pop(sheet.header[index])
    short = [(line, "the row has fewer cells than the header") for line in sheet.short_lines]
    return Columns(path, sheet.separator, sheet.lines, cells, others, short)


def _limit(path: Path, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UsageError(f"{path} has {count:,} {what}, and the limit is {limit:,}.")
