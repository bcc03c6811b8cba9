"""Keeping what a task's probes returned, so that the preview can judge it again without running it."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlbase.source import parse_python
from rlgrade.judge.failure import Failure, Raised
from rlgrade.judge.probe_result import ProbeResult
from rlgrade.judge.session import Responder, Session
from rlgrade.learner.kept.inputs import ASSESSMENT, Inputs, inputs_of
from rlgrade.learner.kept.store import Store
from rlgrade.notebooks.magics import UNPARSABLE
from rlgrade.worker import wire
from rlgrade.worker.learner import outline


@dataclass
class Tape:
    """One task's replies in their order: those of an earlier run that are `left`, and those of this run.

    The preview sets `holds` if the evidence did, and only then is the tape kept.
    """

    left: list[dict[str, Any]] = field(default_factory=list)
    played: list[dict[str, Any]] = field(default_factory=list)
    live_calls: int = 0
    is_whole: bool = True
    holds: bool = False

    @property
    def was_enough(self) -> bool:
        """Whether no worker was needed."""
        return bool(self.played) and not self.live_calls


class TapedSession(Session):
    """A session that can answer a task's requests from a tape.

    A task is run twice to see whether it repeats, and so its tape has both replies. At the first request that differs
    from the tape's, the session goes on with a real worker.
    """

    _tape: Tape | None = None
    _assessment = b""

    @contextmanager
    def taping(self, project_folder: Path, task: object, is_fresh: bool, is_wanted: bool) -> Iterator[Tape]:
        """Play a task's tape in this block, if it stands, and record the next one."""

        def read_inputs() -> Inputs | None:
            return inputs_of(project_folder, self.code, [self.model, ASSESSMENT], self.withheld or None)

        tape, inputs = Tape(), read_inputs() if is_wanted else None
        if inputs is None:
            yield tape
            return
        store = Store("tape", project_folder, task)
        content = None if is_fresh else store.read_bytes()
        old = wire.read(io.BytesIO(content)) if content else None
        self.touched = set()
        if old and not self._was_misjudged(inputs) and inputs.digest(old["touched"]) == old["digest"]:
            tape.left, self.touched = old["calls"], set(old["touched"])
        self._tape, self._assessment = tape, inputs.sources[ASSESSMENT]
        try:
            yield tape
        finally:
            self._tape = None
        now, touched = read_inputs(), sorted(self.touched)
        if not (tape.holds and tape.is_whole and now and now.whole == inputs.whole) or self._was_misjudged(inputs):
            store.write_bytes(b"")
        elif tape.live_calls:
            store.write_bytes(wire.encode({"touched": touched, "digest": inputs.digest(touched), "calls": tape.played}))

    def _was_misjudged(self, inputs: Inputs) -> bool:
        """Return whether code that seemed to keep nothing between calls has been seen to."""
        return self.has_changed_variables and inputs.is_stateless

    def load(self) -> ProbeResult:
        """Import the model, unless a tape is playing."""
        return ProbeResult({}, "importing") if self._tape and self._tape.left else super().load()

    def call(
        self, probe: str, call: str, arguments: dict[str, Any], seconds: float, respond: Responder | None = None
    ) -> ProbeResult:
        """Return the tape's next reply if it is for this request, and otherwise run the probe."""
        tape = self._tape
        if tape and probe == "outline":  # It only parses, so it is not worth a worker.
            with suppress(*UNPARSABLE):
                names = outline(parse_python(self._assessment).body)
                return ProbeResult({"written": [name for name, is_written in names.items() if is_written]}, call)
        if tape is None or probe in ("load", "outline"):
            return super().call(probe, call, arguments, seconds, respond)
        request = hashlib.sha256(wire.encode({"probe": probe, "arguments": arguments})).hexdigest()
        if not (tape.left and tape.left[0]["request"] == request):
            if tape.left:
                tape.left = []
                self.load()
            tape.live_calls += 1
            tape.is_whole &= respond is None  # The grader's answers are not on the tape.
            try:
                reply = {"seen": super().call(probe, call, arguments, seconds, respond).value}
            except Raised as raised:
                reply = {"raised": vars(raised)}
            except Failure:
                tape.is_whole = False
                raise
            tape.left = [{"request": request, **reply}]
        entry = tape.left.pop(0)
        tape.played.append(entry)
        if "raised" in entry:  # A planted fault may make honest code raise.
            error = Raised("")
            vars(error).update(entry["raised"])
            raise error
        return ProbeResult(entry["seen"], call)
