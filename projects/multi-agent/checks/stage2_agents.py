"""Stage 2: agents with policies and random streams of their own, in one world."""

import math
from statistics import NormalDist

import numpy as np

from rlgrade.judge.cases import require
from rlgrade.judge.chance import implausible
from rlgrade.judge.failure import Failure, show

from .draws import KEYS, call_of, dependence, drawn, require_law, samples
from .exactness import require_integers
from .inputs import Run
from .subjects import CHOOSE, EPISODE, INIT

CUTS = (-2.5, -1.5, -0.7, 0, 0.7, 1.5, 2.5)
# In the probes' world Coins: each agent's chance of action 1, and the steps.
CHANCES, STEPS = (0.5, 0.5, 0.7), 4


def _policies(run: Run, scale: float) -> tuple[np.ndarray, str]:
    arguments = dict(zip(("agents", "observations", "actions"), run.inputs.table, strict=True)) | {"scale": scale}
    return drawn(run, "init_policies", arguments, run.inputs.table, None), call_of("init_policies", arguments)


@INIT.check
def first_policies_are_drawn_apart(run: Run) -> None:
    """Each logit is an independent draw from the key."""
    logits, call = _policies(run, run.inputs.scale)
    if (logits == logits[0]).all():
        raise Failure("Every key gives the same logits.", input=call).named("key_unused")
    # Against their own middle, so that the wrong distribution is not mistaken for dependence.
    high = logits.reshape(KEYS, -1) > np.median(logits)
    if found := dependence(high, high.mean(axis=0), range(high.shape[1])):
        one, other = ([int(at) for at in np.unravel_index(place, run.inputs.table)] for place in found[:2])
        failure = Failure(f"The logits at {one} and {other} are not high independently.", input=call, **found[2])
        raise failure.named("one_key_for_all_agents" if one[0] != other[0] and one[1:] == other[1:] else None)


@INIT.check
def first_logits_are_normal(run: Run) -> None:
    """Each logit is normal around 0, with the standard deviation scale."""
    for scale in (run.inputs.scale, 0.05):
        logits, call = _policies(run, scale)
        if not _normal(logits / scale):
            got = f"a mean of {logits.mean():.3g} and a standard deviation of {logits.std():.3g}"
            failure = Failure("The logits do not follow that normal distribution.", input=call, got=got)
            raise failure.named("other_scale" if _normal(logits / logits.std()) else None)


def _normal(values: np.ndarray) -> bool:
    """As a whole, and in each place."""
    columns = [values, *values.reshape(KEYS, -1).T]
    below = ((int(np.sum(column < cut)), column.size, NormalDist().cdf(cut)) for column in columns for cut in CUTS)
    return not any(implausible(*one) for one in below)


@CHOOSE.check
def each_agent_draws_from_its_own_row(run: Run) -> None:
    """An agent's action is an integer, drawn from the softmax of its own logits at its own observation."""
    require_law(run, "choose_actions", "plain", lambda place: f"The chances of agent {place[0]}'s actions")


@CHOOSE.check
def agents_draw_independently(run: Run) -> None:
    """One agent's action says nothing about another's."""
    for arguments, actions, law in samples(run, "choose_actions"):
        count = law.shape[1]
        events = (actions[..., None] == np.arange(count)).reshape(KEYS, -1)
        if found := dependence(events, law.ravel(), [place // count for place in range(law.size)]):
            one, other = ("agent {}'s action {}".format(*divmod(place, count)) for place in found[:2])
            call = call_of("choose_actions", arguments)
            raise Failure(f"Taking {one} depends on {other}.", input=call, **found[2]).named("one_key_for_all_agents")


@EPISODE.check
def a_row_holds_one_shared_step(run: Run) -> None:
    """In each step the agents see the state and choose, and one call of world.step moves it on. A row holds what was
    seen before that step, and what it returned. Clockwork is in probes/worlds.py."""
    require(run, EPISODE, "plain")


@EPISODE.check
def observations_and_actions_stay_integers(run: Run) -> None:
    """Observations and actions have an integer type."""
    for name in ("observations", "actions"):
        require_integers(run, "play_episode", "plain", name, repr(name))


@EPISODE.check
def every_draw_of_an_episode_is_its_own(run: Run) -> None:
    """The draws of the reset, of each step and of each choice are independent. Coins is in probes/worlds.py."""
    logits = [[[0.0, math.log(chance / (1 - chance))]] for chance in CHANCES]
    call = f"play_episode(key, {show(logits)}, Coins) for {KEYS} keys"
    seen = run.probe("coin_episodes", call, logits=logits, horizon=STEPS, seed=run.inputs.seed, count=KEYS)
    actions = seen["actions"].array("'actions'", (KEYS, STEPS, len(CHANCES)))
    facts = seen["facts"].array("'facts'", (KEYS, STEPS, 6))
    # Each is who drew, the step, the chance, and the draws.
    sources = [("the reset", -1, 0.5, coin) for coin in facts[:, 0, :2].T]
    for step in range(STEPS):
        sources += [(f"agent {n}", step, chance, actions[:, step, n]) for n, chance in enumerate(CHANCES)]
        sources += [("the world", step, 0.5, coin) for coin in facts[:, step, 2:].T]
    labels = [who if step < 0 else f"{who} in step {step}" for who, step, *_ in sources]
    events = np.transpose([draws == 1 for *_, draws in sources])
    for label, (who, _, chance, _), column in zip(labels, sources, events.T, strict=True):
        if implausible(column.sum(), KEYS, chance):
            shown = {"got": f"1 in {column.mean():.1%} of the episodes", "expected": f"about {chance:.0%}"}
            fixed = column.all() or not column.any()
            failure = Failure(f"A draw of {label} has the wrong chances.", input=call, **shown)
            raise failure.named("key_unused" if fixed and not who.startswith("agent") else None)
    if found := dependence(events, [one[2] for one in sources], labels):
        one, other, shown = found
        (first, first_step, *_), (second, second_step, *_) = sources[one], sources[other]
        both_agents = first.startswith("agent") and second.startswith("agent") and first_step == second_step
        failure = Failure(f"A draw of {labels[other]} depends on one of {labels[one]}.", input=call, **shown)
        raise failure.named("one_key_for_all_agents" if both_agents else "key_used_twice")
