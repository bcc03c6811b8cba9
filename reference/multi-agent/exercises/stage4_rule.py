"""Stage 4: moving a parameter by a rule."""

from itertools import product
from math import inf
from typing import Any

from rlgrade.author import Cases, Rng, edges, exercise, whole

from .shared import Forms

Rule = dict[str, float]


@exercise(stage=4, lesson="rl-15#A rule with reasons")
def adjust_parameter(value: float, stock: float, rule: Rule) -> tuple[float, str | None]:
    for reason, applies, sign in (("low", stock < rule["low"], 1), ("high", stock > rule["high"], -1)):
        moved = sorted([rule["min"], value + sign * rule["step"], rule["max"]])[1]
        if applies and moved != value:
            return moved, reason
    return value, None


def some_rule(rng: Rng) -> Rule:
    """Return a rule whose numbers are exact in binary, so that rounding decides no tie."""
    low = whole(rng, 2, 3) / 8
    return {"low": low, "high": low + 0.25, "step": whole(rng, 2, 3) / 8, "min": whole(rng, -3, -1) / 2, "max": 2.0}


@adjust_parameter.cases
def the_rule_answers_the_stock(rng: Rng) -> Cases:
    """Below low, the step is added, with the reason 'low'. Above high, it is subtracted, with 'high'."""
    rule = some_rule(rng)
    for above_low in (-0.125, 0.375, 0.125, 0, 0.25):
        yield {"value": 0.75, "stock": rule["low"] + above_low, "rule": rule}
    for stock in (0.0, 1.0):
        case = {"value": 0.75, "stock": stock, "rule": rule}
        yield case | {"rule": rule | {"step": -rule["step"]}}
        yield case | {"value": 0.0}
        yield case | {"value": rule["step"]}
        yield case | {"rule": dict(sorted(rule.items()))}
        yield from edges.reordered(case, "rule")
        yield from edges.retyped(case | {"value": 1.0}, "value", "stock", "rule")
        yield from edges.scaled(case, "value", "rule.step", "rule.min", "rule.max")
    for stock in (0.0, 0.125):
        yield {"value": 0.75, "stock": stock, "rule": rule | {"low": 0.0, "high": 0.0}}


@adjust_parameter.cases
def the_parameter_keeps_to_its_limits(rng: Rng) -> Cases:
    """The result is kept from min to max. If the value stays as it was, the reason is None."""
    rule = some_rule(rng)
    for stock, step in product((0.0, 1.0), (rule["step"], -rule["step"], 0.0)):
        for value in (1.875, 2.0, rule["min"] + 0.125, rule["min"]):
            yield {"value": value, "stock": stock, "rule": rule | {"step": step}}
    yield {"value": 0.125, "stock": 1.0, "rule": rule | {"min": 0.0}}
    yield {"value": -0.125, "stock": 0.0, "rule": rule | {"max": 0.0}}


@adjust_parameter.mistake(
    "A reason is given although the value stayed.",
    hint="The log should hold changes only. Compare the value after the limits with the one before.",
)
def reason_without_a_change(value: float, stock: float, rule: Rule) -> Any:
    _, reason = adjust_parameter(0, stock, rule | {"step": 1, "min": -inf, "max": inf})
    return adjust_parameter(value, stock, rule)[0], reason


@adjust_parameter.mistake(
    "The parameter can leave its limits.", hint="Either side can hit either limit, since the step may be negative."
)
def parameter_unlimited(value: float, stock: float, rule: Rule) -> Forms:
    yield adjust_parameter(value, stock, rule | {"min": -inf, "max": inf})
    unchecked = {"min": -inf} if stock < rule["low"] else {"max": inf}
    yield adjust_parameter(value, stock, rule | unchecked)


@adjust_parameter.mistake(
    "The step goes the other way.", hint="The step carries its own sign. Read which side adds it."
)
def rule_reversed(value: float, stock: float, rule: Rule) -> Any:
    return adjust_parameter(value, stock, rule | {"step": -rule["step"]})


@adjust_parameter.mistake()
def tie_on_the_wrong_side(value: float, stock: float, rule: Rule) -> Any:
    return adjust_parameter(value, stock, rule | {"low": rule["low"] + 1e-9, "high": rule["high"] - 1e-9})
