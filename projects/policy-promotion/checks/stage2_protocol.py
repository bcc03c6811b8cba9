"""Stage 2: rules that are fixed before any result is seen."""

from rlgrade.judge.cases import require

from .inputs import Run
from .key_order import require_with_keys_reversed
from .subjects import FAULTS, USES


@FAULTS.check
def seeds_are_apart_and_distinct(run: Run) -> None:
    """'overlap' is a seed in both lists, and 'repeat' a seed that is twice in one of them."""
    require(run, FAULTS, "seeds")


@FAULTS.check
def a_frozen_version_cannot_change(run: Run) -> None:
    """'changed' is a frozen protocol with this name and this version that differs from this one in anything."""
    require(run, FAULTS, "frozen")


@FAULTS.check
def a_reordered_protocol_is_unchanged(run: Run) -> None:
    """Two protocols are equal in any order of their keys."""
    require_with_keys_reversed(run, FAULTS, "frozen")


@FAULTS.check
def every_fault_is_listed(run: Run) -> None:
    """The result is a sorted list of all the faults that apply."""
    require(run, FAULTS, "several")


@USES.check
def one_shared_seed_is_a_use(run: Run) -> None:
    """An evaluation counts once if it played any of the acceptance seeds."""
    require(run, USES, "seeds")


@USES.check
def every_look_is_a_use(run: Run) -> None:
    """An evaluation counts whatever its name, version, candidate and decision."""
    require(run, USES, "labels")
