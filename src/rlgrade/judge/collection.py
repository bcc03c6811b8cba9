"""Collecting a stage's checks, from the exercises and from the project's hand-written ones, in the order to run."""

from dataclasses import replace
from functools import partial

from rlgrade.course import MODEL, Project
from rlgrade.exercises.catalogue import Catalogue
from rlgrade.exercises.slips import AuthorError, SourceLocation
from rlgrade.exercises.tables import ExerciseSpec
from rlgrade.judge.check import Check, Subject
from rlgrade.judge.exercises.judging import judge_check
from rlgrade.notebooks.workbook import template_names


def stage_checks(project: Project, stage: int, catalogue: Catalogue | None = None) -> list[Check]:
    """Return a stage's checks. With exercises among them, functions come in the template's order."""
    module = project.settings.stages[stage - 1].module
    values = vars(project.checks(module)).values() if module else ()
    written = [value for value in values if isinstance(value, Check)]
    specs = [spec for spec in (catalogue or project.catalogue).specs.values() if spec.stage == stage]
    if not specs:
        return written
    checks = [check for spec in specs for check in _checks_of(spec)]
    subjects = {check.subject.label: check.subject for check in checks}
    for check in written:
        joined = replace(check, subject=_joined(check.subject, subjects.get(check.subject.label)))
        checks.insert(_place_of(check, checks), joined)
    # A template that is cut from the solution does not exist before the first recording.
    functions = template_names(project, MODEL) if (project.template / MODEL).is_file() else {}
    positions = {name: place for place, name in enumerate(functions)}
    return sorted(checks, key=lambda check: positions.get(check.subject.function, len(positions)))


def all_checks(project: Project, catalogue: Catalogue | None = None) -> list[Check]:
    """Return the checks of every stage."""
    stages = range(1, len(project.settings.stages) + 1)
    return [check for stage in stages for check in stage_checks(project, stage, catalogue)]


def _checks_of(spec: ExerciseSpec) -> list[Check]:
    subject = Subject(spec.label, spec.needs, spec.if_slow, spec.may_use)
    return [
        Check(check.name, check.clause, subject, partial(judge_check, spec, check), exercise=spec.name)
        for check in spec.checks
    ]


def _joined(own: Subject, exercise: Subject | None) -> Subject:
    if exercise is None:
        return own
    return Subject(
        own.label, own.needs + exercise.needs, own.if_slow or exercise.if_slow, own.may_use + exercise.may_use
    )


def _place_of(check: Check, others: list[Check]) -> int:
    names = [other.name for other in others]
    if check.before is None:
        return len(others)
    if check.before not in names:
        raise AuthorError(SourceLocation.of(check.judge), f"This stage has no check named {check.before!r}.")
    return names.index(check.before)
