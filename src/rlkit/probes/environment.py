"""The Gymnasium environment that plays a probe's table, and logs every call.

This file is copied into a folder with the table, and imported by the trainer's own Python. So it needs only Gymnasium
and NumPy, and keeps to syntax that old Pythons know.
"""

from __future__ import annotations

import json
import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

# One call: the copy of the environment, the kind of call, the state, the seed, and two numbers of the action.
RECORD = struct.Struct("<QBHqff")
MADE, RESET, STEP, STEP_AFTER_END, ACTION_OUTSIDE, ACTION_NAN = range(6)
NO_SEED = -1


class ProbeEnvironment(gymnasium.Env[Any, Any]):
    """Plays the table that `Task.table` makes, and gives each call's record to `log`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, table: dict[str, Any], log: Callable[[bytes], object], render_mode: str | None = None) -> None:
        self.table, self.log, self.render_mode = table, log, render_mode
        self.observation_space = gymnasium.spaces.Box(0.0, 1.0, (table["observations"],), np.float32)
        if table["index_observations"]:
            self.observation_space = gymnasium.spaces.Discrete(table["observations"])
        self.action_space = gymnasium.spaces.Discrete(2)
        if table["dimensions"]:
            self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (table["dimensions"],), np.float32)
        self.copy = int.from_bytes(os.urandom(8), "little")
        self.rng: np.random.Generator | None = None
        self.state = 0
        self.next_start: int | None = None
        self.ending = "terminated"  # No episode is running until the first reset.
        self._record(MADE)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode. Only the first seed counts, so that a trainer which repeats one still sees every start."""
        super().reset(seed=seed)
        if self.rng is None:
            self.rng = np.random.default_rng(None if seed is None else [self.table["seed"], seed])
            self.copy = int.from_bytes(os.urandom(8), "little")  # The object may have been copied since it was made.
        if self.next_start is None:
            self.next_start = self.table["starts"][self.rng.integers(len(self.table["starts"]))]
        self.state, self.next_start, self.ending = self.next_start, None, ""
        self._record(RESET, seed=NO_SEED if seed is None else seed % 2**63)
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take the move that the action picks. A continuous action picks move 1 more often the higher it is."""
        if self.ending or self.rng is None:
            self._record(STEP_AFTER_END)
            return self._observation(), 0.0, self.ending == "terminated", self.ending == "truncated", {}
        numbers = self._checked(action)
        self._record(STEP, action=numbers)
        state = self.table["states"][self.state]
        share = (numbers[0] + 1) / 2 if self.table["dimensions"] else numbers[0]
        reward = (1 - share) * state["moves"][0]["reward"] + share * state["moves"][1]["reward"]
        reward += numbers[0] * state["slopes"][0] + numbers[1] * state["slopes"][1]
        reward -= abs(numbers[0]) * state["off_centre_cost"]
        move = state["moves"][int(self.rng.random() < share)]
        self.state, self.next_start, self.ending = move["to"], move["next_start"], move["ending"]
        return self._observation(), reward, self.ending == "terminated", self.ending == "truncated", {}

    def render(self) -> Any:
        """Return a blank frame, for trainers that always record a video."""
        return np.zeros((16, 16, 3), np.uint8)

    def _observation(self) -> Any:
        shown = self.table["states"][self.state]["shows"]
        if self.table["index_observations"]:
            return shown
        one_hot = np.zeros(self.table["observations"], np.float32)
        one_hot[shown] = 1.0
        return one_hot

    def _checked(self, action: Any) -> list[float]:
        """Return the action as two numbers inside the space, and log it if it was outside."""
        size = self.table["dimensions"] or 1
        sent: list[float] = np.asarray(action, float).ravel().tolist()
        if len(sent) != size:
            raise ValueError(f"The action space is {self.action_space}, and the action holds {len(sent)} numbers.")
        sent += [0.0] * (2 - size)
        if any(number != number for number in sent):
            self._record(ACTION_NAN, action=sent)
            return [0.0, 0.0]
        if self.table["dimensions"]:
            inside = [min(max(number, -1.0), 1.0) for number in sent]
        else:
            inside = [float(sent[0] > 0.5), 0.0]
        if abs(sent[0] - inside[0]) + abs(sent[1] - inside[1]) > 1e-4:
            self._record(ACTION_OUTSIDE, action=np.clip(sent, -1e30, 1e30).tolist())
        return inside

    def _record(self, kind: int, seed: int = NO_SEED, action: list[float] | None = None) -> None:
        self.log(RECORD.pack(self.copy, kind, self.state, seed, *(action or (0.0, 0.0))))


class FileLog:
    """Appends records to a file that all copies share, which puts their calls in one order."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __call__(self, record: bytes) -> None:
        """Write one record at once, so that none is lost when the trainer is stopped."""
        if self.path not in _OPEN_LOGS:
            _OPEN_LOGS[self.path] = Path(self.path).open("ab", buffering=0)  # noqa: SIM115
        _OPEN_LOGS[self.path].write(record)


_OPEN_LOGS: dict[str, Any] = {}  # Kept outside the environment, which can then be pickled.


def from_folder(render_mode: str | None = None) -> ProbeEnvironment:
    """Return the environment for the table that lies beside this file."""
    table = json.loads(Path(__file__).with_name("table.json").read_text("utf-8"))
    return ProbeEnvironment(table, FileLog(table["log"]), render_mode)


if __name__ == "rlgrade_probe":
    # No episode comes near this limit. It is for trainers that size their buffers by it.
    gymnasium.register("Probe-v0", "rlgrade_probe:from_folder", max_episode_steps=50)
