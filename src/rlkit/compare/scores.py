"""Reading a CSV file of scores, and one of the ranges to normalise them by."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from rlbase.errors import UsageError
from rlbase.spreadsheet import key, read_spreadsheet

# For each algorithm, rows of task, seed and score. None is a failure.
Episodes = dict[str, list[tuple[str, str, float | None]]]
# For each task, the scores that become 0 and 1.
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
MAX_ROWS = 200_000
MAX_ALGORITHMS = 20
MAX_TASKS = 200
MAX_RUNS = 10_000
MAX_SIZE = 1e100
SUMMARY_ROWS = {"mean", "average", "avg", "median", "std", "sd", "total", "all"}
PROBLEMS_SHOWN = 10
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass
class _Columns:
    """The columns of a file: the required ones in `cells`, and the rest in `others`.

    Whatever is wrong is collected in `problems`, so that one message can list it all.
    """

    path: Path
    separator: str
    lines: list[int]
    cells: dict[str, list[str]]
    others: dict[str, list[str]]
    problems: list[tuple[int, str]]

    def names(self, column: str) -> list[str]:
        """Return a column of names, and note any that is empty or is spelt with two kinds of capitals."""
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
        """Return a column of numbers. With `may_fail`, a cell that stands for a failure is None, and no problem."""
        texts = [text.replace("−", "-") for text in self.cells[column]]
        mark = "." if any("." in text for text in texts) else ","
        marked = [text for text in texts if mark in text]
        # Spreadsheets that separate by semicolons have a decimal comma, and the others a decimal point.
        usual_mark = "," if self.separator == ";" else "."
        could_be_thousands = mark != usual_mark and all(map(_THOUSANDS.fullmatch, marked))
        values: list[float | None] = []
        for line, text in zip(self.lines, texts, strict=True):
            number = text.replace(mark, "?" if could_be_thousands else ".")
            value = float(number) if _NUMBER.fullmatch(number) else None
            values.append(value)
            is_failure = may_fail and text.casefold().lstrip("+-#") in NO_SCORE
            if value is not None and abs(value) > MAX_SIZE:
                self.problems.append((line, f"the {column} {text[:40]} is past the limit of {MAX_SIZE:g}"))
            elif value is None and not is_failure:
                problem = f"the {column} {text[:40]!r} is not a number"
                if "?" in number or "," in text:
                    problem += " that can be read in one way; use one decimal mark, and none for thousands"
                self.problems.append((line, problem))
        return values

    def optional(self, column: str) -> list[str]:
        """Return a column that the file may lack, in which case its cells are empty."""
        found = (cells for title, cells in self.others.items() if key(title) in TITLES[column])
        return next(found, [""] * len(self.lines))

    def require_sound(self) -> None:
        """Raise UsageError if any problem has been noted."""
        if self.problems:
            lines = [
                f"{self.path}, line {line}: {problem}." for line, problem in sorted(self.problems)[:PROBLEMS_SHOWN]
            ]
            if len(self.problems) > PROBLEMS_SHOWN:
                lines.append(f"And {len(self.problems) - PROBLEMS_SHOWN} more.")
            raise UsageError("\n".join(lines))


def read_scores(path: Path) -> Episodes:
    """Read a file with the columns algorithm, task, seed and score. Raises UsageError for a malformed one."""
    table = _read(path, "algorithm", "task", "seed", "score")
    # A spreadsheet writes a column with a gap in it as 1.0, 2.0 and so on.
    seeds = [re.sub(r"^0*(\d+?)([.,]0*)?$", r"\1", seed) for seed in table.names("seed")]
    keys = list(zip(table.names("algorithm"), table.names("task"), seeds, strict=True))
    scores = table.numbers("score", may_fail=True)
    _note_rows_that_are_no_episodes(table, keys)
    table.require_sound()
    episodes: Episodes = {}
    for (algorithm, task, seed), score, status in zip(keys, scores, table.optional("status"), strict=True):
        episodes.setdefault(algorithm, []).append((task, seed, None if status.casefold() in FAILED else score))
    _check_counts(path, episodes)
    return episodes


def _check_counts(path: Path, episodes: Episodes) -> None:
    """Raise UsageError if a limit is passed, or an algorithm has fewer than two runs of a task."""
    tasks = tasks_of(episodes)
    _require_at_most(path, len(episodes), MAX_ALGORITHMS, "algorithms")
    _require_at_most(path, len(tasks), MAX_TASKS, "tasks")
    for algorithm, rows in episodes.items():
        distinct_runs = {(task, seed) for task, seed, _ in rows}
        runs = Counter(task for task, _ in distinct_runs)
        _require_at_most(path, runs.total(), MAX_RUNS, "runs of one algorithm")
        for task in tasks:
            if runs[task] < 2:
                raise UsageError(
                    f"{path}: {algorithm!r} has {'one run' if runs[task] else 'no run'} of {task!r}. Each algorithm "
                    "needs two seeds or more on every task. Give a failed run a row with an empty score."
                )


def _note_rows_that_are_no_episodes(table: _Columns, keys: list[tuple[str, str, str]]) -> None:
    """Note the rows of a learning curve, a sweep or a spreadsheet's summary. Averaging those would mislead."""
    first_rows: dict[tuple[str, ...], int] = {}
    for row, (line, run, episode) in enumerate(zip(table.lines, keys, table.optional("episode"), strict=True)):
        first = first_rows.setdefault((*run, episode), row)
        _, _, seed = run
        differing = [title for title, cells in table.others.items() if title and cells[row] != cells[first]]
        if seed.casefold() in SUMMARY_ROWS:
            table.problems.append((line, f"the seed {seed!r} looks like a summary of other rows; remove it"))
        elif differing:
            title = differing[0]
            advice = "keep one, or name the algorithms apart, or if they are episodes number them in a column 'episode'"
            table.problems.append((line, f"this run is on line {table.lines[first]} with another {title!r}; {advice}"))


def read_ranges(path: Path, episodes: Episodes) -> Ranges:
    """Read a file with the columns task, low and high, and return the range of each task in `episodes`."""
    table = _read(path, "task", "low", "high")
    ranges: Ranges = {}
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
    """Return the names of all tasks, sorted."""
    return sorted({row[0] for rows in episodes.values() for row in rows})


def _read(path: Path, *columns: str) -> _Columns:
    sheet = read_spreadsheet(path, {title for column in columns for title in TITLES[column]})
    if not sheet.rows:
        raise UsageError(f"{path} has no rows under its titles.")
    _require_at_most(path, len(sheet.rows), MAX_ROWS, "rows")
    keys = [key(title) for title in sheet.header]
    cells = {}
    others = {
        title: [" ".join(unicodedata.normalize("NFC", row[index]).split()) for row in sheet.rows]
        for index, title in enumerate(sheet.header)
    }
    for column in columns:
        index = sheet.column(*TITLES[column])
        if index is None:
            found = ", ".join(repr(title[:40]) for title in sheet.header[:12])
            raise UsageError(f"{path} has no column {column!r}. It needs {', '.join(columns)}, and has {found}.")
        if keys.count(keys[index]) > 1:
            raise UsageError(f"{path} has two columns titled {sheet.header[index]!r}. Keep one.")
        cells[column] = others.pop(sheet.header[index])
    short = [(line, "the row has fewer cells than the header") for line in sheet.short_lines]
    return _Columns(path, sheet.separator, sheet.lines, cells, others, short)


def _require_at_most(path: Path, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UsageError(f"{path} has {count:,} {what}, and the limit is {limit:,}.")
