"""Stage 1: one digest for all that decides how a policy acts."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from rlgrade.author import Cases, Rng, edges, exercise, uniform, whole

LESSON = "rl-11#One digest"
Record = dict[str, Any]
KINDS = ("inference", "checkpoint")
MANIFEST: Record = {
    "kind": "inference",
    "architecture": [4, 2],
    "normaliser": {"mean": [1.5], "std": [0.5]},
    "action_distribution": "categorical",
    "action_rule": "greedy",
    "mask": [True],
    "start_state": [0.5],
    "simulator": "pole 1",
    "wrappers": ["Clip"],
    "horizon": 200,
    "reward": "sum",
    "dependencies": {"numpy": "2.4", "gym": "1.1"},
}


def some_names(rng: Rng, count: int) -> list[str]:
    return [f"{256 + number:x}" for number in rng.choice(3840, count, replace=False)]


def sha256(content: bytes) -> str:
    return hashlib.new("sha256", content).hexdigest()


def json_text(value: Any) -> str:
    """Write the contract's JSON by hand. The cases hold no quotes, backslashes, or characters beyond 16 bits."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json_text(key)}:{json_text(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(json_text, value))}]"
    if isinstance(value, str):
        return '"' + "".join(letter if letter.isascii() else f"\\u{ord(letter):04x}" for letter in value) + '"'
    return "null" if value is None else repr(value).lower()


def unchecked_digest(weights: bytes, manifest: Record) -> str:
    return sha256(json_text({"weights": sha256(weights), "manifest": manifest}).encode())


@exercise(stage=1, lesson=LESSON)
def artifact_digest(weights: bytes, manifest: Record) -> str:
    if any(field not in manifest for field in MANIFEST) or manifest["kind"] not in KINDS:
        raise ValueError
    return unchecked_digest(weights, manifest)


def artifact(rng: Rng, **fields: Any) -> Record:
    drawn = {"normaliser": {"mean": [uniform(rng, 1, 2)], "std": [0.5]}, "horizon": whole(rng, 50, 500)}
    return {"weights": b"\x00\xff" + some_names(rng, 1)[0].encode(), "manifest": MANIFEST | drawn | fields}


@artifact_digest.cases
def the_digest_has_the_stated_form(rng: Rng) -> Cases:
    """It is the SHA-256 of the JSON of {'manifest': ..., 'weights': their SHA-256}, with sorted keys, no spaces and
    escapes for all that is not ASCII. A field may be None or empty."""
    case = artifact(rng)
    yield case
    yield artifact(rng, mask=None, start_state=None, wrappers=[], horizon=0, kind="checkpoint")
    yield artifact(rng, simulator="café", frame_skip=4)
    yield artifact(rng, wrappers=["Scale", "Clip", "Scale"], start_state=[0.1234567890123, 1e-9], dependencies={})
    yield case | {"weights": b""}
    yield from edges.retyped(case, "manifest.horizon")


@artifact_digest.cases
def an_incomplete_manifest_is_refused(rng: Rng) -> Cases:
    """A manifest that lacks one of the twelve fields, or has an unknown kind, raises ValueError."""
    for field in MANIFEST:
        case = artifact(rng)
        del case["manifest"][field]
        yield case
    yield case | {"manifest": case["manifest"] | {"frame_skip": 4}}
    for kind in ("training", None, ""):
        yield artifact(rng, kind=kind)


@artifact_digest.mistake(
    "The digest is of another JSON text than the contract's, so no one else would arrive at it.",
    hint="Print the text that you hash, and hold it against the contract: spaces, and letters such as é.",
)
def another_json_form(weights: bytes, manifest: Record) -> Iterator[Any]:
    artifact_digest(weights, manifest)
    hashed = {"manifest": manifest, "weights": sha256(weights)}
    yield sha256(json.dumps(hashed, sort_keys=True).encode())
    yield sha256(json.dumps(hashed, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode())


@artifact_digest.mistake(
    "A manifest that leaves something unsaid, or has an unknown kind, still gets a digest.",
    hint="What is not written down can change unnoticed. Check before you hash.",
)
def incomplete_manifest_accepted(weights: bytes, manifest: Record) -> Any:
    artifact_digest(weights, MANIFEST | {"kind": manifest.get("kind")})
    return unchecked_digest(weights, manifest)


@artifact_digest.mistake(name="incomplete_manifest_accepted")
def any_kind_accepted(weights: bytes, manifest: Record) -> Any:
    artifact_digest(weights, dict.fromkeys(manifest, "inference"))
    return unchecked_digest(weights, manifest)


@artifact_digest.mistake(
    "A field that is None or empty is treated like one that is not there.",
    hint='"There is no mask" is a statement, and silence is not. Ask whether the key exists.',
)
def empty_taken_for_absent(weights: bytes, manifest: Record) -> Iterator[Any]:
    yield artifact_digest(weights, {field: value for field, value in manifest.items() if value is not None})
    yield artifact_digest(weights, {field: value for field, value in manifest.items() if value})


@exercise(stage=1, lesson=LESSON)
def changed_fields(manifest: Record, running: Record) -> list[str]:
    return [name for name in sorted({*manifest, *running}) if manifest.get(name, ...) != running.get(name, ...)]


def some_fields(rng: Rng) -> Record:
    normaliser = {"clip": 5, "mean": [uniform(rng, 1.1, 1.9), 3]}
    return {"action_rule": "greedy", "horizon": whole(rng, 50, 500), "normaliser": normaliser}


@changed_fields.cases
def unequal_fields_are_named(rng: Rng) -> Cases:
    """The result is the sorted names of all fields whose values are not equal, at any depth and by any amount."""
    frozen = some_fields(rng)
    normaliser, mean = frozen["normaliser"], frozen["normaliser"]["mean"][0]
    for change in ({"action_rule": "sampled"}, {}, dict.fromkeys(frozen)):
        yield {"manifest": frozen, "running": frozen | change}
    for inner in ({"mean": [3, mean]}, {"mean": [round(mean + 1e-9, 9), 3]}, {"mean": [mean, 3, 3]}, {"std": None}):
        yield {"manifest": frozen, "running": frozen | {"normaliser": normaliser | inner}}
    empty: Record = {"horizon": 0, "mask": [], "reward": None}
    yield {"manifest": empty, "running": dict.fromkeys(empty)}
    yield {"manifest": MANIFEST, "running": dict.fromkeys(MANIFEST, "sum")}


@changed_fields.cases
def a_field_on_one_side_is_named(rng: Rng) -> Cases:
    """A field that only one of the two has is a change, even if its value is None."""
    frozen = some_fields(rng)
    for value in (1, None):
        yield {"manifest": frozen | {"mask": value}, "running": frozen}
        yield {"manifest": frozen, "running": frozen | {"clip": value, "horizon": 7}}
    for side in ("manifest", "running"):
        yield from edges.empty({"manifest": frozen, "running": frozen}, side)


@changed_fields.cases(mistake="order_taken_for_a_change")
def the_order_of_keys_is_no_change(rng: Rng) -> Cases:
    """Two dicts are equal in any order of their keys, at every depth."""
    for case in unequal_fields_are_named(rng):
        yield from edges.reordered(case, "running")


@changed_fields.cases(mistake="type_taken_for_a_change")
def equal_numbers_are_no_change(rng: Rng) -> Cases:
    """Values are compared with ==, at every depth, so 200 and 200.0 are equal."""
    frozen = some_fields(rng)
    for path in ("running.horizon", "manifest.normaliser"):
        yield from edges.retyped({"manifest": frozen, "running": frozen}, path)


@changed_fields.mistake(
    "Names that only one of the two sides has are missed.",
    hint="Something can be missing, and something can have been added. Whose names do you loop over?",
)
def one_side_unread(manifest: Record, running: Record) -> Iterator[Any]:
    for read in (manifest, running, manifest.keys() & running.keys()):
        yield [name for name in changed_fields(manifest, running) if name in read]


@changed_fields.mistake(name="empty_taken_for_absent")
def none_taken_for_absent(manifest: Record, running: Record) -> Any:
    return [name for name in changed_fields(manifest, running) if manifest.get(name) != running.get(name)]
