"""Working out what each stage, each criterion's evidence and each claim is worth."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rlbase.errors import UsageError
from rlbase.formats import explain
from rlgrade.course import MODEL, Project, Settings, Weight, project_names
from rlgrade.judge.stages import stage_checks
from rlgrade.notebooks import workbook
from rlgrade.results import Batch, CriterionWorth, PointOptions, Rubric, StageWorth

DEFAULT_SHARES = {"stages": 40.0, "evidence": 30.0, "claims": 30.0}
DEFAULT_TOTAL = 100.0


def parse_weights(text: str) -> dict[str, float]:
    """Read the value of --weights, such as "stage1=10,limits=5"."""
    weights: dict[str, str] = {}
    for pair in filter(str.strip, text.split(",")):
        name, _, value = pair.partition("=")
        if name.strip().lower() in weights:
            raise UsageError(f"--weights names {name.strip()} twice.")
        weights[name.strip().lower()] = value.strip()
    try:
        return TypeAdapter(dict[str, Weight]).validate_python(weights)
    except ValidationError as error:
        raise UsageError(f"--weights is as in stage1=10,limits=2.5. {explain(error)}") from None


def build_rubric(project: Project, options: PointOptions) -> Rubric:
    """Combine the defaults, the project's `[weights]` and the instructor's options, in that order."""
    settings = project.settings
    weights = {name.lower(): weight for name, weight in settings.weights.items()} | options.weights
    _require_known(settings, weights)
    defaults = _default_totals(settings)
    totals = {group: weights.get(group, default) for group, default in defaults.items()}
    stages = [
        StageWorth(
            title=stage.title,
            points=weights.get(f"stage{number}", totals["stages"] / len(settings.stages)),
            functions=_functions_of_stage(project, number),
        )
        for number, stage in enumerate(settings.stages, start=1)
    ]
    criteria = {}
    for name in settings.criteria:
        worth = _criterion_worth(settings, name, totals)
        if name.lower() in weights:
            proportions = worth if worth.points else _criterion_worth(settings, name, defaults)
            worth = _rescaled(proportions, weights[name.lower()])
        criteria[name] = worth
    per_verdict = _points_per_verdict(settings, options)
    if per_verdict:
        maximum = per_verdict["accept"] * len(criteria)
    else:
        maximum = sum(stage.points for stage in stages) + sum(worth.points for worth in criteria.values())
    if not maximum:
        raise UsageError("Every weight is 0, so there are no points to earn.")
    return Rubric(stages=stages, criteria=criteria, per_verdict=per_verdict, out_of=options.out_of or round(maximum, 9))


def current_rubric(course: Path, batch: Batch) -> Rubric | None:
    """Return the rubric with the project's current weights, or the stored one if `course` lacks that project."""
    if batch.project in project_names(course):
        project = Project(course, batch.project)
        if project.settings.criteria.keys() == batch.criteria.keys():
            return build_rubric(project, batch.point_options)
    return batch.rubric


def _points_per_verdict(settings: Settings, options: PointOptions) -> dict[str, float] | None:
    """Return what each verdict is worth, or None if points are itemised."""
    if options.per_verdict:
        return options.per_verdict
    has_table = "points" in settings.model_fields_set
    if options.scheme == "verdicts" or (has_table and options.scheme != "itemised"):
        return settings.points.model_dump()
    return None


def _require_known(settings: Settings, weights: dict[str, float]) -> None:
    """Raise UsageError if a weight is for something that the project does not have."""
    stages = [f"stage{number}" for number in range(1, len(settings.stages) + 1)]
    criteria = [name.lower() for name, criterion in settings.criteria.items() if criterion.task or criterion.claims]
    known = [*_default_totals(settings), *stages, *criteria]
    if unknown := [name for name in weights if name not in known]:
        raise UsageError(f"Nothing called {unknown[0]!r} has a weight. The names are: {', '.join(known)}.")


def _default_totals(settings: Settings) -> dict[str, float]:
    """Share the default total between the kinds of part that this project has."""
    has_parts = {
        "stages": bool(settings.stages),
        "evidence": any(criterion.task for criterion in settings.criteria.values()),
        "claims": any(criterion.claims for criterion in settings.criteria.values()),
    }
    shares = {group: share for group, share in DEFAULT_SHARES.items() if has_parts[group]}
    return {group: DEFAULT_TOTAL * share / sum(shares.values()) for group, share in shares.items()}


def _criterion_worth(settings: Settings, name: str, totals: dict[str, float]) -> CriterionWorth:
    """Return a criterion's points when all tasks, and all claims, share their group's total equally."""
    criterion = settings.criteria[name]
    task_count = sum(one.task for one in settings.criteria.values())
    claim_count = sum(len(one.claims) for one in settings.criteria.values())
    return CriterionWorth(
        title=criterion.title,
        stage=criterion.stage,
        evidence=totals["evidence"] / task_count if criterion.task else None,
        claims=dict.fromkeys(criterion.claims, totals["claims"] / claim_count) if claim_count else {},
    )


def _rescaled(worth: CriterionWorth, points: float) -> CriterionWorth:
    """Return `worth` scaled to add up to `points`, in the same proportions."""
    factor = points / worth.points
    evidence = None if worth.evidence is None else factor * worth.evidence
    claims = {claim: factor * value for claim, value in worth.claims.items()}
    return worth.model_copy(update={"evidence": evidence, "claims": claims})


def _functions_of_stage(project: Project, stage: int) -> dict[str, list[str]]:
    """Return each function's check ids. What the template already provides earns nothing, so it is left out."""
    provided = workbook.template_names(project, MODEL)
    functions: dict[str, list[str]] = {}
    for check in stage_checks(project, stage):
        if not provided.get(check.subject.function):
            functions.setdefault(check.subject.label, []).append(check.name)
    return functions
