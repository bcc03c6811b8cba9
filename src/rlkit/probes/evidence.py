"""Turning a probe's runs into the report's numbers and sentences."""

from rlkit.probes.faults import FAULTS
from rlkit.probes.readings import late_tally, preference
from rlkit.probes.report import ChoiceResult, Diagnosis, RunResult
from rlkit.probes.spread import spread_between
from rlkit.probes.trace import Trace


def run_result(trace: Trace) -> RunResult:
    """Return one run's counts."""
    choices = []
    for choice in trace.labelled.task.choices:
        late, preferred = late_tally(trace, choice), preference(trace, choice)
        choices.append(ChoiceResult(label=choice.label, right=late.right, total=late.total, preference=preferred))
    return RunResult(seed=trace.labelled.seed, told_steps=trace.told_steps, steps=len(trace.steps), choices=choices)


def diagnoses(faults: list[str], evidence: list[str], probe: str | None = None) -> list[Diagnosis]:
    """Return a diagnosis for each of some faults that the same evidence fits."""
    found = []
    for name in faults:
        fault, others = FAULTS[name], [other for other in faults if other != name]
        words = {"message": fault.message, "hint": fault.hint, "lesson": fault.lesson, "cost": fault.cost}
        found.append(Diagnosis(id=name, evidence=evidence, probe=probe, alternatives=others, **words))
    return found


def sentences(probe: str, traces: list[Trace]) -> list[str]:
    """Say what the trainer did at the first choice that went wrong, and at the control."""
    runs = f"{len(traces)} runs of up to {max(len(trace.steps) for trace in traces):,} steps"
    choices = traces[0].labelled.task.choices
    if not choices:
        spreads = [f"{spread_between(trace, 0, 0.25):.2f} to {spread_between(trace, 0.75, 1):.2f}" for trace in traces]
        return [f"In {runs} of the {probe} probe, its actions' standard deviation went from {_listed(spreads)}."]
    missed = [position for position in range(len(choices)) if not _always_right(traces, position)]
    position = missed[0] if missed else 0
    said = [
        f"In the {probe} probe, a right trainer prefers {choices[position].right}. "
        f"At the end of {runs}, this one chose so {_shares(traces, position)} of the time."
    ]
    if position > 0:
        said.append(f"The control is {choices[0].right}. It chose that {_shares(traces, 0)} of the time.")
    return said


def _always_right(traces: list[Trace], position: int) -> bool:
    return all(preference(trace, trace.labelled.task.choices[position]) == "right" for trace in traces)


def _shares(traces: list[Trace], position: int) -> str:
    return _listed([f"{late_tally(trace, trace.labelled.task.choices[position]).share:.0%}" for trace in traces])


def _listed(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]
