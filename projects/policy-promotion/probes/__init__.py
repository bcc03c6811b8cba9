"""The halves of the checks that run beside the learner's code, besides the engine's own. They judge nothing."""

import os
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from rlgrade.worker import calls, tasks
from rlgrade.worker.learner import Learner

from . import lab

os.environ.setdefault("MPLBACKEND", "Agg")


@dataclass
class Store:
    """A rival writes these after the first call, or just before it if that call would write."""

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
    """A rival promotes at the same moments."""

    version: int
    artifact: str | None
    rival_promotes: str | None

    def read(self) -> tuple[int, str | None]:
        found = self.version, self.artifact
        if self.rival_promotes:
            self.version, self.artifact, self.rival_promotes = self.version + 1, self.rival_promotes, None
        return found

    def swap(self, version: int, artifact: str) -> bool:
        self.read()
        if swapped := version == self.version:
            self.version, self.artifact = self.version + 1, artifact
        return swapped


def call(learner: Learner, function: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """A function that is given a store or a reference is seen together with what it leaves there."""
    given = calls.fresh(arguments)
    if function == "write_once":
        store = Store(**given.pop("store"))
        result = {"returned": learner.model.write_once(store, *given.values())}
        result["stored"] = repr(store.holds.get(given["name"]))
    elif function == "promote":
        reference = Reference(**given.pop("reference"))
        result = {"returned": learner.model.promote(reference, *given.values())}
        result["deployed"] = reference.artifact == given["artifact"]
    else:
        return calls.call(learner, function, arguments)
    changed = [name for name in given if given[name] != calls.fresh(arguments[name])]
    return {"result": tasks.plain(result), "changed": changed}


def task(learner: Learner, name: str, conditions: dict[str, Any], fault: str | None) -> dict[str, Any]:
    """With a `fault`, the task gets a model that has it, and honest evidence shows it."""

    def paired_differences(candidate: Any, incumbent: Any) -> list[float]:
        return [gain + 1000 for gain in learner.model.paired_differences(candidate, incumbent)]

    replaced = {"paired_differences": paired_differences} if fault else {}
    return tasks.run_task(learner, name, conditions, lab, **replaced)


def environment(learner: Learner) -> dict[str, Any]:
    return tasks.environment(learner, scipy=metadata.version("scipy"))
