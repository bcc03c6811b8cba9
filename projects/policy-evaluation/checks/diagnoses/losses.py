"""Mistakes in policy_loss."""

from typing import Any

import numpy as np

from rlgrade.judge.diagnosis import named
from rlgrade.judge.failure import Failure
from rlgrade.judge.signs import matching, near

from ..inputs import Run
from ..losses import cases
from .expectation import diagnose_gradient

Records = dict[str, Any]
TOLERANCE = 2e-4


def diagnose_reinforce(run: Run, check: str, failure: Failure) -> Failure | None:
    if check == "reinforce_ignores_padding":
        return _padding(run, "reinforce", failure)
    if check == "reinforce_is_differentiable":
        return _gradient(run, "reinforce", failure)
    return _values(run, "reinforce", failure)


def diagnose_ppo(run: Run, check: str, failure: Failure) -> Failure | None:
    if check == "ppo_ignores_padding":
        return _padding(run, "ppo", failure)
    if check == "ppo_is_differentiable":
        single = cases(run, "single steps", run.inputs.logits, "ppo")
        got = _losses(run, [case["records"] for case in single], run.inputs.logits, "ppo", grad=True)
        flat = ~np.any([case["allowed"][0]["gradient"] for case in single], axis=1)
        passes = (np.abs(got[flat]) > TOLERANCE).any()
        return named(failure, gradient_passes_the_clip=passes) or _gradient(run, "ppo", failure)
    if check == "clip_sets_the_bounds":
        bounds = [_bounds(run, run.inputs.other_logits, clip) for clip in (0.1, 0.5, 0.0)]
        ignored = any(near(low, 0.8, 1e-3) or near(high, 1.2, 1e-3) for _, high, low, _ in filter(None, bounds))
        return named(failure, clip_argument_ignored=ignored)
    if check != "ppo_takes_the_smaller_term":
        return None
    return _values(run, "ppo", failure) or named(failure, **_clipping(_bounds(run, run.inputs.logits, 0.2)))


def _losses(
    run: Run, batches: list[Records], logits: list[float], method: str, clip: float = 0.2, grad: bool = False
) -> np.ndarray:
    options = {"method": method, "clip": clip}
    seen = run.probe("policy_loss", "policy_loss", logits=logits, batches=batches, options=options, grad=grad)
    return np.array([seen[index].array("The result", (3,) if grad else ()) for index in range(len(batches))])


def _values(run: Run, method: str, failure: Failure) -> Failure | None:
    logits = run.inputs.logits
    made_up = cases(run, "short episodes", logits, method)
    batches = [case["records"] for case in made_up]

    def losses(**changes: Any) -> np.ndarray:
        changed = [
            {k: np.asarray(changes.get(k, np.asarray)(np.array(v))).tolist() for k, v in b.items()} for b in batches
        ]
        return _losses(run, changed, logits, method)

    got, mistaken = losses(), run.ask("mistaken_losses", seed=run.inputs.seeds[0], logits=logits, method=method)
    # Every step gets one and the same target.
    level = {"active": np.ones_like, "reward": lambda rewards: np.ones_like(rewards) * [[0], [0], [1]]}
    return named(
        failure,
        **matching(got, mistaken, TOLERANCE),
        loss_reads_the_events=not near(got, losses(terminated=np.invert, truncated=np.invert), TOLERANCE)
        and np.isfinite(got).all(),
        targets_normalised=got.all() and near(got, losses(reward=lambda rewards: 4 * rewards), 1e-3),
        baseline_subtracted=got.all() and near(losses(**level), 0, TOLERANCE),
        extra_term_in_the_loss=(np.abs(losses(reward=np.zeros_like)) > 1e-5).all(),
    )


def _padding(run: Run, method: str, failure: Failure) -> Failure | None:
    logits = run.inputs.other_logits
    batches = [case["records"] for case in cases(run, "rewards in padding", logits, method)]
    flipped = [b | {"action": np.where(b["active"], b["action"], 1 - np.array(b["action"])).tolist()} for b in batches]
    changes = np.abs(_losses(run, batches, logits, method) - _losses(run, flipped, logits, method))
    return named(failure, padding_counts_in_the_loss=(changes > TOLERANCE).any())


def _gradient(run: Run, method: str, failure: Failure) -> Failure | None:
    def gradients(logits: list[float]) -> tuple[np.ndarray, object]:
        made_up = cases(run, "short episodes", logits, method)
        got = _losses(run, [case["records"] for case in made_up], logits, method, grad=True)
        return got, [case["allowed"][0]["gradient"] for case in made_up]

    return diagnose_gradient(failure, run.inputs.logits, gradients)


def _bounds(run: Run, logits: list[float], clip: float) -> tuple[float, ...] | None:
    """If one step's loss is its target times a bounded ratio: the bounds for a gain, then those for a loss.

    A side on which no ratio was held back has the bound 0 or infinity.
    """
    made_up = cases(run, "single steps", logits, "ppo", clip)
    ratios = np.array([case["ratio"] for case in made_up])
    targets = np.array([case["records"]["reward"][0][0] for case in made_up])
    weights = -_losses(run, [case["records"] for case in made_up], logits, "ppo", clip) / targets
    bounds: list[float] = []
    for side in (targets > 0, targets < 0):
        low, high = weights[side].min(), weights[side].max()
        if not near(weights[side], ratios[side].clip(low, high), TOLERANCE * ratios[side]):
            return None
        bounds += [0 if low < 1.001 * ratios.min() else low, np.inf if high > 0.999 * ratios.max() else high]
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
