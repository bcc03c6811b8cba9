"""Mistakes in exact_return, and gradients that are wrong where the values are right."""

from collections.abc import Callable

import numpy as np

from rlgrade.judge.diagnosis import named
from rlgrade.judge.failure import Failure
from rlgrade.judge.signs import matching, near

from ..inputs import Run

ZERO = [0.0, 0.0, 0.0]
HORIZONS = [2, 3, 8]


def diagnose(run: Run, check: str, failure: Failure) -> Failure | None:
    logits, far = run.inputs.logits, run.inputs.very_long["horizon"]

    def got(logits: list[float], horizon: int, grad: bool = False) -> np.ndarray:
        seen = run.probe("exact_return", "exact_return", policies=[logits], options={"horizon": horizon}, grad=grad)
        return seen[0].array("The result", (3,) if grad else ())

    def right(logits: list[float], horizon: int) -> dict[str, float]:
        return dict(run.ask("exact", logits=logits, horizon=horizon))

    if check == "exact_return_is_differentiable":
        short = run.inputs.large["horizon"]
        found = diagnose_gradient(failure, logits, lambda at: (got(at, short, True), right(at, short)["gradient"]))
        return found or named(failure, gradient_cut=not near(got(logits, far, True), right(logits, far)["gradient"]))
    if check != "exact_return_is_the_expectation":
        return None
    values, expected = [got(logits, h) for h in HORIZONS], [right(logits, h)["value"] for h in HORIZONS]
    mistaken = run.ask("mistaken_expectations", logits=logits, horizons=HORIZONS)
    if not near(values, expected):
        if found := named(failure, **matching(values, mistaken, 1e-5)):
            return found
        if any(near(values, np.round(expected, digits), 1e-6) for digits in range(1, 5)):
            return named(failure, result_rounded=True)
        # Counting outcomes has no gradient, so a near miss without one is a sample mean.
        return named(failure, expectation_is_sampled=near(values, expected, 0.1) and not got(logits, 8, True).any())
    overflows = not np.isfinite([got([logit] * 3, 3) for logit in (100.0, -100.0)]).all()
    if overflows or near(got(logits, far), right(logits, far)["value"]):
        return named(failure, exponential_overflows=overflows)
    return named(failure, horizon_capped=near(got(logits, far), got(logits, far + 1), 1e-7))


def diagnose_gradient(
    failure: Failure, logits: list[float], gradients: Callable[[list[float]], tuple[np.ndarray, object]]
) -> Failure | None:
    """`gradients` gives the learner's and the right one, for a function whose values have passed."""
    (got, expected), at_zero = gradients(logits), gradients(ZERO)
    usually_right = near(got, expected, 1e-4)
    return named(
        failure,
        gradient_is_nan=np.isnan(got).any() or "nan" in (failure.details.get("got") or ""),
        kink_at_zero_logits=usually_right and not near(*at_zero, 1e-4),
        gradient_cut=not usually_right,
    )
