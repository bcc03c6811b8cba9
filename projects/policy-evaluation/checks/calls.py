"""Calls of the learner's functions that several stages make."""

from typing import Any

import numpy as np

from rlgrade.author import Failure, ProbeResult, Unreadable, call, cases_of, same, show

from .inputs import Run


def numbers_from(run: Run, exercise: str, arguments: dict[str, Any], shape: tuple[int, ...] = ()) -> np.ndarray:
    """Return the learner's result for an exercise's arguments. Raises a Failure unless it is numbers of this shape."""
    observed = call(run, exercise, arguments)
    try:
        result = np.array(observed.result, float)
    except (TypeError, ValueError, OverflowError):
        raise Unreadable("The result should be an array of numbers.", input=observed.call) from None
    return ProbeResult(result, observed.call).array("The result", shape)


def ordinary_loss_cases(run: Run, exercise: str, steps: int) -> list[dict[str, Any]]:
    """Return the cases of a loss that have this many steps, the logits of its first case, and rewards of usual size."""
    cases = [case for case, _ in cases_of(run, exercise)]
    found = []
    for case in cases:
        sizes = np.abs(case["records"]["reward"][case["records"]["active"]])
        is_usual = np.array_equal(case["theta"], cases[0]["theta"]) and sizes.min() >= 0.1 and sizes.max() < 2
        if is_usual and len(case["records"]["reward"]) == steps:
            found.append(case)
    return found


def probe_exact_return(run: Run, logits: list[float], horizon: int, part: str = "value") -> ProbeResult:
    """Call exact_return, under jax.grad if `part` is "gradient"."""
    function = "jax.grad(exact_return)" if part == "gradient" else "exact_return"
    described = f"{function}(theta={show(logits)}, horizon={horizon})"
    return run.probe("exact_return", described, logits=logits, options={"horizon": horizon}, grad=part == "gradient")


def require_defaults(run: Run, name: str, required: list[str], defaults: dict[str, Any], **arguments: Any) -> None:
    """Require these optional arguments, with these defaults and in this order.

    A decorator can hide a signature, so one that reads otherwise is judged by what calls do.
    """
    if run.probe("declared", f"the signature of {name}", name=name, required=len(required), defaults=defaults).flag():
        return
    by_name = f"{name}({', '.join([*required, show(defaults)])})"
    expected = run.probe(name, by_name, options=defaults, **arguments)
    for fault, values in (("default", []), ("order", list(defaults.values()))):
        by_position = f"{name}({', '.join([*required, *map(show, values)])})"
        if not same(run.probe(name, by_position, options=values, **arguments).value, expected.value):
            summary = f"The {fault} of an optional argument of {name} is not the contract's."
            failure = Failure(summary, input=by_position, got="another result", expected=f"the result of {by_name}")
            raise failure.named("other_default" if fault == "default" else "other_argument_order")
