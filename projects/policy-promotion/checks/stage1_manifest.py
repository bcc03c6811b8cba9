"""Stage 1: one digest for all that decides how a policy acts."""

from typing import Any

from rlgrade.judge.cases import cases_of, require
from rlgrade.judge.digests import long_bytes, require_apart, require_blind_to_order, require_repeatable

from .inputs import Run
from .key_order import require_with_keys_reversed
from .subjects import CHANGED, DIGEST


def _base(run: Run) -> dict[str, Any]:
    return dict(cases_of(run, DIGEST.function)[0][1])


@DIGEST.check
def equal_artifacts_have_one_digest(run: Run) -> None:
    """A digest is a str. Equal arguments give the same one, in any process and in any order of a dict's keys."""
    require_repeatable(run, DIGEST.function, _base(run), "differs_between_processes")
    require_blind_to_order(run, DIGEST.function, _base(run), "digest_follows_dict_order")


@DIGEST.check
def any_change_gives_another_digest(run: Run) -> None:
    """The digest covers every byte of the weights, and every field of the manifest, further ones too."""
    base = _base(run)
    weights = {"weights": repr(b"a")}, {"weights": repr(b"b")}
    require_apart(run, DIGEST.function, base, "weights_not_in_digest", weights, long_bytes("weights", 150_001))
    changes = dict.fromkeys([*base["manifest"], "frame_skip"], 4) | {"kind": "checkpoint"}
    pairs: list[Any] = [({}, {"manifest": base["manifest"] | {field: value}}) for field, value in changes.items()]
    require_apart(run, DIGEST.function, base, "field_not_in_digest", *pairs)


@DIGEST.check
def the_digest_has_the_stated_form(run: Run) -> None:
    """It is the SHA-256 of the JSON of {'manifest': ..., 'weights': their SHA-256}, with sorted keys, no spaces and
    escapes for all that is not ASCII. A field may be None or empty."""
    require(run, DIGEST, "whole")


@DIGEST.check
def an_incomplete_manifest_is_refused(run: Run) -> None:
    """A manifest that lacks one of the twelve fields, or has an unknown kind, raises ValueError."""
    require(run, DIGEST, "incomplete")


@CHANGED.check
def unequal_fields_are_named(run: Run) -> None:
    """The result is the sorted names of all fields whose values are not equal, at any depth and by any amount."""
    require(run, CHANGED, "values")


@CHANGED.check
def a_field_on_one_side_is_named(run: Run) -> None:
    """A field that only one of the two has is a change, even if its value is None."""
    require(run, CHANGED, "absent")


@CHANGED.check
def the_order_of_keys_is_no_change(run: Run) -> None:
    """Two dicts are equal in any order of their keys, at every depth."""
    require_with_keys_reversed(run, CHANGED, "running")
