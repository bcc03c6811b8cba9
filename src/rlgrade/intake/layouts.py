"""How each LMS names what is in its download. A reader claims the entries that it recognises."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from os.path import commonprefix

import yaml
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from rlbase.errors import UsageError
from rlbase.formats import explain
from rlgrade.intake.nodes import Node

CANVAS = re.compile(
    r"(?:(?P<late>LATE_)?anon_(?P<anonymous>[^_]+)|(?P<name>.*?)(?P<tardy>_LATE)?_(?P<id>\d+))"
    r"_(?:(?P<attachment>\d+)_(?P<file>.+)|(?P<entry>(?:text|link)\.html))",
    re.DOTALL,
)
# Only on kinds of file that a submission needs by name: data-1.csv and data-2.csv are two files.
RESUBMITTED = re.compile(r"(-(\d{1,3}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}))+(?=\.(py|ipynb|md|toml|json|zip)$)")
# The team of those who are in no group has no id.
MOODLE = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)", re.DOTALL)
BLACKBOARD = re.compile(r"(?P<who>.+?)_attempt_(?P<when>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)", re.DOTALL)
BRIGHTSPACE = re.compile(
    r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- (?P<day>(?:(?! - ).){0,30}\d{4}(?:(?! - ).){0,12}?),? "
    r"(?P<hour>\d{1,2})[._h]?(?P<minute>\d\d)(?: ?(?P<half>[AP]M))?(?: - (?P<file>.+))?",
    re.DOTALL | re.IGNORECASE,
)
BRIGHTSPACE_DAYS = ("%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%Y-%m-%d")
BRIGHTSPACE_INDEX = "index.html"
RECEIPT = re.compile(r"\w+: *(?P<name>.+) \((?P<username>[^()]+)\)")
GRADESCOPE_METADATA = "submission_metadata.yml"
MAX_METADATA_MB = 64


@dataclass
class Claim:
    """An entry of the download is `who`'s. Their latest `attempt` is graded, with the latest `version` of each file.

    `identity` joins entries whose `who` can differ. `feedback_name` is what the system needs a report to be called.
    """

    entry: Node
    system: str
    who: str
    name: str
    lms_id: str
    nodes: list[Node] = field(default_factory=list)
    attempt: str = ""
    version: int = 0
    note: str = ""
    unused: str = ""
    identity: str = ""
    feedback_name: str = ""


def canvas(entries: list[Node]) -> Iterator[Claim]:
    matches = [
        (entry, match) for entry in entries if entry.kind != "folder" and (match := CANVAS.fullmatch(entry.name))
    ]
    # Two attachments never share an id, so lab_2026_03_one.zip and lab_2026_03_two.zip are two learners' own zips.
    zips = Counter((match["id"], match["attachment"]) for entry, match in matches if entry.is_zip and match["id"])
    for entry, match in matches:
        if zips[match["id"], match["attachment"]] < 2:
            name, lms_id = ("anon", match["anonymous"]) if match["anonymous"] else (match["name"], match["id"])
            file = entry.called(RESUBMITTED.sub("", match["file"] or match["entry"]))
            who, attachment = f"{name}_{lms_id}", match["attachment"]
            claim = Claim(entry, "Canvas", who, who, lms_id, [file], version=int(attachment or 0))
            claim.note = "Canvas marks this as late." if match["late"] or match["tardy"] else ""
            claim.feedback_name = f"{who}_{attachment}_feedback.html" if attachment else ""
            yield claim


def moodle(entries: list[Node]) -> Iterator[Claim]:
    for entry in entries:
        if match := MOODLE.fullmatch(entry.name):
            whole = entry.kind == "folder" and not match["file"]
            nodes = list(entry.children()) if whole else [entry.called(match["file"] or entry.name)]
            who = f"{match['name']}_{match['id']}" if match["id"] else match["name"]
            yield Claim(entry, "Moodle", who, match["name"], match["id"] or match["name"], nodes)


def brightspace(entries: list[Node]) -> Iterator[Claim]:
    """Each attempt is a folder, or files with a common start, named after the user's id, their name and the time."""
    for entry in entries:
        if not (match := BRIGHTSPACE.fullmatch(entry.name)):
            continue
        attempt_name = entry.name.removesuffix(f" - {match['file']}") if match["file"] else entry.name
        nodes = [entry.called(match["file"])] if match["file"] else list(entry.children())
        claim = Claim(entry, "Brightspace", f"{match['name']}_{match['id']}", match["name"], match["id"], nodes)
        claim.identity, claim.attempt = match["id"], _brightspace_time(match)
        claim.feedback_name = f"{attempt_name} - feedback.html" if match["file"] else f"{attempt_name}/feedback.html"
        if not claim.attempt and not match["file"]:
            claim.nodes = [entry]  # The attempts lie side by side, and the most complete is taken.
            claim.note = "The dates in the download cannot be read, so of several attempts the most complete is graded."
        yield claim


def _brightspace_time(match: re.Match[str]) -> str:
    """The time of an attempt in a form that sorts, or "" if it is written in a way that we do not know."""
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].upper() == "PM" else 0)
    day = " ".join(re.sub("[,.]", " ", match["day"]).replace("Sept ", "Sep ").split())
    for form in BRIGHTSPACE_DAYS:
        with suppress(ValueError):
            return f"{datetime.strptime(day, form):%Y-%m-%d} {hour:02}:{match['minute']}"
    return ""


def blackboard(entries: list[Node]) -> Iterator[Claim]:
    """Both the assignment and the username can hold underscores, so a receipt is asked where one ends."""
    matches = [(entry, match) for entry in entries if (match := BLACKBOARD.fullmatch(entry.name))]
    everyone = {match["who"] for _, match in matches}
    assignment = commonprefix(sorted(everyone)).rpartition("_")[0] + "_"  # noqa: RUF071
    names = {}
    for entry, match in matches:
        first_line = b"" if match["file"] else next(iter(entry.chunks()), b"")[:300]
        receipt = RECEIPT.match(first_line.decode("utf-8-sig", errors="replace"))
        if receipt and match["who"].endswith(f"_{receipt['username']}"):
            names[match["who"]] = receipt["name"]
            assignment = min(assignment, match["who"].removesuffix(receipt["username"]), key=len)
    for entry, match in matches:
        username = match["who"].removeprefix(assignment)
        claim = Claim(entry, "Blackboard", username, names.get(match["who"], username), username, attempt=match["when"])
        claim.nodes, claim.unused = ([entry.called(match["file"])], "") if match["file"] else ([], "it is a receipt")
        yield claim


class _Submitter(BaseModel):
    name: str = Field("", alias=":name")
    sid: str = Field("", alias=":sid")
    email: str = Field("", alias=":email")


class _Record(BaseModel):
    submitters: list[_Submitter] = Field([], alias=":submitters")
    created_at: str = Field("", alias=":created_at")


def gradescope(entries: list[Node]) -> Iterator[Claim]:
    """Each member of a group gets the group's files. A folder that the metadata lacks is left to be a plain one."""
    if not (metadata := next((entry for entry in entries if entry.name == GRADESCOPE_METADATA), None)):
        return
    if metadata.size > MAX_METADATA_MB * 2**20:
        raise UsageError(f"{GRADESCOPE_METADATA} is larger than the limit of {MAX_METADATA_MB} MB.")
    try:
        # This loader builds text alone, so an id keeps its leading zeros and Ruby's tags do nothing.
        records = TypeAdapter(dict[str, _Record]).validate_python(yaml.load(metadata.read(), yaml.CBaseLoader))
        times = {folder: _in_utc(record.created_at) for folder, record in records.items()}
    except (ValueError, yaml.YAMLError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise UsageError(f"{GRADESCOPE_METADATA} cannot be read: {cause}") from None
    for entry in (entry for entry in entries if entry.kind == "folder" and entry.name in records):
        submitters = records[entry.name].submitters
        note = f"Handed in by a group of {len(submitters)}." * (len(submitters) > 1)
        for person in submitters:
            lms_id = next((key for key in (person.sid, person.email) if key not in ("", "~", "null")), entry.name)
            who, nodes = f"{person.name}_{lms_id}", list(entry.children())
            yield Claim(entry, "Gradescope", who, person.name or who, lms_id, nodes, times[entry.name], note=note)


def _in_utc(text: str) -> str:
    if not text:
        return ""
    moment = datetime.fromisoformat(re.sub(" +(?=[Z+-])", "", text))
    return f"{moment.astimezone(UTC) if moment.tzinfo else moment:%Y-%m-%d %H:%M:%S} UTC"


# Canvas is last, because its pattern is the loosest.
READERS = (gradescope, moodle, brightspace, blackboard, canvas)
