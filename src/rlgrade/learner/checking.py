"""A learner's own run of the stages: only the checks that can have changed, on several workers at once.

It gives what `run_stages` gives. A group of checks is settled once those that it relies on have ended.
"""

import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from rlbase.executors import local_workers
from rlgrade.course import Project
from rlgrade.judge.answers import Answers
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure
from rlgrade.judge.launch import SpareWorker
from rlgrade.judge.session import Session, missing_import
from rlgrade.judge.stages import attempt, not_imported, run_stages, stage_result
from rlgrade.learner.check_groups import Group, Trial, groups_of
from rlgrade.learner.kept.inputs import Inputs, inputs_of
from rlgrade.learner.kept.passes import Passes
from rlgrade.learner.kept.store import Store
from rlgrade.results import StageResult
from rlgrade.worker import EVERYTHING

MAX_WORKERS = 4
MEMORY_PER_WORKER = 2**30


class Checking:
    """One run of some stages on the code of `session`. `place` is the path that the code came from.

    Afterwards, `kept` is the number of checks that did not have to run.
    """

    def __init__(
        self, project: Project, session: Session, answers: Answers, place: Path, stages: range, fresh: bool
    ) -> None:
        self.project, self.session, self.answers = project, session, answers
        self.stages = stages
        self.groups = groups_of(project, answers, self.stages)
        self.inputs = self._read_inputs()
        self.is_independent = bool(self.inputs and self.inputs.is_stateless and project.settings.independent_checks)
        # Checks that may affect each other count only after the same predecessors.
        store = Store("passes", project.folder, place.resolve(), None if self.is_independent else stages[0])
        self.passes = Passes(store, self.inputs, fresh) if self.inputs else None
        self.kept = 0
        self._other_spares: Sequence[SpareWorker] = ()
        self._waiting: list[Group] = []
        self._written: set[str] = set()
        self._is_open = False
        # The stage by which a call was seen to leave something behind. Earlier results were known by then, and stand.
        self._again_from: int | None = None
        self._error: BaseException | None = None
        self._progress = threading.Condition()

    def use_spares(self, spares: Sequence[SpareWorker]) -> None:
        """Take these workers, which may have been started already, before starting any others."""
        self.session.spare = spares[0] if spares else None
        self._other_spares = spares[1:]

    def results(self) -> Iterator[StageResult]:
        """Yield each stage's result as soon as it and those before it are known."""
        try:
            yield from self._independently() if self.is_independent else self._in_order()
            if self._again_from:
                yield from self._again_in_order(self._again_from)
        finally:
            if self.passes and self.is_unchanged():
                self.passes.save()

    def is_unchanged(self) -> bool:
        """Return whether the code is still what it was at the start. A file may have been saved meanwhile."""
        now = self._read_inputs()
        return bool(now and self.inputs and now.whole == self.inputs.whole)

    def _read_inputs(self) -> Inputs | None:
        session = self.session
        return inputs_of(self.project.folder, session.code, [session.model], session.withheld or None)

    def _new_run(self, session: Session) -> Run[object]:
        return Run(session, self.project.inputs(), self.answers)

    def _in_order(self) -> Iterator[StageResult]:
        """Run everything in one worker, as grading does, unless all of it has passed on this very code."""
        passes = self.passes
        if passes and all(passes.stands(group.name) for group in self.groups):
            for group in self.groups:
                self._keep(group)
            yield from (self._result(stage) for stage in self.stages)
            return
        for result in run_stages(self.project, self._new_run(self.session), self.stages[-1], self.stages[0]):
            for group in self.groups if passes else ():
                if passes and group.stage == result.stage:
                    if result.status == "pass":
                        passes.note_pass(group.name, [EVERYTHING])
                    else:
                        passes.note_failure(group.name)
            yield result

    def _again_in_order(self, first_unknown: int) -> Iterator[StageResult]:
        """Start again in a new worker, keep nothing, and yield the results from this stage on."""
        self.passes, self.kept = None, 0
        self.session.close()
        self.session.is_interrupted = False
        self.session.has_changed_variables = True  # Another worker may have seen it, and the preview asks this one.
        yield from (result for result in self._in_order() if result.stage >= first_unknown)

    def _independently(self) -> Iterator[StageResult]:
        assert self.passes
        standing = {group for group in self.groups if self.passes.stands(group.name)}
        if len(standing) == len(self.groups) and self.passes.has_been_imported:
            yield from self._in_order()
            return
        for stage in self.stages:
            self.project.require(self.project.settings.stages[stage - 1].libraries)
        self.session.traces = True
        others = [_another(self.session) for _ in range(min(most_workers(), len(self.groups) - len(standing)) - 1)]
        for other, spare in zip(others, self._other_spares, strict=False):
            other.spare = spare
        with local_workers(1 + len(others)) as workers:
            try:
                for other in others:
                    workers.executor.submit(self._work, other, standing)
                try:
                    self._written = set(self.session.load()["written"].texts())
                    is_whole = missing_import(self.session) is None
                except Failure as failure:
                    yield from not_imported(self.project, self._new_run(self.session), failure, self.stages)
                    return
                if not is_whole:  # What a missing package affects is unclear.
                    yield from run_stages(self.project, self._new_run(self.session), self.stages[-1], self.stages[0])
                    return
                self.passes.note_import()
                with self._progress:
                    self._waiting = self._in_order_of_urgency()
                    self._is_open = True
                    self._progress.notify_all()
                workers.executor.submit(self._work, self.session, standing)
                for stage in self.stages:
                    self._wait_for(stage)
                    if self._calls_interact([self.session, *others]):
                        self._again_from = stage
                        return
                    yield self._result(stage)
            finally:
                with self._progress:
                    self._waiting, self._is_open = [], True
                    # What is still starting, or running early, is not needed any more.
                    early = [group.early_session for group in self.groups if not group.early_trial]
                    for session in {*others, *filter(None, early)}:
                        session.interrupt()
                    self._progress.notify_all()

    def _calls_interact(self, sessions: list[Session]) -> bool:
        """Return whether a call has changed a top-level value or a data file. If so, stop the work under way."""
        assert self.inputs
        if not (any(session.has_changed_variables for session in sessions) or self.inputs.has_other_data_now()):
            return False
        for session in sessions:
            session.interrupt()
        return True

    def _in_order_of_urgency(self) -> list[Group]:
        """Return the groups: first what failed last time with all that it needs, then those that most others need."""
        assert self.passes
        urgent = {group for group in self.groups if group.name in self.passes.failed}
        waiting_for_it = dict.fromkeys(self.groups, 0)
        for group in reversed(self.groups):
            urgent.update(group.after if group in urgent else ())
            for earlier in group.after:
                waiting_for_it[earlier] = max(waiting_for_it[earlier], waiting_for_it[group] + len(group.checks))
        return sorted(self.groups, key=lambda group: (group not in urgent, -waiting_for_it[group] - len(group.checks)))

    def _wait_for(self, stage: int) -> None:
        groups = [group for group in self.groups if group.stage == stage]
        with self._progress:
            self._progress.wait_for(lambda: self._error or all(group.outcomes is not None for group in groups))
        if self._error:
            raise self._error

    def _work(self, session: Session, standing: set[Group]) -> None:
        """Settle one group after another, until none is left."""
        try:
            try:
                session.load()
            except Failure:  # The first worker reports it, or else does the work alone.
                return
            while task := self._next_group(session, standing):
                group, is_early = task
                if is_early:
                    self._run_early(group, session)
                else:
                    self._settle(group, session, group in standing)
                with self._progress:
                    self._progress.notify_all()
        except BaseException as error:
            with self._progress:
                self._error = self._error or error
                self._progress.notify_all()
        finally:
            with self._progress:
                if session is not self.session or session.is_interrupted:
                    session.close()
                session.is_interrupted = False

    def _next_group(self, session: Session, standing: set[Group]) -> tuple[Group, bool] | None:
        """Return the next group for this session, and whether to run it early. Returns None if none is left."""
        with self._progress:
            while not self._error and (self._waiting or not self._is_open):
                for group in self._waiting:
                    if group.is_ready:
                        self._waiting.remove(group)
                        return group, False
                for group in self._waiting:
                    if group not in standing and self._is_worth_running_early(group):
                        group.early_session = session
                        return group, True
                self._progress.wait()
        return None

    def _is_worth_running_early(self, group: Group) -> bool:
        assert self.passes
        is_written = {label.partition("(")[0] for label in group.needed} <= self._written
        is_hopeful = not group.inherited and not any(earlier.name in self.passes.failed for earlier in group.after)
        return group.early_session is None and is_written and is_hopeful

    def _run_early(self, group: Group, session: Session) -> None:
        with session.outside_the_budget():
            trial = self._try(group, session, {})
        with self._progress:
            group.early_trial = trial

    def _try(self, group: Group, session: Session, blocked: dict[str, str]) -> Trial:
        run = self._new_run(session)
        run.seconds = self.project.settings.stages[group.stage - 1].seconds
        # A probe may reuse what it traced for an earlier group, and so not be seen to use those functions again.
        session.touched = {label.partition("(")[0] for label in group.needed}
        outcomes = {check.name: attempt(self.project, check, run, self._written, blocked) for check in group.checks}
        return Trial(outcomes, blocked, session.touched)

    def _settle(self, group: Group, session: Session, stands: bool) -> None:
        assert self.passes
        blocked = group.inherited
        if stands and not group.needed & blocked.keys():
            self._keep(group)
            return
        trial = group.early_trial if group.early_trial and not blocked else self._try(group, session, blocked)
        with self._progress:
            group.blocked = {group.label: trial.blocked[group.label]} if group.label in trial.blocked else {}
            group.outcomes = trial.outcomes
            if group.has_passed:
                self.passes.note_pass(group.name, trial.touched)
            elif any(status == "fail" for status, _ in trial.outcomes.values()):
                self.passes.note_failure(group.name)

    def _keep(self, group: Group) -> None:
        with self._progress:
            group.outcomes = {check.name: ("pass", None) for check in group.checks}
            self.kept += len(group.checks)

    def _result(self, stage: int) -> StageResult:
        groups = [group for group in self.groups if group.stage == stage]
        return stage_result(
            self.project, stage, [(one, (group.outcomes or {})[one.name]) for group in groups for one in group.checks]
        )


def most_workers() -> int:
    """Return how many workers this machine has the cores and the free memory for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, MAX_WORKERS, psutil.virtual_memory().available // MEMORY_PER_WORKER))


def _another(session: Session) -> Session:
    """Return a new session on the same code."""
    other = Session(session.code, session.probes, session.limits, model=session.model)
    other.places, other.withheld, other.traces = session.places, session.withheld, session.traces
    return other
