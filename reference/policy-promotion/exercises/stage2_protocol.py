"""Stage 2: rules that are fixed before any result is seen."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

import numpy as np

from rlgrade.author import Arguments, Cases, Rng, edges, exercise, whole

from .stage1_manifest import Record, changed_fields


def some_protocol(rng: Rng) -> Record:
    first = whole(rng, 10, 900)
    seeds = {"tuning_seeds": [0, first + 1], "acceptance_seeds": [first + 2, first, first + 3]}
    return {"name": "main", "version": whole(rng, 2, 5), "improvement": 0.5, **seeds}


@exercise(stage=2, lesson="rl-11#Rules before results", may_use=["changed_fields"])
def protocol_faults(protocol: Record, frozen: list[Record]) -> list[str]:
    seeds = [(use, seed) for use in ("tuning_seeds", "acceptance_seeds") for seed in protocol[use]]
    found = {"repeat" if a[0] == b[0] else "overlap" for a, b in combinations(seeds, 2) if a[1] == b[1]}
    for other in frozen:
        fields = set(changed_fields(protocol, other))
        if fields and fields.isdisjoint({"name", "version"}):
            found.add("changed")
    return sorted(found)


def frozen_as(protocol: Record, *changes: Record) -> Arguments:
    """Return a case with one frozen protocol for each set of changes."""
    return {"protocol": protocol, "frozen": [protocol | change for change in changes]}


@protocol_faults.cases
def seeds_are_apart_and_distinct(rng: Rng) -> Cases:
    """'overlap' is a seed in both lists, and 'repeat' a seed that is twice or more in one of them."""
    clean = some_protocol(rng)
    a, b, _ = clean["acceptance_seeds"]
    yield frozen_as(clean)
    for seeds in ([1, b], [], [1, 2, 1], [0, 0], [1, 1, 1]):
        yield frozen_as(clean | {"tuning_seeds": seeds})
    for seeds in ([a, 0], [a, b, a]):
        yield frozen_as(clean | {"acceptance_seeds": seeds})
    yield from edges.repeats(frozen_as(clean), "protocol.tuning_seeds", "protocol.acceptance_seeds")


@protocol_faults.cases
def a_frozen_version_cannot_change(rng: Rng) -> Cases:
    """'changed' is a frozen protocol with this name and this version that differs from this one in anything."""
    clean, stricter = some_protocol(rng), {"improvement": 2}
    a, b, c = clean["acceptance_seeds"]
    for change in ({}, {"acceptance_seeds": [a, b]}, stricter, stricter | {"version": 1}, stricter | {"name": "other"}):
        yield frozen_as(clean, change)
    yield frozen_as(clean, {"version": 1}, stricter, {"version": 9})
    for first, second in product([stricter, {}], repeat=2):
        yield frozen_as(clean, first, second)
    for slight in ({"acceptance_seeds": [a, b, c, c]}, {"improvement": 0.500000001}, {"alpha": None}):
        yield frozen_as(clean, slight)
    yield {"protocol": clean | {"alpha": None}, "frozen": [clean]}


@protocol_faults.cases(mistake="order_taken_for_a_change")
def a_reordered_protocol_is_unchanged(rng: Rng) -> Cases:
    """Two protocols are equal in any order of their keys."""
    for case in a_frozen_version_cannot_change(rng):
        yield from edges.reordered(case, "frozen")


@protocol_faults.cases(mistake="type_taken_for_a_change")
def equal_numbers_leave_a_protocol_unchanged(rng: Rng) -> Cases:
    """Protocols are compared with ==, so 2 and 2.0 are equal."""
    yield from edges.retyped(frozen_as(some_protocol(rng) | {"improvement": 2}, {}), "frozen.0.improvement")


@protocol_faults.cases
def every_fault_is_listed(rng: Rng) -> Cases:
    """The result is a sorted list of all the faults that apply, each once."""
    clean = some_protocol(rng)
    a, b, c = clean["acceptance_seeds"]
    for seeds in ([c, c], [a, b]):
        yield {"protocol": clean | {"tuning_seeds": seeds}, "frozen": [clean]}


@protocol_faults.mistake(
    "The protocol is not compared with exactly those frozen ones that have its name and its version.",
    hint="A new version may differ, and so may another protocol. The one that differs can be anywhere in the list.",
)
def version_not_identified(protocol: Record, frozen: list[Record]) -> Iterator[Any]:
    for unread in ("version", "name"):
        yield protocol_faults(protocol, [one | {unread: protocol[unread]} for one in frozen])
    for compared in (frozen[-1:], namesakes(protocol, frozen)[:1], namesakes(protocol, frozen)[-1:]):
        yield protocol_faults(protocol, compared)


@protocol_faults.mistake(
    "The seeds are frozen, and the other rules can still be changed after a look at the result.",
    hint="Lowering the margin is as good as choosing the seeds. What else does the dict hold?",
)
def rules_may_change(protocol: Record, frozen: list[Record]) -> Any:
    compared = ("name", "version", "tuning_seeds", "acceptance_seeds")
    return protocol_faults(protocol, [protocol | {key: one[key] for key in compared} for one in frozen])


@protocol_faults.mistake(
    "A protocol is called changed merely because it has been frozen before.",
    hint="Every candidate after the first meets a frozen protocol. Is it the same one?",
)
def unchanged_protocol_refused(protocol: Record, frozen: list[Record]) -> Any:
    return protocol_faults(protocol, [one | {"is_frozen": True} for one in frozen])


@protocol_faults.mistake(
    "A repeat is not looked for in each of the two lists on its own.",
    hint="A seed in both lists is one fault, and a seed twice in either is another.",
)
def repeats_miscounted(protocol: Record, frozen: list[Record]) -> Iterator[Any]:
    found, seeds = set(protocol_faults(protocol, frozen)), protocol["acceptance_seeds"]
    yield sorted(found | {"repeat"} if "overlap" in found else found)
    yield sorted(found - {"repeat"} if len(set(seeds)) == len(seeds) else found)


@protocol_faults.mistake(
    "Only the first fault is reported.", hint="Whoever fixes the file would rather learn of all of them at once."
)
def first_fault_alone(**case: Any) -> Any:
    return protocol_faults(**case)[:1]


@protocol_faults.mistake(
    "A shared seed is missed when it is 0.",
    hint="In Python, 0 is false. Are you asking whether there is a shared seed, or whether one is true?",
)
def seed_zero_unseen(protocol: Record, frozen: list[Record]) -> Any:
    shared = set(protocol["tuning_seeds"]) & set(protocol["acceptance_seeds"])
    return [fault for fault in protocol_faults(protocol, frozen) if fault != "overlap" or any(shared)]


def namesakes(protocol: Record, records: list[Record]) -> list[Record]:
    return [one for one in records if (one["name"], one["version"]) == (protocol["name"], protocol["version"])]


@exercise(stage=2, lesson="rl-11#A set wears out")
def acceptance_uses(protocol: Record, history: list[Record]) -> int:
    return sum(bool(np.isin(entry["seeds"], protocol["acceptance_seeds"]).any()) for entry in history)


def evaluated(protocol: Record, *changes: Record) -> Arguments:
    """Return a case with one accepted evaluation on the acceptance seeds for each set of changes."""
    usual = {
        "name": "main",
        "version": protocol["version"],
        "seeds": protocol["acceptance_seeds"],
        "decision": "accept",
    }
    history = [usual | {"candidate": f"c{place}"} | change for place, change in enumerate(changes)]
    return {"protocol": protocol, "history": history}


@acceptance_uses.cases
def one_shared_seed_is_a_use(rng: Rng) -> Cases:
    """An evaluation counts once if it played any of the acceptance seeds."""
    protocol = some_protocol(rng)
    a, b, c = protocol["acceptance_seeds"]
    yield evaluated(protocol, {}, {})
    yield evaluated(protocol)
    yield evaluated(protocol, {"seeds": protocol["tuning_seeds"]}, {})
    yield evaluated(protocol, {"seeds": [1, b]}, {"seeds": [a, b, c, 1]}, {"seeds": [a]})
    yield evaluated(protocol | {"tuning_seeds": [1], "acceptance_seeds": [a, 0]}, {"seeds": [0, 1]})
    yield evaluated(protocol, {"seeds": [1, 1]}, {"seeds": []}, {"seeds": [c, c]})


@acceptance_uses.cases
def every_look_is_a_use(rng: Rng) -> Cases:
    """An evaluation counts whatever its name, version, candidate and decision."""
    protocol = some_protocol(rng)
    yield evaluated(protocol, {"version": 1}, {})
    yield evaluated(protocol, {"name": "other"}, {})
    yield evaluated(protocol, {"decision": "reject"}, {"decision": None}, {"decision": "inconclusive"}, {})
    yield evaluated(protocol, {"candidate": "same"}, {"candidate": "same"})


@acceptance_uses.mistake(
    "An evaluation that saw only some of the acceptance seeds is not counted.",
    hint="Then dropping one seed would make an old set look new.",
)
def partial_use_not_counted(protocol: Record, history: list[Record]) -> Iterator[Any]:
    yield sum(set(one["seeds"]) == set(protocol["acceptance_seeds"]) for one in history)
    yield sum(set(one["seeds"]) >= set(protocol["acceptance_seeds"]) for one in history)


@acceptance_uses.mistake(
    "Shared seeds are counted, and not evaluations.", hint="One evaluation is one look, however many seeds it played."
)
def seeds_counted_as_uses(protocol: Record, history: list[Record]) -> Iterator[Any]:
    yield sum(len(set(one["seeds"]) & set(protocol["acceptance_seeds"])) for one in history)
    yield sum(seed in protocol["acceptance_seeds"] for one in history for seed in one["seeds"])


@acceptance_uses.mistake(name="seed_zero_unseen")
def use_of_seed_zero_unseen(protocol: Record, history: list[Record]) -> Any:
    return sum(any(set(one["seeds"]) & set(protocol["acceptance_seeds"])) for one in history)


@acceptance_uses.mistake(
    "Another name or version resets the count, although the seeds are the same.",
    hint="What was seen has been seen. Which key of an entry says what that was?",
)
def new_label_resets_the_count(protocol: Record, history: list[Record]) -> Iterator[Any]:
    for label in ("name", "version"):
        yield acceptance_uses(protocol, [one for one in history if one[label] == protocol[label]])
    yield acceptance_uses(protocol, namesakes(protocol, history))


@acceptance_uses.mistake(
    "Rejected, unfinished or repeated evaluations are not counted.",
    hint="Each of them told someone something about these seeds.",
)
def some_looks_are_free(protocol: Record, history: list[Record]) -> Iterator[Any]:
    yield acceptance_uses(protocol, [one for one in history if one["decision"] == "accept"])
    yield acceptance_uses(protocol, [one for one in history if one["decision"] is not None])
    yield len({one["candidate"] for one in history if acceptance_uses(protocol, [one])})
