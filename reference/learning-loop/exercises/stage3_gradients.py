"""Stage 3: three losses, and where their gradients go."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from rlgrade.author import Arguments, Cases, Rng, edges, exercise, stop_gradient, uniform

from .shared import Forms, signed, standardised

DETACHING = "rl-06#What to detach"
SHAPES = ((3,), (1,), (4, 2), (3, 1))


def between(rng: Rng, low: float, high: float, *shape: int) -> Array:
    return np.array(uniform(rng, low, high, *shape))


def weighted_loss(log_probs: Array, advantages: Array) -> float:
    return float(-np.vdot(log_probs, advantages) / log_probs.size)


@exercise(stage=3, lesson=DETACHING, library="torch", gradients=["log_probs", "advantages"])
def actor_loss(log_probs: Array, advantages: Array) -> float:
    return weighted_loss(log_probs, stop_gradient(advantages))


@actor_loss.cases(gradients=[])
def actor_loss_has_its_value(rng: Rng) -> Cases:
    """actor_loss is minus the mean of log-probability x advantage, over all elements."""
    cases = [{"log_probs": between(rng, -3, -0.2, *shape), "advantages": signed(rng, *shape)} for shape in SHAPES]
    yield from cases
    for edge in (edges.zeros, edges.ties, edges.scaled):
        yield from edge(cases[0], "advantages")
    yield from edges.zeros(cases[0], "log_probs")
    # Very unlikely actions, beyond where a guard against log(0) would clamp them.
    yield edges.EdgeCase(log_probs=between(rng, -60, -40, 2), advantages=between(rng, 1, 3, 2))


@actor_loss.cases(gradients=["log_probs"])
def actor_gradient_reaches_the_policy(rng: Rng) -> Cases:
    """The gradient reaches log_probs, so that descending the loss makes an action with a positive advantage more
    likely."""
    yield from actor_loss_has_its_value(rng)


@actor_loss.cases(gradients=["advantages"])
def advantages_are_constants(rng: Rng) -> Cases:
    """No gradient reaches the advantages."""
    yield from actor_loss_has_its_value(rng)


@actor_loss.mistake(
    "The loss has the wrong sign, so minimising it makes the policy worse.",
    hint="Take one step down your loss, and see what becomes of a good action.",
    lesson="rl-06#Which way is down",
)
def loss_has_the_wrong_sign(**case: Any) -> Any:
    return -actor_loss(**case)


@actor_loss.mistake()
def summed_not_averaged(log_probs: Array, advantages: Array) -> Forms:
    for count in (log_probs.size, log_probs.size / len(log_probs), len(log_probs)):
        yield count * actor_loss(log_probs, advantages)


@actor_loss.mistake(
    "The probability is used where its logarithm belongs.",
    hint="Sampling already weighs each action by its probability. This counts it twice.",
    lesson="rl-06#The score of a softmax",
)
def probability_for_its_log(log_probs: Array, advantages: Array) -> Any:
    return actor_loss(np.exp(log_probs), advantages)


@actor_loss.mistake()
def every_pair_combined(log_probs: Array, advantages: Array) -> Any:
    return actor_loss(log_probs.mean(), advantages.mean())


@actor_loss.mistake()
def advantages_normalised(log_probs: Array, advantages: Array) -> Forms:
    for ddof in (0, 1):
        yield actor_loss(log_probs, standardised(advantages, ddof))


@actor_loss.mistake()
def advantages_clamped(log_probs: Array, advantages: Array) -> Forms:
    for limit in (5, 10, 100):
        yield actor_loss(log_probs, np.clip(advantages, -limit, limit))


@actor_loss.mistake(
    "The actor's loss sends a gradient into the advantages.",
    hint="The critic could then lower this loss by changing its opinion. They are weights, held constant.",
)
def advantages_not_detached(**case: Any) -> Any:
    return weighted_loss(**case)


@actor_loss.mistake(
    "The argument that should learn is held constant, and the other gets the gradient.",
    hint="For each of the two, ask whether this loss is meant to change it.",
)
def wrong_side_detached(log_probs: Array, advantages: Array) -> Any:
    return weighted_loss(stop_gradient(log_probs), advantages)


@actor_loss.mistake(
    "The gradient does not reach an argument that should learn.",
    hint="detach, no_grad, item, NumPy and making a new tensor all leave the graph.",
)
def gradient_cut(**case: Any) -> Any:
    return stop_gradient(actor_loss(**case))


def mean_square(errors: Array) -> float:
    return float(np.linalg.norm(errors) ** 2 / errors.size)


@exercise(stage=3, lesson=DETACHING, library="torch", gradients=["values", "targets"])
def value_loss(values: Array, targets: Array) -> float:
    return mean_square(values - stop_gradient(targets))


@value_loss.cases(gradients=[])
def value_loss_has_its_value(rng: Rng) -> Cases:
    """value_loss is the mean squared difference, not halved, over all elements."""
    cases = [{"values": between(rng, 1, 3, *shape), "targets": between(rng, -3, 0.5, *shape)} for shape in SHAPES]
    yield from cases
    yield {"values": between(rng, -40, -20, 2), "targets": between(rng, 20, 40, 2)}
    yield from edges.zeros(cases[0], "targets")
    yield from edges.scaled(cases[0], "values", "targets")
    # One value is on its target, and the other two errors have opposite signs.
    yield edges.EdgeCase(values=np.array([1.5, 0.0, 2.0]), targets=np.array([1.5, 2.5, -1.0]))


@value_loss.cases(gradients=["values"])
def value_gradient_reaches_the_critic(rng: Rng) -> Cases:
    """The gradient reaches values, so that descending the loss moves each toward its target."""
    yield from value_loss_has_its_value(rng)


@value_loss.cases(gradients=["targets"])
def targets_are_constants(rng: Rng) -> Cases:
    """No gradient reaches the targets."""
    yield from value_loss_has_its_value(rng)


@value_loss.mistake(
    "The loss is another measure of error than the mean square.",
    hint="Halved, absolute, Huber and root errors are all in use. Try a single error of 3.",
)
def another_error_measure(values: Array, targets: Array) -> Forms:
    sizes = np.abs(values - stop_gradient(targets))
    yield mean_square(sizes) / 2
    yield sizes.mean()
    yield np.where(sizes < 1, sizes**2 / 2, sizes - 0.5).mean()
    yield mean_square(sizes) ** 0.5


@value_loss.mistake(name="summed_not_averaged")
def squares_summed(values: Array, targets: Array) -> Forms:
    for count in (values.size, values.size / len(values)):
        yield count * value_loss(values, targets)


@value_loss.mistake(name="every_pair_combined")
def every_target_for_every_value(values: Array, targets: Array) -> Any:
    return value_loss(values.reshape(-1, 1), targets.ravel())


@value_loss.mistake(
    "The errors are averaged before they are squared, so they cancel.",
    hint="Try the errors 1 and -1. Is that critic perfect?",
)
def errors_cancel(values: Array, targets: Array) -> Any:
    return value_loss(values.mean(), targets.mean())


@value_loss.mistake(
    "The value loss sends a gradient into its targets.",
    hint="The loss then also falls by moving the target toward the guess.",
)
def targets_not_detached(values: Array, targets: Array) -> Any:
    return mean_square(values - targets)


@value_loss.mistake(name="wrong_side_detached")
def values_detached(values: Array, targets: Array) -> Any:
    return mean_square(stop_gradient(values) - targets)


@value_loss.mistake(name="gradient_cut")
def value_loss_detached(**case: Any) -> Any:
    return stop_gradient(value_loss(**case))


def distance_loss(actions: Array, aims: Array) -> float:
    return float(np.linalg.norm(actions - aims) ** 2 / len(aims))


@exercise(
    stage=3,
    lesson="rl-06#Through a continuous action",
    library="torch",
    gradients=["mean", "log_std"],
    through="pathwise_loss",
    note="In place of aims, your function gets a critic: minus the squared distance of each action from its aim.",
)
def pathwise_loss(mean: Array, log_std: Array, noise: Array, aims: Array) -> float:
    unsquashed = mean + np.exp(log_std) * noise
    return distance_loss(1 - 2 / (np.exp(2 * unsquashed) + 1), aims)


def gaussian(rng: Rng, shape: tuple[int, int], log_std: float = -1, spread: float = 0.25) -> Arguments:
    policy = {"mean": between(rng, 0.3, 0.8, *shape), "log_std": between(rng, log_std, log_std + 0.7, *shape)}
    return policy | {"noise": (signed(rng, *shape) * spread).round(4), "aims": between(rng, -3, -1.5, *shape)}


@pathwise_loss.cases(gradients=[])
def pathwise_loss_has_its_value(rng: Rng) -> Cases:
    """pathwise_loss is minus the mean of critic(actions), where the actions are tanh(mean + exp(log_std) x noise)."""
    for shape in ((1, 1), (3, 2), (2, 3), (3, 1)):
        yield gaussian(rng, shape)
    # Beyond where libraries clamp log_std.
    yield gaussian(rng, (1, 2), log_std=2.2, spread=0.01)
    yield gaussian(rng, (1, 2), log_std=-6.2, spread=1)
    case = gaussian(rng, (2, 1))
    for name in ("mean", "log_std", "noise"):
        yield from edges.zeros(case, name)
    # A critic with large values, and a large mean that a large noise takes back.
    yield from edges.scaled(case, "aims", by=[10], scale_free=True)
    yield edges.EdgeCase(case, mean=case["mean"] + 6, log_std=np.zeros((2, 1)), noise=np.full((2, 1), -6.0))


@pathwise_loss.cases
def gradient_flows_through_the_action(rng: Rng) -> Cases:
    """The gradient reaches mean and log_std through the critic and the actions."""
    yield from pathwise_loss_has_its_value(rng)


@pathwise_loss.mistake(name="loss_has_the_wrong_sign")
def critic_minimised(**case: Any) -> Any:
    return -pathwise_loss(**case)


@pathwise_loss.mistake(name="summed_not_averaged")
def critic_summed(**case: Any) -> Any:
    return len(case["aims"]) * pathwise_loss(**case)


@pathwise_loss.mistake(
    "The critic does not get the tanh of the whole noisy action.",
    hint="An action has to stay between -1 and 1, with a gradient, whatever the noise was.",
)
def action_not_squashed(mean: Array, log_std: Array, noise: Array, aims: Array) -> Forms:
    offset = np.exp(log_std) * noise
    for actions in (mean + offset, np.tanh(mean) + offset, np.clip(mean + offset, -1, 1)):
        yield distance_loss(actions, aims)


@pathwise_loss.mistake(
    "The noise is not scaled by exp(log_std).",
    hint="It is the logarithm of the standard deviation: not the deviation, and not that of the variance.",
)
def scale_misread(mean: Array, log_std: Array, noise: Array, aims: Array) -> Forms:
    for scale in (log_std, np.exp(log_std / 2), np.exp(2 * log_std)):
        yield distance_loss(np.tanh(mean + scale * noise), aims)


@pathwise_loss.mistake("The action is the squashed mean, without noise.", hint="How would log_std ever learn?")
def noise_left_out(mean: Array, aims: Array) -> Any:
    return distance_loss(np.tanh(mean), aims)


@pathwise_loss.mistake(
    "No gradient flows back through the action.",
    hint="Here the action is a function of mean and log_std, and that is the only path to them. Sampling or "
    "detaching cuts it.",
)
def action_detached(**case: Any) -> Any:
    return stop_gradient(pathwise_loss(**case))


@pathwise_loss.mistake(name="gradient_cut")
def one_argument_detached(**case: Any) -> Forms:
    for name in ("mean", "log_std"):
        yield pathwise_loss(**case | {name: stop_gradient(case[name])})
