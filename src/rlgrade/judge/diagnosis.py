"""Naming the misconception behind a failure. A name adds to a finding, and never changes a status."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from rlbase.errors import MachineError
from rlgrade.course import Project
from rlgrade.exercises.slips import AuthorError, SourceLocation, innermost_location
from rlgrade.judge.check import Check, Run
from rlgrade.judge.exercises.naming import diagnose_exercise
from rlgrade.judge.failure import Failure, TimedOut
from rlgrade.results import Finding

# Shorter than a check's, so that looking for a name cannot use up the time that later checks need.
PROBE_SECONDS = 20


def named(failure: Failure, /, **signs: object) -> Failure | None:
    """Return the failure under the name of the first sign that holds. A sign that is a Failure is a better example."""
    for mistake, sign in signs.items():
        if isinstance(sign, Failure):
            return sign.named(mistake)
        if sign:
            return failure.named(mistake)
    return None


def diagnose(project: Project, run: Run[Any], check: Check, failure: Failure) -> Failure | None:
    """Return the failure with a name from the project's own diagnoses, or else from the exercise's mistakes.

    Both may probe further, and code that breaks under that gets no name.
    """
    diagnoses = project.optional_checks("diagnoses")
    specs = [spec for spec in run.answers.catalogue.specs.values() if spec.label == check.subject.label]
    try:
        with np.errstate(all="ignore"):
            found: Failure | None = diagnoses.diagnose(run, check, failure) if diagnoses else None
            if not found and specs:
                found = diagnose_exercise(run, specs[0], check.name, failure)
    except Failure:
        return None
    return found


def diagnosed(project: Project, run: Run[Any], check: Check, failure: Failure) -> Failure:
    """Return the failure with a name if one can be found, and else as it is."""
    if failure.mistake or isinstance(failure, TimedOut):
        return failure
    try:
        return diagnose(project, replace(run, seconds=min(run.seconds, PROBE_SECONDS)), check, failure) or failure
    except MachineError:
        raise
    except Exception:
        logging.getLogger(__name__).exception("A diagnosis of ours broke. The finding stands, without a name.")
        return failure


def explained(project: Project, run: Run[Any], failure: Failure, check: Check, more: dict[str, str | None]) -> Finding:
    """Return a failure's finding. A named one opens with the misconception, and ends with a hint and the lesson."""
    if not failure.mistake:
        return failure.finding(check.name, **more)
    mistake = run.mistakes.get(failure.mistake)
    if mistake is None:
        location = innermost_location(failure, project.folder) or SourceLocation(str(project.folder / "checks"), 1)
        raise AuthorError(location, f"The mistake {failure.mistake!r} has no words. Add it to checks/mistakes.toml.")
    lesson = project.lesson_link(mistake)
    taught = Failure(mistake.what, seen=failure.summary, **failure.details)
    # An exercise's note explains its input. A hand-written check's is a guess at the cause, which the name replaces.
    note = failure.details.get("note") if check.exercise else None
    finding = taught.finding(check.name, **more, note=note, hint=mistake.hint, lesson=lesson)
    return finding.model_copy(update={"mistake": failure.mistake, "lesson": lesson})
