"""Mistakes in policy_loss that come in too many forms to list."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlgrade.author import Failure, cases_of, gradients_in, known_mistake, named, near

from ..calls import numbers_from, ordinary_loss_cases
from ..inputs import Run
from ..trajectories import log_probabilities
from .expectation import diagnose_gradient

TOLERANCE = 2e-4


def diagnose_reinforce(run: Run, check: str, failure: Failure) -> Failure | None:
    if check == "reinforce_ignores_padding":
        return _padding(run, "reinforce_loss", check, failure)
    if check == "reinforce_is_differentiable":
        return diagnose_gradient(run, "differentiated_reinforce_loss", failure)
    return _values(run, "reinforce_loss", failure)


def diagnose_ppo(run: Run, check: str, failure: Failure) -> Failure | None:
    if check == "ppo_takes_the_smaller_term":
        single_steps = ordinary_loss_cases(run, "ppo_loss", steps=1)
        return _values(run, "ppo_loss", failure) or named(failure, **_clipping(_bounds(run, single_steps)))
    if check == "clip_sets_the_bounds":
        return named(failure, clip_argument_ignored=_keeps_a_default_bound(run))
    if check == "ppo_ignores_padding":
        return _padding(run, "ppo_loss", check, failure)
    if check == "ppo_is_differentiable":
        gradients = gradients_in(run, "differentiated_ppo_loss", "theta")
        where_flat = [got for case, got, right in gradients if case["records"]["reward"].size == 1 and not any(right)]
        if (np.abs(where_flat) > TOLERANCE).any():
            return failure.named("gradient_passes_the_clip")
        return diagnose_gradient(run, "differentiated_ppo_loss", failure)
    return None


def _losses(run: Run, exercise: str, cases: list[dict[str, Any]], **changes: Callable[[Any], Any]) -> np.ndarray:
    """Return the learner's loss for each case, after applying each change to the record that it is named after."""
    losses = []
    for case in cases:
        records = case["records"] | {name: change(case["records"][name]) for name, change in changes.items()}
        losses.append(numbers_from(run, exercise, case | {"records": records}))
    return np.array(losses)


def _values(run: Run, exercise: str, failure: Failure) -> Failure | None:
    if found := known_mistake(run, exercise, failure):
        return found
    cases = ordinary_loss_cases(run, exercise, steps=3)
    got = _losses(run, exercise, cases)
    other_events = _losses(run, exercise, cases, terminated=np.invert, truncated=np.invert)
    larger_rewards = _losses(run, exercise, cases, reward=lambda rewards: 4 * rewards)
    last_row_paid = np.array([[0.0, 0.0], [0.0, 0.0], [1.0, 1.0]])
    equal_targets = _losses(run, exercise, cases, active=np.ones_like, reward=lambda _: last_row_paid)
    return named(
        failure,
        loss_reads_the_events=not near(got, other_events, TOLERANCE) and np.isfinite(got).all(),
        targets_normalised=got.all() and near(got, larger_rewards, 1e-3),
        baseline_subtracted=got.all() and near(equal_targets, 0, TOLERANCE),
        extra_term_in_the_loss=(np.abs(_losses(run, exercise, cases, reward=np.zeros_like)) > 1e-5).all(),
    )


def _padding(run: Run, exercise: str, check: str, failure: Failure) -> Failure | None:
    for case, _ in cases_of(run, exercise, check):
        records = case["records"]
        flipped = records | {"action": np.where(records["active"], records["action"], 1 - records["action"])}
        as_given, with_other_padding = _losses(run, exercise, [case, case | {"records": flipped}])
        if abs(as_given - with_other_padding) > TOLERANCE:
            return failure.named("padding_counts_in_the_loss")
    return None


def _keeps_a_default_bound(run: Run) -> bool:
    cases = [case for case, _ in cases_of(run, "ppo_loss", "clip_sets_the_bounds")]
    for clip in {case["clip"] for case in cases}:
        bounds = _bounds(run, [case for case in cases if case["clip"] == clip])
        if bounds and (near(bounds[1], 1.2, 1e-3) or near(bounds[2], 0.8, 1e-3)):
            return True
    return False


def _bounds(run: Run, single_steps: list[dict[str, Any]]) -> tuple[float, ...] | None:
    """Return the lowest and the highest ratio that the loss uses for a positive target, and then for a negative one.

    A side on which no ratio was held back has the bound 0 or infinity. Returns None unless each step's loss is its
    target times a bounded ratio.
    """
    steps = {name: np.ravel([case["records"][name] for case in single_steps]) for name in single_steps[0]["records"]}
    logp = log_probabilities(run, single_steps[0]["theta"].tolist(), steps["observation"], steps["action"])
    ratios, targets = np.exp(logp - steps["old_logp"]), steps["reward"]
    weights = -_losses(run, "ppo_loss", single_steps) / targets
    bounds: list[float] = []
    for side in (targets > 0, targets < 0):
        low, high = weights[side].min(), weights[side].max()
        if not near(weights[side], ratios[side].clip(low, high), TOLERANCE * ratios[side]):
            return None
        bounds.append(0 if low < 1.001 * ratios[side].min() else low)
        bounds.append(np.inf if high > 0.999 * ratios[side].max() else high)
    return tuple(bounds)


def _clipping(bounds: tuple[float, ...] | None) -> dict[str, bool]:
    if not bounds:
        return {}
    # Whether the ratio is held from below and from above, for a gain and then for a loss.
    held = "".join("x" if 0 < bound < np.inf else "." for bound in bounds)
    right_bounds = near(bounds[1:3], [1.2, 0.8], TOLERANCE)
    return {
        "ratio_capped": right_bounds and any(0 < bound < 0.5 or 2 < bound < np.inf for bound in bounds),
        "ratio_never_clipped": held == "....",
        "larger_term_taken": held == "x..x",
        "clipped_term_alone": held == "xxxx",
        "sign_of_the_target_ignored": held in (".x.x", "x.x."),
        "one_bound_missing": held in (".x..", "..x."),
        "wrong_clip_bounds": held == ".xx." and not right_bounds,
    }
