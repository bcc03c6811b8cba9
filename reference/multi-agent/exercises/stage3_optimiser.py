"""Stage 3: a step of Adam for each agent alone."""

import math
from typing import Any

import numpy as np

from rlgrade.author import Arguments, Cases, Rng, edges, exercise, uniform

from .shared import JIT, Array, Forms, Learners, signed, some_learners


@exercise(stage=3, lesson="rl-14#An optimiser of one's own", through="update_agents", **JIT)
def update_agents(learners: Learners, gradients: Array, rates: Array, max_norm: float) -> Learners:
    new = {name: values.copy() for name, values in learners.items()}
    new["steps"] += 1
    for place, gradient in np.ndenumerate(gradients):
        agent = place[0]
        length, steps = math.hypot(*gradients[agent].flat), new["steps"][agent]
        clipped = gradient * max_norm / length if length > max_norm else gradient
        new["mean"][place] += 0.1 * (clipped - new["mean"][place])
        new["square"][place] += 0.01 * (clipped**2 - new["square"][place])
        size = math.sqrt(new["square"][place] / (1 - 0.99**steps)) + 1e-8
        new["logits"][place] += rates[agent] * new["mean"][place] / (1 - 0.9**steps) / size
    return new


def step_for(rng: Rng, *sizes: float, max_norm: float = 1.5, is_first: bool = False) -> Arguments:
    """Return a case with an agent for each size, whose gradient has entries of about that size."""
    learners = some_learners(rng, len(sizes), 2)
    if is_first:
        learners |= {name: np.zeros_like(learners[name]) for name in ("mean", "square", "steps")}
    gradients = np.round([size * signed(rng, 0.5, 1, 2, 2) for size in sizes], 8)
    rates = np.array([uniform(rng, 0.1, 0.2), uniform(rng, 0.3, 0.4), uniform(rng, 0.5, 0.6)])
    return {"learners": learners, "gradients": gradients, "rates": rates[: len(sizes)], "max_norm": max_norm}


@update_agents.cases
def the_step_is_adams(rng: Rng) -> Cases:
    """steps, mean, square and logits follow the contract's formulas, up the gradient."""
    yield step_for(rng, 0.5, is_first=True)
    case = step_for(rng, 0.5)
    yield case
    yield step_for(rng, 2e-6, is_first=True)
    yield step_for(rng, 1e4, max_norm=1e5)
    yield case | {"learners": case["learners"] | {"steps": np.array([5000])}}
    yield from edges.zeros(case, "rates")
    yield from edges.scaled(case, "learners.logits", by=[99], scale_free=True)


@update_agents.cases
def a_long_gradient_is_scaled_down(rng: Rng) -> Cases:
    """A gradient whose whole table is longer than max_norm is scaled down to that length. It may be all zeros."""
    case = step_for(rng, 4, max_norm=uniform(rng, 1.3, 1.8))
    yield case
    yield step_for(rng, 0.5, max_norm=0.25)
    yield step_for(rng, 0)
    yield step_for(rng, 0, is_first=True)
    yield step_for(rng, 1e6)
    yield from edges.zeros(case, "gradients")


@update_agents.cases
def each_agent_has_its_own_optimiser(rng: Rng) -> Cases:
    """Each agent is updated as if it were alone, with its own rate and its own count of steps."""
    yield step_for(rng, 0.5, 6, 0.2)
    yield step_for(rng, 3, 0, 5)


def shortened(gradients: Array, max_norm: float, axes: tuple[int, ...] = (1, 2)) -> Array:
    lengths = np.sqrt(np.sum(gradients**2, axes, keepdims=True))
    return np.asarray(gradients * max_norm / np.maximum(lengths, max_norm))


def unclipped(case: Arguments, gradients: Array) -> Any:
    return update_agents(**case | {"gradients": gradients, "max_norm": math.inf})


def stepped(case: Arguments, square: Any = None, count: Any = None, inside_root: float = 0) -> Any:
    """Return the result if the step uses another second moment or count of steps, or a constant under the root."""
    new = update_agents(**case)
    square = new["square"] if square is None else np.broadcast_to(square, new["square"].shape)
    count = np.reshape(new["steps"] if count is None else count, (-1, 1, 1))
    size = np.sqrt(square / (1 - 0.99**count) + inside_root) + 1e-8
    move = case["rates"].reshape(-1, 1, 1) * new["mean"] / (1 - 0.9**count) / size
    return new | {"logits": case["learners"]["logits"] + move, "square": square}


@update_agents.mistake(
    "The agents share a part of the optimiser: a length, a rate, a moment or the count of steps.",
    hint="Write the step for one agent, with nothing else in sight, and map it over the agents.",
)
def optimiser_shared(**case: Any) -> Forms:
    right, rates = update_agents(**case), case["rates"]
    yield unclipped(case, shortened(case["gradients"], case["max_norm"], axes=(0, 1, 2)))
    yield stepped(case, square=right["square"].mean(axis=0))
    for count in (right["steps"][0], right["steps"].max()):
        yield stepped(case, count=count)
    for rate in (rates[0], rates.mean()):
        yield update_agents(**case | {"rates": np.full_like(rates, rate)})


@update_agents.mistake(
    "The moments do not both get the gradient that the contract clips.",
    hint="Clipping goes by the length of the whole table, keeps the direction, and leaves a short gradient as it is.",
)
def other_clipping(**case: Any) -> Forms:
    gradients, max_norm = case["gradients"], case["max_norm"]
    yield unclipped(case, shortened(gradients, max_norm, axes=(2,)))
    yield unclipped(case, gradients.clip(-max_norm, max_norm))
    yield unclipped(case, gradients)
    yield unclipped(case, shortened(1e12 * gradients, max_norm))  # A short one is stretched to max_norm too.
    yield stepped(case, square=unclipped(case, gradients)["square"])


@update_agents.mistake(
    "The moments are not corrected as in the contract.",
    hint="Count the step first. The corrected moments are used for this step, and the plain ones are kept.",
)
def other_bias_correction(**case: Any) -> Forms:
    yield stepped(case, count=math.inf)
    yield stepped(case, count=case["learners"]["steps"])
    right = update_agents(**case)
    count = right["steps"].reshape(-1, 1, 1)
    yield right | {"mean": right["mean"] / (1 - 0.9**count), "square": right["square"] / (1 - 0.99**count)}


@update_agents.mistake(
    "The small constant is under the square root, where it is far larger.",
    hint="Hold your brackets against the contract's.",
)
def epsilon_inside_the_root(**case: Any) -> Any:
    return stepped(case, inside_root=1e-8)


@update_agents.mistake()
def downhill(rates: Array, **case: Any) -> Any:
    return update_agents(**case, rates=-rates)
