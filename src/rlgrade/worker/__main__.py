"""The worker's loop: read a request, run it beside the learner's code, write plain data back."""

import builtins
import gc
import importlib
import os
import queue
import shutil
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NoReturn

from rlgrade.worker import GC_THRESHOLD, PRELOAD_VARIABLE, PROBES, processes, tracing, wire
from rlgrade.worker.learner import Learner, Malformed
from rlgrade.worker.probes import find_probe
from rlgrade.worker.variables import Variables


def take_over_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Keep the pipes for ourselves: the learner's prints go to standard error, and their input is empty."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform != "win32":
        # A forked child that kept the pipe open would hide our death from the grader.
        os.register_at_fork(after_in_child=lambda: os.dup2(2, replies.fileno()))

    def no_keyboard(prompt: object = "") -> NoReturn:
        raise EOFError("input() waits for a keyboard, and checks have none; put it under `if __name__ == '__main__':`")

    builtins.input = no_keyboard
    return requests, replies


def listen(requests: IO[bytes], inbox: "queue.Queue[dict[str, Any]]") -> None:
    """Queue each request, and exit when the grader is gone. On its own thread, this ends an endless loop too."""
    with suppress(EOFError):
        while True:
            inbox.put(wire.read(requests))
    os._exit(0)


def start(folder: str, copy_to: str | None, rlimits: dict[str, int]) -> Learner:
    """Apply the resource limits, and enter the submission's folder, or a writable copy of it."""
    processes.prepare(sandboxed=bool(rlimits))
    if rlimits and sys.platform == "linux":  # macOS refuses a limit on data. The watchdog still holds it there.
        import resource

        for name, value in rlimits.items():
            hard = resource.getrlimit(getattr(resource, name))[1]
            limit = value if hard == resource.RLIM_INFINITY else min(value, hard)
            resource.setrlimit(getattr(resource, name), (limit, limit))
    if copy_to:
        # Code that saves a figure beside itself works at home, so it has to work here.
        for file in filter(Path.is_file, Path(folder).rglob("*")):
            target = copy_to / file.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        folder = copy_to
        Path(folder).mkdir(exist_ok=True)
    sys.dont_write_bytecode = True
    os.chdir(folder)
    return Learner(Path(folder))


def load(learner: Learner, file: str, name: str, withheld: Sequence[str] = (), traced: bool = False) -> dict[str, Any]:
    """Import the model. Returns the names that are more than stubs, and the first import that was passed over."""
    learner.importer.withheld, learner.importer.missing = set(withheld), []
    learner.model = learner.load(file, name)
    missing = learner.importer.missing
    learner.model_modules = learner.modules()
    homes = [getattr(value, "__module__", None) for value in vars(learner.model).values() if callable(value)]
    if missing and not any(home in learner.model_modules for home in homes):
        raise missing[0]  # Nothing of the learner's is left to check.
    stubs = []
    for module in learner.model_modules.values():
        with suppress(OSError, SyntaxError, ValueError):  # A helper need not be Python source.
            names = learner.outline(module.__file__ or "")
            stubs += [vars(module)[name] for name, written in names.items() if not written and name in vars(module)]
    written = [name for name, value in vars(learner.model).items() if not any(value is stub for stub in stubs)]
    if traced:
        learner.model.__class__ = tracing.TracedModule
        learner.variables = Variables(learner.model)
    return {"written": written} | ({"missing": learner.describe(missing[0])} if missing else {})


def outline(learner: Learner, file: str) -> dict[str, Any]:
    """Return the names in a file that are more than stubs, without running it."""
    return {"written": [name for name, written in learner.outline(file).items() if written]}


def answer(learner: Learner, probe: str, arguments: dict[str, Any]) -> bytes:
    """Run one probe, and return the reply: what it saw, or the exception that stopped it."""
    learner.last_call = None
    try:
        loaders: dict[str, Any] = {"load": load, "outline": outline}
        function = loaders[probe] if probe in loaders else find_probe(probe)
        seen = function(learner, **arguments)
        try:
            return wire.encode({"seen": seen} | traces(learner))
        except ValueError as error:
            raise Malformed(f"The result cannot be sent for judging: {error}") from None
    except BaseException as error:
        return wire.encode({"error": learner.describe(error)} | traces(learner))


def traces(learner: Learner) -> dict[str, Any]:
    """Return the part of a reply that a learner's own runs need: the names used, and whether a value was changed."""
    has_changed = learner.variables is not None and learner.variables.have_changed()
    return tracing.take_touched() | ({"changed_variables": True} if has_changed else {})


def main() -> None:
    """Answer requests until the grader closes the pipe."""
    os.environ.setdefault("MPLBACKEND", "Agg")
    # A sandbox has no user's name for PyTorch to make this folder's name from.
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", os.environ["RLGRADE_SCRATCH"])
    gc.set_threshold(GC_THRESHOLD)
    requests, replies = take_over_streams()
    inbox: queue.Queue[dict[str, Any]] = queue.Queue()
    threading.Thread(target=listen, args=(requests, inbox), daemon=True).start()
    importlib.import_module(PROBES)  # Before the first request, so that a spare worker has done it.
    for module in os.environ.pop(PRELOAD_VARIABLE, "").split():
        with suppress(Exception):  # The stage that needs it reports that.
            importlib.import_module(module)
    gc.freeze()
    learner = start(**inbox.get())

    def exchange(frame: bytes) -> dict[str, Any]:
        replies.write(frame)
        replies.flush()
        return inbox.get()

    learner.ask_grader = lambda question: exchange(wire.encode({"question": question}))["answer"]
    reply = wire.encode({"ready": True})
    while True:
        reply = answer(learner, **exchange(reply))


main()
