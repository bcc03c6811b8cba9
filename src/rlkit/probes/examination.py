"""Examining a trainer: each probe starts once those that it rests on have passed."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from rlbase.executors import jobs_for
from rlkit.probes import evidence
from rlkit.probes.catalogue import PROBES, Probe
from rlkit.probes.faults import FAULTS
from rlkit.probes.first_verdict import judge_reward
from rlkit.probes.follow_ups import FOLLOW_UPS
from rlkit.probes.report import Diagnosis, Outcome, ProbeResult, Report
from rlkit.probes.runs import CallFault, Runs, Verdict
from rlkit.probes.settings import Settings
from rlkit.probes.spread import judge_spread
from rlkit.probes.task import Actions
from rlkit.probes.trainer import Trainer, TrainerError
from rlkit.probes.verdicts import judge_choices, judge_credit, judge_dimensions, judge_horizon

JUDGES = {
    "reward": judge_reward,
    "credit": judge_credit,
    "spread": judge_spread,
    "dimensions": judge_dimensions,
    "horizon": judge_horizon,
}


@dataclass(frozen=True)
class Planned:
    """A probe with one kind of action."""

    probe: Probe
    actions: Actions

    def id_of(self, probe_id: str) -> str:
        """Return the report's id for a probe with this kind of action."""
        return probe_id if self.actions == "discrete" else f"continuous_{probe_id}"

    @property
    def id(self) -> str:
        """This probe's id in the report."""
        return self.id_of(self.probe.id)


@dataclass
class Finished:
    """A probe's result, followed by any follow-up's. `steps` is what the probes that rest on it start with."""

    results: list[ProbeResult]
    diagnoses: list[Diagnosis] = field(default_factory=list)
    lets_others_run: bool = False
    steps: int = 0


def plan(settings: Settings) -> list[Planned]:
    """Return the probes to run, each after those that it rests on."""
    discrete = [Planned(probe, "discrete") for probe in PROBES if not probe.continuous_only]
    continuous = [Planned(probe, "continuous") for probe in PROBES]
    return {"discrete": discrete, "continuous": continuous, "both": discrete + continuous}[settings.actions]


def examine(trainer: Trainer, settings: Settings, on_probe_done: Callable[[], None] = lambda: None) -> Report:
    """Run the probes on a trainer, and return the report. No process is left when this returns or raises."""
    planned, problem = plan(settings), None
    with ThreadPoolExecutor(jobs_for(settings.jobs)) as cores, ThreadPoolExecutor(len(planned)) as judges:
        examination = Examination(trainer, settings, cores)
        try:
            examination.run(planned, judges, on_probe_done)
        except CallFault:
            pass  # It is in `call_faults`.
        except TrainerError as error:
            problem = str(error)
        finally:
            trainer.cancelled.set()
    return examination.report(planned, problem)


@dataclass
class Examination:
    """The probes that have finished so far, by id, and the faults that any run's calls have shown."""

    trainer: Trainer
    settings: Settings
    cores: Executor
    finished: dict[str, Finished] = field(default_factory=dict)
    call_faults: dict[str, str] = field(default_factory=dict)

    def run(self, planned: list[Planned], judges: Executor, on_probe_done: Callable[[], None]) -> None:
        """Start or skip each probe as those that it rests on finish."""
        waiting = list(planned)
        running: dict[Future[Finished], Planned] = {}
        while waiting or running:
            for one in list(waiting):
                needed = [one.id_of(name) for name in one.probe.rests_on]
                if not all(name in self.finished for name in needed):
                    continue
                waiting.remove(one)
                if blocking := [name for name in needed if not self.finished[name].lets_others_run]:
                    self.finished[one.id] = _skipped(one, f"It rests on {blocking[0]}, which did not pass.")
                    on_probe_done()
                else:
                    steps = max((self.finished[name].steps for name in needed), default=self.settings.steps)
                    running[judges.submit(self._judge, one, steps)] = one
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                self.finished[running.pop(done).id] = done.result()
                on_probe_done()

    def _judge(self, one: Planned, steps: int) -> Finished:
        """Judge one probe, and after a failure run the follow-up that tells its causes apart."""
        runs = self._runs(one.probe, one.actions, steps)
        verdict = JUDGES.get(one.probe.id, judge_choices)(runs)
        results = [_result(one.id, runs, verdict)]
        # A trainer that needed a long run here will need one for the later probes too.
        needed = max(trace.told_steps for trace in verdict.traces) if verdict.status == "pass" else steps
        next_steps = needed if steps == self.settings.steps else steps
        if verdict.status != "fail":
            return Finished(results, lets_others_run=verdict.status == "pass", steps=next_steps)

        faults, said = verdict.faults, evidence.sentences(one.id, verdict.traces)
        if follow_up := FOLLOW_UPS.get(faults[0]):
            further_runs = self._runs(follow_up.probe, one.actions, steps)
            further = follow_up.judge(further_runs)
            results.append(_result(one.id_of(follow_up.probe.id), further_runs, further))
            faults = further.faults
            if further.note:
                said.append(further.note)
        elif faults == ["no_credit_over_time"] and len(verdict.traces[0].training_copies) > 1:
            faults = [*faults, "samples_mixed"]  # The next step may have been taken from another copy.
        is_harmless = faults[0] in self.settings.allow and not FAULTS[faults[0]].misleads_others
        return Finished(results, evidence.diagnoses(faults, said, one.id), is_harmless, next_steps)

    def _runs(self, probe: Probe, actions: Actions, steps: int) -> Runs:
        return Runs(probe, actions, steps, self.trainer, self.settings, self.cores, self.call_faults)

    def report(self, planned: list[Planned], problem: str | None) -> Report:
        """Return the report. A fault that two probes show is given once."""
        parts = [self.finished.get(one.id) or _skipped(one, "The examination ended before it.") for one in planned]
        probes = [result for part in parts for result in part.results]
        found = [evidence.diagnoses([name], [seen])[0] for name, seen in self.call_faults.items()]
        found += [diagnosis for part in parts for diagnosis in part.diagnoses]
        by_id: dict[str, Diagnosis] = {}
        for diagnosis in found:
            by_id.setdefault(diagnosis.id, diagnosis)
        allow = self.settings.allow
        allowed = [one for one in by_id.values() if one.id in allow]
        # Evidence that an allowed finding explains is no evidence for its alternatives.
        faults = [one for one in by_id.values() if allow.isdisjoint([one.id, *one.alternatives])]

        outcome: Outcome = "no_fault"
        if problem:
            outcome, faults = "trainer_failed", []
        elif faults:
            outcome = "fault"
        elif any(part.results[0].status == "inconclusive" for part in parts):
            outcome = "inconclusive"
        calls = _calls_result(self.call_faults, has_runs=bool(self.finished))
        return Report(outcome=outcome, probes=[calls, *probes], diagnoses=faults, allowed=allowed, problem=problem)


def _result(probe_id: str, runs: Runs, verdict: Verdict) -> ProbeResult:
    return ProbeResult(
        id=probe_id,
        question=runs.probe.question,
        status=verdict.status,
        note=verdict.note,
        runs=[evidence.run_result(trace) for trace in runs.traces],
        traces=verdict.traces,
    )


def _skipped(one: Planned, reason: str) -> Finished:
    return Finished([ProbeResult(id=one.id, question=one.probe.question, status="skipped", note=reason)])


def _calls_result(call_faults: dict[str, str], has_runs: bool) -> ProbeResult:
    question = "Does it call the environment as Gymnasium asks?"
    if call_faults:
        return ProbeResult(id="calls", question=question, status="fail")
    return ProbeResult(id="calls", question=question, status="pass" if has_runs else "skipped")
