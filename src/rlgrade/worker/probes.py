"""Finding a probe by its name, and running one in a second process. Run as a module, this file is that process."""

import gc
import importlib
import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rlgrade.worker import EVERYTHING, GC_THRESHOLD, PROBES, calls, exercises, tasks, tracing, wire
from rlgrade.worker.learner import Learner, Malformed


def find_probe(name: str) -> Callable[..., Any]:
    """Return the project's probe of this name, or else the engine's."""
    own: Callable[..., Any] | None = getattr(importlib.import_module(PROBES), name, None)
    return own or ENGINE_PROBES[name]


def elsewhere(learner: Learner, probe: str, arguments: dict[str, Any]) -> Any:
    """Run a probe in a new process, in which `hash` of a text gives other numbers, as it does between real runs."""
    tracing.touched.add(EVERYTHING)
    with tempfile.TemporaryDirectory(dir=os.environ["RLGRADE_SCRATCH"]) as folder:
        message = Path(folder, "message")
        message.write_bytes(wire.encode({"probe": probe, "arguments": arguments}))
        command = [sys.executable, "-B", "-P", "-m", __name__, learner.model.__file__, str(message)]
        code = subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "1"}).returncode
        if code < 0:  # It may have been killed from outside. The grader finds that out when it is the worker that dies.
            os.kill(os.getpid(), -code)
        if code:
            raise Malformed(f"{arguments.get('function', 'Your code')} works here, and fails in a new process")
        return wire.read(io.BytesIO(message.read_bytes()))["seen"]


def call_elsewhere(learner: Learner, **arguments: Any) -> Any:
    """Run `call_each` in a new process."""
    return elsewhere(learner, "call_each", arguments)


ENGINE_PROBES: dict[str, Callable[..., Any]] = {
    "call": calls.call,
    "call_each": calls.call_each,
    "call_elsewhere": call_elsewhere,
    "call_exercise": exercises.call_exercise,
    "draw_exercise": exercises.draw_exercise,
    "elsewhere": elsewhere,
    "environment": tasks.environment,
    "task": tasks.task,
}


def _answer_elsewhere(model: Path, message: Path) -> None:
    request = wire.read(io.BytesIO(message.read_bytes()))
    probe = find_probe(request["probe"])
    learner = Learner(model.parent)
    learner.model = learner.load(model.name, "my_model")
    message.write_bytes(wire.encode({"seen": probe(learner, **request["arguments"])}))


if __name__ == "__main__":
    gc.set_threshold(GC_THRESHOLD)
    _answer_elsewhere(*map(Path, sys.argv[1:]))
