"""Checking that a project's exercises, checks, template and mistakes fit together, before any of them is run."""

from rlbase.errors import UsageError
from rlgrade.course import MODEL, Project
from rlgrade.exercises.definition import Exercise
from rlgrade.exercises.slips import AuthorError, SourceLocation
from rlgrade.judge.collection import all_checks, stage_checks
from rlgrade.notebooks.workbook import template_names


def require_consistent(project: Project) -> None:
    """Raise a UsageError, with the author's file and line where there is one, for the first slip."""
    for file in project.files:
        if not (project.model_submission / file).is_file() and file != "evidence.json":
            raise UsageError(f"{project.model_submission / file} is missing. The model submission needs it.")
    if not (project.template / MODEL).is_file():
        advice = "Write it, or set cut_template = true in project.toml and run `rlgrade record`."
        raise UsageError(f"{project.template / MODEL} is missing. {advice}")
    for stage in range(1, len(project.settings.stages) + 1):
        if not stage_checks(project, stage):
            problem = f"stage {stage} has no exercise and no check. Does an @exercise have the wrong stage?"
            raise UsageError(f"{project.folder / 'project.toml'}: {problem}")
    checks = all_checks(project)
    labels, names = [check.subject.label for check in checks], [check.name for check in checks]
    for exercise in project.live_catalogue().exercises.values():
        spec = exercise.spec
        if spec.function not in template_names(project, MODEL):
            problem = f"{project.template / MODEL} has no function named {spec.function}."
            advice = " Run `rlgrade record`, which cuts that file." if project.settings.cut_template else ""
            raise AuthorError(exercise.location, problem + advice)
        earlier = labels[: labels.index(spec.label)]
        if unknown := [label for label in (*spec.needs, *spec.may_use) if label not in earlier]:
            raise AuthorError(exercise.location, f"{unknown[0]!r} is not checked before {spec.name}.")
        if spec.library != "numpy" and spec.library not in project.settings.libraries:
            raise AuthorError(exercise.location, f'Add "{spec.library}" to `libraries` in project.toml.')
        for name, source in exercise.sources.items():
            if names.count(name) > 1:
                raise AuthorError(SourceLocation.of(source), f"Another check is named {name} too.")
        _require_words(project, exercise)


def _require_words(project: Project, exercise: Exercise) -> None:
    uses = {mistake.name: mistake.function for mistake in exercise.mistakes}
    uses |= {check.mistake: exercise.sources[check.name] for check in exercise.spec.checks if check.mistake}
    for name, function in uses.items():
        if name not in project.mistakes:
            problem = f'The mistake {name} has no words. Write .mistake("What the learner did.", hint="A question.").'
            raise AuthorError(SourceLocation.of(function), problem)
