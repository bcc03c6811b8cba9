"""A trace: every call that a probe's environments got in one run."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlkit.probes.task import Choice, LabelledTask

# The layout and the kinds of `environment.RECORD`. That module is not imported, since it needs Gymnasium.
RECORD = np.dtype([("copy", "<u8"), ("kind", "u1"), ("state", "<u2"), ("seed", "<i8"), ("action", "<f4", 2)])
MADE, RESET, STEP, STEP_AFTER_END, ACTION_OUTSIDE, ACTION_NAN = range(6)
NO_SEED = -1


@dataclass(frozen=True)
class Tally:
    """How many of some choices were right."""

    right: int
    total: int

    @property
    def share(self) -> float:
        """The share of right choices, or a half if there were none."""
        return self.right / self.total if self.total else 0.5

    @property
    def z_score(self) -> float:
        """By how many standard errors the share is above that of a fair coin."""
        return float((2 * self.share - 1) * np.sqrt(self.total))

    def z_score_above(self, other: "Tally") -> float:
        """Return by how many standard errors this share is above another."""
        pooled = (self + other).share
        if not self.total or not other.total or pooled in (0.0, 1.0):
            return 0.0
        variance = pooled * (1 - pooled) * (1 / self.total + 1 / other.total)
        return float((self.share - other.share) / np.sqrt(variance))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.right + other.right, self.total + other.total)


@dataclass(frozen=True)
class Trace:
    """The calls of one run, in order, with the task that was played and the steps that the trainer was told to take."""

    labelled: LabelledTask
    told_steps: int
    records: NDArray[Any]

    @classmethod
    def parse(cls, labelled: LabelledTask, told_steps: int, log: bytes) -> "Trace":
        """Read a log, without any last record that is only partly written."""
        return cls(labelled, told_steps, np.frombuffer(log, RECORD, len(log) // RECORD.itemsize))

    def of_kind(self, kind: int) -> NDArray[Any]:
        """Return the records of one kind of call."""
        chosen: NDArray[Any] = self.records[self.records["kind"] == kind]
        return chosen

    @cached_property
    def steps(self) -> NDArray[Any]:
        """The records of the steps inside episodes."""
        return self.of_kind(STEP)

    @cached_property
    def training_copies(self) -> list[int]:
        """The copies of the environment that took about the most steps. One that is only for evaluation takes fewer."""
        copies, counts = np.unique(self.steps["copy"], return_counts=True)
        return [int(copy) for copy in copies[counts >= 0.9 * counts.max(initial=0)]]

    def first_steps(self, count: int) -> "Trace":
        """Return the trace as it stood after `count` steps."""
        last = np.flatnonzero(self.records["kind"] == STEP)[count - 1]
        return Trace(self.labelled, self.told_steps, self.records[: last + 1])

    def window(self, start: float, stop: float) -> NDArray[Any]:
        """Return the steps between two fractions of the run."""
        return self.steps[round(start * len(self.steps)) : round(stop * len(self.steps))]

    def tally(self, choice: Choice, start: float, stop: float) -> Tally:
        """Count the right choices between two fractions of the run."""
        steps = self.window(start, stop)
        actions = steps["action"][steps["state"] == self.labelled.names.index(choice.state), choice.dimension]
        is_right = (actions > 0) == bool(self.labelled.right_action(choice))
        return Tally(int(is_right.sum()), len(actions))
