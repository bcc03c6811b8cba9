"""Laying out a task's choices for the page: each is a state with two paths to the end of the episode."""

from dataclasses import dataclass

from rlkit.probes.task import END, Choice, Move, Task


@dataclass(frozen=True)
class Hop:
    """An arrow with what it pays, and the box at its tip. Steps that pay nothing are drawn as one arrow."""

    pays: str
    box: str
    ending: str = ""


@dataclass(frozen=True)
class Fork:
    """A state's name and caption, with the better path and the worse one."""

    state: str
    caption: str
    paths: tuple[list[Hop], list[Hop]]


def forks(task: Task) -> list[Fork]:
    """Return a fork for each choice. The probe of the spread has no choice, and gets one for its only state."""
    if not task.choices:
        state = task.states["A"]
        centre, edge = state.first.reward, state.first.reward - state.off_centre_cost
        return [Fork("A", "an action of 0 over one of ±1", (_path(task, Move(centre)), _path(task, Move(edge))))]
    return [_fork(task, choice) for choice in task.choices]


def _fork(task: Task, choice: Choice) -> Fork:
    state = task.states[choice.state]
    slope = abs(state.slopes[choice.dimension])
    first, second = (Move(slope), Move(-slope)) if slope else (state.first, state.second)
    return Fork(choice.state, f"{choice.label}: {choice.right}", (_path(task, first), _path(task, second)))


def _path(task: Task, move: Move) -> list[Hop]:
    hops, steps, paid = [], 1, move.reward
    while not move.ending:
        following = task.states[move.to].first
        if following.reward == 0 and not following.ending:
            steps += 1
        else:
            hops.append(Hop(_signed(paid) + (f", {steps} steps" if steps > 1 else ""), move.to))
            steps, paid = 1, following.reward
        move = following
    ending = "cut off" if move.ending == "truncated" else "ends"
    if move.next_start:
        ending += f"; next start: {move.next_start}"
    return [*hops, Hop(_signed(paid), "" if move.to == END else move.to, ending)]


def starts_of(task: Task) -> str:
    """Say what the states that episodes start in pay, where they hold no choice."""
    with_choices = {choice.state for choice in task.choices}
    forced = [move.next_start for state in task.states.values() for move in (state.first, state.second)]
    names = [name for name in dict.fromkeys([*task.starts, *forced]) if name and name not in with_choices]
    paying = [name for name in names if task.choices and task.states[name].first.reward]
    listed = ", ".join(f"{name} pays {_signed(task.states[name].first.reward)}" for name in paying)
    return f"Other episodes start where the action makes no difference: {listed}." if listed else ""


def _signed(reward: float) -> str:
    return f"{reward:+.2f}".replace("-", "−") if reward else "0"
