"""Stage 2: GAE and Double DQN."""

from .inputs import Run
from .subjects import DOUBLE_DQN, GAE
from .tables import require


@GAE.check
def advantages_sum_the_errors(run: Run) -> None:
    """A step's error is reward + discount x next value - value. Its advantage is that, plus discount x lam x the next
    row's advantage. The last row bootstraps too, and has nothing to carry."""
    require(run, GAE, "going on")


@GAE.check
def termination_neither_bootstraps_nor_carries(run: Run) -> None:
    """A step that terminates uses neither its next value nor the next row's advantage."""
    require(run, GAE, "termination")


@GAE.check
def truncation_bootstraps_and_cuts_the_trace(run: Run) -> None:
    """A truncated step uses next_values, the value of its final observation, and not the next row's advantage."""
    require(run, GAE, "truncation")


@GAE.check
def termination_wins(run: Run) -> None:
    """A step with both flags has terminated."""
    require(run, GAE, "both")


@GAE.check
def columns_are_separate(run: Run) -> None:
    """In tensors of shape (T, B), each column is one environment, with its own endings."""
    require(run, GAE, "batches")


@GAE.check
def advantages_hold_at_the_edges(run: Run) -> None:
    """discount and lam may be 0 or 1, and a trace may be long."""
    require(run, GAE, "edges")


@DOUBLE_DQN.check
def selection_is_apart_from_evaluation(run: Run) -> None:
    """A target is the reward, plus the discounted target value of the action that the online network ranks first."""
    require(run, DOUBLE_DQN, "going on")


@DOUBLE_DQN.check
def only_termination_stops_a_target(run: Run) -> None:
    """A transition that terminates has its reward as its target. One that is only truncated bootstraps."""
    require(run, DOUBLE_DQN, "endings")
