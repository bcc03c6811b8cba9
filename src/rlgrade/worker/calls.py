"""Probes for functions that take and return plain data."""

import ast
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rlgrade.worker.learner import Learner, Malformed
from rlgrade.worker.tasks import plain

Arguments = dict[str, Any]


def call(
    learner: Learner, function: str, arguments: Arguments, typed: Callable[[Arguments], Arguments] | None = None
) -> dict[str, Any]:
    """The result, and the arguments that the call changed. `typed` turns JSON into what the contract promises."""
    given, untouched = ((typed or dict)(fresh(arguments)) for _ in range(2))
    result = getattr(learner.model, function)(*given.values())
    return {"result": plain(result), "changed": [name for name in given if repr(given[name]) != repr(untouched[name])]}


def call_each(learner: Learner, function: str, calls: list[Arguments]) -> list[Any]:
    return [plain(getattr(learner.model, function)(*fresh(arguments).values())) for arguments in calls]


def call_elsewhere(learner: Learner, function: str, calls: list[Arguments]) -> Any:
    """As `call_each`, in a new process in which `hash` of a text gives other numbers, as it does between real runs."""
    with tempfile.TemporaryDirectory(dir=os.environ["RLGRADE_SCRATCH"]) as folder:
        (file := Path(folder, "calls.json")).write_text(json.dumps([function, calls]), "utf-8")
        command = [sys.executable, "-B", "-P", "-m", __name__, learner.model.__file__, str(file)]
        code = subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "1"}).returncode
        if code < 0:  # It may have been killed from outside. The grader finds that out when it is the worker that dies.
            os.kill(os.getpid(), -code)
        if code:
            raise Malformed(f"{function} works here, and fails in a new process")
        return json.loads(file.read_text("utf-8"))


def fresh(value: Any) -> Any:
    """A deep copy. JSON has no bytes, so they travel as their literal."""
    if isinstance(value, dict):
        return {key: fresh(item) for key, item in value.items()}
    if isinstance(value, list):
        return [fresh(item) for item in value]
    return ast.literal_eval(value) if isinstance(value, str) and value.startswith("b'") else value


def _answer_elsewhere(model: Path, file: Path) -> None:
    learner = Learner(model.parent)
    learner.model = learner.load(model.name, "my_model")
    file.write_text(json.dumps(call_each(learner, *json.loads(file.read_text("utf-8")))), "utf-8")


if __name__ == "__main__":
    _answer_elsewhere(*map(Path, sys.argv[1:]))
