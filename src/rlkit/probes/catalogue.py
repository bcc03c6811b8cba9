"""The probes. Each draws a task in which a trainer with a given fault prefers the worse move.

Both moves of a choice lead to equally long episodes, so that an entropy bonus or an offset in the values favours
neither. Rewards stay within -1 and 1, except where their size is the question.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rlkit.probes.task import Choice, Move, State, Task

GOOD, BAD = "good", "bad"
# Without a declared discount, the horizon probe says between which of these the trainer's lies.
DISCOUNT_MARKS = (0.87, 0.93, 0.97)


@dataclass(frozen=True)
class Draw:
    """What varies between runs of a probe: the main reward, the small one that competes with it, and a delay."""

    prize: float
    lure: float
    delay: int
    gamma: float | None

    @classmethod
    def from_seed(cls, seed: int, gamma: float | None = None) -> "Draw":
        """Draw the rewards and the delay. `gamma` is the discount that the user declared."""
        rng = np.random.default_rng(seed)
        prize, lure = rng.uniform(0.85, 1.0), rng.uniform(0.12, 0.18)
        return cls(round(prize, 2), round(lure, 2), int(rng.integers(1, 3)), gamma)


@dataclass(frozen=True)
class Probe:
    """A question about a trainer, the task that asks it, and the probes that must pass before it means anything."""

    id: str
    question: str
    build: Callable[[Draw], Task]
    rests_on: tuple[str, ...] = ()
    continuous_only: bool = False


def reward(draw: Draw) -> Task:
    """One state, in which one action pays and the other costs."""
    task = Task()
    choice = Choice("A", "pays at once", "the action that pays")
    task.add_choice(choice, Move(draw.prize, "A"), Move(-draw.prize, "A"))
    return task


def observation(draw: Draw) -> Task:
    """Two states with opposite best actions. A trainer that cannot tell them apart follows the higher stakes."""
    task, low = Task(), round(0.6 * draw.prize, 2)
    # Each state ends by showing the other, which misleads a trainer that trains on the observation after the action.
    first = Choice("A", "high stakes", "the action that pays in A", "observations_out_of_step")
    task.add_choice(first, Move(draw.prize, "B"), Move(-draw.prize, "B"))
    other = Choice("B", "low stakes", "the action that pays in B", "observations_ignored")
    task.add_choice(other, Move(low, "A"), Move(-low, "A"))
    # The same at a second step. The first steps look alike, so only the new observation tells C from D.
    for state, stakes in (("C", draw.prize), ("D", low)):
        task.add_step(f"before {state}", Move(0.0, state, ""), start=True, looks_like="before C")
        right = f"the action that pays in {state}, at an episode's second step"
        choice = Choice(state, f"{state}, second step", right, "observations_out_of_step")
        task.add_choice(choice, Move(stakes), Move(-stakes), start=False)
    return task


def credit(draw: Draw) -> Task:
    """A reward that comes later, against a smaller one now."""
    task = _task_with_outcomes(draw)
    task.add_choice(Choice("A", "control", "a reward that comes at once"), Move(draw.prize), Move(-draw.prize))
    good, bad = task.add_wait(GOOD, draw.delay - 1), task.add_wait(BAD, draw.delay - 1)
    moves = Move(0.0, good, ""), Move(2 * draw.lure, bad, "")
    task.add_step("before B", Move(0.0, "B", ""), start=True)
    later = Choice("B", "second step", "a large reward later over a small one now", "no_credit_over_time")
    task.add_choice(later, *moves, start=False)
    first = Choice("C", "first step", "the later reward at an episode's first step too", "episode_end_out_of_step")
    task.add_choice(first, *moves)
    # With nothing to compete against, even values that have hardly begun to grow point the right way.
    for state in "DE":
        unopposed = Choice(state, f"{state}, unopposed", "a reward later over a cost later", judged=False)
        task.add_choice(unopposed, Move(0.0, good, ""), Move(0.0, bad, ""))
    return task


def discount(draw: Draw) -> Task:
    """A reward one step later, against three quarters of it now. Any discount from 0.9 up prefers to wait."""
    task, now = _task_with_control(draw), round(0.75 * draw.prize, 2)
    close = Choice("B", "close call", "a reward one step later over three quarters of it now", "discount_too_low")
    task.add_choice(close, Move(-now, GOOD, ""), Move(now, BAD, ""))
    return task


def termination(draw: Draw) -> Task:
    """The worse move makes the next episode richer, which must count for nothing."""
    task, lure = _task_with_control(draw), 2 * draw.lure
    seen = Choice("B", "seen", "more reward now over a richer state after termination", "values_past_termination")
    task.add_choice(seen, Move(lure, BAD, next_start=BAD), Move(-lure, GOOD, next_start=GOOD))
    rich, poor = _add_hidden_outcomes(task, draw)
    unseen = Choice("C", "unseen", "more reward now over a bonus in the next episode", "values_past_termination")
    # This episode and the next have two steps each, so that a mask which is one step off lets the bonus through too.
    task.add_step("before C", Move(0.0, "C", ""), start=True)
    task.add_choice(unseen, Move(lure, next_start=poor), Move(-lure, next_start=rich), start=False)
    return task


def reward_size(draw: Draw) -> Task:
    """Two steps whose sum is higher, and whose signs or clipped values are lower."""
    task, large = _task_with_control(draw), round(4 * draw.prize, 2)
    for name, paid in (("small cost", -draw.lure), ("small gain", draw.lure), ("cost", -1.0), ("gain", 0.5)):
        task.add_step(name, Move(paid))
    signs = Choice("B", "signs", "one gain and a small cost over two small gains", "rewards_reduced_to_sign")
    task.add_choice(signs, Move(1.0, "small cost", ""), Move(0.05, "small gain", ""))
    clipped = Choice("C", "above 1", "a reward far above 1 and a cost over two modest rewards", "rewards_clipped")
    task.add_choice(clipped, Move(large, "cost", ""), Move(0.5, "gain", ""))
    return task


def time_limit(draw: Draw) -> Task:
    """Episodes that are cut off. Only the value of the state at the cut may count."""
    task, lure = _task_with_control(draw), 2 * draw.lure
    task.add_step("plain", Move(0.0), start=True)
    right = "more reward now over a richer start after a cut"
    moves = Move(lure, "plain", "truncated", BAD), Move(-lure, "plain", "truncated", GOOD)
    task.add_choice(Choice("B", "next start", right, "bootstraps_from_reset"), *moves)
    right = "being cut off in a good state over a small reward now"
    moves = Move(0.0, GOOD, "truncated"), Move(lure, BAD, "truncated")
    task.add_choice(Choice("C", "cut off", right, "time_limit_as_termination"), *moves)
    rich, poor = _add_hidden_outcomes(task, draw)
    right = "more reward now over a bonus in the episode after a cut"
    moves = Move(lure, "plain", "truncated", poor), Move(-lure, "plain", "truncated", rich)
    task.add_choice(Choice("D", "unseen", right, "values_past_time_limit"), *moves)
    return task


def autoreset(draw: Draw) -> Task:
    """Two states also appear as last observations, before episodes that would reverse their values."""
    task, small = _task_with_control(draw), 2 * draw.lure
    for name, paid, then in (("better", small, BAD), ("worse", -small, GOOD)):
        task.add_step(name, Move(paid), start=True)
        task.add_step(f"ends in {name}", Move(0.0, name, next_start=then), start=True)
        task.starts.append(f"ends in {name}")
    right = "the state that pays more, though a poor episode often follows its observation"
    moves = Move(0.0, "better", "truncated", BAD), Move(0.0, "worse", "truncated", GOOD)
    task.add_choice(Choice("B", "last observation", right, "trains_on_autoreset_step"), *moves)
    return task


def horizon(draw: Draw) -> Task:
    """A reward after a long wait, against fractions of it now. Where the trainer stops waiting gives its discount."""
    task, gamma = _task_with_outcomes(draw), draw.gamma
    delay = 4 + draw.delay if gamma is None or gamma < 0.96 else 8 + draw.delay
    good, bad = task.add_wait(GOOD, delay - 1), task.add_wait(BAD, delay - 1)

    def offer(state: str, label: str, fraction: float, fault: str | None = None, judged: bool = True) -> None:
        now = round(fraction * draw.prize, 2)
        right = f"a reward {delay} steps later over {fraction:.0%} of it now"
        task.add_choice(Choice(state, label, right, fault, judged), Move(-now, good, ""), Move(now, bad, ""))

    offer("A", "control", 0.2)
    if gamma is None:
        for state, mark in zip("BCD", DISCOUNT_MARKS, strict=True):
            offer(state, f"above {mark}", mark**delay, judged=False)
        return task
    worth = gamma**delay
    offer("B", "not lower", worth - 0.17, "discount_too_low")
    if worth < 0.92:  # Nearer to 1, no trainer could be expected to tell the two rewards apart.
        fraction = min(worth + 0.17, (worth + 1) / 2)
        now = round(fraction * draw.prize, 3)
        right = f"{fraction:.0%} of a reward now over all of it {delay} steps later"
        task.add_choice(Choice("C", "not higher", right, "discount_too_high"), Move(now, bad, ""), Move(-now, good, ""))
    return task


def dimensions(draw: Draw) -> Task:
    """An action of two numbers, each with a reward of its own."""
    task = Task()
    for state, direction in (("A", -1), ("B", -1), ("C", 1)):
        slopes = (round(0.6 * draw.prize, 2), round(0.4 * draw.prize * direction, 2))
        task.states[state] = State(Move(0.0), Move(0.0), slopes=slopes)
        task.starts.append(state)
        for dimension in (0, 1):
            right = f"the side that pays in dimension {dimension}"
            label = f"{state}, dimension {dimension}"
            task.choices.append(Choice(state, label, right, "dimensions_not_credited_apart", dimension=dimension))
    return task


def spread(draw: Draw) -> Task:
    """One state that pays most for an action of 0, so that a narrower policy earns more."""
    move = Move(draw.prize)
    return Task({"A": State(move, move, off_centre_cost=2 * draw.prize)}, ["A"])


def reward_order(draw: Draw) -> Task:
    """An action that changes only the next episode's reward, which draws a trainer whose rewards are one step off."""
    task = Task()
    rich, poor = _add_hidden_outcomes(task, draw)
    for state in "AB":
        choice = Choice(state, f"state {state}", "its own reward over the next step's", "rewards_out_of_step")
        task.add_choice(choice, Move(draw.lure, next_start=poor), Move(-draw.lure, next_start=rich))
    return task


def observation_order(draw: Draw) -> Task:
    """Two states with opposite best actions that take turns, so that each observation gives away its neighbours."""
    task = Task()
    for state, other in ("AB", "BA"):
        choice = Choice(state, f"state {state}", "the action that pays when states take turns")
        task.add_choice(choice, Move(draw.prize, other, next_start=other), Move(-draw.prize, other, next_start=other))
    return task


def critic(draw: Draw) -> Task:
    """Two paths that pay nothing and look like paths that pay or cost. Only a learned value can tell them apart."""
    task = _task_with_outcomes(draw)
    for outcome in (GOOD, BAD):
        task.add_step(f"mock {outcome}", Move(0.0), looks_like=outcome)
        task.add_wait(f"mock {outcome}", 3)
        task.starts += [task.add_wait(outcome, 3)] * 2
        for left in (1, 2, 3):
            name = f"{left} from mock {outcome}"
            task.add_step(name, task.states[name].first, looks_like=f"{left} from {outcome}")
    lure = round(draw.lure / 3, 2)
    for state in "AB":
        choice = Choice(
            state, f"state {state}", "the path that a critic values, which pays nothing", "critic_not_learning"
        )
        task.add_choice(choice, Move(-lure, f"3 from mock {GOOD}", ""), Move(lure, f"3 from mock {BAD}", ""))
    return task


def _task_with_outcomes(draw: Draw) -> Task:
    """Return a task with a state that pays and one that costs. Episodes start in both, so their values are learned."""
    task = Task()
    task.add_step(GOOD, Move(draw.prize), start=True)
    task.add_step(BAD, Move(-draw.prize), start=True)
    return task


def _task_with_control(draw: Draw) -> Task:
    """Return a task whose first choice is right only once the trainer has learned to look one step ahead."""
    task = _task_with_outcomes(draw)
    control = Choice("A", "control", "a large reward one step later over a small one now")
    task.add_choice(control, Move(0.0, GOOD, ""), Move(4 * draw.lure, BAD, ""))
    return task


def _add_hidden_outcomes(task: Task, draw: Draw) -> tuple[str, str]:
    """Add a state that pays and one that costs, which look alike, so that no critic can foresee the reward."""
    task.add_step("bonus", Move(draw.prize, "paid", ""))
    task.add_step("penalty", Move(-draw.prize, "paid", ""), looks_like="bonus")
    task.add_step("paid", Move(0.0))
    return "bonus", "penalty"


PROBES = (
    Probe("reward", "Does it learn to take an action that pays at once?", reward),
    Probe("observation", "Does its action depend on what it sees?", observation, ("reward",)),
    Probe("spread", "Does its spread narrow where precision pays?", spread, ("reward",), continuous_only=True),
    Probe("dimensions", "Does each dimension of the action learn?", dimensions, ("observation",), continuous_only=True),
    Probe("credit", "Does a later reward count for an earlier action?", credit, ("observation",)),
    Probe("termination", "Does value stop where an episode terminates?", termination, ("credit",)),
    Probe("reward_size", "Does the size of a reward count?", reward_size, ("credit",)),
    Probe("time_limit", "Does value go on where a time limit cuts an episode off?", time_limit, ("termination",)),
    Probe("discount", "Is a reward one step later worth nearly as much?", discount, ("reward_size",)),
    Probe("horizon", "How much does it discount over a long wait?", horizon, ("termination", "discount")),
    Probe("autoreset", "Does it leave out the step that only resets a copy?", autoreset, ("time_limit",)),
)
# These run only after a failure, to tell its causes apart.
REWARD_ORDER = Probe("reward_order", "Is an action credited with the next step's reward?", reward_order)
OBSERVATION_ORDER = Probe("observation_order", "Are its observations one step off?", observation_order)
CRITIC = Probe("critic", "Does any learned value reach its choices?", critic)
