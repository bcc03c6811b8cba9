"""Mistakes in exact_return, and gradients that are wrong where the values are right."""

from typing import Any

import numpy as np

from rlgrade.author import Failure, gradients_in, known_mistake, named, near

from ..calls import probe_exact_return
from ..inputs import Run

HORIZONS = [2, 3, 8]
# Ordinary logits are well below this size, and saturated ones well above.
SATURATION = 10


def diagnose(run: Run, check: str, failure: Failure) -> Failure | None:
    if check == "exact_return_is_differentiable":
        return diagnose_gradient(run, "differentiated_return", failure)
    if check == "exact_return_has_its_defaults":
        return None
    if found := known_mistake(run, "exact_return", failure):
        return found
    logits, far = run.inputs.logits, run.inputs.very_long["horizon"]

    def got(horizon: int, part: str = "value", logits: list[float] = logits) -> np.ndarray:
        return probe_exact_return(run, logits, horizon, part).array("The result", (3,) if part == "gradient" else ())

    def right(horizon: int, part: str = "value") -> Any:
        return run.ask("exact", logits=logits, horizon=horizon)[part]

    values, expected = [got(horizon) for horizon in HORIZONS], [right(horizon) for horizon in HORIZONS]
    if not near(values, expected):
        if any(near(values, np.round(expected, digits), 1e-6) for digits in range(1, 5)):
            return failure.named("result_rounded")
        # Counting outcomes has no gradient, so a near miss without one is a sample mean.
        return named(failure, expectation_is_sampled=near(values, expected, 0.1) and not got(8, "gradient").any())
    if not np.isfinite([got(3, logits=[logit] * 3) for logit in (100.0, -100.0)]).all():
        return failure.named("exponential_overflows")
    if not near(got(far), right(far)):
        return named(failure, horizon_capped=near(got(far), got(far + 1), 1e-7))
    if check == "exact_return_reaches_far_horizons":
        gradient = got(far, "gradient")
        return named(
            failure, gradient_is_nan=np.isnan(gradient).any(), gradient_cut=not near(gradient, right(far, "gradient"))
        )
    return None


def diagnose_gradient(run: Run, exercise: str, failure: Failure) -> Failure | None:
    """Name a wrong gradient of an exercise whose values have passed."""
    wrong_at, has_nan = [], False
    for case, got, expected in gradients_in(run, exercise, "theta"):
        has_nan |= bool(np.isnan(got).any())
        if not near(got, expected, 1e-4 * (1 + np.abs(expected))):
            wrong_at.append(np.abs(case["theta"]).max())
    usually_right = not any(0 < size < SATURATION for size in wrong_at)
    return named(
        failure,
        gradient_is_nan=has_nan,
        kink_at_zero_logits=usually_right and 0 in wrong_at,
        gradient_cut=not usually_right,
    )
