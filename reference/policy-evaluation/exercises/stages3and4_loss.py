"""Stages 3 and 4: policy_loss under each method. Most mistakes can be made under either."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rlgrade.author import Cases, Rng, exercise

from .hidden import random_logits
from .losses import (
    LARGE_RATIOS,
    NOTE,
    RATIOS,
    Records,
    allowed_loss,
    as_edges,
    long_episodes,
    short_episodes,
    single_steps,
    unusual_rewards,
)
from .stage2_returns import returns_to_go
from .stage3_expectation import DISCOUNTS
from .world import log_probabilities

REINFORCE: dict[str, Any] = {"method": "reinforce"}
PPO: dict[str, Any] = {"method": "ppo", "clip": 0.2}
SATURATED = np.array([100.0, 100.0, -100.0])
CALLED: dict[str, Any] = {"library": "jax", "through": "loss_of_a_copy", "note": NOTE}
STAGE_3: dict[str, Any] = CALLED | {"stage": 3, "label": "policy_loss(method='reinforce')"}
STAGE_4: dict[str, Any] = CALLED | {"stage": 4, "label": "policy_loss(method='ppo')"}


@exercise(lesson="rl-03#The score function", needs=["log_probability", "returns_to_go"], **STAGE_3)
def reinforce_loss(theta: np.ndarray, records: Records, *, method: str, clip: float = 0.2) -> Any:
    return allowed_loss(theta, records, method, clip)


@reinforce_loss.cases
def reinforce_weighs_log_probabilities_by_returns(rng: Rng) -> Cases:
    """The loss is minus the sum over live steps of log-probability x reward-to-go, divided by the number of episodes.
    It reads neither terminated nor truncated. A baseline or normalised targets would make another algorithm."""
    theta = random_logits(rng)
    yield from single_steps(rng, theta, RATIOS[::6], **REINFORCE)
    short = list(short_episodes(rng, theta, **REINFORCE))
    yield from short
    yield long_episodes(rng, theta, **REINFORCE)
    yield from as_edges(short_episodes(rng, SATURATED, **REINFORCE))
    yield from unusual_rewards(short[1])


@reinforce_loss.cases
def reinforce_ignores_padding(rng: Rng) -> Cases:
    """Steps that are not active add nothing. Whether their rewards count toward earlier targets is your choice."""
    yield from as_edges(short_episodes(rng, -random_logits(rng), "paid", **REINFORCE))


# The gradients are exercises of their own, so that naming a wrong value compiles no gradient.
@exercise(gradients=["theta"], **STAGE_3)
def differentiated_reinforce_loss(theta: np.ndarray, records: Records, *, method: str, clip: float = 0.2) -> Any:
    return allowed_loss(theta, records, method, clip)


@differentiated_reinforce_loss.cases
def reinforce_is_differentiable(rng: Rng) -> Cases:
    """policy_loss works under jax.grad, and the gradient reaches theta through the log-probabilities, at any logits."""
    for theta in (random_logits(rng), np.zeros(3), SATURATED):
        yield from short_episodes(rng, theta, **REINFORCE)
    yield from short_episodes(rng, -random_logits(rng), "cancelling", **REINFORCE)


@exercise(lesson="rl-04#The ratio", needs=[STAGE_3["label"]], **STAGE_4)
def ppo_loss(theta: np.ndarray, records: Records, *, method: str, clip: float) -> Any:
    return allowed_loss(theta, records, method, clip)


@ppo_loss.cases
def ppo_takes_the_smaller_term(rng: Rng) -> Cases:
    """With ratio = exp(log-probability - old_logp), each live step gives min(ratio x target, clipped ratio x target),
    clipped to [1 - clip, 1 + clip]. The loss is minus their sum, divided by the number of episodes."""
    theta = random_logits(rng)
    yield from single_steps(rng, theta, RATIOS, **PPO)
    yield from as_edges(single_steps(rng, theta, LARGE_RATIOS, **PPO))
    short = list(short_episodes(rng, theta, **PPO))
    yield from short
    yield long_episodes(rng, theta, **PPO)
    yield from as_edges(short_episodes(rng, np.array([40.0, -40.0, 25.0]), **PPO))
    yield from unusual_rewards(short[1])


@ppo_loss.cases
def clip_sets_the_bounds(rng: Rng) -> Cases:
    """The ratio is clipped to [1 - clip, 1 + clip], for the clip that is passed."""
    theta = -random_logits(rng)
    for clip in (0.1, 0.5, 0.0):
        yield from as_edges(single_steps(rng, theta, (*RATIOS, LARGE_RATIOS[0]), method="ppo", clip=clip))


@ppo_loss.cases
def ppo_ignores_padding(rng: Rng) -> Cases:
    """Steps that are not active add nothing. Whether their rewards count toward earlier targets is your choice."""
    yield from as_edges(short_episodes(rng, -random_logits(rng), "paid", **PPO))


@exercise(gradients=["theta"], **STAGE_4)
def differentiated_ppo_loss(theta: np.ndarray, records: Records, *, method: str, clip: float) -> Any:
    return allowed_loss(theta, records, method, clip)


@differentiated_ppo_loss.cases
def ppo_is_differentiable(rng: Rng) -> Cases:
    """The gradient reaches theta through the ratio where the unclipped term is the smaller, and is zero where the
    clipped term is."""
    yield from single_steps(rng, random_logits(rng), (*RATIOS, *LARGE_RATIOS), **PPO)
    yield from short_episodes(rng, np.zeros(3), **PPO)
    yield from short_episodes(rng, -random_logits(rng), "cancelling", **PPO)


def _logp(theta: np.ndarray, records: Records) -> np.ndarray:
    return np.asarray(log_probabilities(theta)[records["observation"].clip(0, 2), records["action"]])


def _step_losses(
    theta: np.ndarray, records: Records, method: str, clip: float, target: Any = None, weight: Any = None
) -> np.ndarray:
    """Return what each step adds to the loss. `weight` replaces the log-probability, or under 'ppo' the ratio."""
    logp = _logp(theta, records)
    if target is None:
        target = returns_to_go(records["reward"])
    if weight is None:
        weight = np.exp(logp - records["old_logp"]) if method == "ppo" else logp
    terms = weight * target
    if method == "ppo":
        terms = np.minimum(terms, np.clip(weight, 1 - clip, 1 + clip) * target)
    return np.asarray(-terms * records["active"])


def _loss_with(**changes: Any) -> float:
    return float(_step_losses(**changes).sum(axis=0).mean())


@reinforce_loss.mistake(
    "The loss has the wrong sign, so descending it makes the policy worse.",
    hint="Take one step with a positive target. Should making its action likelier raise the loss or lower it?",
)
@ppo_loss.mistake()
def loss_has_the_wrong_sign(**case: Any) -> float:
    return -_loss_with(**case)


@reinforce_loss.mistake(
    "The loss is averaged over steps, not over episodes.",
    hint="The objective is the return of an episode. Try to say what your divisor counts.",
    lesson="rl-03#What the loss averages",
)
@ppo_loss.mistake()
def loss_averaged_over_steps(**case: Any) -> Iterator[float]:
    losses, live = _step_losses(**case), case["records"]["active"]
    yield losses.sum() / live.sum()
    yield losses.mean()
    yield (losses.sum(axis=0) / live.sum(axis=0)).mean()


@reinforce_loss.mistake(
    "The loss is divided by the horizon, not by the number of episodes.",
    hint="Records are time by environment. Which axis counts episodes?",
    lesson="rl-03#What the loss averages",
)
@ppo_loss.mistake()
def loss_divided_by_the_horizon(**case: Any) -> float:
    return float(_step_losses(**case).sum(axis=1).mean())


@reinforce_loss.mistake(
    "The loss is summed over episodes and never divided.",
    hint="Should doubling the batch double the step?",
    lesson="rl-03#What the loss averages",
)
@ppo_loss.mistake()
def loss_not_averaged(**case: Any) -> float:
    return float(_step_losses(**case).sum())


@reinforce_loss.mistake()
@ppo_loss.mistake()
def whole_return_as_target(**case: Any) -> float:
    return _loss_with(**case, target=case["records"]["reward"].sum(axis=0))


@reinforce_loss.mistake()
@ppo_loss.mistake()
def immediate_reward_as_target(**case: Any) -> float:
    return _loss_with(**case, target=case["records"]["reward"])


@reinforce_loss.mistake()
@ppo_loss.mistake()
def own_reward_left_out(**case: Any) -> float:
    rewards = case["records"]["reward"]
    return _loss_with(**case, target=returns_to_go(rewards) - rewards)


@reinforce_loss.mistake()
@ppo_loss.mistake()
def sums_run_forward(**case: Any) -> float:
    return _loss_with(**case, target=case["records"]["reward"].cumsum(axis=0))


@reinforce_loss.mistake()
@ppo_loss.mistake()
def rewards_discounted(**case: Any) -> Iterator[float]:
    rewards = case["records"]["reward"]
    for discount in DISCOUNTS:
        weights = discount ** np.arange(len(rewards))[:, None]
        yield _loss_with(**case, target=returns_to_go(weights * rewards) / weights)


@reinforce_loss.mistake(
    "REINFORCE uses the stored old_logp, so the loss does not depend on theta.",
    hint="A gradient needs a path from theta. Stored numbers have none.",
)
def stored_log_probability_used(**case: Any) -> float:
    return _loss_with(**case, weight=case["records"]["old_logp"])


@reinforce_loss.mistake()
def probability_for_its_log(**case: Any) -> float:
    return _loss_with(**case, weight=np.exp(_logp(case["theta"], case["records"])))


@reinforce_loss.mistake(
    "The method 'reinforce' computes a ratio with old_logp, as the clipped loss does.",
    hint="The two gradients agree only while the policy is unchanged. Does the method choose the formula?",
)
def reinforce_uses_a_ratio(**case: Any) -> Iterator[float]:
    logp = _logp(case["theta"], case["records"])
    ratio = np.exp(logp - case["records"]["old_logp"])
    yield _loss_with(**case, weight=ratio)
    yield _loss_with(**case, weight=ratio * logp)
    yield _loss_with(**case | PPO)


@ppo_loss.mistake(
    "The ratio never leaves 1, as when old_logp is recomputed from the current policy, so nothing is ever clipped.",
    hint="old_logp records the policy that collected the batch, and stays fixed through the epochs. Check too "
    "that 'ppo' reaches the loss.",
)
def old_logp_refreshed(**case: Any) -> float:
    return _loss_with(**case, weight=1.0)


@ppo_loss.mistake(
    "The ratio is old over new.", hint="When an action has become likelier, should its ratio be above 1 or below?"
)
def ratio_upside_down(**case: Any) -> float:
    return _loss_with(**case, weight=np.exp(case["records"]["old_logp"] - _logp(case["theta"], case["records"])))


@ppo_loss.mistake(
    "What is clipped is not the ratio of the new probability to the old.",
    hint="You hold two logarithms. What turns them into a ratio of probabilities, exactly?",
)
def ratio_is_not_of_probabilities(**case: Any) -> Iterator[float]:
    logp, old_logp = _logp(case["theta"], case["records"]), case["records"]["old_logp"]
    for weight in (logp - old_logp, logp / np.where(old_logp, old_logp, 1e-9), 1 + logp - old_logp, np.exp(logp)):
        yield _loss_with(**case, weight=weight)


@ppo_loss.mistake(
    "The clipped term is multiplied by the log-probability as well.",
    hint="The ratio takes the log-probability's place. Differentiate it, and see what appears by itself.",
)
def ratio_times_log_probability(**case: Any) -> Iterator[float]:
    logp = _logp(case["theta"], case["records"])
    yield (_step_losses(**case) * logp).sum(axis=0).mean()
    yield _loss_with(**case, target=returns_to_go(case["records"]["reward"]) * logp)
