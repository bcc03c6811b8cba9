"""A protocol file: the tasks, the seeds and the gate's rules."""

import hashlib
import json
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from rlbase.formats import Versioned
from rlbase.settings import read_settings
from rlkit.environments import Environment, versions
from rlkit.policy import Part
from rlkit.sandboxed import Allowance

# Episode i of the run r has the seed r * STRIDE + i, which has to fit in 32 bits.
STRIDE = 1000
MAX_EPISODES, MAX_NAME = 100_000, 64
# Sums and squares of scores stay finite.
MAX_SCORE = 1e100
Score = Annotated[float, Field(ge=-MAX_SCORE, le=MAX_SCORE)]
Seed = Annotated[int, Field(ge=0, lt=2**32 // STRIDE)]
Record = dict[str, Any]


def _name(text: str) -> str:
    if not (text.isprintable() and 0 < len(text) <= MAX_NAME):
        raise ValueError(f"a name is 1 to {MAX_NAME} printable characters")
    return unicodedata.normalize("NFC", text)


Name = Annotated[str, AfterValidator(_name)]


class Exact(Part):
    """What is frozen is what was typed: `true` is not taken for 1."""

    model_config = ConfigDict(strict=True)


class Task(Exact):
    environment: str
    failure_score: Score
    floor: Score | None = None
    deadline: PositiveInt | None = None
    horizon: PositiveInt | None = None
    wrappers: list[str] = Field(default_factory=list)
    arguments: list[str] = Field(default_factory=list)
    files: list[str] = Field(default_factory=list)
    version: str = ""


class Limits(Exact):
    violations: NonNegativeInt = 0
    failures: NonNegativeInt = 0
    late: NonNegativeInt = 0


class Sandbox(Exact):
    cpus: int = Allowance.cpus
    memory_mb: int = Allowance.memory_mb
    seconds: float = Allowance.seconds


class Rules(Versioned, Exact):
    name: Name
    revision: PositiveInt = Field(alias="version")
    rule: Literal["interval", "point"] = "interval"
    alpha: Annotated[float, Field(ge=1e-9, le=0.5)] = 0.05
    improvement: Score
    reward: str = "the plain sum of an episode's rewards"
    episodes_per_run: Annotated[int, Field(ge=1, le=STRIDE)] = 1
    tuning_seeds: list[Seed] = Field(default_factory=list)
    acceptance_seeds: Annotated[list[Seed], Field(min_length=2)]
    limits: Limits = Limits()
    sandbox: Sandbox = Sandbox()
    tasks: Annotated[dict[Name, Task], Field(min_length=1, max_length=100)]

    @field_validator("rule", mode="before")
    @classmethod
    def _in_any_case(cls, rule: Any) -> Any:
        return rule.lower() if isinstance(rule, str) else rule

    @model_validator(mode="after")
    def _playable(self) -> Self:
        runs = max(len(self.tuning_seeds), len(self.acceptance_seeds))
        if runs * self.episodes_per_run * len(self.tasks) > MAX_EPISODES:
            raise ValueError(f"seeds × episodes_per_run × tasks is above the limit of {MAX_EPISODES:,} episodes")
        return self


@dataclass
class Protocol:
    rules: Rules
    environments: dict[str, Environment]
    allowance: Allowance

    @classmethod
    def read(cls, file: Path) -> "Protocol":
        """A script's path is from the file's folder."""

        def environment(task: Task) -> Environment:
            name = str(file.parent / task.environment) if task.environment.lower().endswith(".py") else task.environment
            files = [file.parent / one for one in task.files]
            return Environment(name, task.horizon, task.wrappers, task.arguments, files, task.version)

        rules = read_settings(file, Rules)
        environments = {name: environment(task) for name, task in sorted(rules.tasks.items())}
        return cls(rules, environments, Allowance(**rules.sandbox.model_dump()))

    @property
    def record(self) -> Record:
        """What is frozen. It holds each script's digest, so an edit to one is a change of the protocol."""
        scripts = {name: one.script_digest for name, one in self.environments.items() if one.is_script}
        return self.rules.model_dump() | {"scripts": scripts}

    @property
    def world(self) -> Record:
        """Its part of an artifact's manifest."""
        settings = {name: one.settings | {"script": one.script_digest} for name, one in self.environments.items()}
        found: Record = {
            part: {name: one.pop(part) for name, one in settings.items()} for part in ("wrappers", "horizon")
        }
        libraries = sorted({library for one in self.environments.values() for library in one.libraries})
        return found | {"simulator": settings, "reward": self.rules.reward, "dependencies": versions(tuple(libraries))}


def encoded(record: Any) -> bytes:
    return json.dumps(record, sort_keys=True, indent=1).encode() + b"\n"


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
