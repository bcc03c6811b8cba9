"""Who is enrolled, and which submission is whose."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from rlbase.errors import UsageError
from rlgrade.intake.names import folded
from rlgrade.intake.spreadsheet import Spreadsheet, key, read_spreadsheet
from rlgrade.intake.teams import team_column, team_key
from rlgrade.results import Person

FULL_NAME = ("name", "full name", "student", "student name", "learner name")
FIRST_NAME, LAST_NAME = ("first name", "firstname", "given name"), ("last name", "lastname", "surname", "family name")
IDS = (
    "learner",
    "id",
    "identifier",
    "github username",
    "username",
    "sid",
    "student id",
    "user id",
    "id number",
    "orgdefinedid",
    "sis user id",
    "sis login id",
    "login",
    "email",
    "email address",
)
KNOWN_TITLES = {*FULL_NAME, *FIRST_NAME, *LAST_NAME, *IDS, "section"}
# These systems' ids are small numbers, which another column could equal by chance.
ONLY_COLUMNS = {"Canvas": ("id", "user id"), "Moodle": ("participant",), "Brightspace": ("learner",)}
NOT_PEOPLE = ("points possible", "student test", "test student")


def participant(cell: str) -> str | None:
    """The number in a Moodle worksheet's "Participant 12", in any language."""
    match = re.fullmatch(r"\D+?(\d+)", cell.strip())
    return match[1] if match else None


def read_roster(path: Path, moodle_names: Iterable[str] = ()) -> list[Person]:
    """The people in a CSV file. If the names in a Moodle download are those of its teams, each gets their team."""
    sheet = read_spreadsheet(path, KNOWN_TITLES)
    sheet.header = ["OrgDefinedId" if key(title) == "org defined id" else title for title in sheet.header]
    teams = team_column(sheet, moodle_names)
    identifier = sheet.column("identifier") or 0
    participants = [participant(row[identifier]) for row in sheet.rows]
    first_title = key(sheet.header[identifier])
    is_worksheet = len(sheet.header) > 5 and 2 * sum(map(bool, participants)) > len(participants)
    is_worksheet &= first_title in ("identifier", "id") or first_title not in KNOWN_TITLES
    if not is_worksheet and sheet.column(*KNOWN_TITLES - {"section"}) is None:
        raise UsageError(f"{path} has no column for a name or an id, such as Name, ID, Username or Email.")
    people: list[Person] = []
    for row, number in zip(sheet.rows, participants, strict=True):
        # Brightspace puts a # before each id, to keep it text.
        ids = {title: cell for title in IDS if (cell := _cell(sheet, row, title).removeprefix("#"))}
        parts = f"{_cell(sheet, row, *FIRST_NAME)} {_cell(sheet, row, *LAST_NAME)}".strip()
        name = _cell(sheet, row, *FULL_NAME) or parts
        if is_worksheet and number:
            ids["participant"], name = number, name or row[1].strip()
        if (name or ids) and key(name) not in NOT_PEOPLE:
            section, team = _cell(sheet, row, "section"), "" if teams is None else row[teams].strip()
            people.append(Person(name=name or next(iter(ids.values())), ids=ids, section=section, team=team))
    if not people:
        raise UsageError(f"{path} lists nobody.")
    # A learner who is in two sections is listed twice.
    return list({(person.name, *person.ids.items()): person for person in people}.values())


def match(roster: list[Person], learners: dict[str, tuple[str, str, str]]) -> list[Person]:
    """The roster with each person's `learner`, from each learner's (system, id there, name). Doubt matches nobody."""
    people, waiting = [person.model_copy(update={"learner": None}) for person in roster], dict(learners)

    def pair(theirs: list[str], ours: dict[str, str]) -> None:
        counts, our_counts = Counter(theirs), Counter(ours.values())
        by_key = {one: person for one, person in zip(theirs, people, strict=True) if one and counts[one] == 1}
        for learner, one in ours.items():
            if our_counts[one] == 1 and one in by_key and by_key[one].learner is None:
                by_key[one].learner = learner
                del waiting[learner]

    if any(person.team for person in people):  # Moodle's ids are then those of groups, and no participant's.
        teams = {team_key(name): learner for learner, (system, _, name) in learners.items() if system == "Moodle"}
        for person in people:
            person.learner = teams.get(team_key(person.team)) if person.team else None
        waiting = {learner: known for learner, known in waiting.items() if known[0] != "Moodle"}
    for title in ("participant", *IDS):
        theirs = [_plain(person.ids.get(title, "")) for person in people]
        ours = {n: _plain(id_) for n, (system, id_, _) in waiting.items() if title in ONLY_COLUMNS.get(system, [title])}
        if title in ("github username", "username"):  # GitHub Classroom calls a repository <assignment>-<username>.
            ours = {learner: _longest_ending(one, set(theirs)) for learner, one in ours.items()}
        pair(theirs, ours)
    names = {learner: _words(name) for learner, (_, _, name) in learners.items()}
    unique = {name for name, count in Counter(names.values()).items() if count == 1}
    # Where the roster has the system's own ids, a namesake with another id is someone else.
    by_id = {system for system, titles in ONLY_COLUMNS.items() if any(p.ids.keys() & set(titles) for p in people)}
    by_id.discard("Brightspace")  # Its gradebook lacks the download's ids, so only namesakes need one typed in.
    ours = {n: names[n] for n, (system, _, _) in waiting.items() if names[n] in unique and system not in by_id}
    pair([_words(person.name) for person in people], ours)
    return people


def _cell(sheet: Spreadsheet, row: list[str], *titles: str) -> str:
    column = sheet.column(*titles)
    return "" if column is None else " ".join(row[column].split())


def _plain(identifier: str) -> str:
    """A spreadsheet takes a number's leading zeros, and may give it a decimal point."""
    return re.sub(r"^'?0*(\d+)([.,]0+)?$", r"\1", folded(identifier))


def _longest_ending(repository: str, usernames: set[str]) -> str:
    parts = repository.split("-")
    return next((name for start in range(len(parts)) if (name := "-".join(parts[start:])) in usernames), repository)


def _words(name: str) -> str:
    return " ".join(sorted(key(folded(name)).split()))
