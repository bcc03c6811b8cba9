"""Stage 1: the rules that all agents share."""

from rlgrade.judge.cases import require

from .draws import require_law
from .exactness import require_integers
from .inputs import Run
from .subjects import HARVEST, MIX, REGROW


@HARVEST.check
def covered_demands_are_met(run: Run) -> None:
    """If the stock covers all demands, each agent gets its own, and the rest remains."""
    require(run, HARVEST, "enough")


@HARVEST.check
def a_shortage_is_shared_in_proportion(run: Run) -> None:
    """Otherwise all of the stock is shared in proportion to the demands, whatever the order of the agents."""
    require(run, HARVEST, "short")


@HARVEST.check
def nobody_need_ask(run: Run) -> None:
    """If all demands are 0, the stock remains and each harvest is 0."""
    require(run, HARVEST, "idle")


@HARVEST.check
def what_remains_is_an_integer(run: Run) -> None:
    """remaining has an integer type."""
    require_integers(run, "share_harvest", "short", 0, "remaining")


@REGROW.check
def each_empty_slot_has_its_chance(run: Run) -> None:
    """Each empty slot fills independently, with the chance regrowth × stock / capacity. The result is an integer."""
    require_law(run, "regrow", "between", lambda _: "The chances of the new stocks")


@REGROW.check
def nothing_grows_from_nothing(run: Run) -> None:
    """A stock of 0 stays, as does a full one, and any at a regrowth of 0."""
    require_law(run, "regrow", "ends", lambda _: "The chances of the new stocks")


@MIX.check
def others_rewards_count_by_the_sharing(run: Run) -> None:
    """Each agent gets its own reward plus sharing times the sum of the others'."""
    require(run, MIX, "plain")
