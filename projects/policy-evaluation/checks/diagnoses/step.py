"""Mistakes in step, read off the table of all that it did."""

import numpy as np

from rlgrade.author import Failure, named, near, only

from ..inputs import Run
from ..steps import OUTPUTS, Steps, all_steps

GOAL = 3
DEFAULT_HORIZON = 8


def diagnose(run: Run, check: str, failure: Failure) -> Failure | None:
    signs = {
        "moves_go_one_cell": _moves,
        "moves_are_counted": _clock,
        "episodes_end_in_one_way": _endings,
        "moves_are_paid": _rewards,
        "finished_states_stay": _finished,
    }
    return named(failure, **signs[check](run, all_steps(run))) if check in signs else None


def _live(steps: Steps) -> np.ndarray:
    return np.asarray(steps.before["done"] == 0)


def _last(steps: Steps) -> np.ndarray:
    return np.asarray(_live(steps) & (steps.expected["done"] == 1))


def _into_the_wall(steps: Steps) -> np.ndarray:
    return np.asarray((steps.before["position"] == 0) & (steps.action == 0))


def _restarted(steps: Steps) -> np.ndarray:
    return np.asarray((steps.got["elapsed"] == 0) & (steps.got["position"] <= 1))


def _moves(run: Run, steps: Steps) -> dict[str, object]:
    live, got, before = _live(steps), steps.got["position"], steps.before["position"]
    wrong, left = steps.wrong("position") & live, live & (steps.action == 0)
    # The table has each state twice in a row, once for each action.
    other_action = steps.expected["position"].reshape(-1, 2)[:, ::-1].ravel()
    return {
        "automatic_reset": only(wrong, _last(steps) & _restarted(steps)),
        "last_move_not_made": only(wrong, _last(steps) & (got == before)),
        "actions_swapped": near(got[live], other_action[live]),
        "wall_missing": only(wrong, _into_the_wall(steps)),
        "left_does_not_move": only(wrong, left) and near(got[left], before[left]),
    }


def _clock(run: Run, steps: Steps) -> dict[str, object]:
    wrong, stood = steps.wrong("elapsed") & _live(steps), steps.got["elapsed"] == steps.before["elapsed"]
    return {
        "wall_move_is_special": only(wrong, _into_the_wall(steps) & stood),
        "last_move_not_made": only(wrong, _last(steps) & stood),
        "clock_stands_still": stood.all(),
    }


def _endings(run: Run, steps: Steps) -> dict[str, object]:
    live, moves = _live(steps), steps.expected["elapsed"]
    terminated, truncated, done = (steps.got[name] > 0 for name in ("terminated", "truncated", "done"))
    arrival, timeout = (steps.expected[name] > 0 for name in ("terminated", "truncated"))
    wrong, elsewhere = steps.wrong("terminated", "truncated") & live, live & ~arrival
    deadline_is_all_that_is_wrong = only(wrong, elsewhere & ~terminated)

    def truncates_from(move: np.ndarray | int) -> bool:
        return deadline_is_all_that_is_wrong and near(truncated[elsewhere], (moves >= move)[elsewhere])

    # The state that a late deadline leaves behind is reachable for this step, though not for a right one.
    overdue = run.probe("step", "step at its deadline", rows=[[0, 2, 0, 0]], options={"horizon": 2})
    ends_overdue = bool(overdue[0]["truncated"].array("truncated"))
    from_the_start = elsewhere & (steps.horizon < 100)
    at_default = near(truncated[from_the_start], moves[from_the_start] == DEFAULT_HORIZON)
    return {
        "both_endings_at_once": only(wrong, terminated & truncated),
        "endings_swapped": near(terminated[live], timeout[live]) and near(truncated[live], arrival[live]),
        "deadline_beats_arrival": only(wrong, arrival & (moves == steps.horizon) & truncated & ~terminated),
        "timeout_reported_as_termination": only(wrong, _last(steps) & terminated) and terminated[timeout].all(),
        "arrival_does_not_terminate": wrong.any() and not terminated[arrival].any(),
        "horizon_ignored": truncates_from(DEFAULT_HORIZON) or (deadline_is_all_that_is_wrong and at_default),
        "horizon_capped": any(truncates_from(np.minimum(steps.horizon, cap)) for cap in range(2, 21)),
        "deadline_off_by_one": truncates_from(steps.horizon - 1)
        or truncates_from(np.where(moves == steps.horizon - 1, 0, np.inf))
        or (truncates_from(steps.horizon + 1) and ends_overdue),
        "timeout_never_reported": truncates_from(steps.horizon + 1),
        "ending_does_not_set_done": not wrong.any() and only(steps.wrong("done") & live, _last(steps) & ~done),
    }


def _rewards(run: Run, steps: Steps) -> dict[str, object]:
    live, got = _live(steps), steps.got["reward"]
    wrong, arrival = steps.wrong("reward") & live, steps.expected["position"] == GOAL
    two_values = all(np.ptp(got[live & rows]) < 1e-6 for rows in (arrival, ~arrival))
    return {
        "goal_move_charged": only(wrong, arrival & (np.abs(got - 0.99) < 1e-6)),
        "last_move_paid_differently": only(wrong, _last(steps) & (got == 0))
        or only(wrong, steps.expected["elapsed"] == steps.horizon),
        "wall_move_is_special": only(wrong, _into_the_wall(steps)),
        "arrival_not_paid": only(wrong, arrival & (got <= 0)),
        "other_reward_values": wrong.any() and two_values,
    }


def _finished(run: Run, steps: Steps) -> dict[str, object]:
    def example(*names: str, where: np.ndarray | bool = True) -> Failure | None:
        shown = steps.wrong(*names) & ~_live(steps) & where
        return steps.example("A finished episode did not stay as it was.", OUTPUTS, shown)

    return {
        "automatic_reset": example("elapsed", where=_restarted(steps)),
        "episode_moves_after_its_end": example("position"),
        "reward_after_the_end": example("reward"),
        "ending_reported_again": example("terminated", "truncated"),
        "clock_runs_after_the_end": example("elapsed"),
        "done_is_forgotten": example("done"),
    }
