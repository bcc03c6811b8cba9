"""Moodle's team submissions. Their folders look like a learner's, but hold the team's name and the group's id."""

import re
import unicodedata
from collections.abc import Iterable

from rlbase.spreadsheet import Spreadsheet, key

TEAM_TITLES = ("group", "team")
NAME_TITLES = ("full name", "name", "student")


def team_key(name: str) -> str:
    """Return a team's name without the characters that Moodle changes or drops in a folder's name."""
    kept = re.sub(r"""[&<>"`|':\\/*?]""", "", unicodedata.normalize("NFC", name))
    return " ".join(kept.replace("_", " ").casefold().split())


def team_column(sheet: Spreadsheet, download_names: Iterable[str]) -> int | None:
    """Return the column that names each person's team, or None if the download's names are not teams'.

    Without a known title, it is the column after the people's names that holds most of the download's names.
    """
    names = set(map(team_key, download_names)) - {""}
    hits = [len(names & {team_key(row[column]) for row in sheet.rows}) for column in range(len(sheet.header))]
    if (titled := sheet.column(*TEAM_TITLES)) is not None:
        return titled if hits[titled] else None
    people = name_column(sheet)
    best = max(range(len(hits)), key=lambda column: hits[column])
    return best if people is not None and best > people and hits[best] > hits[people] else None


def name_column(sheet: Spreadsheet) -> int | None:
    """Return the column of people's names. Without a known title it is the second, as in any Moodle worksheet."""
    titled = sheet.column(*NAME_TITLES)
    return 1 if titled is None and len(sheet.header) > 1 else titled


def could_be(download_name: str, identifier: str, full_name: str) -> bool:
    """Return whether a folder's name can be that of the person in a worksheet's row.

    Under blind marking, the folder is named after the identifier, such as "Participant".
    """
    if team_key(download_name) == team_key(identifier.rstrip("0123456789 ")):
        return True
    return key(download_name) == key(full_name) or bool(_name_parts(download_name) & _name_parts(full_name))


def _name_parts(name: str) -> set[str]:
    unaccented = "".join(
        char for char in unicodedata.normalize("NFKD", team_key(name)) if not unicodedata.combining(char)
    )
    return {part for part in key(unaccented).split() if len(part) > 1}
