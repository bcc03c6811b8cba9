"""The arguments that each function is tried with, as (kind, arguments). A check takes the cases of its own kinds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

Cases = Iterator[tuple[str, dict[str, Any]]]
NAN, INFINITY = float("nan"), float("inf")


class Examples:
    """The first case of a kind is the smallest, since a finding shows the first that fails."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def real(self, low: float, high: float, *shape: int) -> Any:
        return self.rng.uniform(low, high, shape).round(2).tolist()

    def signed(self, *shape: int) -> Any:
        """Distinct, and never near zero, so that a term which is left out shows."""
        sizes = self.rng.choice(np.arange(50, 400), shape, replace=False) / 100
        return (sizes * self.rng.choice([-1, 1], shape)).tolist()

    def chances(self, count: int) -> list[float]:
        """Unequal, and in sixteenths, so that they add up to 1 exactly."""
        return list(self.rng.permutation({1: [16], 2: [3, 13], 3: [2, 5, 9]}[count]) / 16)

    def bellman_backup(self) -> Cases:
        def case(actions: list[int], outcomes: int, ends: bool, discount: float, shift: float = 0) -> dict[str, Any]:
            def action(state: int) -> list[Any]:
                afters = [(state - 1 - n) % len(actions) for n in range(outcomes)]
                rows = zip(self.chances(outcomes), self.signed(outcomes), afters, strict=True)
                return [[p, round(r + shift, 2), after, ends and n == 0] for n, (p, r, after) in enumerate(rows)]

            table = [[action(state) for _ in range(count)] for state, count in enumerate(actions)]
            return {"table": table, "values": self.signed(len(actions)), "discount": discount}

        yield "best", case([1, 1], 1, False, self.real(0.5, 0.9))
        yield "best", case([2, 1], 2, False, self.real(0.5, 0.9))
        yield "best", case([2, 3], 1, False, self.real(0.5, 0.9), shift=-10)
        for discount in (0.0, 1.0):
            yield "best", case([3, 2, 2], 3, False, discount)
        yield "best", case([1, 2], 3, False, self.real(0.5, 0.9))  # Two outcomes lead to one state.
        yield "termination", case([1, 1], 1, True, self.real(0.5, 0.9))
        yield "termination", case([2, 2, 3], 3, True, self.real(0.5, 0.9))
        for actions, outcomes, ends in (([2, 2], 1, False), ([3, 1, 2], 2, True)):
            policy = [self.chances(count) for count in actions]
            yield "policy", case(actions, outcomes, ends, self.real(0.5, 0.9)) | {"policy": policy}

    def discounted_returns(self) -> Cases:
        yield "usual", {"rewards": [1, 0, 2], "discount": 0.9}
        yield "usual", {"rewards": self.signed(6), "discount": self.real(0.4, 0.8)}
        for length, discount in ((1, 0.5), (0, 0.5), (4, 0.0), (4, 1.0)):
            yield "edges", {"rewards": self.signed(length), "discount": discount}
        for discount in (self.real(0.98, 0.99), self.real(0.02, 0.05)):
            yield "edges", {"rewards": self.rng.integers(0, 2, 300).tolist(), "discount": discount}

    def effective_sample_size(self) -> Cases:
        for weights in ([1, 1, 8], self.real(0.1, 5, 6), [self.real(0.1, 0.9)], [0, *self.real(2, 5, 2), 0]):
            yield "usual", {"weights": weights}
        for scale in (1e-9, 1e9):
            yield "scales", {"weights": [float(f"{weight * scale:.3g}") for weight in self.real(1, 6, 4)]}

    def loss_mask(self) -> Cases:
        yield "usual", {"roles": ["prompt", "action", "tool", "action", "padding"]}
        yield "usual", {"roles": ["prompt"] * 5 + ["action"] * 4 + ["tool"] * 3 + ["action"] * 5 + ["padding"] * 3}
        yield (
            "usual",
            {"roles": ["padding", *self.rng.permutation(["prompt", "action", "tool"] * 3).tolist(), "action"]},
        )
        yield "usual", {"roles": ["prompt", "padding"]}

    def masked_mean(self) -> Cases:
        yield "usual", {"values": self.real(1, 4, 3), "mask": [True, False, True]}
        yield "usual", {"values": [0.0, *self.real(-4, -1, 4)], "mask": [1, 0, 0, 1, 1]}
        yield "litter", {"values": [NAN, *self.real(1, 4, 2), INFINITY], "mask": [False, True, True, False]}
        yield "nothing counts", {"values": self.real(1, 4, 2), "mask": [False, False]}

    def gae(self) -> Cases:
        def case(ends: Any, discount: float | None = None, lam: float | None = None) -> dict[str, Any]:
            """In `ends`, 1 is termination, 2 truncation and 3 both."""
            ends = np.array(ends)
            rewards, values, final = (np.array(self.signed(*ends.shape)) for _ in range(3))
            next_values = np.where(ends > 0, final, np.concatenate([values[1:], final[-1:]]))
            arrays = rewards, values, next_values, ends % 2 == 1, ends > 1
            names = "rewards", "values", "next_values", "terminated", "truncated"
            return {name: array.tolist() for name, array in zip(names, arrays, strict=True)} | {
                "discount": self.real(0.85, 0.97) if discount is None else discount,
                "lam": self.real(0.55, 0.75) if lam is None else lam,
            }

        for length in (1, 3):
            yield "going on", case([0] * length)
        worked = {"rewards": [1.0, 0.0, 2.0], "values": [0.5, 0.4, 0.3], "next_values": [0.4, 0.3, 0.7]}
        yield "termination", case([0, 0, 1], 0.9, 0.95) | worked
        yield "termination", case([0, 1, 0])
        yield "truncation", case([0, 2, 0])
        yield "truncation", case([2, 0, 2])
        yield "both", case([0, 3, 0])
        yield "batches", case([[0, 1], [2, 0], [0, 0]])
        yield "batches", case([[0, 0, 2], [1, 0, 3], [0, 2, 0]])
        yield "batches", case([[0], [2], [0]])
        for discount, lam in ((None, 0.0), (None, 1.0), (0.0, None), (1.0, 1.0)):
            yield "edges", case([0, 0, 2, 0, 1], discount, lam)
        yield "edges", case([0] * 40, 0.99, 0.97)

    def double_dqn_targets(self) -> Cases:
        def case(ends: list[int], actions: int, shift: float = 0) -> dict[str, Any]:
            online, target = (np.sort(self.signed(len(ends), actions)) + shift for _ in range(2))
            # The two networks' best actions differ, and lie in another place in each row.
            online = np.array([np.roll(row, n) for n, row in enumerate(online)])
            target = np.array([np.roll(row, n + 1) for n, row in enumerate(target)])
            flags = {"terminated": [end % 2 == 1 for end in ends], "truncated": [end > 1 for end in ends]}
            values = {"online_next": online.round(2).tolist(), "target_next": target.round(2).tolist()}
            return {"rewards": self.signed(len(ends)), **flags, **values, "discount": self.real(0.6, 0.95)}

        for online, target in (([5.0, 4.0], [2.0, 6.0]), ([4.0, 5.0], [6.0, 2.0]), ([4.0, 5.0], [2.0, 6.0])):
            worked = {"rewards": [1.0], "online_next": [online], "target_next": [target], "discount": 0.9}
            yield "going on", case([0], 2) | worked
        yield "going on", case([0, 0, 0], 3)
        yield "going on", case([0, 0], 5, shift=-10)
        yield "going on", case([0, 0], 1)
        yield "endings", case([1, 2], 2)
        yield "endings", case([0, 3, 2, 1], 3)

    def actor_loss(self) -> Cases:
        for shape in ((3,), (1,), (4, 2), (3, 1)):
            yield "usual", {"log_probs": self.real(-3, -0.2, *shape), "advantages": self.signed(*shape)}

    def value_loss(self) -> Cases:
        for shape in ((3,), (1,), (4, 2), (3, 1)):
            yield "usual", {"values": self.real(1, 3, *shape), "targets": self.real(-3, 0.5, *shape)}
        yield "usual", {"values": self.real(-40, -20, 2), "targets": self.real(20, 40, 2)}

    def pathwise_loss(self) -> Cases:
        def case(shape: tuple[int, int], log_std: float, spread: float) -> dict[str, Any]:
            policy = {"mean": self.real(0.3, 0.8, *shape), "log_std": self.real(log_std, log_std + 0.7, *shape)}
            noise = (np.array(self.signed(*shape)) * spread).round(4).tolist()
            return policy | {"noise": noise, "aims": self.real(-3, -1.5, *shape)}

        for shape in ((1, 1), (3, 2), (2, 3), (3, 1)):
            yield "usual", case(shape, -1, 0.25)
        # Beyond where libraries clamp it.
        yield "usual", case((1, 2), 2.2, 0.01)
        yield "usual", case((1, 2), -6.2, 1)

    def expected_reward(self) -> Cases:
        for logits in ([0.0, 0.0], [self.real(0.2, 0.5), self.real(1, 2)], [self.real(1, 2), self.real(-1, -0.3)]):
            yield "usual", {"logits": logits}
        yield "usual", {"logits": [-15.0, 15.0]}

    def bandit_gradient(self) -> Cases:
        for logits in ([self.real(0.2, 0.5), self.real(1, 2)], [0.0, 0.0], [15.0, -15.0]):
            for arm, reward in ((1, self.real(3.2, 4)), (0, self.real(-1, 0.5))):
                yield "usual", {"logits": logits, "arm": arm, "reward": reward, "baseline": self.real(1.2, 1.8)}
        yield "usual", {"logits": self.real(0.2, 1, 2), "arm": 1, "reward": self.real(2, 4), "baseline": 0.0}

    def collect_runs(self) -> Cases:
        def case(*runs: tuple[str, int, list[Any]], shuffle: bool = False) -> dict[str, Any]:
            rows = [[task, seed, value] for task, seed, values in runs for value in values]
            rows = rows[::2] + rows[1::2] if shuffle else rows
            return {"episodes": rows, "failure_scores": {task: self.real(-20, -10) for task, _, _ in runs}}

        def some(count: int) -> Any:
            return self.real(1, 9, count)

        yield "runs", case(("a", 1, some(2)), ("a", 2, some(1)))
        yield "runs", case(("a", 0, [1.0, 2.0, 9.0]), ("a", 2, [0.0]), ("b", 0, [0.0, -3.0]), ("b", 5, some(4)))
        yield "runs", case(("a", 1, some(3)), ("b", 1, some(2)), ("a", 2, some(2)), shuffle=True)
        for litter in (NAN, None, INFINITY, -INFINITY):
            yield "failures", case(("a", 1, [*some(1), litter, *some(1)]), ("a", 2, some(1)))
        yield "failures", case(("a", 1, [None, NAN]), ("a", 2, some(2)), ("b", 1, some(1)), ("b", 2, [NAN]))
        yield "failures", case(("a", 1, some(2)), ("b", 1, [NAN]))

    def normalise(self) -> Cases:
        def span(low: float, high: float) -> list[float]:
            return [low + self.real(0, 0.5), high + self.real(0, 0.5)]

        yield "usual", {"scores": {"a": self.real(3, 8, 3)}, "ranges": {"a": span(2, 9)}}
        scores = {"a": [self.real(-30, -20), *self.real(-5, 5, 2)], "b": [self.real(150, 190), self.real(260, 300)]}
        yield "usual", {"scores": scores, "ranges": {"a": span(-10, 10), "b": span(100, 200)}}
        yield "usual", {"scores": {"a": [0.001, 0.004]}, "ranges": {"a": [0.0, 0.005], "b": span(1, 2)}}

    def summarise(self) -> Cases:
        def skewed(count: int) -> Any:
            return (
                (self.rng.permutation(np.arange(1, count + 1) ** 2) + self.rng.uniform(0, 1, count)).round(1).tolist()
            )

        for runs in ([10, 10, 10, 10, 50], [16, 17, 18, 19, 20], [1, 2, 2, 2, 2, 7, 7, 30]):
            yield "one task", {"scores": {"a": runs}}
        for count in (1, 2, 3, 6, 7, 12):
            yield "one task", {"scores": {"a": skewed(count)}}
        yield "tasks", {"scores": {"a": skewed(2), "b": skewed(4)}}
        yield "tasks", {"scores": {"a": skewed(4), "b": skewed(9), "c": skewed(5)}}

    def probability_of_improvement(self) -> Cases:
        def runs(*ranks: int) -> list[float]:
            return [round(start + step * rank, 2) for rank in ranks]

        start, step = self.real(-5, 5), self.real(0.5, 2)
        yield "one task", {"scores": {"a": runs(4, 1, 6)}, "others": {"a": runs(2, 5, 0)}}
        yield "one task", {"scores": {"a": runs(1, 30)}, "others": {"a": runs(3, 2, 0, 4, 5)}}
        yield "ties", {"scores": {"a": runs(2, 1, 3)}, "others": {"a": runs(1, 2, 1)}}
        first, second = {"a": runs(4, 1), "b": runs(12, 17, 15)}, {"a": runs(2, 3, 5), "b": runs(11, 13, 14, 12)}
        yield "tasks", {"scores": first, "others": second}
