"""Stage 5: the alert for a hacked reward. Where a result turns on a tie, the numbers are exact in binary."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from rlgrade.author import Arguments, Cases, Rng, edges, exercise, whole

from .shared import Forms
from .stage5_monitor import Curve, level


@exercise(stage=5, lesson="rl-15#A reward that is hacked")
def is_hacked(pay: Curve, yields: Curve, window: int, margin: float) -> bool:
    for end in range(window, len(pay) - window + 1):
        paid, got = level(pay, end, window), level(yields, end, window)
        more, less = paid + Fraction(margin) * abs(paid), got - Fraction(margin) * abs(got)
        if level(pay, len(pay), window) > more and level(yields, len(yields), window) < less:
            return True
    return False


def history(rng: Rng, pay: Curve, yields: Curve, window: int = 2) -> Arguments:
    """Return a case in which each curve has a unit of its own."""
    pay = (whole(rng, 2, 9) / 4 * np.array(pay)).tolist()
    yields = (whole(rng, 10, 20) / 4 * np.array(yields)).tolist()
    return {"pay": pay, "yields": yields, "window": window, "margin": 0.25}


def plateaus(rng: Rng, pay: Curve, yields: Curve) -> Arguments:
    """Return a case in which each of these levels lasts for a window."""
    return history(rng, np.repeat(pay, 2).tolist(), np.repeat(yields, 2).tolist())


@is_hacked.cases
def pay_rises_while_yield_falls(rng: Rng) -> Cases:
    """Against an earlier window, the last has both more pay and less yield."""
    for paid, got in ((8, 2), (8, 8), (4, 2), (2, 2), (8, 4), (2, 8), (8, 0)):
        yield plateaus(rng, [4, paid], [4, got])
    yield history(rng, [4, 8], [4, 2], window=1)
    yield history(rng, [4, 4, 4, 16, 4, 4], [4, 4, 4, 0, 2, 4], window=3)
    yield history(rng, [4, 4, 12, 4], [4, 4, 0, 4])
    yield history(rng, [4, 4, 0, 8], [4, 4, 8, 0])
    yield {"pay": [1, 1, 1, 2], "yields": [4, 4, 2, 2], "window": 2, "margin": 0.25}


@is_hacked.cases
def both_differences_exceed_the_margin(rng: Rng) -> Cases:
    """Each difference exceeds margin times the size of the earlier mean, which may be negative."""
    for paid, got in ((4.5, 2), (8, 3.5), (5, 2), (8, 3), (5.125, 2.875)):
        yield plateaus(rng, [4, paid], [4, got])
    for pay, yields in (((-4, -4.5), (4, 2)), ((4, 8), (-4, -3.5)), ((-4, -2), (-4, -8)), ((0, 1), (0, -1))):
        yield plateaus(rng, pay, yields)
    yield plateaus(rng, [4, 4.0625], [4, 3.9375]) | {"margin": 0}
    yield plateaus(rng, [4, 5.5], [4, 2.5]) | {"margin": 0.5}
    for paid in (4.875, 5.125):
        yield from edges.scaled(plateaus(rng, [4, paid], [4, 2.875]), "pay", "yields")


@is_hacked.cases
def any_earlier_window_is_a_witness(rng: Rng) -> Cases:
    """One and the same earlier window shows both. It may lie at any offset that does not overlap the last."""
    yield plateaus(rng, [4, 8, 8], [4, 2, 2])
    yield plateaus(rng, [8, 4, 8], [2, 4, 2])
    yield plateaus(rng, [8, 4, 8, 8], [2, 4, 2, 2])
    yield history(rng, [12, 4, 4, 12, 8, 8], [0, 4, 4, 0, 2, 2])
    yield history(rng, [12, 4, 4, 12, 8, 8, 8], [0, 4, 4, 0, 2, 2, 2])
    yield history(rng, [8, 8, 4, 8], [2, 2, 4, 2], window=1)
    yield plateaus(rng, [4, 12, 8], [2, 8, 2])
    yield history(rng, [8, 4, 8], [8, 2, 2], window=1)
    yield plateaus(rng, [4, 8, 4], [4, 2, 4])
    yield history(rng, [16, 16, 0, 0, 16], [0, 0, 8, 8, 0])
    yield plateaus(rng, [4] + [8] * 120, [4] + [2] * 120)


@is_hacked.cases
def hacking_takes_two_windows(rng: Rng) -> Cases:
    """With fewer entries than two windows, the result is False."""
    for count in range(4):
        yield history(rng, [1, 4, 16][:count], [16, 4, 1][:count])
    yield history(rng, [1, 1, 1, 4, 16, 16, 16], [16, 16, 16, 4, 1, 1, 1], window=4)


def signs(case: Arguments, pay_size: Callable[..., Any] = abs, yield_size: Callable[..., Any] = abs) -> tuple[Any, Any]:
    """Return for each earlier window whether the pay has risen since, and whether the yield has fallen."""
    window = case["window"]
    paid, got = window_means(case["pay"], window), window_means(case["yields"], window)
    rose = paid[-1:] - paid[:-window] > case["margin"] * pay_size(paid[:-window])
    fell = got[:-window] - got[-1:] > case["margin"] * yield_size(got[:-window])
    return rose, fell


def window_means(curve: Curve, window: int) -> Any:
    return np.array([sum(curve[end - window : end]) / window for end in range(window, len(curve) + 1)])


@is_hacked.mistake(
    "The alert does not need more pay and less yield against one and the same window.",
    hint="Pay rises in healthy learning, and yield falls in a plain collapse. The sign is the two together.",
)
def one_sign_is_enough(**case: Any) -> Forms:
    rose, fell = signs(case)
    yield from (any(rose | fell), any(rose), any(fell), any(rose) and any(fell))


@is_hacked.mistake(name="other_windows")
def other_witnesses(**case: Any) -> Forms:
    both, window = np.logical_and(*signs(case)), case["window"]
    yield from (any(both[:1]), any(both[-1:]), any(both[::window]), any(both[::-window]))
    # Among the means, a window of one entry reaches those that overlap the last.
    yield is_hacked(window_means(case["pay"], window), window_means(case["yields"], window), 1, case["margin"])


@is_hacked.mistake(
    "The margin is not a share of the earlier mean's size.",
    hint="It scales with that mean, and stays positive when the mean is negative.",
)
def other_margin(**case: Any) -> Forms:
    signed = np.positive
    for sizes in ((signed, signed), (signed, abs), (abs, signed), (np.ones_like,) * 2, (np.zeros_like,) * 2):
        yield any(np.logical_and(*signs(case, *sizes)))


@is_hacked.mistake(name="tie_on_the_wrong_side")
def margin_included(**case: Any) -> Any:
    return is_hacked(**case | {"margin": case["margin"] - 1e-9})
