"""Stage 5: alerts for convergence and collapse. Where a result turns on a tie, the numbers are exact in binary."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from rlgrade.author import Arguments, Cases, Rng, edges, exercise, whole

from .shared import Forms

Curve = Sequence[float]
Returns = list[list[float]]


def level(curve: Curve, end: int, window: int) -> Fraction:
    """Return the exact mean of the window that ends before `end`."""
    return sum(map(Fraction, curve[end - window : end]), Fraction()) / window


@exercise(stage=5, lesson="rl-15#Windows")
def has_converged(returns: Returns, window: int, tolerance: float) -> bool:
    count, curves = len(returns), zip(*returns, strict=True)
    drifts = (level(curve, count, window) - level(curve, count - window, window) for curve in curves)
    return count >= 2 * window and all(-tolerance <= drift <= tolerance for drift in drifts)


def drifting(rng: Rng, window: int, *curves: Curve, base: float | None = None) -> Arguments:
    """Return a case from each agent's curve, which counts tolerances above a base."""
    base = whole(rng, 12, 30) / 2 if base is None else base
    tolerance = whole(rng, 2, 3) / 8
    returns = base + np.arange(len(curves)) + tolerance * np.transpose(curves)
    return {"returns": returns.tolist(), "window": window, "tolerance": tolerance}


@has_converged.cases
def two_windows_agree(rng: Rng) -> Cases:
    """The means of the last window and of the one just before it differ by at most the tolerance."""
    curves: list[tuple[int, Curve]] = [
        (2, [0, 0, 0, 0]),
        (2, [0, 0, 2, 2]),
        (2, [2, 2, 0, 0]),
        (2, [0, 0, 1, 1]),
        (2, [0, 0, 0.75, 0.75]),
        (2, [-4, 4, 5, -5]),
        (2, [-9, -9, 0, 0, 0, 0]),
        (2, [0, 0, 3, 3, 0, 0]),
        (2, [-9, 0, 0, 0, 0]),
        (2, [0, 3, 0, 0, 0]),
        (2, [0, 1, 2, 3]),
        (2, [9, 9, 9, 9, 0, 0, 0, 0]),
        (1, [5, 0, 0.5]),
        (1, [0, 2]),
        (1, [0, 0.5]),
        (3, [9, 9, 9, 9, 3, -3, 0, 0, 2, 0]),
        (4, [9, 0, 0, 0, 0, 6, 0, 0, 0]),
        (4, [0, 0, 0, 0, 0, 0, 0, 3]),
    ]
    for window, curve in curves:
        yield drifting(rng, window, curve)
    for curve in ([0, 0, 0, 0], [0, 0, 0, 1.5], [-0.75, -0.75, 0.75, 0.75]):
        case = drifting(rng, 2, curve, base=0)
        yield case
        yield from edges.scaled(case, "returns", "tolerance")
    yield drifting(rng, 2, [0, 0, 2, 2], base=2**17)
    for last in (3, 3 + 1 / 1024):
        yield {"returns": [[3], [last]], "window": 1, "tolerance": 0}
    yield {"returns": [[1], [2], [1], [1]], "window": 2, "tolerance": 0.25}


@has_converged.cases
def every_agent_has_to_settle(rng: Rng) -> Cases:
    """That holds for each agent by itself."""
    flat, rising, falling, creeping = [0.0] * 4, [0, 0, 1.5, 1.5], [0, 0, -1.5, -1.5], [0, 0, 0.75, 0.75]
    for curves in ([flat, flat], [flat, rising], [rising, falling], [rising, flat, flat], [creeping] * 3):
        yield drifting(rng, 2, *curves)


@has_converged.cases
def convergence_takes_two_windows(rng: Rng) -> Cases:
    """With fewer entries than two windows, the result is False."""
    for window, count in ((2, 0), (2, 1), (2, 2), (2, 3), (4, 7)):
        yield drifting(rng, window, [0] * count)


def drifts(returns: Returns, window: int) -> Any:
    """Return each agent's drift, or NaN, which is within no tolerance, if there are too few entries."""
    if len(returns) < 2 * window:
        return np.array([np.nan])
    return np.mean(returns[-window:], axis=0) - np.mean(returns[-2 * window : -window], axis=0)


@has_converged.mistake(
    "An agent that is still moving is hidden by the others.",
    hint="One agent's gain can be another's loss. Judge each, and require all.",
)
def team_hides_an_agent(returns: Returns, window: int, tolerance: float) -> Forms:
    each = drifts(returns, window)
    for drift in (each.sum(), each.mean(), abs(each).min()):
        yield abs(drift) <= tolerance


@has_converged.mistake("A falling return counts as converged.", hint="A difference has a size, whatever its sign.")
def fall_taken_for_rest(returns: Returns, window: int, tolerance: float) -> Any:
    return drifts(returns, window).max() <= tolerance


@has_converged.mistake(
    "The windows that are compared are not the contract's.",
    hint="Write down the places of each window, for five entries and a window of two.",
)
def other_windows(returns: Returns, window: int, tolerance: float) -> Any:
    return has_converged(returns[:window] + returns[window:][-window:], window, tolerance)


@has_converged.mistake()
def sum_for_a_mean(returns: Returns, window: int, tolerance: float) -> Any:
    return window * abs(drifts(returns, window)).max() <= tolerance


@has_converged.mistake(
    "A verdict is given before there are enough entries.",
    hint="A slice that reaches past the start is shorter, and raises no error.",
)
def judged_too_early(returns: Returns, window: int, tolerance: float) -> Any:
    last, before = returns[-window:], returns[-2 * window : -window]
    return bool(before) and abs(np.mean(last, axis=0) - np.mean(before, axis=0)).max() <= tolerance


@has_converged.mistake()
def tie_on_the_wrong_side(returns: Returns, window: int, tolerance: float) -> Any:
    return abs(drifts(returns, window)).max() < tolerance


@exercise(stage=5, lesson="rl-15#Windows")
def has_collapsed(stocks: Curve, window: int, floor: float) -> bool:
    return len(stocks) >= window and level(stocks, len(stocks), window) < floor


def in_floors(rng: Rng, window: int, *stocks: float) -> Arguments:
    floor = whole(rng, 3, 6) / 16
    return {"stocks": [floor * stock for stock in stocks], "window": window, "floor": floor}


@has_collapsed.cases
def the_last_window_is_below_the_floor(rng: Rng) -> Cases:
    """The result is True if the mean of the last window is below the floor."""
    for stocks in ((0.5, 0.5), (2, 2), (1, 1), (2, 0.5), (0.25, 1.5), (2.5, 0.25, 1.5), (0, 0.75, 1.5)):
        yield in_floors(rng, 2, *stocks)
    yield in_floors(rng, 2, 2, 2, 2, 0.5, 0.5)
    yield in_floors(rng, 2, 0, 0, 0, 0, 1.5, 1.5)
    yield in_floors(rng, 1, 2, 0.5)
    for first in (2.5, 1.5):
        case = in_floors(rng, 4, first, 0.75, 0.75, 0.75)
        yield case
        yield from edges.zeros(case, "stocks")
        yield from edges.scaled(case, "stocks", "floor")
    yield {"stocks": [0, 0], "window": 2, "floor": 0}
    yield {"stocks": [1, 2], "window": 2, "floor": 1.25}


@has_collapsed.cases
def collapse_takes_a_window(rng: Rng) -> Cases:
    """With fewer entries than a window, the result is False."""
    for stocks in ((), (0.5,), (0, 0, 0)):
        yield in_floors(rng, 4, *stocks)


@has_collapsed.mistake(
    "Single entries decide, where the window's mean should.",
    hint="One noisy update should neither raise an alert nor hide one.",
)
def one_entry_decides(stocks: Curve, window: int, floor: float) -> Forms:
    last = stocks[-window:]
    yield len(last) == window and last[-1] < floor
    yield len(last) == window and min(last) < floor
    yield len(last) == window and max(last) < floor


@has_collapsed.mistake(name="other_windows")
def whole_history(stocks: Curve, window: int, floor: float) -> Any:
    return has_collapsed(stocks, max(window, len(stocks)), floor)


@has_collapsed.mistake(name="sum_for_a_mean")
def stocks_summed(stocks: Curve, window: int, floor: float) -> Any:
    return len(stocks) >= window and sum(stocks[-window:]) < floor


@has_collapsed.mistake(name="judged_too_early")
def short_window(stocks: Curve, window: int, floor: float) -> Any:
    return bool(stocks) and np.mean(stocks[-window:]) < floor


@has_collapsed.mistake(name="tie_on_the_wrong_side")
def floor_included(stocks: Curve, window: int, floor: float) -> Any:
    return len(stocks) >= window and np.mean(stocks[-window:]) <= floor
