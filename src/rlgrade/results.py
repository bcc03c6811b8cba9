"""What grading stores. A page or an export is made from these alone, without running anything."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

TEXT_LIMIT = 8000
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

StageStatus = Literal["fail", "not_implemented", "skipped", "pass"]
Verdict = Literal["accept", "revise", "not_demonstrated"]
Readiness = Literal["ready", "inconsistent", "incomplete"]


def printable(text: str) -> str:
    """Text that no terminal obeys and every encoder takes, cut to a length that a reader can use."""
    if len(text) > TEXT_LIMIT:
        text = text[: TEXT_LIMIT - 6] + " [cut]"
    return text if text.isprintable() else _UNPRINTABLE.sub("\ufffd", text)


Text = Annotated[str, BeforeValidator(lambda value: printable(value) if isinstance(value, str) else value)]


def explain(error: ValidationError, prefix: str = "") -> str:
    """The first few complaints about a file, each after the place that it is about."""
    complaints = []
    for complaint in error.errors()[:3]:
        place = prefix + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in complaint["loc"])
        text = re.sub("^Value error, | or instance of .*| after validation", "", complaint["msg"])
        text = {"missing": "is missing", "extra_forbidden": "is not a known key"}.get(complaint["type"], text)
        complaints.append(f"{place.lstrip('.')}: {text}" if place else text)
    return "; ".join(complaints)


class Versioned(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)
    version: Literal[1] = Field(default=1, alias="schema")


class Finding(BaseModel):
    """`message` is complete in itself: a one-line summary, then indented details."""

    message: Text
    mistake: str | None = None
    check: str | None = None
    lesson: str | None = None


class StageResult(BaseModel):
    stage: int
    title: str
    status: StageStatus
    findings: list[Finding] = []
    checks: dict[str, StageStatus] = {}


class Row(BaseModel):
    cells: list[Text]
    mark: Text = ""


class Table(BaseModel):
    title: Text
    columns: list[Text]
    rows: list[Row]


class Series(BaseModel):
    """Series with one label share a look and a legend entry.

    An interval is a row, with x = [low, estimate, high]. Bars have their edges in x.
    """

    label: str
    x: list[float]
    y: list[float] = []
    style: Literal["line", "points", "reference", "interval", "bars"] = "line"


class Chart(BaseModel):
    title: Text
    x_label: str
    y_label: str
    series: list[Series]
    logarithmic: bool = False


class Claim(BaseModel):
    id: str
    title: str
    question: str
    choice: Text | None
    explanation: Text
    problem: Text | None = None


class Decision(BaseModel):
    """A reviewer's verdict on a criterion. `evidence` is the criterion's digest when they made it."""

    criterion: str
    verdict: Verdict
    machine_verdict: Verdict | Readiness
    comment: Text = ""
    reviewer: Text
    decided_at: str
    evidence: str


class Review(Versioned):
    """Every decision ever made about one learner, oldest first."""

    decisions: list[Decision] = []


class CriterionResult(BaseModel):
    """`digest` is of all that a reviewer judges. `decision` is joined on for showing, and never stored here."""

    model_config = ConfigDict(validate_assignment=True)
    title: str
    verdict: Verdict | Readiness
    findings: list[Finding] = []
    next_step: Text = ""
    notes: list[Text] = []
    prediction: Text = ""
    tables: list[Table] = []
    charts: list[Chart] = []
    claims: list[Claim] = []
    provenance: dict[Text, Text] = {}
    digest: str = ""
    decision: Decision | None = Field(default=None, exclude=True)

    @property
    def reviewed(self) -> bool:
        return self.decision is not None and self.decision.evidence == self.digest

    @property
    def flagged(self) -> bool:
        return self.decision is not None and not self.reviewed

    @property
    def provisional(self) -> bool:
        return self.verdict == "accept" and not self.reviewed


def overall(criteria: dict[str, CriterionResult]) -> Verdict | Readiness:
    verdicts = {criterion.verdict for criterion in criteria.values()}
    if len(verdicts) == 1:
        return verdicts.pop()
    return next((verdict for verdict in ("inconsistent", "incomplete") if verdict in verdicts), "revise")


class Changes(BaseModel):
    """How a result differs from the one that it replaced."""

    since: str
    cause: str
    table: Table


class StageReport(Versioned):
    project: str
    stages: list[StageResult] = []


class Result(StageReport):
    """`problem` says why the status is `refused` or `error`. An error has no verdicts."""

    title: str
    learner: str
    name: Text
    status: Literal["graded", "refused", "error", "preview"]
    problem: Text | None = None
    criteria: dict[str, CriterionResult] = {}
    overall: Verdict | Readiness | None = None
    notes: list[Text] = []
    seed: str | None = None
    sandbox: str
    graded_at: str
    seconds: float = 0
    grader: dict[str, Any] = {}
    lms: str = ""
    lms_id: Text = ""
    files: dict[Text, str] = {}
    left_out: dict[Text, str] = {}
    has_code: bool = True
    changes: Changes | None = None

    @property
    def label(self) -> str:
        """Two learners can share a name."""
        return f"{self.name} ({self.lms_id})" if self.lms and self.lms_id not in self.name else self.name

    @property
    def provisional(self) -> bool:
        return any(criterion.provisional for criterion in self.criteria.values())


_LEFT_OUT = BeforeValidator(lambda _: [])


class CriterionSummary(CriterionResult):
    tables: Annotated[list[Table], _LEFT_OUT] = []
    charts: Annotated[list[Chart], _LEFT_OUT] = []
    claims: Annotated[list[Claim], _LEFT_OUT] = []
    provenance: Annotated[dict[Text, Text], BeforeValidator(lambda _: {})] = {}


class Summary(Result):
    """A result without its evidence: quick to read, and small enough to hold for a whole class. Never stored."""

    criteria: dict[str, CriterionSummary] = {}  # type: ignore[assignment]


class Person(BaseModel):
    """A row of the roster. `ids` are by their column's title, and `learner` is None if nothing was handed in."""

    name: Text
    ids: dict[str, Text] = {}
    section: Text = ""
    learner: str | None = None


class Batch(Versioned):
    """What belongs to a run and to no learner. `seed` is for whatever is graded next."""

    project: str
    title: str
    criteria: dict[str, str]
    not_submissions: list[Text] = []
    seed: str | None = None
    finished: bool = True
    roster: list[Person] = []

    @property
    def absent(self) -> list[Person]:
        return [person for person in self.roster if person.learner is None]
