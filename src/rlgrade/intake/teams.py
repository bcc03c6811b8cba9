"""Moodle's team submissions. Their folders look like a learner's, but hold the team's name and the group's id."""

import re
import unicodedata
from collections.abc import Iterable

from rlgrade.intake.spreadsheet import Spreadsheet, key

TEAM_TITLES = ("group", "team")
NAME_TITLES = ("full name", "name", "student")


def team_key(name: str) -> str:
    """A team's name without the characters that Moodle changes or drops in a folder's name."""
    kept = re.sub(r"""[&<>"`|':\\/*?]""", "", unicodedata.normalize("NFC", name))
    return " ".join(kept.replace("_", " ").casefold().split())


def team_column(sheet: Spreadsheet, download_names: Iterable[str]) -> int | None:
    """The column that names each person's team, if the download's names are teams'. It can have any title."""
    names = set(map(team_key, download_names)) - {""}
    found = [len(names & {team_key(row[column]) for row in sheet.rows}) for column in range(len(sheet.header))]
    if (titled := sheet.column(*TEAM_TITLES)) is not None:
        return titled if found[titled] else None
    people = name_column(sheet)
    best = max(range(len(found)), key=found.__getitem__)
    return best if people is not None and best > people and found[best] > found[people] else None


def name_column(sheet: Spreadsheet) -> int | None:
    """In a worksheet of any language, the full name follows the identifier."""
    titled = sheet.column(*NAME_TITLES)
    return 1 if titled is None and len(sheet.header) > 1 else titled


def could_be(download_name: str, identifier: str, full_name: str) -> bool:
    """Whether a folder's name can be that of the person in a worksheet's row. Marked blind, it is "Participant"."""
    if team_key(download_name) == team_key(identifier.rstrip("0123456789 ")):
        return True
    return key(download_name) == key(full_name) or bool(_name_parts(download_name) & _name_parts(full_name))


def _name_parts(name: str) -> set[str]:
    unaccented = "".join(
        char for char in unicodedata.normalize("NFKD", team_key(name)) if not unicodedata.combining(char)
    )
    return {part for part in key(unaccented).split() if len(part) > 1}
