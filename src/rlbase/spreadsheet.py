"""A CSV file as spreadsheets save it: any usual separator, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from rlbase.errors import UsageError

MAX_MB = 16
ROWS_ABOVE_HEADER = 20


@dataclass
class Spreadsheet:
    """The header and rows of a CSV file.

    `lines` has the line of the file at which each row ends. The rows at `short_lines` had too few cells, and were
    padded to the header's length.
    """

    header: list[str]
    rows: list[list[str]]
    separator: str
    lines: list[int]
    short_lines: list[int]

    def column(self, *titles: str) -> int | None:
        """Return the index of the first of `titles` that the header has, or None. Give each title as a `key`."""
        keys = [key(cell) for cell in self.header]
        return next((keys.index(title) for title in titles if title in keys), None)


def key(title: str) -> str:
    """Return a title in lower case and without punctuation, for comparing."""
    return " ".join(re.findall(r"[^\W_]+", title.casefold()))


def read_spreadsheet(path: Path, known_titles: Container[str]) -> Spreadsheet:
    """Read a CSV file, finding its separator and its header. Raises UsageError with what to correct.

    The header is the first row with the most `known_titles`, and among those, with the most cells.
    """
    if path.stat().st_size > MAX_MB * 2**20:
        raise UsageError(f"{path} is larger than the limit of {MAX_MB} MB.")
    try:
        text = path.read_bytes().decode("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        readings = {separator: _rows(text, separator) for separator in ",;\t|"}
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 text. In a spreadsheet, save it as CSV UTF-8.") from None
    except csv.Error as error:
        raise UsageError(f"{path} cannot be read as CSV: {error}. Look for a quote that is not closed.") from None

    def likeness_to_header(place: tuple[str, int]) -> tuple[int, int]:
        separator, index = place
        _, row = readings[separator][index]
        cells = [cell for cell in row if cell.strip()]
        return sum(key(cell) in known_titles for cell in cells), len(cells)

    places = [(separator, n) for separator, rows in readings.items() for n in range(min(len(rows), ROWS_ABOVE_HEADER))]
    if not places:
        raise UsageError(f"{path} is empty.")
    separator, start = max(places, key=likeness_to_header)
    (_, header), *rows = readings[separator][start:]
    # A quote that is still open at the end of the file would swallow one more line.
    _, added_row = _rows(f"{text}\nend", separator)[-1]
    if added_row != ["end"]:
        raise UsageError(f"{path} has a quote that is never closed.")
    for line, row in rows:
        if any(cell.strip() for cell in row[len(header) :]):
            advice = f"Put quotes around a cell that holds {separator!r}."
            raise UsageError(f"{path}, line {line}: the row of {row[0]} has more cells than the header. {advice}")
    body = {line: row + [""] * (len(header) - len(row)) for line, row in rows if row != header}
    width = max(index for index, title in enumerate(header, start=1) if title.strip())
    short = [line for line, row in rows if len(row) < width]
    return Spreadsheet(header, list(body.values()), separator, list(body), short)


def _rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Return the rows that are not empty, each after the number of the line at which it ends."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, row) for row in reader if any(cell.strip() for cell in row)]
