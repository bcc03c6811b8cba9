"""Running the checks of stages 1 to N."""

from collections.abc import Iterator
from typing import Any, get_args

import numpy as np

from rlgrade.course import Project
from rlgrade.judge.check import Check, Run, Subject
from rlgrade.judge.diagnosis import diagnose, diagnosed, explained
from rlgrade.judge.failure import Failure, Missing, TimedOut
from rlgrade.judge.session import missing_import
from rlgrade.results import Finding, StageResult, StageStatus

PRINTED_LINES = 3


def stage_checks(project: Project, stage: int) -> list[Check]:
    module = project.checks(project.settings.stages[stage - 1].module)
    return [value for value in vars(module).values() if isinstance(value, Check)]


def run_stages(project: Project, run: Run[Any], last: int, first: int = 1) -> Iterator[StageResult]:
    """A function's checks stop at its first failure, since later ones would mostly echo it."""
    stages = list(enumerate(project.settings.stages[:last], start=1))[first - 1 :]
    try:
        written = set(run.session.load()["written"].texts())
        missing = missing_import(run.session)
    except Failure as failure:
        _require_library(project, failure)
        skipped = Finding(message=f"Skipped, because {run.session.model} could not be imported.")
        for number, stage in stages:
            status: StageStatus = "not_implemented" if isinstance(failure, Missing) else "fail"
            status, finding = (
                (status, failure.finding()) if number == first or status != "fail" else ("skipped", skipped)
            )
            yield StageResult(stage=number, title=stage.title, status=status, findings=[finding])
        return
    if missing:
        _require_library(project, missing)
    blocked: dict[Subject, str] = {}
    for number, stage in stages:
        project.require(stage.libraries)
        run.seconds = stage.seconds
        statuses: dict[str, StageStatus] = {}
        findings: dict[str, Finding] = {}
        for check in stage_checks(project, number):
            statuses[check.name], found = _attempt(project, check, run, written, blocked)
            if found:
                findings.setdefault(check.subject.label, found)
        run.forget()  # Large batches need not outlive their stage.
        worst = next(status for status in get_args(StageStatus) if status in statuses.values())
        if missing and worst != "pass":
            summary = f"An import was passed over, so code that needs it cannot run. {missing.summary}"
            findings[""], missing = Failure(summary, at=missing.details.get("at")).finding(), None
        yield StageResult(
            stage=number, title=stage.title, status=worst, findings=list(findings.values()), checks=statuses
        )


def unprovoked_names(project: Project, run: Run[Any]) -> list[str]:
    """Diagnose every check as if it had failed. A right solution should show no sign of any mistake."""
    checks = [check for stage in range(len(project.settings.stages)) for check in stage_checks(project, stage + 1)]
    found = [diagnose(project, run, check, Failure("")) for check in checks]
    return [str(failure.mistake) for failure in found if failure]


def _require_library(project: Project, failure: Failure) -> None:
    """Stop if an import failed for lack of one of the project's own libraries, which is no fault of the learner's."""
    project.require(name for name in project.settings.libraries if f"No module named '{name}'" in failure.summary)


def _attempt(
    project: Project, check: Check, run: Run[Any], written: set[str], blocked: dict[Subject, str]
) -> tuple[StageStatus, Finding | None]:
    """`blocked` gives, for each subject that others cannot rely on, the root cause."""
    subject = check.subject
    if subject.function not in written:
        blocked[subject] = f"{subject.function} is not implemented"
        return "not_implemented", Finding(message=f"{blocked[subject]}.", check=check.name)
    if cause := next((blocked[need] for need in (subject, *subject.needs) if need in blocked), None):
        blocked[subject] = cause
        return "skipped", Finding(message=f"{subject.label} was skipped, because {cause}.", check=check.name)
    run.session.printed = ""
    try:
        with np.errstate(all="ignore"):
            check.judge(run)
    except Missing as stub:
        blocked[subject] = stub.summary = f"{subject.label} is not implemented"
        stub.summary += ": it reaches NotImplementedError."
        return "not_implemented", stub.finding(check.name)
    except Failure as failure:
        blocked[subject] = f"{subject.label} did not pass its checks"
        printed = "\n".join(line[:200] for line in run.session.printed.splitlines()[-PRINTED_LINES:])
        clause = subject.if_slow if isinstance(failure, TimedOut) else check.clause
        more = {"contract": clause, "printed": printed}
        if used := next((used for used in subject.may_use if used in blocked and used.function in written), None):
            note = f"If it is built on {used.label}, put that right first: {blocked[used]}."
            return "fail", failure.finding(check.name, **more, note=note)
        return "fail", explained(project, diagnosed(project, run, check, failure), check, more)
    return "pass", None
