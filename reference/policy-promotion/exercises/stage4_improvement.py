"""Stage 4: whether the candidate is better by enough."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

import numpy as np
from scipy.special import betainc

from rlgrade.author import Cases, Rng, edges, exercise, uniform

from .stage3_pairing import paired_interval


@exercise(stage=4, lesson="rl-12#Three verdicts", needs=["paired_interval"])
def judge_improvement(differences: list[float], margin: float, alpha: float = 0.05, rule: str = "interval") -> str:
    if rule not in ("interval", "point"):
        raise ValueError
    excess = np.array(differences, float) - margin
    if rule == "interval":
        # The interval leaves out the margin exactly if a t-test rejects it.
        p_value = betainc((len(excess) - 1) / 2, 0.5, excess.var() / np.mean(excess**2)) if excess.any() else 1
        if p_value >= alpha:
            return "inconclusive"
    return "fail" if excess.sum() < 0 else "pass"


def some_gains(rng: Rng) -> list[float]:
    return [uniform(rng, 2, 3), uniform(rng, 4, 5), uniform(rng, 4, 5), uniform(rng, 8, 9)]


@judge_improvement.cases
def the_interval_has_to_clear_the_margin(rng: Rng) -> Cases:
    """By default, it passes if the interval's low end is above the margin, fails if its high end is below the margin,
    and is otherwise inconclusive."""
    gains = some_gains(rng)
    low, high = paired_interval(gains)
    for margin in (low - 0.1, low + 0.1, fmean(gains) + 0.1, high - 0.1, high + 0.1):
        case = {"differences": gains, "margin": round(margin, 2)}
        yield case
        yield from edges.scaled(case, "differences", "margin")
    yield {"differences": gains, "margin": round(low + 0.1, 2), "alpha": 0.2}
    yield {"differences": [-gain for gain in gains], "margin": round(-high - 0.1, 2)}
    yield {"differences": [0.0, 0.0, 0.0], "margin": 0}
    yield {"differences": [2, -2, 3], "margin": 1}
    yield {"differences": [4, 4, 4, 4, 5], "margin": 3}
    for margin in (0, 1.5, 2):
        yield {"differences": [1.5, 1.5], "margin": margin}


@judge_improvement.cases
def the_point_rule_looks_at_the_mean(rng: Rng) -> Cases:
    """Under 'point', it passes if the mean is at least the margin, or else fails. Another rule raises ValueError."""
    gains, point = some_gains(rng), {"alpha": 0.05, "rule": "point"}
    for margin in (fmean(gains) - 0.1, fmean(gains) + 0.1):
        case = {"differences": gains, "margin": round(margin, 2), **point}
        yield case
        yield from edges.scaled(case, "differences", "margin")
    yield {"differences": [2, -2, 3], "margin": 1, **point}
    yield {"differences": [0, 0, 0, 4], "margin": 1.5, **point}
    yield {"differences": [-1, 1], "margin": 0, **point}
    for rule in ("median", ""):
        yield {"differences": gains, "margin": 0, **point, "rule": rule}


@judge_improvement.mistake()
def doubt_is_no_verdict(**case: Any) -> Any:
    return "pass" if judge_improvement(**case) == "pass" else "fail"


@judge_improvement.mistake(
    "The interval is held against 0, and not against the margin.",
    hint='"Surely better, and probably by enough" is a weaker claim than the protocol\'s.',
)
def margin_not_cleared(differences: list[float], margin: float, alpha: float, rule: str) -> Iterator[Any]:
    right = judge_improvement(differences, margin, alpha, rule)
    against_zero = judge_improvement(differences, 0, alpha) if rule == "interval" else right
    yield against_zero
    if against_zero == "pass" and fmean(differences) >= margin:
        yield "pass"
    else:
        yield "inconclusive" if right == "pass" else right


@judge_improvement.mistake(
    "An interval that only touches the margin passes, so a copy of the incumbent can be promoted.",
    hint="Try differences that are all 0, with a margin of 0.",
)
def equal_candidate_passes(differences: list[float], margin: float, alpha: float, rule: str) -> Any:
    right = judge_improvement(differences, margin, alpha, rule)
    return "pass" if paired_interval(differences, alpha)[0] == margin else right


@judge_improvement.mistake()
def tie_fails(differences: list[float], margin: float, alpha: float, rule: str) -> Any:
    is_tie = rule == "point" and fmean(differences) == margin
    return "fail" if is_tie else judge_improvement(differences, margin, alpha, rule)


@judge_improvement.mistake(name="rule_ignored")
def alpha_ignored(differences: list[float], margin: float, rule: str) -> Any:
    return judge_improvement(differences, margin, rule=rule)


@judge_improvement.mistake(name="rule_ignored")
def unknown_rule_is_the_interval(differences: list[float], margin: float, alpha: float, rule: str) -> Any:
    return judge_improvement(differences, margin, alpha, "point" if rule == "point" else "interval")
