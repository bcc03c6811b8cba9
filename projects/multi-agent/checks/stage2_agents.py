"""Stage 2: draws that have to be independent. An exercise judges each entry alone, and these judge them together."""

import math
from dataclasses import dataclass
from itertools import combinations
from statistics import NormalDist

import numpy as np

from rlgrade.author import Failure, Subject, call, cases_of, implausible, show

from .inputs import Run

INIT = Subject("init_policies")
KEYS = 8000
CUTS = (-2.5, -1.5, -0.7, 0, 0.7, 1.5, 2.5)
# For the world Coins in probes/worlds.py: each agent's chance of action 1, the steps, and the coins from each key.
CHANCES = (0.5, 0.5, 0.7)
STEPS = 4
COINS = 12


@dataclass(frozen=True)
class Event:
    """Whether something happened, for each key. Only events of one agent on one occasion may depend on each other."""

    label: str
    happened: np.ndarray
    chance: float
    # None for the world.
    agent: int | None = None
    # A step, or a place in the agent's table.
    occasion: object = None


def _require_independent(events: list[Event], call: str, otherwise: str | None = None) -> None:
    """Require that no two events happen together too often or too seldom.

    The mistake is one_key_for_all_agents if they are two agents' on the same occasion, and else `otherwise`.
    """
    rows = np.array([event.happened for event in events], np.float32)
    together = (rows @ rows.T).tolist()
    for (row, one), (column, other) in combinations(enumerate(events), 2):
        count, chance = together[row][column], one.chance * other.chance
        may_depend = one.agent == other.agent and one.occasion == other.occasion
        if not may_depend and implausible(count, rows.shape[1], chance):
            got = f"both in {count / rows.shape[1]:.1%} of the draws"
            summary = f"These are not independent: {one.label}, and {other.label}."
            failure = Failure(summary, input=call, got=got, expected=f"about {chance:.1%}")
            is_between_agents = one.agent is not None and other.agent is not None and one.occasion == other.occasion
            raise failure.named("one_key_for_all_agents" if is_between_agents else otherwise)


def _first_logits(run: Run, scale: float) -> tuple[np.ndarray, str]:
    """Return the logits for each key, and the call."""
    shape = run.inputs.table
    described = f"init_policies(key, agents={shape[0]}, observations={shape[1]}, actions={shape[2]}, {scale=})"
    described += f" for {KEYS} keys"
    seen = run.probe("first_logits", described, shape=shape, scale=scale, seed=run.inputs.seed, count=KEYS)
    seen["first"].array("The result of init_policies", shape)
    return seen["all"].array("The results", (KEYS, *shape)), described


@INIT.check
def first_policies_are_drawn_apart(run: Run) -> None:
    """Each logit is an independent draw from the key."""
    logits, described = _first_logits(run, run.inputs.scale)
    if (logits == logits[0]).all():
        raise Failure("Every key gives the same logits.", input=described).named("key_unused")
    # Against their own middle, so that the wrong distribution is not mistaken for dependence.
    is_high = logits > np.median(logits)
    events = []
    for agent, *place in np.ndindex(run.inputs.table):
        high = is_high[:, agent, *place]
        events.append(Event(f"a high logit at {[agent, *place]}", high, high.mean(), agent, place))
    _require_independent(events, described)


@INIT.check
def first_logits_are_normal(run: Run) -> None:
    """Each logit is normal around 0, with the standard deviation scale."""
    for scale in (run.inputs.scale, 1e-6, 30.0):
        logits, described = _first_logits(run, scale)
        if not _is_standard_normal(logits / scale):
            got = f"a mean of {logits.mean():.3g} and a standard deviation of {logits.std():.3g}"
            failure = Failure("The logits do not follow that normal distribution.", input=described, got=got)
            raise failure.named("other_scale" if _is_standard_normal(logits / logits.std()) else None)


def _is_standard_normal(values: np.ndarray) -> bool:
    """Test the values in each place, and all of them together, which shows a far smaller error."""
    for cut in CUTS:
        below, chance = np.sum(values < cut, axis=0), NormalDist().cdf(cut)
        if implausible(below.sum(), values.size, chance) or any(implausible(one, KEYS, chance) for one in below.flat):
            return False
    return True


@Subject("choose_actions").check
def agents_draw_independently(run: Run) -> None:
    """One agent's action says nothing about another's."""
    for arguments, distribution in cases_of(run, "choose_actions"):
        seen = call(run, "choose_actions", arguments)
        events = []
        for (agent, action), chance in np.ndenumerate(distribution["chances"]):
            taken = seen.result[:, agent] == action
            events.append(Event(f"agent {agent}'s action {action}", taken, chance, agent))
        _require_independent(events, seen.call)


@Subject("play_episode").check
def every_draw_of_an_episode_is_its_own(run: Run) -> None:
    """The draws of the reset, of each step and of each choice are independent, also if the world splits the key that
    it is given. Coins is in probes/worlds.py."""
    logits = [[[0.0, math.log(chance / (1 - chance))]] for chance in CHANCES]
    described = f"play_episode(key, {show(logits)}, Coins) for {KEYS} keys"
    seen = run.probe("coin_episodes", described, logits=logits, horizon=STEPS, seed=run.inputs.seed, count=KEYS)
    actions = seen["actions"].array("'actions'", (KEYS, STEPS, len(CHANCES))) == 1
    coins = seen["facts"].array("'facts'", (KEYS, STEPS, 2 * COINS)) == 1
    events = [Event("a draw of the reset", coin, 0.5) for coin in coins[:, 0, :COINS].T]
    for step in range(STEPS):
        for agent, chance in enumerate(CHANCES):
            events.append(
                Event(f"a draw of agent {agent} in step {step}", actions[:, step, agent], chance, agent, step)
            )
        for coin in coins[:, step, COINS:].T:
            events.append(Event(f"a draw of the world in step {step}", coin, 0.5, occasion=step))
    for event in events:
        share = event.happened.mean()
        if implausible(event.happened.sum(), KEYS, event.chance):
            shown = {"got": f"1 in {share:.1%} of the episodes", "expected": f"about {event.chance:.0%}"}
            failure = Failure(f"{event.label.capitalize()} has the wrong chances.", input=described, **shown)
            raise failure.named("key_unused" if share in (0, 1) and event.agent is None else None)
    _require_independent(events, described, otherwise="key_used_twice")
