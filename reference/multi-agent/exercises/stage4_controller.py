"""Stage 4: gathering from actors, and holding back an update that moves a policy too far."""

import math
from math import inf, nan
from typing import Any

import numpy as np

from rlgrade.author import Arguments, Cases, Rng, edges, exercise, whole

from .shared import JIT, Array, Forms, Learners, floats, signed, softmax, some_learners


@exercise(stage=4, lesson="rl-15#Shards", through="combine_gradients", **JIT)
def combine_gradients(gradients: Array, episodes: Array) -> Any:
    return np.repeat(gradients, episodes, axis=0).mean(axis=0)


@combine_gradients.cases
def shards_are_averaged(rng: Rng) -> Cases:
    """The result is a mean over the shards, in the shape of one shard's gradient."""
    case = {"gradients": floats(rng, 0.2, 2, 3, 2, 1, 2), "episodes": np.full(3, whole(rng, 2, 9))}
    yield case
    yield {"gradients": floats(rng, 0.2, 2, 1, 1, 3, 2), "episodes": np.array([whole(rng, 2, 9)])}
    yield from edges.zeros(case, "gradients.0")
    yield from edges.scaled(case, "gradients")


@combine_gradients.cases
def a_shard_weighs_as_its_episodes(rng: Rng) -> Cases:
    """Each shard is weighted by its number of episodes."""
    yield {"gradients": signed(rng, 0.2, 2, 2, 2, 2, 2), "episodes": np.array([2, whole(rng, 5, 9)])}
    for episodes in ([whole(rng, 7, 12), 1, 3], [300, whole(rng, 5000, 10_000), 300]):
        yield {"gradients": signed(rng, 0.2, 2, 3, 2, 1, 2), "episodes": np.array(episodes)}


@combine_gradients.mistake(name="sum_for_a_mean")
def shards_summed(gradients: Array, episodes: Array) -> Forms:
    yield gradients.sum(axis=0)
    yield combine_gradients(gradients, episodes) * episodes.sum()
    yield combine_gradients(gradients, episodes) * episodes.mean()


@combine_gradients.mistake(
    "Each shard counts the same, whatever its size.",
    hint="An episode should have the same weight in whichever shard it was played.",
)
def shards_count_the_same(gradients: Array) -> Any:
    return gradients.mean(axis=0)


@exercise(stage=4, lesson="rl-15#How far a policy moved", through="policy_shift", **JIT)
def policy_shift(old: Array, new: Array, visits: Array) -> Array:
    shifts = np.zeros(len(visits))
    for (agent, seen), count in np.ndenumerate(visits):
        for before, after in zip(softmax(old[agent, seen]), softmax(new[agent, seen]), strict=True):
            shifts[agent] += count / sum(visits[agent]) * before * math.log(before / after)
    return shifts


def moved(rng: Rng, visits: list[list[int]], actions: int) -> Arguments:
    """Return a case in which the first action has become much likelier at each observation."""
    old = floats(rng, -0.3, 0.3, *np.shape(visits), actions)
    new = old + 0.5
    new[..., 0] += floats(rng, 1, 2.5, *np.shape(visits))
    return {"old": old, "new": new.round(2), "visits": np.array(visits)}


@policy_shift.cases
def the_shift_is_from_old_to_new(rng: Rng) -> Cases:
    """At an observation, the shift is KL(old ‖ new): the mean under the old policy of log old - log new."""
    case = moved(rng, [[whole(rng, 2, 9)]], 2)
    yield case
    yield case | {"new": case["old"]}
    yield from edges.zeros(case, "old")


@policy_shift.cases
def observations_weigh_as_their_visits(rng: Rng) -> Cases:
    """An agent's shift is the mean over its observations, with its own visits as weights."""
    yield moved(rng, [[whole(rng, 5, 9), 0, 1, 2], [0, 8, 0, whole(rng, 10, 15)]], 3)
    case = moved(rng, [[1, 0, 0, 0], [300, 300, whole(rng, 5000, 10_000), 300]], 3)
    yield case
    yield from edges.zeros(case, "old.1.2", "new.1.2")


@policy_shift.cases(mistake="logarithm_of_a_rounded_chance")
def the_shift_survives_large_logits(rng: Rng) -> Cases:
    """Logits reach ±100."""
    for old, new in (([100, -100], [-100, 100]), ([100, -100], [100, -100]), ([0, 0], [100, -100])):
        yield {"old": np.array([[old]], float), "new": np.array([[new]], float), "visits": np.array([[3]])}


@policy_shift.mistake(
    "The divergence is taken under the new policy.",
    hint="KL is not symmetric. The data came from the old policy, and so do the weights.",
)
def divergence_reversed(old: Array, new: Array, visits: Array) -> Any:
    return policy_shift(new, old, visits)


@policy_shift.mistake(name="sum_for_a_mean")
def visits_summed(old: Array, new: Array, visits: Array) -> Any:
    return policy_shift(old, new, visits) * visits.sum(axis=1)


@policy_shift.mistake(
    "Observations are not weighted by that agent's share of visits.",
    hint="Each agent's weights add up to 1, and an observation that it never met has none.",
)
def other_weights(old: Array, new: Array, visits: Array) -> Forms:
    yield policy_shift(old, new, np.ones_like(visits))
    yield visits_summed(old, new, visits) / visits.sum()


@exercise(stage=4, lesson="rl-15#Holding an update back", through="apply_update", **JIT)
def apply_update(old: Learners, new: Learners, shifts: Array, max_shift: float) -> Any:
    return selected(old, new, [not math.isnan(shift) and not shift > max_shift for shift in shifts])


def selected(old: Learners, new: Learners, accepted: Any) -> Any:
    sources = [new if is_accepted else old for is_accepted in accepted]
    return {name: [source[name][agent] for agent, source in enumerate(sources)] for name in old}, accepted


def proposal(rng: Rng, *shares: float) -> Arguments:
    """Return a case in which each agent's shift is this share of the limit. Ties are exact in binary."""
    old = some_learners(rng, len(shares), 1)
    new = some_learners(rng, len(shares), 1) | {"steps": old["steps"] + 1}
    limit = whole(rng, 2, 6) / 64
    return {"old": old, "new": new, "shifts": limit * np.array(shares), "max_shift": limit}


@apply_update.cases
def each_agent_is_accepted_or_held_back_whole(rng: Rng) -> Cases:
    """An agent whose shift is at most max_shift gets all of its new entries. Any other keeps all of its old ones."""
    for shares in ([0.5], [2], [1], [0.5, 1.5], [4, 0.25], [0, 0.75], [1.25, 1, 3], [-1 / 1024, 2]):
        yield proposal(rng, *shares)
    case = proposal(rng, 0.75, 1.25)
    yield case | {"shifts": np.array([0, 1e-4]), "max_shift": 0.0}
    yield from edges.zeros(case, "old.logits", "old.steps", "new.mean")
    yield from edges.scaled(case, "shifts", "max_shift", scale_free=True)
    yield from edges.scaled(case, "old.logits", "new.logits", by=[100], scale_free=True)


@apply_update.cases
def a_broken_update_leaves_no_trace(rng: Rng) -> Cases:
    """A shift of NaN is not accepted, and the agent keeps its old entries whatever the new ones hold."""
    yield proposal(rng, nan, 0.5)
    for share in (nan, inf):
        case = proposal(rng, 0.5, share)
        for name in ("logits", "mean", "square"):
            case["new"][name][1] = [[nan, inf]]
        yield case


@apply_update.mistake(
    "An agent that is held back keeps its logits, but its optimiser goes on.",
    hint="The rejected gradient would come back through the moments. All four entries stay.",
)
def held_back_optimiser_moves(**case: Any) -> Forms:
    right, accepted = apply_update(**case)
    yield case["new"] | {"logits": right["logits"]}, accepted
    yield right | {"steps": case["new"]["steps"]}, accepted


@apply_update.mistake("One agent's large shift holds back the others too.", hint="There is a verdict for each agent.")
def one_verdict_for_all(old: Learners, new: Learners, shifts: Array, max_shift: float) -> Any:
    return selected(old, new, [shifts.max() <= max_shift] * len(shifts))


@apply_update.mistake(
    "A shift of NaN is accepted.",
    hint="Every comparison with NaN is false. Ask for the good case, not for the bad one.",
)
def nan_accepted(old: Learners, new: Learners, shifts: Array, max_shift: float) -> Any:
    return selected(old, new, ~(shifts > max_shift))


@apply_update.mistake(
    "A value exactly at the threshold is judged the other way.",
    hint="Below, above and exceed leave the threshold out. At most takes it in.",
    lesson="rl-15#Windows",
)
def tie_on_the_wrong_side(old: Learners, new: Learners, shifts: Array, max_shift: float) -> Any:
    return selected(old, new, shifts < max_shift)
