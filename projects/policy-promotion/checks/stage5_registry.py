"""Stage 5: records that stay as they are, and a reference that moves only from where it was seen."""

from rlgrade.judge.cases import require

from .inputs import Run
from .subjects import DAMAGED, PROMOTE, ROLLBACK, WRITE_ONCE


@WRITE_ONCE.check
def a_name_is_written_once(run: Run) -> None:
    """New content gives True, the same content again False, and other content ValueError."""
    require(run, WRITE_ONCE, "alone")


@WRITE_ONCE.check
def a_rivals_write_is_noticed(run: Run) -> None:
    """That holds too if another process takes the name between two of your calls."""
    require(run, WRITE_ONCE, "rival")


@DAMAGED.check
def every_damaged_file_is_named(run: Run) -> None:
    """The result is the sorted names that are missing, have another SHA-256, or are not listed."""
    require(run, DAMAGED, "plain")


@PROMOTE.check
def only_the_accepted_artifact_is_promoted(run: Run) -> None:
    """Unless the decision is 'accept' and is about this artifact, the result is 'refused' and nothing moves."""
    require(run, PROMOTE, "decisions")


@PROMOTE.check
def stale_evidence_moves_nothing(run: Run) -> None:
    """If the reference has moved since the decision's version, even away and back, the result is 'stale'."""
    require(run, PROMOTE, "stale")


@PROMOTE.check
def a_rivals_promotion_stands(run: Run) -> None:
    """That holds too if another process promotes between two of your calls."""
    require(run, PROMOTE, "rival")


@ROLLBACK.check
def a_rollback_undoes_a_promotion(run: Run) -> None:
    """The target is what was deployed before the latest promotion, and None if there was nothing."""
    require(run, ROLLBACK, "promotions")


@ROLLBACK.check
def an_undone_promotion_does_not_come_back(run: Run) -> None:
    """Each rollback undoes the latest promotion that has not been undone."""
    require(run, ROLLBACK, "rollbacks")
