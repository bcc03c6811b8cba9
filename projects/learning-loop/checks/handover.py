"""Saving in one process, and starting another to load in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlbase.errors import GraderError
from rlgrade.author import Failure, ProbeResult, first, show
from rlgrade.judge.failure import TimedOut

from .inputs import Run

FURTHER = 24
TRACE = ("counters", "epsilon", "observation", "action", "batch", "targets")


@dataclass
class Handover:
    """A run with the learner's saves in it, and the same run without them.

    `unbroken` comes from a worker that had imported nothing of the learner's, so their code has not shaped it.
    """

    saving: ProbeResult
    unbroken: Any

    def checkpoint(self, index: int) -> dict[str, np.ndarray]:
        return self.saving["checkpoints"][index].files()

    def is_restored(self, piece: str, resumed: dict[int, ProbeResult]) -> bool:
        """Return whether a piece of the agent was as it had been saved, after loading from each of these steps."""
        saved = self.unbroken["at"]
        return all(seen["pieces"][piece].text() == saved[str(cut)]["pieces"][piece] for cut, seen in resumed.items())

    def difference(self, seen: ProbeResult, start: int, stop: int) -> Failure | None:
        """Return the first place at which a run of these steps leaves the unbroken one, or None."""
        found = []
        for name in TRACE:
            expected = self.unbroken["trace"][name][start:stop]
            got = seen["trace"][name].array(f"The trace of {name}", expected.shape)
            if (index := first(got != expected)) is not None:
                found.append((index[0], f"{name} at step {start + index[0] + 1}", got[index[0]], expected[index[0]]))
        expected = self.unbroken["at"][str(stop)]["parameters"]
        got = seen["parameters"].array("The parameters", expected.shape)
        if (index := first(got != expected)) is not None:
            found.append((stop, f"a parameter after step {stop}", got[index], expected[index]))
        if not found:
            return None
        _, place, got, expected = min(found, key=lambda one: one[0])
        gap = f", which is {np.abs(got - expected).max():.1e} away" if show(got) == show(expected) else ""
        return Failure("", input=seen.call, got=f"{place}: {show(got)}{gap}", expected=f"{show(expected)}, as unbroken")


def handover(run: Run) -> Handover:
    """Train with saves, once for the stage, and leave a new worker for the checks that load."""

    def save_and_restart() -> Handover:
        plan = {"seed": run.inputs.dqn_seed, "cuts": run.inputs.cuts, "further": FURTHER}
        saving = run.probe("save", f"training, with save_checkpoint after steps {show(run.inputs.cuts)}", **plan)
        run.session.close()
        try:
            return Handover(saving, run.session.call("unbroken", "training without a save", plan, run.seconds).value)
        except TimedOut:  # The submission may have used up its time before.
            raise
        except Failure as ours:
            raise GraderError(f"The run that is never saved failed: {ours.summary}") from None

    return run.once(["handover"], save_and_restart)
