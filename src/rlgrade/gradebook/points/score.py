"""What one result earns. Every page and export shows a `Score`, so they cannot disagree."""

from dataclasses import dataclass, replace

from rlgrade.course import Points
from rlgrade.results import CriterionResult, CriterionWorth, Result, Rubric, StageResult, StageWorth

EVIDENCE, REVIEWER, VERDICT = "evidence", "reviewer", "verdict"
WAITING = "claims count once"


@dataclass(frozen=True)
class Item:
    """One line of a score. `reason` says why points are missing, and `provisional` that they rest on unread prose."""

    name: str
    earned: float
    possible: float
    reason: str = ""
    provisional: bool = False


@dataclass(frozen=True)
class Part:
    """A stage or a criterion, with its lines."""

    title: str
    items: list[Item]

    @property
    def earned(self) -> float:
        """The points that its items earned."""
        return sum(item.earned for item in self.items)

    @property
    def possible(self) -> float:
        """The most that its items can earn."""
        return sum(item.possible for item in self.items)

    @property
    def provisional(self) -> float:
        """The earned points that rest on explanations which no reviewer has read."""
        return sum(item.earned for item in self.items if item.provisional)

    @property
    def waiting_for(self) -> str:
        """Why claims that are right earn nothing yet, or "" if none has to wait."""
        return next((item.reason for item in self.items if item.reason.startswith(WAITING)), "")


@dataclass(frozen=True)
class Score:
    """One learner's points. `stages` is keyed by "stage1" and so on, and is empty where points go by verdict."""

    stages: dict[str, Part]
    criteria: dict[str, Part]
    out_of: float

    @property
    def parts(self) -> list[Part]:
        """The stages, and then the criteria."""
        return [*self.stages.values(), *self.criteria.values()]

    @property
    def earned(self) -> float:
        """The learner's total, out of `out_of`."""
        return sum(part.earned for part in self.parts)

    @property
    def provisional(self) -> float:
        """The part of the total that rests on explanations which no reviewer has read."""
        return sum(part.provisional for part in self.parts)


@dataclass(frozen=True)
class VerdictScheme:
    """Points by verdict alone. `criteria` is their number, and accept on all of them comes to `out_of`."""

    points: Points
    criteria: int
    out_of: float

    def of(self, verdict: str) -> float:
        """Return the scaled points that one criterion earns with this verdict."""
        return float(getattr(self.points, verdict)) * self.out_of / (self.points.accept * self.criteria)

    def score(self, result: Result) -> Score | None:
        """Return a result's points, or None if the grader failed, which must not count as a zero."""
        if not result.criteria:
            return None
        criteria = {}
        for name, criterion in result.criteria.items():
            item = Item(VERDICT, self.of(criterion.verdict), self.of("accept"), provisional=criterion.provisional)
            criteria[name] = _with_reviewers_share(Part(criterion.title, [item]), _typed_share(criterion))
        return Score({}, criteria, self.out_of)

    def total(self, result: Result) -> float | None:
        """Return a result's total, or None if the grader failed."""
        score = self.score(result)
        return score.earned if score else None


@dataclass(frozen=True)
class ItemisedScheme:
    """Points for each function, each criterion's evidence and each claim, scaled to `out_of`."""

    rubric: Rubric
    out_of: float

    def score(self, result: Result) -> Score | None:
        """Return a result's points, or None if the grader failed, which must not count as a zero."""
        if result.status == "error":
            return None
        outcomes = {stage.stage: stage for stage in result.stages}
        stages = {
            f"stage{number}": self._scaled(_stage_part(number, worth, outcomes.get(number)))
            for number, worth in enumerate(self.rubric.stages, start=1)
        }
        criteria = {name: self._scaled(self._criterion_part(name, result)) for name in self.rubric.criteria}
        return Score(stages, criteria, self.out_of)

    def total(self, result: Result) -> float | None:
        """Return a result's total, or None if the grader failed."""
        score = self.score(result)
        return score.earned if score else None

    def _scaled(self, part: Part) -> Part:
        factor = self.out_of / self.rubric.points
        items = [replace(item, earned=factor * item.earned, possible=factor * item.possible) for item in part.items]
        return Part(part.title, items)

    def _criterion_part(self, name: str, result: Result) -> Part:
        """Return a criterion's unscaled items: its evidence, its claims, and any change by a reviewer."""
        worth = self.rubric.criteria[name]
        criterion = result.criteria[name]
        items = []
        if worth.evidence is not None:
            reason = "" if criterion.evidence_holds else "missing or wrong"
            items.append(_all_or_nothing(EVIDENCE, worth.evidence, reason))
        lacking_support = self._lacking_support(worth, criterion, result)
        for claim, points in worth.claims.items():
            reason = lacking_support if claim in criterion.claims_held else "missing or wrong"
            item = _all_or_nothing(claim, points, reason)
            items.append(replace(item, provisional=bool(item.earned) and not criterion.reviewed))
        part = Part(worth.title, items)
        return _with_reviewers_share(part, _decided_share(part, criterion))

    def _lacking_support(self, worth: CriterionWorth, criterion: CriterionResult, result: Result) -> str:
        """Return why a right claim of this criterion does not count yet, or "" if it does."""
        if worth.evidence is not None:
            return "" if criterion.evidence_holds else f"{WAITING} this criterion's evidence holds"
        passed = [stage.status == "pass" for stage in result.stages]
        if worth.stage:
            return "" if passed and all(passed[: worth.stage]) else f"{WAITING} stages 1 to {worth.stage} pass"
        tasks = [result.criteria[name] for name, other in self.rubric.criteria.items() if other.evidence is not None]
        if tasks:
            shown = any(task.evidence_holds or task.verdict == "accept" for task in tasks)
            return "" if shown else f"{WAITING} another criterion's evidence holds"
        return "" if any(passed) or not self.rubric.stages else f"{WAITING} a stage passes"


Scheme = VerdictScheme | ItemisedScheme


def scheme_of(rubric: Rubric) -> Scheme:
    """Return the way of scoring that a rubric asks for."""
    if rubric.per_verdict:
        return VerdictScheme(Points(**rubric.per_verdict), len(rubric.criteria), rubric.out_of)
    return ItemisedScheme(rubric, rubric.out_of)


def is_provisional(result: Result, scheme: Scheme | None) -> bool:
    """Return whether an accept, or any of the points, rest on explanations that no reviewer has read."""
    score = scheme.score(result) if scheme else None
    return result.provisional or bool(score and score.provisional)


def number(value: float | None) -> str:
    """Format points for showing: to two places at most, and "" for None."""
    if value is None:
        return ""
    return f"{round(value, 2) + 0.0:.2f}".rstrip("0").removesuffix(".")  # Adding 0.0 turns -0.0 into 0.0.


def _all_or_nothing(name: str, points: float, reason: str) -> Item:
    """Return an item that earns all its points, or none if there is a `reason`."""
    return Item(name, 0.0 if reason else points, points, reason)


def _stage_part(stage: int, worth: StageWorth, outcome: StageResult | None) -> Part:
    """Return a stage's unscaled items. Each function has an equal share, which it earns by passing its checks."""
    items = []
    functions = worth.functions or {worth.title: []}
    for function, checks in functions.items():
        items.append(_all_or_nothing(function, worth.points / len(functions), _shortfall(outcome, checks)))
    return Part(f"Stage {stage}, {worth.title}", items)


def _shortfall(outcome: StageResult | None, checks: list[str]) -> str:
    """Return why a function with these checks earns nothing, or "" if it passed."""
    if outcome is None:
        return "not run"
    # A stored result can be older than some of the checks, and is judged by those that it ran.
    statuses = [outcome.checks[check] for check in checks if check in outcome.checks]
    if not statuses:
        statuses = [outcome.status]
    status = next((status for status in statuses if status != "pass"), "")
    return "failed" if status == "fail" else status.replace("_", " ")


def _typed_share(criterion: CriterionResult) -> float | None:
    """Return the share of the points that a reviewer typed in, or None if they did not or it has lapsed."""
    return criterion.decision.share if criterion.decision and criterion.reviewed else None


def _decided_share(part: Part, criterion: CriterionResult) -> float | None:
    """Return the share of a criterion's points that its reviewer gave, or None if the machine's points stand."""
    if (typed := _typed_share(criterion)) is not None:
        return typed
    if not criterion.overridden or not part.possible:
        return None
    if criterion.verdict == "revise":  # The machine has verified the evidence, so it is the prose that is sent back.
        return sum(item.earned for item in part.items if item.name == EVIDENCE) / part.possible
    return 1.0 if criterion.verdict == "accept" else 0.0


def _with_reviewers_share(part: Part, share: float | None) -> Part:
    """Add a line for the difference between the reviewer's points and the machine's."""
    if share is None:
        return part
    return Part(part.title, [*part.items, Item(REVIEWER, share * part.possible - part.earned, 0.0)])
