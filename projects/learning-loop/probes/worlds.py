"""The ablation's two tasks, each a batch of copies in NumPy. Both have two actions."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np


@dataclass
class Step:
    """`after` is the observation that the step led to: the final one, if the episode ended."""

    rewards: np.ndarray
    after: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


class World:
    """An episode that ends starts again at once. `reward_scale` brings returns near 1 for the critic."""

    time_limit: ClassVar[int]
    reward_scale: ClassVar[float]

    def __init__(self, copies: int, rng: np.random.Generator) -> None:
        self.rng, self.elapsed = rng, np.zeros(copies, int)
        self.states = self.starts(copies)

    def step(self, actions: np.ndarray) -> Step:
        after, rewards, terminated = self.move(2.0 * actions - 1)
        self.elapsed += 1
        truncated = (self.elapsed == self.time_limit) & ~terminated
        self.states = after.copy()
        if (ended := terminated | truncated).any():
            self.states[ended], self.elapsed[ended] = self.starts(int(ended.sum())), 0
        return Step(rewards, after, terminated, truncated)

    def starts(self, count: int) -> np.ndarray:
        raise NotImplementedError

    def move(self, pushes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The next states, the rewards, and which episodes terminate, for pushes of -1 or 1."""
        raise NotImplementedError


class Pole(World):
    """Keep a pole upright by pushing its foot. Each step pays 1, and a fall ends the episode."""

    time_limit, reward_scale = 100, 0.05

    def starts(self, count: int) -> np.ndarray:
        return self.rng.uniform(-0.2, 0.2, (count, 2))

    def move(self, pushes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        lean, spin = self.states.T
        spin = spin + 0.15 * lean - 0.15 * pushes + self.rng.normal(0, 0.08, len(pushes))
        lean = lean + 0.25 * spin
        return np.stack([lean, spin], axis=1), np.ones(len(pushes)), np.abs(lean) > 1


class Swing(World):
    """Pump a swing until it passes the bar. That pays 1 and ends the episode; no other step pays anything."""

    time_limit, reward_scale = 40, 1.0

    def starts(self, count: int) -> np.ndarray:
        return self.rng.uniform(-0.3, 0.3, (count, 2))

    def move(self, pushes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        height, speed = self.states.T
        speed = 0.98 * speed - 0.3 * height + 0.1 * pushes + self.rng.normal(0, 0.04, len(pushes))
        height = height + 0.3 * speed
        over = height > 1
        return np.stack([height, speed], axis=1), over.astype(float), over


WORLDS: dict[str, type[World]] = {"pole": Pole, "swing": Swing}
