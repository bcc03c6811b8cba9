"""A probe's task: a few states with two moves each, and the choices in it that are judged."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

Actions = Literal["discrete", "continuous"]
Observations = Literal["one-hot", "index"]
ENV_ID = "rlgrade_probe:Probe-v0"
END = "end"  # The state that an episode's last step shows, unless its move names another.


@dataclass(frozen=True)
class Move:
    """What an action does: its reward, the state shown next, how the episode ends, and where the next one starts."""

    reward: float
    to: str = END
    ending: Literal["", "terminated", "truncated"] = "terminated"
    next_start: str | None = None


@dataclass(frozen=True)
class State:
    """A state's two moves. Where it holds a choice, the first is the better one.

    `looks_like` gives it another state's observation. For continuous actions, `slopes` adds a reward in proportion
    to each dimension, and `off_centre_cost` subtracts one in proportion to the distance from 0.
    """

    first: Move
    second: Move
    looks_like: str | None = None
    slopes: tuple[float, float] = (0.0, 0.0)
    off_centre_cost: float = 0.0


@dataclass(frozen=True)
class Choice:
    """A state whose actions are counted.

    `label` is its short name, and `right` says what the first move is, after "the trainer chose". `fault` is what
    a preference for the second move shows, and a control has none. A choice that is not `judged` is only reported.
    """

    state: str
    label: str
    right: str
    fault: str | None = None
    judged: bool = True
    dimension: int = 0


@dataclass
class Task:
    """States by name, the starts that are drawn with equal probability, and the choices, controls first."""

    states: dict[str, State] = field(default_factory=dict)
    starts: list[str] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)

    def add_step(self, name: str, move: Move, start: bool = False, looks_like: str | None = None) -> None:
        """Add a state in which the action makes no difference."""
        self.states[name] = State(move, move, looks_like)
        if start:
            self.starts.append(name)

    def add_choice(self, choice: Choice, first: Move, second: Move, start: bool = True) -> None:
        """Add a state that holds a choice, with the better move first."""
        self.states[choice.state] = State(first, second)
        self.choices.append(choice)
        if start:
            self.starts.append(choice.state)

    def add_wait(self, target: str, steps: int) -> str:
        """Add states that pay nothing and lead to `target` in `steps` steps, and return the first one's name."""
        name = target
        for left in range(1, steps + 1):
            following, name = name, f"{left} from {target}"
            self.add_step(name, Move(0.0, following, ""))
        return name


@dataclass(frozen=True)
class LabelledTask:
    """A task with its spaces, and with labels drawn from a seed: each state's observation and its better action."""

    task: Task
    seed: int
    actions: Actions = "discrete"
    observations: Observations = "one-hot"
    mirrored: bool = False  # Swaps the two actions in every state.

    @property
    def names(self) -> list[str]:
        """The states' names, in the order of their numbers in the table and the log."""
        return [*self.task.states, END]

    @property
    def dimensions(self) -> int:
        """The size of a continuous action, or 0 for discrete ones."""
        if self.actions == "discrete":
            return 0
        return 1 + max((choice.dimension for choice in self.task.choices), default=0)

    def first_action(self, state: str) -> int:
        """Return the action that takes a state's first move. It alternates, so that no fixed action is always right."""
        with_choices = list(dict.fromkeys(choice.state for choice in self.task.choices))
        position = with_choices.index(state) if state in with_choices else 0
        return (position + self.seed + self.mirrored) % 2

    def right_action(self, choice: Choice) -> int:
        """Return the better action of a choice. For a continuous one, 1 means above zero."""
        action = self.first_action(choice.state)
        return 1 - action if self.task.states[choice.state].slopes[choice.dimension] < 0 else action

    def table(self) -> dict[str, Any]:
        """Return the task in the plain form that `ProbeEnvironment` plays."""
        states = {**self.task.states, END: State(Move(0.0), Move(0.0))}
        shown = list(dict.fromkeys(state.looks_like or name for name, state in states.items()))
        labels = dict(zip(shown, np.random.default_rng(self.seed).permutation(len(shown)).tolist(), strict=True))
        rows = []
        for name, state in states.items():
            is_swapped = self.first_action(name) == 1
            moves = (state.second, state.first) if is_swapped else (state.first, state.second)
            rows.append(
                {
                    "shows": labels[state.looks_like or name],
                    "moves": [self._move_row(move) for move in moves],
                    "slopes": [slope if is_swapped else -slope for slope in state.slopes],
                    "off_centre_cost": state.off_centre_cost,
                }
            )
        return {
            "seed": self.seed,
            "observations": len(shown),
            "index_observations": self.observations == "index",
            "dimensions": self.dimensions,
            "starts": [self.names.index(name) for name in self.task.starts],
            "states": rows,
        }

    def files(self, log: Path) -> dict[str, bytes]:
        """Return the files that, in a folder on Python's path, make `gymnasium.make(ENV_ID)` play this task."""
        table = self.table() | {"log": str(log)}
        source = Path(__file__).with_name("environment.py")
        return {"rlgrade_probe.py": source.read_bytes(), "table.json": json.dumps(table).encode()}

    def spaces(self) -> str:
        """Return the two spaces in Gymnasium's notation, for messages."""
        size = self.table()["observations"]
        observation = f"Discrete({size})" if self.observations == "index" else f"Box(0, 1, ({size},))"
        action = f"Box(-1, 1, ({self.dimensions},))" if self.dimensions else "Discrete(2)"
        return f"observations in {observation} and actions in {action}"

    def _move_row(self, move: Move) -> dict[str, Any]:
        next_start = None if move.next_start is None else self.names.index(move.next_start)
        return {"reward": move.reward, "to": self.names.index(move.to), "ending": move.ending, "next_start": next_start}
