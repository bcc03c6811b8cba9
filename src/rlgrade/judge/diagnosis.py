"""Naming the misconception behind a failure. A name adds to a finding, and never changes a status."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from rlbase.errors import MachineError
from rlgrade.course import Project
from rlgrade.judge.check import Check, Run
from rlgrade.judge.failure import Failure, TimedOut
from rlgrade.results import Finding

# Shorter than a check's, so that looking for a name cannot use up the time that later checks need.
PROBE_SECONDS = 20


def named(failure: Failure, /, **signs: object) -> Failure | None:
    """The failure under the name of the first sign that holds. A sign that is a Failure is a better example."""
    for mistake, sign in signs.items():
        if isinstance(sign, Failure) or sign:
            return (sign if isinstance(sign, Failure) else failure).named(mistake)
    return None


def diagnose(project: Project, run: Run[Any], check: Check, failure: Failure) -> Failure | None:
    """Ask the project. It may probe further, and code that breaks under that gets no name."""
    diagnoses = project.optional_checks("diagnoses")
    try:
        with np.errstate(all="ignore"):
            found: Failure | None = diagnoses.diagnose(run, check, failure) if diagnoses else None
    except Failure:
        return None
    return found


def diagnosed(project: Project, run: Run[Any], check: Check, failure: Failure) -> Failure:
    if failure.mistake or isinstance(failure, TimedOut):
        return failure
    try:
        return diagnose(project, replace(run, seconds=min(run.seconds, PROBE_SECONDS)), check, failure) or failure
    except MachineError:
        raise
    except Exception:
        logging.getLogger(__name__).exception("A diagnosis of ours broke. The finding stands, without a name.")
        return failure


def explained(project: Project, failure: Failure, check: Check, more: dict[str, str | None]) -> Finding:
    """A named finding opens with the misconception, and ends with a hint and the lesson."""
    if not failure.mistake:
        return failure.finding(check.name, **more)
    mistake = project.mistakes[failure.mistake]
    lesson = project.lesson_link(mistake)
    taught = Failure(mistake.what, seen=failure.summary, **failure.details)
    finding = taught.finding(check.name, **more, note=None, hint=mistake.hint, lesson=lesson)
    return finding.model_copy(update={"mistake": failure.mistake, "lesson": lesson})
