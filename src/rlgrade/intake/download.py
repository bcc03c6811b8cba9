"""Who is in a download. Each of its entries goes to a learner, or is listed with a reason."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rlbase.errors import UsageError
from rlgrade.course import MODEL, SUBMISSION_FILES
from rlgrade.intake.layouts import BRIGHTSPACE_INDEX, GRADESCOPE_METADATA, READERS, Claim
from rlgrade.intake.names import folded, learner_id
from rlgrade.intake.nodes import Node, folder_of, in_zip, on_disk

MAX_WRAPPING_FOLDERS = 3
EXPECTED = "Give an LMS download, or a folder or zip with a folder or zip for each learner."


@dataclass
class HandIn:
    """`lms_id` is what the `system` knows the learner by. In a plain folder, it is their folder's name.

    A roster can replace `name`, and `lms_name` stays as in the download. `feedback_name` is as in `Claim`.
    """

    name: str
    root: Node
    system: str = ""
    lms_id: str = ""
    notes: list[str] = field(default_factory=list)
    feedback_name: str = ""

    def __post_init__(self) -> None:
        self.lms_name = self.name


@dataclass
class Download:
    learners: dict[str, HandIn]
    unused: dict[str, str]

    @property
    def layout(self) -> str:
        return " and ".join(sorted({hand_in.system or "plain folders" for hand_in in self.learners.values()}))


@contextmanager
def open_download(path: Path, out: Path | None = None) -> Iterator[Download]:
    """Submissions can be read until the block ends."""
    with ExitStack() as stack:
        source, results = path.resolve(), out and out.resolve()
        if not source.exists():
            raise UsageError(f"There is no {path}. {EXPECTED}")
        if source.is_dir():
            if results and _is_among_submissions(results, source):
                raise UsageError(f"--out {out} would put results among the submissions. Choose another folder.")
            entries = [entry for entry in on_disk(source).children() if source / entry.name != results]
        elif source.is_file():
            entries = list(in_zip(stack.enter_context(source.open("rb")), str(path), UsageError).children())
        else:
            raise UsageError(f"{path} is neither a folder nor a zip. {EXPECTED}")
        download = _sort_out(_unwrapped(entries, zipped=source.is_file()), path)
        if not download.learners:
            raise UsageError(f"{path} holds no submissions. {EXPECTED}")
        yield download


def _is_among_submissions(out: Path, source: Path) -> bool:
    """A folder of its own beside the learners' is fine."""
    if out.parent == source:
        return out.is_dir() and not (out / ".grading.lock").exists() and any(out.iterdir())
    return out.is_relative_to(source)


def _unwrapped(entries: list[Node], zipped: bool) -> list[Node]:
    """A download often lies inside one folder. On disk, that is as likely to be a class of one."""
    for _ in range(MAX_WRAPPING_FOLDERS):
        own = [entry for entry in entries if not entry.is_clutter and (entry.kind == "folder" or entry.is_zip)]
        if len(own) != 1 or own[0].kind != "folder" or _claims(entries):
            break
        inside = list(own[0].children())
        names = {entry.name for entry in inside}
        holds_learners = any((entry.kind == "folder" or entry.is_zip) and not entry.is_clutter for entry in inside)
        is_a_class = (zipped or own[0].name.endswith("submissions")) and holds_learners
        if names & {*SUBMISSION_FILES, "projects"} or not (is_a_class or _claims(inside)):
            break
        entries = [entry for entry in entries if entry is not own[0]] + inside
    return entries


def _claims(entries: list[Node]) -> list[Claim]:
    claims: list[Claim] = []
    for reader in READERS:
        taken = {id(claim.entry) for claim in claims}
        claims += reader([entry for entry in entries if id(entry) not in taken and not entry.is_clutter])
    return claims


def _sort_out(entries: list[Node], path: Path) -> Download:
    entries = sorted(entries, key=lambda entry: entry.name)
    if any(entry.name in (MODEL, "learner_template") for entry in entries):
        raise UsageError(f"{path} is one submission. {EXPECTED}")
    claims, unused = _claims(entries), dict[str, str]()
    by_learner: dict[tuple[str, str], list[Claim]] = {}
    for claim in claims:
        by_learner.setdefault((claim.system, claim.identity or claim.who), []).append(claim)
    found = [
        (max(theirs, key=lambda claim: claim.attempt).who, _latest(theirs, unused)) for theirs in by_learner.values()
    ]
    claimed, spellings = {id(claim.entry) for claim in claims}, Counter(_stem(entry) for entry in entries)
    for entry in (entry for entry in entries if id(entry) not in claimed):
        if entry.is_clutter:
            unused[entry.name] = "it belongs to a tool or an operating system"
        elif entry.is_zip or entry.kind in ("folder", "a symbolic link"):
            name = _stem(entry) if spellings[_stem(entry)] == 1 else entry.name
            found.append((name, HandIn(name, folder_of(name, [entry]) if entry.is_zip else entry, lms_id=name)))
        elif entry.name == GRADESCOPE_METADATA:
            unused[entry.name] = "it says who handed in what"
        elif entry.name == BRIGHTSPACE_INDEX and any(claim.system == "Brightspace" for claim in claims):
            unused[entry.name] = "it is Brightspace's list of the submissions"
        else:
            unused[entry.name] = "it is in no learner's folder" if entry.kind == "file" else f"it is {entry.kind}"
    return Download(_by_id(found), unused)


def _stem(entry: Node) -> str:
    return entry.name[: -len(".zip")] if entry.is_zip else entry.name


def _latest(claims: list[Claim], unused: dict[str, str]) -> HandIn:
    attempts = sorted({claim.attempt for claim in claims})
    current = [claim for claim in claims if claim.attempt == attempts[-1]]
    notes = [claim.note for claim in current if claim.note]
    if len(attempts) > 1:
        notes.append(f"Of {len(attempts)} attempts, the latest is graded: {attempts[-1]}.")
    unused |= {claim.entry.name: f"{claim.name} made a later attempt" for claim in claims if claim not in current}
    unused |= {claim.entry.name: claim.unused for claim in claims if claim.unused}
    newest = {node.name: claim.version for claim in sorted(current, key=lambda c: c.version) for node in claim.nodes}
    nodes = []
    for claim in current:
        for node in claim.nodes:
            if claim.version == newest[node.name]:
                nodes.append(node)
            else:
                unused[claim.entry.name] = f"a later upload of {node.name} is graded"
                notes.append(f"{node.name} was uploaded more than once, and the latest is graded.")
    last = current[-1]
    feedback_name = max(current, key=lambda claim: claim.version).feedback_name
    return HandIn(
        last.name, folder_of(last.who, nodes), last.system, last.lms_id, list(dict.fromkeys(notes)), feedback_name
    )


def _by_id(found: list[tuple[str, HandIn]]) -> dict[str, HandIn]:
    spellings, learners = Counter(folded(who) for who, _ in found), dict[str, HandIn]()
    for who, hand_in in found:
        if (learner := learner_id(who, spellings[folded(who)] == 1)) in learners:
            raise UsageError(f"Two submissions are both called {who}. Move one away, or rename it.")
        learners[learner] = hand_in
    return dict(sorted(learners.items()))
