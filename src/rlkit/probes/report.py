"""What an examination found, as it is stored in JSON and printed."""

import textwrap
from typing import Literal

from pydantic import BaseModel, Field

from rlbase.formats import Versioned
from rlkit.probes.faults import UNSEEN
from rlkit.probes.readings import Preference
from rlkit.probes.runs import Status
from rlkit.probes.trace import Trace

Outcome = Literal["no_fault", "fault", "inconclusive", "trainer_failed"]
EXIT_CODES: dict[Outcome, int] = {"no_fault": 0, "fault": 1, "trainer_failed": 2, "inconclusive": 4}
HEADLINES: dict[Outcome, str] = {
    "no_fault": "No fault found.",
    "fault": "A fault was found.",
    "inconclusive": "Inconclusive: no fault was shown, and some probes could not be read. More --steps may settle it.",
    "trainer_failed": "The trainer could not be examined. This is no finding about how it learns.",
}


class ChoiceResult(BaseModel):
    """How often one choice was right in the last quarter of a run."""

    label: str
    right: int
    total: int
    preference: Preference


class RunResult(BaseModel):
    """One run: its seed, the steps that the trainer was told to take, and those that were judged."""

    seed: int
    told_steps: int
    steps: int
    choices: list[ChoiceResult]


class ProbeResult(BaseModel):
    """One probe's status. `traces` holds the runs that decided it, for the page, and is not stored."""

    id: str
    question: str
    status: Status
    note: str = ""
    runs: list[RunResult] = []
    traces: list[Trace] = Field(default=[], exclude=True, repr=False)

    model_config = {"arbitrary_types_allowed": True}


class Diagnosis(BaseModel):
    """A fault, the probe that showed it, and any other faults that the same evidence fits."""

    id: str
    message: str
    hint: str
    lesson: str
    evidence: list[str]
    cost: str = ""
    probe: str | None = None
    alternatives: list[str] = []


class Report(Versioned):
    """The result of an examination. `allowed` holds the findings that the user called choices."""

    outcome: Outcome
    probes: list[ProbeResult]
    diagnoses: list[Diagnosis]
    allowed: list[Diagnosis]
    problem: str | None = None

    @property
    def passed(self) -> bool:
        """Whether no fault was found, and no probe was inconclusive."""
        return self.outcome == "no_fault"

    def __str__(self) -> str:
        if self.problem:
            return f"{self.problem}\n\n{HEADLINES[self.outcome]}"
        width = max(len(probe.id) for probe in self.probes)
        lines = []
        for probe in self.probes:
            lines.append(f"{probe.status:<12}  {probe.id:<{width}}  {probe.question}")
            if probe.note and probe.status != "skipped" and not self.diagnoses:
                lines.append(_wrapped("", probe.note, indent=16 + width))
        for finding in self.allowed:
            lines += ["", _wrapped("Allowed:", f"{finding.message} {finding.cost}")]
        for position, diagnosis in enumerate(self.diagnoses):
            is_alternative = position > 0 and self.diagnoses[position - 1].id in diagnosis.alternatives
            lines += ["", *_diagnosis_lines(diagnosis, is_alternative)]
        if not self.diagnoses:
            lines += ["", _wrapped("", HEADLINES[self.outcome], indent=0), _wrapped("", UNSEEN, indent=0)]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return str(self)  # What pytest and notebooks show.


def _diagnosis_lines(diagnosis: Diagnosis, is_alternative: bool) -> list[str]:
    if is_alternative:
        lines = [_wrapped("Or:", diagnosis.message), _wrapped("Evidence:", "The same. It cannot tell the two apart.")]
    else:
        lines = [_wrapped("Either:" if diagnosis.alternatives else "Fault:", diagnosis.message)]
        for position, sentence in enumerate(diagnosis.evidence):
            lines.append(_wrapped("" if position else "Evidence:", sentence))
    lines.append(_wrapped("Hint:", diagnosis.hint))
    if diagnosis.cost:
        lines.append(_wrapped("Cost:", f"{diagnosis.cost} If you mean it, add --allow {diagnosis.id}"))
    return [*lines, _wrapped("Lesson:", diagnosis.lesson)]


def _wrapped(label: str, text: str, indent: int = 10) -> str:
    return textwrap.fill(
        text,
        110,
        initial_indent=label.ljust(indent),
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
