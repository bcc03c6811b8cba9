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
    """`lines` are where the rows end in the file. Those of `short_lines` were padded to the header's length."""

    header: list[str]
    rows: list[list[str]]
    separator: str
    lines: list[int]
    short_lines: list[int]

    def column(self, *titles: str) -> int | None:
        keys = [key(cell) for cell in self.header]
        return next((keys.index(title) for title in titles if title in keys), None)


def key(title: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", title.casefold()))


def read_spreadsheet(path: Path, known_titles: Container[str]) -> Spreadsheet:
    """The header is the first row with the most known titles, or else the most cells."""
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

    def likeness(place: tuple[str, int]) -> tuple[int, int]:
        cells = [cell for cell in readings[place[0]][place[1]][1] if cell.strip()]
        return sum(key(cell) in known_titles for cell in cells), len(cells)

    places = [(separator, n) for separator, rows in readings.items() for n in range(min(len(rows), ROWS_ABOVE_HEADER))]
    if not places:
        raise UsageError(f"{path} is empty.")
    separator, start = max(places, key=likeness)
    (_, header), *rows = readings[separator][start:]
    if _rows(f"{text}\nend", separator)[-1][1] != ["end"]:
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
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, row) for row in reader if any(cell.strip() for cell in row)]
