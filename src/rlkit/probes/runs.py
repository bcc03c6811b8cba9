"""Giving a probe the runs that it asks for, each with a new seed, on the cores that all probes share."""

import zlib
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import Literal

from rlkit.probes.calls import faults_in_calls
from rlkit.probes.catalogue import Draw, Probe
from rlkit.probes.readings import clearly_right
from rlkit.probes.settings import Settings
from rlkit.probes.task import Actions, LabelledTask
from rlkit.probes.trace import RESET, Trace
from rlkit.probes.trainer import Trainer, TrainerError

Status = Literal["pass", "fail", "inconclusive", "skipped"]
# No fault in the choices is named without a run this long, since a slow learner can look like most of them.
STEPS_FOR_A_FAULT = 20_000


def is_long_enough(trace: Trace) -> bool:
    """Return whether a run can name a fault. A vector environment may count each reset as a step."""
    with_resets = min(trace.told_steps, len(trace.steps) + len(trace.of_kind(RESET)))
    return max(len(trace.steps), with_resets) >= STEPS_FOR_A_FAULT


@dataclass
class Verdict:
    """A probe's status, the runs that it rests on, and for a failure the faults that they cannot tell apart."""

    status: Status
    traces: list[Trace] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    note: str = ""


class CallFault(Exception):
    """A run showed a fault in the calls themselves, which ends the examination."""


@dataclass
class Runs:
    """The runs of one probe. `short` and `long` are the steps of its first run, and of those that check a doubt."""

    probe: Probe
    actions: Actions
    short: int
    trainer: Trainer
    settings: Settings
    cores: Executor
    call_faults: dict[str, str]  # Each one's evidence by its id, shared by all probes.
    is_enough: Callable[[Trace], bool] = clearly_right  # Whether a run can be stopped early.
    traces: list[Trace] = field(default_factory=list)
    seeds_used: int = 0

    @property
    def long(self) -> int:
        """Four times the steps of a short run, or sixteen times if four might be too few to name a fault."""
        has_room = 4 * self.short >= 1.2 * STEPS_FOR_A_FAULT  # A trainer may round down to whole batches.
        return 4 * self.short if has_room else 16 * self.short

    def train(self, *steps: int) -> list[Trace]:
        """Make one run for each number of steps, side by side."""
        return self._results([self._start(count, self._next_seed(), mirrored=False) for count in steps])

    def train_mirrored(self, steps: int) -> list[Trace]:
        """Make two runs that differ only in which action is the better one."""
        seed = self._next_seed()
        return self._results([self._start(steps, seed, mirrored) for mirrored in (False, True)])

    def _next_seed(self) -> int:
        """Return a seed that is small enough for any trainer. Odd and even ones alternate, and so do the labels."""
        self.seeds_used += 1
        return zlib.crc32(f"{self.settings.seed} {self.probe.id}".encode()) % 1_000_000 + 101 * self.seeds_used

    def _start(self, steps: int, seed: int, mirrored: bool) -> Future[Trace]:
        task = self.probe.build(Draw.from_seed(seed, self.settings.gamma))
        labelled = LabelledTask(task, seed, self.actions, self.settings.observations, mirrored)
        return self.cores.submit(self._run, labelled, steps)

    def _run(self, labelled: LabelledTask, steps: int) -> Trace:
        def can_stop(so_far: Trace) -> bool:
            self._check_calls(so_far)
            return self.is_enough(so_far)

        try:
            trace = self.trainer.run(labelled, steps, labelled.seed, can_stop)
        except TrainerError as error:
            if error.trace is not None:
                self._check_calls(error.trace)  # A NaN action, say, explains a crash better than the crash does.
            raise
        self._check_calls(trace)
        return trace

    def _check_calls(self, trace: Trace) -> None:
        found = dict(faults_in_calls(trace))
        self.call_faults.update(found)
        if found.keys() - self.settings.allow:
            raise CallFault

    def _results(self, started: list[Future[Trace]]) -> list[Trace]:
        traces = [run.result() for run in started]
        self.traces += traces
        return traces
