"""The halves of the checks that run beside the learner's code, besides the engine's own. They judge nothing."""

import os
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any

from rlgrade.worker import tasks
from rlgrade.worker.learner import Learner

from . import lab

os.environ.setdefault("MPLBACKEND", "Agg")


@dataclass
class Store:
    """A store to which a rival writes after the first read, or just before the first create."""

    holds: dict[str, bytes]
    rival_writes: dict[str, bytes]

    def read(self, name: str) -> bytes | None:
        found = self.holds.get(name)
        self.holds = self.rival_writes | self.holds
        return found

    def create(self, name: str, content: bytes) -> bool:
        self.read(name)
        is_new = name not in self.holds
        self.holds.setdefault(name, content)
        return is_new


@dataclass
class Reference:
    """A reference that a rival moves after the first read, or just before the first swap."""

    version: int
    artifact: str | None
    rival_promotes: str | None
    swapped_in: list[str] = field(default_factory=list)

    def read(self) -> tuple[int, str | None]:
        found = self.version, self.artifact
        if self.rival_promotes:
            self.version, self.artifact, self.rival_promotes = self.version + 1, self.rival_promotes, None
        return found

    def swap(self, version: int, artifact: str) -> bool:
        self.read()
        if version != self.version:
            return False
        self.version, self.artifact = self.version + 1, artifact
        self.swapped_in.append(artifact)
        return True


def write_to_store(learner: Learner, store: dict[str, Any], name: str, content: bytes) -> dict[str, Any]:
    """Return what write_once returns on a store in this state, and what the name holds afterwards."""
    shared = Store(**store)
    returned = learner.model.write_once(shared, name, content)
    return {"returned": returned, "stored": shared.holds.get(name)}


def promote_on_reference(
    learner: Learner, reference: dict[str, Any], decision: dict[str, Any], artifact: str
) -> dict[str, Any]:
    """Return what promote returns on a reference in this state, and the artifacts that it deployed."""
    shared = Reference(**reference)
    returned = learner.model.promote(shared, decision, artifact)
    return {"returned": returned, "deployed": shared.swapped_in}


def task(learner: Learner, name: str, conditions: dict[str, Any], fault: str | None) -> dict[str, Any]:
    """Run a task of assessment.py. With a `fault`, every paired difference is raised, which honest evidence shows."""

    def paired_differences(candidate: Any, incumbent: Any) -> list[float]:
        return [gain + 1000 for gain in learner.model.paired_differences(candidate, incumbent)]

    replaced = {"paired_differences": paired_differences} if fault else {}
    return tasks.run_task(learner, name, conditions, lab, **replaced)


def environment(learner: Learner) -> dict[str, Any]:
    """Return the versions that evidence records."""
    return tasks.environment(learner, scipy=metadata.version("scipy"))
