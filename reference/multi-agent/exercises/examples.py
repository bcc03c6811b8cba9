"""The arguments that each function is tried with, as (kind, arguments), and the inputs of a grading run.

Each new shape costs a compilation, so there are few. Where a result turns on a tie, the numbers are exact in binary.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .right import Record

Cases = Iterator[tuple[str, Record]]
NAN, INFINITY = float("nan"), float("inf")


def hidden_inputs(rng: np.random.Generator) -> Record:
    draw = Examples(int(rng.integers(2**62)))
    first = draw.whole(1000, 10**6)
    changed: Record = {"seeds": [first, first + 7, first + 9], "sharings": [draw.real(0.1, 0.3), draw.real(0.6, 0.9)]}
    changed |= {"updates": draw.whole(15, 25), "episodes": draw.whole(2000, 3000), "alpha": draw.real(0.15, 0.3)}
    changed |= {"world": {"agents": 3, "capacity": 5, "regrowth": draw.real(0.5, 0.7), "horizon": draw.whole(6, 9)}}
    inputs = {"cases": draw.whole(1, 2**62), "seed": draw.whole(10, 2**30), "scale": draw.real(1.6, 2.5)}
    return inputs | {"table": [3, draw.whole(4, 5), 2], "changed_conditions": {"dilemma": changed}}


class Examples:
    """The first case of a kind is the smallest, since a finding shows the first that fails."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def real(self, low: float, high: float, *shape: int) -> Any:
        return self.rng.uniform(low, high, shape).round(2).tolist()

    def whole(self, low: int, high: int, *shape: int) -> Any:
        return self.rng.integers(low, high, shape, endpoint=True).tolist()

    def signed(self, low: float, high: float, *shape: int) -> Any:
        return (self.rng.choice([-1, 1], shape) * self.real(low, high, *shape)).tolist()

    def share_harvest(self) -> Cases:
        many = [1, 0, 3, self.whole(4, 6), 2]
        yield "enough", {"stock": self.whole(3, 9), "demands": [1, 1]}
        yield "enough", {"stock": self.whole(2, 9), "demands": [0, 1]}
        yield "enough", {"stock": sum(many), "demands": many}
        yield "enough", {"stock": self.whole(5, 9), "demands": [3]}
        yield "short", {"stock": 1, "demands": [1, 1]}
        yield "short", {"stock": 1, "demands": [0, self.whole(2, 4)]}
        yield "short", {"stock": 0, "demands": [1, 1]}
        yield "short", {"stock": self.whole(5, 7), "demands": many}
        yield "short", {"stock": 2, "demands": [self.whole(3, 6)]}
        yield "idle", {"stock": self.whole(1, 9), "demands": [0, 0]}
        yield "idle", {"stock": 0, "demands": [0, 0]}

    def regrow(self) -> Cases:
        capacity = self.whole(9, 14)
        for stock in (2, 1, 3):
            yield "between", {"stock": stock, "capacity": 4, "regrowth": self.real(0.7, 0.9)}
        yield "between", {"stock": self.whole(3, 4), "capacity": capacity, "regrowth": self.real(0.3, 0.5)}
        yield "between", {"stock": capacity - 2, "capacity": capacity, "regrowth": 1.0}
        for stock, regrowth in ((0, 0.8), (4, 1.0), (2, 0.0)):
            yield "ends", {"stock": stock, "capacity": 4, "regrowth": regrowth}

    def mix_rewards(self) -> Cases:
        rewards = [self.real(1, 2), self.real(-0.9, -0.3), self.real(3, 4)]
        for sharing in (0.0, 1.0, self.real(0.2, 0.4)):
            yield "plain", {"rewards": rewards, "sharing": sharing}
        yield "plain", {"rewards": [self.real(1, 2)], "sharing": 0.75}

    def choose_actions(self) -> Cases:
        # Rows that are far apart, so that any mix-up of them shows.
        row, turn = np.array([self.real(0.9, 1.2), self.real(0.1, 0.3), self.real(-1, -0.7)]), self.whole(0, 2)
        logits = [[np.roll(row, turn + agent + seen * (agent + 1)).tolist() for seen in range(2)] for agent in range(5)]
        yield "plain", {"logits": logits[:1], "observations": [1]}
        yield "plain", {"logits": logits, "observations": [0, 1, 1, 1, 0]}
        yield (
            "plain",
            {"logits": [[[100.0, 99.0, -100.0], [-100.0, -99.5, -100.0]]] * 5, "observations": [0, 1, 0, 1, 1]},
        )

    def play_episode(self) -> Cases:
        for agents, horizon in ((2, 3), (3, 7), (1, 1)):
            for start in self.rng.permutation(7)[: 3 if horizon > 1 else 1].tolist():
                picks = [np.roll([0, 1, self.whole(0, 1)], self.whole(0, 2)) for _ in range(agents)]
                logits = (200.0 * np.eye(2)[picks] - 100).tolist()
                yield "plain", {"logits": logits, "world": {"agents": agents, "horizon": horizon, "start": start}}

    def batch(self, episodes: int, steps: int, agents: int, observations: int, actions: int) -> Record:
        shape = episodes, steps, agents
        seen = self.rng.permuted(np.indices(shape).sum(axis=0) % observations, axis=0)
        chosen = (np.indices(shape)[0] + self.whole(0, 1, 1, steps, agents)) % actions
        # Episodes differ at every step, so that no advantage is near 0 by chance.
        rewards = np.array(self.real(0, 0.4, *shape)) + 0.6 * ((np.indices(shape)[0] + np.arange(agents)) % episodes)
        records = {
            "observations": seen.tolist(),
            "actions": chosen.tolist(),
            "rewards": (rewards - 0.3).round(2).tolist(),
        }
        return {"logits": self.signed(0.2, 1, agents, observations, actions), **records}

    def policy_gradients(self) -> Cases:
        yield "one agent", self.batch(2, 1, 1, 1, 2)
        yield "one agent", self.batch(3, 4, 1, 2, 3)
        for _ in range(2):
            yield "several", self.batch(4, 3, 2, 5, 3)
        for row in ([100.0, -100.0], [-100.0, 100.0], [-100.0, -100.0]):
            yield "extreme", self.batch(2, 1, 1, 1, 2) | {"logits": [[row]]}

    def learners(self, *shape: int) -> Record:
        moments = {"mean": self.signed(0.1, 0.4, *shape), "square": self.real(0.01, 0.05, *shape)}
        steps = [self.whole(1, 3), self.whole(6, 9), self.whole(30, 50)][: shape[0]]
        return {"logits": self.signed(0, 1, *shape), **moments, "steps": steps}

    def update_agents(self) -> Cases:
        def case(learners: Record, *sizes: float, max_norm: float = 1.5) -> Record:
            gradients = [(size * np.array(self.signed(0.5, 1, 2, 2))).round(8).tolist() for size in sizes]
            rates = [self.real(0.1, 0.2), self.real(0.3, 0.4), self.real(0.5, 0.6)][: len(sizes)]
            return {"learners": learners, "gradients": gradients, "rates": rates, "max_norm": max_norm}

        fresh = self.learners(1, 2, 2) | {name: [[[0.0] * 2] * 2] for name in ("mean", "square")} | {"steps": [0]}
        yield "one agent", case(fresh, 0.5)
        yield "one agent", case(self.learners(1, 2, 2), 0.5)
        yield "one agent", case(fresh, 1e-5)
        yield "lengths", case(self.learners(1, 2, 2), 4, max_norm=self.real(1.3, 1.8))
        yield "lengths", case(self.learners(1, 2, 2), 0.5, max_norm=0.25)
        yield "lengths", case(self.learners(1, 2, 2), 0)
        yield "lengths", case(fresh, 0)
        yield "several", case(self.learners(3, 2, 2), 0.5, 6, 0.2)
        yield "several", case(self.learners(3, 2, 2), 3, 0, 5)

    def combine_gradients(self) -> Cases:
        yield "equal", {"gradients": self.real(0.2, 2, 3, 2, 1, 2), "episodes": [self.whole(2, 9)] * 3}
        yield "equal", {"gradients": self.real(0.2, 2, 1, 1, 3, 2), "episodes": [self.whole(2, 9)]}
        yield "unequal", {"gradients": self.signed(0.2, 2, 3, 2, 1, 2), "episodes": [self.whole(7, 12), 1, 3]}
        yield "unequal", {"gradients": self.signed(0.2, 2, 2, 2, 2, 2), "episodes": [2, self.whole(5, 9)]}

    def policy_shift(self) -> Cases:
        def case(visits: list[list[int]], actions: int) -> Record:
            old = np.array(self.real(-0.3, 0.3, *np.shape(visits), actions))
            new = old + np.array(self.real(1, 2.5, *np.shape(visits), 1)) * np.eye(actions)[0] + 0.5
            return {"old": old.tolist(), "new": new.round(2).tolist(), "visits": visits}

        yield "one row", case([[self.whole(2, 9)]], 2)
        yield "visits", case([[self.whole(5, 9), 0, 1, 2], [0, 8, 0, self.whole(9, 15)]], 3)
        for old, new in (([100, -100], [-100, 100]), ([100, -100], [100, -100]), ([0, 0], [100, -100])):
            yield "extreme", {"old": [[list(map(float, old))]], "new": [[list(map(float, new))]], "visits": [[3]]}

    def apply_update(self) -> Cases:
        limit = self.whole(2, 6) / 64

        def case(*shifts: float) -> Record:
            old, new = (self.learners(len(shifts), 1, 2) for _ in range(2))
            new["steps"] = [one + 1 for one in old["steps"]]
            return {"old": old, "new": new, "shifts": [limit * shift for shift in shifts], "max_shift": limit}

        for shifts in ((0.5,), (2,), (1,), (0.5, 1.5), (4, 0.25), (0, 0.75), (1.25, 1, 3)):
            yield "plain", case(*shifts)
        yield "broken", case(NAN, 0.5)
        for shift in (NAN, INFINITY):
            broken = case(0.5, shift)
            for name in ("logits", "mean", "square"):
                broken["new"][name][1] = [[NAN, INFINITY]]
            yield "broken", broken

    def adjust_parameter(self) -> Cases:
        low, step, least = self.whole(2, 3) / 8, self.whole(2, 3) / 8, self.whole(-3, -1) / 2
        rule = {"low": low, "high": low + 0.25, "step": step, "min": least, "max": 2.0}
        for stock in (low - 0.125, low + 0.375, low + 0.125, low, low + 0.25):
            yield "inside", {"value": 0.75, "stock": stock, "rule": rule}
        for stock in (0.0, 1.0):
            yield "inside", {"value": 0.75, "stock": stock, "rule": rule | {"step": -step}}
            for value in (1.875, 2.0, least + 0.125, least):
                for one in (rule, rule | {"step": -step}):
                    yield "limits", {"value": value, "stock": stock, "rule": one}
            yield "limits", {"value": 0.75, "stock": stock, "rule": rule | {"step": 0.0}}

    def has_converged(self) -> Cases:
        base, tolerance = self.whole(12, 30) / 2, self.whole(2, 3) / 8

        def case(window: int, *curves: Sequence[float]) -> Record:
            returns = [
                [base + agent + tolerance * x for agent, x in enumerate(row)] for row in zip(*curves, strict=True)
            ]
            return {"returns": returns, "window": window, "tolerance": tolerance}

        for curve in ([0, 0, 0, 0], [0, 0, 2, 2], [2, 2, 0, 0], [0, 0, 1, 1], [0, 0, 0.75, 0.75], [-4, 4, 5, -5]):
            yield "one agent", case(2, curve)
        for curve in ([-9, -9, 0, 0, 0, 0], [0, 0, 3, 3, 0, 0], [-9, 0, 0, 0, 0], [0, 3, 0, 0, 0], [0, 1, 2, 3]):
            yield "one agent", case(2, curve)
        for window, curve in ((1, [5, 0, 0.5]), (1, [0, 2]), (4, [9, 0, 0, 0, 0, 6, 0, 0, 0]), (4, [0] * 7 + [3])):
            yield "one agent", case(window, curve)
        for window, curve in ((2, [9, 9, 9, 9, 0, 0, 0, 0]), (1, [0, 0.5]), (3, [9, 9, 9, 9, 3, -3, 0, 0, 2, 0])):
            yield "one agent", case(window, curve)
        flat, rising, falling = [0.0] * 4, [0, 0, 1.5, 1.5], [0, 0, -1.5, -1.5]
        for curves in (
            (flat, flat),
            (flat, rising),
            (rising, falling),
            (rising, flat, flat),
            ([0, 0, 0.75, 0.75],) * 3,
        ):
            yield "several", case(2, *curves)
        for count in (0, 1, 2, 3):
            yield "short", case(2, [0] * count)
        yield "short", case(4, [0] * 7)

    def has_collapsed(self) -> Cases:
        floor = self.whole(3, 6) / 16
        stocks: Sequence[float]

        def case(window: int, *stocks: float) -> Record:
            return {"stocks": [floor * stock for stock in stocks], "window": window, "floor": floor}

        for stocks in ((0.5, 0.5), (2, 2), (1, 1), (2, 0.5), (0.25, 1.5), (2, 2, 2, 0.5, 0.5), (0, 0, 0, 0, 1.5, 1.5)):
            yield "plain", case(2, *stocks)
        for stocks in ((2.5, 0.25, 1.5), (0, 0.75, 1.5)):
            yield "plain", case(2, *stocks)
        yield "plain", case(1, 2, 0.5)
        yield "plain", case(4, 2.5, 0.75, 0.75, 0.75)
        for stocks in ((), (0.5,), (0, 0, 0)):
            yield "short", case(4, *stocks)

    def is_hacked(self) -> Cases:
        sizes = self.whole(2, 9) / 4, self.whole(10, 20) / 4

        def case(pay: Sequence[float], yields: Sequence[float], window: int = 2) -> Record:
            curves = [[size * one for one in curve] for size, curve in zip(sizes, (pay, yields), strict=True)]
            return {"pay": curves[0], "yields": curves[1], "window": window, "margin": 0.25}

        def steps(*levels: float) -> list[float]:
            return [level for level in levels for _ in range(2)]

        for pay, got in ((8, 2), (8, 8), (4, 2), (2, 2), (8, 4), (2, 8)):
            yield "plain", case(steps(4, pay), steps(4, got))
        yield "plain", case([4, 8], [4, 2], 1)
        yield "plain", case([4, 4, 4, 16, 4, 4], [4, 4, 4, 0, 2, 4], 3)
        yield "plain", case([4, 4, 12, 4], [4, 4, 0, 4])
        yield "plain", case([4, 4, 0, 8], [4, 4, 8, 0])
        for more, less in ((4.5, 2), (8, 3.5), (5, 2), (8, 3), (5.125, 2.875)):
            yield "margins", case(steps(4, more), steps(4, less))
        for pays, gets in (((-4, -4.5), (4, 2)), ((4, 8), (-4, -3.5)), ((-4, -2), (-4, -8)), ((0, 1), (0, -1))):
            yield "margins", case(steps(*pays), steps(*gets))
        yield "history", case(steps(4, 8, 8), steps(4, 2, 2))
        yield "history", case(steps(8, 4, 8), steps(2, 4, 2))
        yield "history", case(steps(8, 4, 8, 8), steps(2, 4, 2, 2))
        yield "history", case([12, 4, 4, 12, 8, 8], [0, 4, 4, 0, 2, 2])
        yield "history", case([12, 4, 4, 12, 8, 8, 8], [0, 4, 4, 0, 2, 2, 2])
        yield "history", case([8, 8, 4, 8], [2, 2, 4, 2], 1)
        yield "history", case(steps(4, 12, 8), steps(2, 8, 2))
        yield "history", case([8, 4, 8], [8, 2, 2], 1)
        yield "history", case(steps(4, 8, 4), steps(4, 2, 4))
        yield "history", case([16, 16, 0, 0, 16], [0, 0, 8, 8, 0])
        for count in (0, 1, 2, 3):
            yield "short", case([1, 4, 16][:count], [16, 4, 1][:count])
        yield "short", case([1, 1, 1, 4, 16, 16, 16], [16, 16, 16, 4, 1, 1, 1], 4)
