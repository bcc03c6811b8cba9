"""Stage 4: gathering from actors, holding back an unstable update, and moving a parameter by a rule."""

from rlgrade.judge.cases import require

from .inputs import Run
from .subjects import ADJUST, APPLY, COMBINE, SHIFT


@COMBINE.check
def shards_are_averaged(run: Run) -> None:
    """The result is a mean over the shards, in the shape of one shard's gradient."""
    require(run, COMBINE, "equal")


@COMBINE.check
def a_shard_weighs_as_its_episodes(run: Run) -> None:
    """Each shard is weighted by its number of episodes."""
    require(run, COMBINE, "unequal")


@SHIFT.check
def the_shift_is_from_old_to_new(run: Run) -> None:
    """At an observation, the shift is KL(old ‖ new): the mean under the old policy of log old - log new."""
    require(run, SHIFT, "one row")


@SHIFT.check
def observations_weigh_as_their_visits(run: Run) -> None:
    """An agent's shift is the mean over its observations, with its own visits as weights."""
    require(run, SHIFT, "visits")


@SHIFT.check
def the_shift_survives_large_logits(run: Run) -> None:
    """Logits reach ±100."""
    require(run, SHIFT, "extreme")


@APPLY.check
def each_agent_is_accepted_or_held_back_whole(run: Run) -> None:
    """An agent whose shift is at most max_shift gets all of its new entries. Any other keeps all of its old ones."""
    require(run, APPLY, "plain")


@APPLY.check
def a_broken_update_leaves_no_trace(run: Run) -> None:
    """A shift of NaN is not accepted, and the agent keeps its old entries whatever the new ones hold."""
    require(run, APPLY, "broken")


@ADJUST.check
def the_rule_answers_the_stock(run: Run) -> None:
    """Below low, the step is added, with the reason 'low'. Above high, it is subtracted, with 'high'."""
    require(run, ADJUST, "inside")


@ADJUST.check
def the_parameter_keeps_to_its_limits(run: Run) -> None:
    """The result is kept from min to max. If the value stays as it was, the reason is None."""
    require(run, ADJUST, "limits")
