"""The arguments that each function is tried with, as (kind, arguments), and the inputs of a grading run."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .right import Outcome, intervals

Cases = Iterator[tuple[str, dict[str, Any]]]
NAN, INFINITY = float("nan"), float("inf")


def hidden_inputs(rng: np.random.Generator) -> dict[str, Any]:
    def whole(low: int, high: int) -> int:
        return int(rng.integers(low, high, endpoint=True))

    def real(low: float, high: float) -> float:
        return round(float(rng.uniform(low, high)), 2)

    return {
        "cases": whole(1, 2**62),
        "root": whole(10**9, 2**31 - 100),
        "seed": whole(1000, 2**31),
        "changed_conditions": {
            "failures": {
                "policies": [[real(0.1, 0.5), real(0.3, 0.7), real(0.8, 1.2)]],
                "root": whole(1000, 10**6),
                "episodes": whole(55, 70),
                "crash_after": 5,
            },
            "peeking": {
                "seed": whole(1000, 10**6),
                "streams": whole(5, 8),
                "length": 6 * whole(14, 17),
                "every": 6,
                "alpha": real(0.3, 0.45),
                "chances": [real(0.7, 0.9)],
                "width": real(0.27, 0.35),
            },
        },
    }


def ended(reward: float | None, status: str = "ok") -> Outcome:
    return {"status": status, "reward": reward}


class Examples:
    """The first case of a kind is the smallest, since a finding shows the first that fails."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def real(self, low: float, high: float, *shape: int) -> Any:
        return self.rng.uniform(low, high, shape).round(2).tolist()

    def shuffled(self, items: list[Any]) -> list[Any]:
        return [items[place] for place in self.rng.permutation(len(items))]

    def count_failures(self) -> Cases:
        yield "statuses", {"outcomes": [ended(self.real(1, 5)), ended(None, "crash")]}
        yield "statuses", {"outcomes": []}
        yield "statuses", {"outcomes": [ended(0.0), ended(-self.real(1, 5)), ended(3)]}
        counts = zip(("crash", "timeout", "limit", "malformed"), self.shuffled([1, 2, 3, 4]), strict=True)
        many = [ended(None, status) | {"length": None} for status, count in counts for _ in range(count)]
        yield "statuses", {"outcomes": self.shuffled([*many, ended(1.5) | {"length": 4}])}
        yield "statuses", {"outcomes": [ended(self.real(1, 5), "crash"), ended(0.0, "timeout")]}
        yield "not finite", {"outcomes": [ended(NAN), ended(self.real(1, 5))]}
        yield "not finite", {"outcomes": [ended(INFINITY), ended(-INFINITY), ended(1e30)]}
        yield "not finite", {"outcomes": [ended(NAN, "crash"), ended(NAN)]}

    def score_episodes(self) -> Cases:
        low, high = self.real(-9, -2), self.real(7, 12)
        middle, less, most = self.real(3, 4), self.real(1, 2), self.real(5, 6)

        def case(*outcomes: Any, bounds: tuple[float, float] | None = (low, high)) -> dict[str, Any]:
            given = [one if isinstance(one, dict) else ended(one) for one in outcomes]
            return {"outcomes": given} | ({"bounds": list(bounds)} if bounds else {})

        yield "completed", case(middle, less, most)
        yield "completed", case(0.0, -1, 0)
        yield "completed", case(high, low)
        yield "failed", case(middle, ended(None, "crash"), less)
        yield "failed", case(*(ended(None, status) for status in ("timeout", "limit", "malformed")))
        yield "failed", case(NAN, most)
        yield "failed", case(INFINITY, less, -INFINITY)
        yield "failed", case(ended(most, "timeout"), middle)
        yield "failed", case(ended(high + 5, "crash"), middle)
        yield "failed", case(middle, ended(None, "crash"), bounds=(0, high))
        yield "outside", case(middle, round(high + 0.01, 2))
        yield "outside", case(round(low - 0.01, 2), middle)
        yield "unbounded", case(middle, less, bounds=None)
        yield "unbounded", case(middle, ended(None, "crash"), less, most, bounds=None)
        yield "unbounded", case(NAN, -less, ended(low, "timeout"), -INFINITY, 0.0, bounds=None)
        yield "unbounded", case(ended(None, "crash"), NAN, bounds=None)

    def mean_interval(self) -> Cases:
        yield "default", {"scores": [self.real(0, 1), self.real(2, 3), self.real(7, 9)]}
        yield "default", {"scores": [-self.real(1, 3), self.real(4, 6)]}
        yield "default", {"scores": self.real(-30, 10, 45)}
        for alpha in (0.01, self.real(0.15, 0.3)):
            yield "levels", {"scores": self.real(0, 10, 6), "alpha": alpha}
        yield "edges", {"scores": [2.5] * 4}
        yield "edges", {"scores": [10**9 + value for value in (1, 6, 3, 12)]}
        yield "edges", {"scores": [1, 0, 0, 1, 1]}
        yield "edges", {"scores": [self.real(1, 5)]}
        yield "edges", {"scores": []}

    def episodes_to_run(self) -> Cases:
        keys = [f"{number:x}" for number in self.rng.choice(np.arange(256, 4096), 40, replace=False)]
        a, b, c, d, e = keys[:5]
        yield "plain", {"keys": [a, b, c], "cache": {b: ended(1.5)}}
        yield "plain", {"keys": [a, b], "cache": {}}
        yield "plain", {"keys": [a], "cache": {a: ended(2.0), e: ended(1.0)}}
        yield "plain", {"keys": [], "cache": {}}
        yield "plain", {"keys": keys, "cache": {key: ended(1.0) for key in keys[::3]}}
        yield "failures", {"keys": [a, b, c], "cache": {a: ended(None, "crash"), c: ended(None, "timeout")}}
        yield "failures", {"keys": [a, b, c], "cache": {a: ended(0.0), b: ended(NAN)}}
        yield "failures", {"keys": [a, b, c], "cache": {a: ended(None, "limit"), b: ended(None, "malformed")}}
        yield "repeats", {"keys": [a, b, a], "cache": {}}
        yield "repeats", {"keys": [d, c, c, a, d, b, a, e], "cache": {c: ended(1.0)}}

    def flips(self, count: int) -> list[float]:
        """Far apart, since only a large variance brings the bets under 1/2 in so few episodes."""
        pairs = [[self.real(0, 0.1), self.real(0.9, 1)] for _ in range(count // 2)]
        return [score for pair in pairs for score in self.shuffled(pair)]

    def confidence_sequence(self) -> Cases:
        yield "short", {"scores": self.real(0.1, 0.9, 3), "bounds": [0, 1]}
        yield "short", {"scores": [1.0], "bounds": [0, 1]}
        yield "unit", {"scores": self.real(0.8, 1, 12), "bounds": [0, 1]}
        yield "unit", {"scores": [*self.flips(42), 0.0, 1.0], "bounds": [0, 1]}
        yield "unit", {"scores": [*self.flips(24), *[0.0] * 8], "bounds": [0, 1], "alpha": self.real(0.4, 0.5)}
        low, high = self.real(-9, -2), self.real(20, 30)
        scores = [round(low + (high - low) * x, 2) for x in self.flips(26)]
        yield "scaled", {"scores": [*scores, high, low], "bounds": [low, high], "alpha": self.real(0.3, 0.4)}
        yield "outside", {"scores": [0.5, 1.01, 0.5], "bounds": [0, 1]}
        yield "outside", {"scores": [3.0, 1.99], "bounds": [2, 50]}

    def stopping_point(self) -> Cases:
        stop, high = int(self.rng.integers(18, 24)), self.real(8, 12)
        scores = [round(high - self.real(0, 1), 2) for _ in range(stop + 6)]
        # The last ones are the slow ones, and the bad ones. They widen the interval again.
        scores[-3:] = [-2.0] * 3
        rows, bounds = [[index, score] for index, score in enumerate(scores)], [-2.0, high]

        def case(finished: list[Any], budget: int = 500, alpha: float | None = None) -> dict[str, Any]:
            widths = [b - a for a, b in intervals(scores, bounds, alpha or 0.05)]
            # Halfway between two widths, so that no rounding can decide.
            width = round((min(widths[: stop - 1]) + widths[stop - 1]) / 2, 4)
            given = {"finished": finished, "bounds": bounds, "width": width, "budget": budget}
            return given | ({"alpha": alpha} if alpha else {})

        yield "in order", case([])
        for count in (stop - 1, stop, stop + 2, stop + 6):
            yield "in order", case(rows[:count])
        yield "in order", case(rows, alpha=0.3)
        yield "in order", {"finished": [[0, 0.5], [1, 0.25]], "bounds": [0, 1], "width": 1.0, "budget": 500}
        yield "out of order", case(rows[::-1])
        yield "out of order", case(self.shuffled(rows[:stop]))
        for missing in (0, 5, stop - 1, stop):
            yield "out of order", case([row for row in rows[:-3] if row[0] != missing])
        yield "budget", case(rows[:3], 3)
        yield "budget", case(rows[:2], 3)
        yield "budget", case([rows[0], rows[2], rows[3]], 3)
        yield "budget", case(rows, stop - 1)
        yield "budget", case(rows[:stop], stop)
