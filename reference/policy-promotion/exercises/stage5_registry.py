"""Stage 5: records that stay as they are, and a reference that moves only from where it was seen."""

from collections.abc import Iterator
from typing import Any

from rlgrade.author import Arguments, Cases, Rng, edges, exercise, shuffled, whole

from .stage1_manifest import Record, sha256, some_names

STORE_NOTE = (
    "The store starts with `holds`. Another process adds `rival_writes` after your first read, or just before your "
    "first create. 'returned' is your result, and 'stored' is what the name holds afterwards."
)
REFERENCE_NOTE = (
    "The reference starts at `version` and `artifact`. Another process deploys `rival_promotes` after your first read, "
    "or just before your first swap. 'returned' is your result, and 'deployed' lists what your swaps deployed."
)


def some_contents(rng: Rng, count: int) -> list[bytes]:
    return [name.encode() for name in some_names(rng, count)]


@exercise(stage=5, lesson="rl-13#Written once", through="write_to_store", note=STORE_NOTE)
def write_once(store: Record, name: str, content: bytes) -> Record:
    earlier = (store["rival_writes"] | store["holds"]).get(name)
    if earlier not in (None, content):
        raise ValueError
    return {"returned": earlier is None, "stored": content}


def writing(content: bytes, holds: Record, rival_writes: Record | None = None) -> Arguments:
    return {"store": {"holds": holds, "rival_writes": rival_writes or {}}, "name": "x", "content": content}


@write_once.cases
def a_name_is_written_once(rng: Rng) -> Cases:
    """New content gives True, the same content again False, and other content ValueError."""
    ours, theirs = some_contents(rng, 2)
    for holds in ({"other": theirs}, {"x": ours}, {"x": theirs}, {"x": b""}, {"x": ours + b"\n"}):
        yield writing(ours, holds)
    for holds in ({}, {"x": b""}, {"x": theirs}):
        yield writing(b"", holds)


@write_once.cases
def a_rivals_write_is_noticed(rng: Rng) -> Cases:
    """Another process may take the name between two of your calls. The same content then gives False, and other
    content ValueError."""
    ours, theirs = some_contents(rng, 2)
    for content in (theirs, ours):
        yield writing(ours, {}, rival_writes={"x": content})


@write_once.mistake(
    "Writing the same content again is an error.",
    hint="After a crash, the caller cannot know whether its write happened, and will try again.",
)
def retry_refused(store: Record, name: str, content: bytes) -> Any:
    if name in store["rival_writes"] | store["holds"]:
        raise ValueError
    return write_once(store, name, content)


@write_once.mistake(
    "Other content under a taken name is passed over in silence.",
    hint="The caller would believe that theirs is stored.",
)
def conflict_passed_over(store: Record, name: str, content: bytes) -> Any:
    earlier = store["rival_writes"] | store["holds"]
    return {"returned": name not in earlier, "stored": earlier.get(name, content)}


@write_once.mistake(
    "The function looks, and then acts as if nothing could have happened in between.",
    hint="One call of the interface does both at once. What does it return?",
    lesson="rl-13#Compare and swap",
)
def check_then_act(store: Record, name: str, content: bytes) -> Any:
    if name in store["holds"]:
        return write_once(store, name, content)
    return {"returned": True, "stored": store["rival_writes"].get(name, content)}


@exercise(stage=5, lesson="rl-13#Written once", may_use=["changed_fields"])
def damaged_files(listed: dict[str, str], files: dict[str, bytes]) -> list[str]:
    unmatched = set(listed.items()) ^ {(name, sha256(content)) for name, content in files.items()}
    return sorted({name for name, _ in unmatched})


def found_as(frozen: dict[str, bytes], files: dict[str, bytes]) -> Arguments:
    return {"listed": {name: sha256(content) for name, content in frozen.items()}, "files": files}


@damaged_files.cases
def every_damaged_file_is_named(rng: Rng) -> Cases:
    """The result is the sorted names that are missing, have another SHA-256, or are not listed."""
    a, b, c = some_contents(rng, 3)
    intact, twins = {"manifest": a, "weights": b}, {"copy": a, "manifest": a}
    for files in (
        intact,
        intact | {"weights": c},
        {"weights": b},
        intact | {"extra": c},
        {"manifest": b, "weights": a},
    ):
        yield found_as(intact, files)
    yield found_as({"b": a, "c": b, "empty": b""}, {"a": a, "c": c, "empty": b""})
    yield found_as(twins, twins)
    yield found_as(twins, {"manifest": a})
    yield found_as({"empty": b""}, {})
    yield found_as({}, dict.fromkeys(shuffled(rng, "abcdefgh"), b""))
    yield from edges.reordered(found_as(intact, intact), "files")


@damaged_files.mistake(name="one_side_unread")
def one_side_of_the_files_unread(listed: dict[str, str], files: dict[str, bytes]) -> Iterator[Any]:
    for read in (listed, files):
        yield [name for name in damaged_files(listed, files) if name in read]


@damaged_files.mistake(
    "Files are checked by name alone.",
    hint="A file can be there, and be another. What does the listing hold besides names?",
)
def contents_unread(listed: dict[str, str], files: dict[str, bytes]) -> Any:
    return sorted(listed.keys() ^ files.keys())


@exercise(stage=5, lesson="rl-13#Compare and swap", through="promote_on_reference", note=REFERENCE_NOTE)
def promote(reference: Record, decision: Record, artifact: str) -> Record:
    if (decision["decision"], decision["candidate"]) != ("accept", artifact):
        return {"returned": "refused", "deployed": []}
    if reference["version"] != decision["version"] or reference["rival_promotes"]:
        return {"returned": "stale", "deployed": []}
    return {"returned": "promoted", "deployed": [artifact]}


def promotion(
    old: str | None, new: str, version: int, /, verdict: str = "accept", moves: int = 0, **state: Any
) -> Arguments:
    """Return a case with a decision on `new` against `old` at `version`. The reference has made `moves` since."""
    reference = {"version": version + moves, "artifact": old, "rival_promotes": None} | state
    decision = {"decision": verdict, "candidate": new, "incumbent": old, "version": version}
    return {"reference": reference, "decision": decision, "artifact": new}


@promote.cases
def only_the_accepted_artifact_is_promoted(rng: Rng) -> Cases:
    """Unless the decision is 'accept' and is about this artifact, the result is 'refused' and nothing moves."""
    old, new, third = some_names(rng, 3)
    version = whole(rng, 1, 9)
    for verdict in ("accept", "reject", "inconclusive"):
        yield promotion(old, new, version, verdict)
    for artifact in (third, new + "0", new[:-1]):
        yield promotion(old, new, version) | {"artifact": artifact}
    yield promotion(None, new, 0)


@promote.cases
def stale_evidence_moves_nothing(rng: Rng) -> Cases:
    """If the reference has moved since the decision's version, even away and back, the result is 'stale'."""
    old, new, third = some_names(rng, 3)
    version = whole(rng, 1, 9)
    yield promotion(old, new, version, moves=1, artifact=third)
    yield promotion(old, new, version, moves=2)
    yield promotion(old, new, version, "reject", moves=2)
    yield promotion(None, new, 0, moves=1, artifact=third)
    yield promotion(old, new, version, moves=1, artifact=new)


@promote.cases
def a_rivals_promotion_stands(rng: Rng) -> Cases:
    """If another process promotes between two of your calls, the result is 'stale', and its artifact stays."""
    old, new, third = some_names(rng, 3)
    for artifact in (third, new):
        yield promotion(old, new, whole(rng, 1, 9), rival_promotes=artifact)


@promote.mistake(name="doubt_is_no_verdict")
def doubt_promotes(reference: Record, decision: Record, artifact: str) -> Any:
    return promote(reference, decision | {"decision": decision["decision"].replace("inconclusive", "accept")}, artifact)


@promote.mistake("A decision about one artifact can promote another.", hint="Evidence names what it is about. Compare.")
def evidence_of_another_artifact(reference: Record, decision: Record, artifact: str) -> Any:
    return promote(reference, decision | {"candidate": artifact}, artifact)


@promote.mistake(
    "The swap expects the version that is there now, so old evidence overwrites a newer decision.",
    hint="Which version was the candidate compared with?",
)
def swapped_from_todays_version(reference: Record, decision: Record, artifact: str) -> Any:
    return promote(reference, decision | {"version": reference["version"]}, artifact)


@promote.mistake(
    "A reference that has moved away and back is taken as unmoved.",
    hint="After a rollback the artifact is the same again. What never repeats?",
)
def away_and_back_unseen(reference: Record, decision: Record, artifact: str) -> Any:
    looks_unmoved = reference["artifact"] == decision["incumbent"]
    return promote(reference, decision | {"version": reference["version"] if looks_unmoved else -1}, artifact)


@promote.mistake(name="check_then_act")
def check_then_swap(reference: Record, decision: Record, artifact: str) -> Iterator[Any]:
    without_the_rival = promote(reference | {"rival_promotes": None}, decision, artifact)
    # The swap fails unnoticed, or it is given the version from a second read.
    yield promote(reference, decision, artifact) | {"returned": without_the_rival["returned"]}
    yield without_the_rival


@exercise(stage=5, lesson="rl-13#Going back")
def rollback_target(history: list[Record]) -> str | None:
    # Going backwards, each rollback cancels a promotion, and so does the one that is asked about.
    to_cancel = 1
    for move in reversed(history):
        to_cancel += 1 if move["action"] == "rollback" else -1
        if to_cancel < 0:
            return str(move["artifact"])
    return None


def histories(rng: Rng, *stories: str) -> Cases:
    """Yield a case for each story, in which a small letter is promoted and a capital is rolled back to."""
    names = dict(zip("abcd", some_names(rng, 4), strict=True))
    moves = {letter: {"action": "promote", "artifact": name} for letter, name in names.items()}
    moves |= {letter.upper(): {"action": "rollback", "artifact": name} for letter, name in names.items()}
    for story in stories:
        yield {"history": [moves[letter] for letter in story]}


@rollback_target.cases
def a_rollback_undoes_a_promotion(rng: Rng) -> Cases:
    """The target is what was deployed before the latest promotion, and None if there was nothing."""
    yield from histories(rng, "ab", "", "a", "abc", "aba", "abb")


@rollback_target.cases
def an_undone_promotion_does_not_come_back(rng: Rng) -> Cases:
    """Each rollback undoes the latest promotion that has not been undone."""
    yield from histories(rng, "abcB", "abA", "abAc", "abcBA", "abcBdB", "abacA", "abaB", "abcbC", "abAbc", "abcdCB")


def last_but_one(artifacts: list[str]) -> str | None:
    return artifacts[-2] if len(artifacts) > 1 else None


@rollback_target.mistake(
    "A rollback can bring back an artifact that was rolled back.",
    hint="It was withdrawn for a reason. Follow which promotions still stand, move by move.",
)
def undone_promotion_returns(history: list[Record]) -> Iterator[Any]:
    yield last_but_one([move["artifact"] for move in history])
    yield last_but_one([move["artifact"] for move in history if move["action"] == "promote"])


@rollback_target.mistake(
    "When an artifact was promoted twice, a rollback undoes its first promotion and not its latest.",
    hint="A rollback undoes a promotion, and not an artifact. Which of two equal items does your list give up?",
)
def undone_by_name(history: list[Record]) -> Any:
    standing = []
    for move in history:
        if move["action"] == "promote":
            standing.append(move["artifact"])
        else:
            standing.remove(standing[-1])
    return last_but_one(standing)
