"""A submission's worker: started on demand, restarted after a hang or crash, held to one budget of time."""

import math
import queue
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from rlbase.errors import MachineError
from rlbase.executors import local_workers
from rlbase.files import Files
from rlbase.sandbox.backends import Sandbox
from rlbase.sandbox.health import require_disk_space
from rlbase.sandbox.limits import MB, Limits
from rlgrade.course import MODEL
from rlgrade.judge.failure import Failure, Missing, Raised, TimedOut, Unreadable
from rlgrade.judge.launch import SpareWorker
from rlgrade.judge.probe_result import ProbeResult
from rlgrade.judge.process import Died, OutOfTime, Stopped, Worker

# One hang may use this share of the budget, so that the other checks still run.
SHARE_OF_BUDGET = 1 / 3
# Replies are kept in the grader's memory, which the whole batch shares.
MAX_RECEIVED_MB = 512
INTERRUPTED = "The check was interrupted."
Responder = Callable[[ProbeResult], Any]
Pooled = TypeVar("Pooled", bound="Session")
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Session:
    """Runs probes beside one submission's code. `model` names the file that holds its functions."""

    def __init__(
        self, code: Files | Path, probes: Path, limits: Limits, sandbox: Sandbox | None = None, model: str = MODEL
    ) -> None:
        self.code = code
        self.probes = probes
        self.limits = limits
        self.sandbox = sandbox
        self.model = model
        self.printed = ""
        # For files that were extracted from a notebook: where each line came from.
        self.places: dict[str, str] = {}
        self.spare: SpareWorker | None = None
        # Installed packages that the learner's code may not import, because grading would lack them.
        # Those that would solve an exercise are withheld from every worker, by `Launch`.
        self.withheld: list[str] = []
        # The calls that went wrong in a way that the machine may have caused.
        self.accidents: set[Hashable] = set()
        # With `traces`, each of the model's names that a probe uses is added to `touched`.
        self.traces = False
        self.touched: set[str] = set()
        # With `traces`, whether any probe has left one of the model's top-level values changed.
        self.has_changed_variables = False
        # While this is set, every call fails at once.
        self.is_interrupted = False
        self._worker: Worker | None = None
        self._starting: Worker | None = None
        self._loaded: ProbeResult | None = None
        self._spent = 0.0
        self._received = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End the worker. The next call starts a new one."""
        if self._worker:
            self._worker.close()
        self._worker = self._loaded = None

    def interrupt(self) -> None:
        """Make the call that another thread is waiting for fail now, and the later ones too."""
        self.is_interrupted = True
        if worker := self._worker or self._starting:
            worker.kill()

    @contextmanager
    def outside_the_budget(self) -> Iterator[None]:
        """Charge nothing in this block to the submission's budget of time. Each call still has its own limit."""
        limits, spent = self.limits, self._spent
        self.limits = limits.model_copy(update={"submission_seconds": math.inf})
        try:
            yield
        finally:
            self.limits, self._spent = limits, spent

    def load(self) -> ProbeResult:
        """Import the model, once per worker."""
        if isinstance(self.code, dict) and self.model not in self.code:
            found = ", ".join(list(self.code)[:10]) or "nothing"
            raise Missing(f"The submission has no {self.model}.", found=found)
        if isinstance(self.code, Path) and not (self.code / self.model).is_file():
            raise Missing(f"The submission has no {self.model}.")
        if not self._loaded:
            arguments: dict[str, Any] = {"file": self.model, "name": Path(MODEL).stem}
            if self.withheld:
                arguments["withheld"] = self.withheld
            if self.traces:
                arguments["traced"] = True
            self._loaded = self.call("load", f"importing {self.model}", arguments, self.limits.import_seconds)
        return self._loaded

    def call(
        self, probe: str, call: str, arguments: dict[str, Any], seconds: float, respond: Responder | None = None
    ) -> ProbeResult:
        """Run a probe. `call` describes it to the learner, and any way in which it goes wrong is a Failure.

        `respond` answers the questions that the probe asks on the way.
        """
        budget = self.limits.submission_seconds
        self.printed = ""
        if self.is_interrupted:
            raise Failure(INTERRUPTED, input=call)
        if self._spent >= budget:
            raise TimedOut(f"The submission used up its limit of {budget:g} seconds before this could run.", input=call)
        if self._received > MAX_RECEIVED_MB * MB:
            raise Failure(f"Your code's results passed the limit of {MAX_RECEIVED_MB} MB in all.", input=call)
        worker = self._worker = self._worker or self._start(call)
        before = worker.charged
        seconds = min(seconds, budget * SHARE_OF_BUDGET, budget - self._spent)
        answer = (lambda question: respond(ProbeResult(question, call))) if respond else None
        try:
            reply = ProbeResult(worker.request({"probe": probe, "arguments": arguments}, seconds, answer), call)
            self.printed = worker.printed()
        except Failure:
            self.close()  # A question was refused, and the worker would wait for its answer for ever.
            raise
        except Stopped as stop:
            self.printed = worker.printed()
            try:
                require_disk_space()  # Before closing, which frees what the worker held.
            finally:
                self.close()
            if isinstance(stop, Died):
                self.accidents.add((call, str(stop)))
            kind = TimedOut if isinstance(stop, OutOfTime) else Failure
            raise kind(f"Your code {stop}.", input=call) from None
        finally:
            self._spent += worker.charged - before
            self._received += worker.received
            worker.received = 0
        if self.traces and "touched" in reply:
            self.touched.update(reply["touched"].texts())
        self.has_changed_variables |= "changed_variables" in reply
        if "error" in reply:
            require_disk_space()
            if "accident" in reply["error"] and reply["error"]["accident"].flag():
                self.accidents.add((call, reply["error"]["type"].text()))
            raise _failure(reply["error"], self.places)
        return reply["seen"]

    def _start(self, call: str) -> Worker:
        """Start a worker, in a way that `interrupt` can cut short."""

        def note(worker: Worker) -> None:
            self._starting = worker
            if self.is_interrupted:
                worker.kill()

        try:
            return Worker(self.code, self.probes, self.limits, self.sandbox, self.spare, note)
        except MachineError:
            if self.is_interrupted:
                raise Failure(INTERRUPTED, input=call) from None
            raise
        finally:
            self._starting = None


class SessionPool(Generic[Pooled]):
    """Sessions that share out pieces of work. Whoever made them closes them."""

    def __init__(self, sessions: list[Pooled]) -> None:
        self.count = len(sessions)
        self.free: queue.SimpleQueue[Pooled] = queue.SimpleQueue()
        for session in sessions:
            self.free.put(session)

    @contextmanager
    def borrowed(self) -> Iterator[Pooled]:
        """Wait for a free session, and keep it for the length of the block."""
        session = self.free.get()
        try:
            yield session
        finally:
            self.free.put(session)

    def map(self, work: Callable[[Pooled, Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
        """Yield `work(session, item)` for each item, in order, with all sessions at work at once."""

        def on_a_free_session(item: Item) -> Outcome:
            with self.borrowed() as session:
                return work(session, item)

        with local_workers(self.count) as workers:
            yield from workers.executor.map(on_a_free_session, items)


def missing_import(session: Session) -> Failure | None:
    """Return the first import that loading the model had to pass over, or None."""
    loaded = session.load()
    return _failure(loaded["missing"], session.places) if "missing" in loaded else None


def _failure(error: ProbeResult, places: dict[str, str]) -> Failure:
    """Turn an exception that the worker described into the failure that the learner is shown."""
    kind, text, where, code, call = (error[key].text() for key in ("type", "text", "where", "code", "call"))
    place = f"{places.get(where, where)}: {code}".removesuffix(": ") if where else ""
    call = call or error.call
    if error["stub"].flag():
        return Missing("This is not implemented yet: it raises NotImplementedError.", input=call, at=place)
    if kind in ("Malformed", "Withheld", "NotUtf8"):
        return Unreadable(f"{text}.", input=call, at=place)
    if kind == "SystemExit":
        return Raised(f"Your code called sys.exit({text}), and returned no result.", input=call, at=place)
    if kind == "MemoryError":
        return Raised("Your code ran out of memory (MemoryError).", input=call, at=place)
    raised = Raised(f"Your code raised {kind}: {text}".removesuffix(": "), input=call, at=place)
    raised.kind = kind
    raised.is_refusal = error["refusal"].flag()
    return raised
