"""`rlgrade selftest`: whether this machine can check and grade, tried for real and in a few seconds."""

import platform
import sys
from collections.abc import Callable
from pathlib import Path

from rlbase.errors import GraderError, UsageError
from rlbase.sandbox.backends import Sandbox, choose
from rlbase.sandbox.health import require_disk_space
from rlgrade.course import Project, projects
from rlgrade.grading.grader import Grader
from rlgrade.intake import read_submission
from rlgrade.judge.answers import Recorded
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure
from rlgrade.judge.session import Session
from rlgrade.judge.stages import run_stages

REINSTALL = f"Next: run `{sys.executable} -m pip check`. If it finds a fault, delete .venv and run `make setup`."


def selftest(course: Path) -> int:
    """Print a line for each trial. Returns 0 if all that this copy of the course is for works."""
    first, *later = projects(course)
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    can_check = _trial("Temporary folder", _try_disk) and _trial("Checking", lambda: _try_checking(first))
    for project in later:
        try:
            project.require(project.settings.libraries)
        except UsageError as lack:
            print(_indented(f"Later: {lack}"))
    if not first.has_reference:
        print("Grading: not tried, because only the instructors' copy of the course can grade.")
        print("This machine can check." if can_check else "This machine cannot check.")
        return int(not can_check)
    if not can_check:
        print("This machine cannot check or grade.")
        return 1
    can_grade = _trial("Grading", lambda: _try_grading(first))
    print("This machine can check and grade." if can_grade else "This machine can check, and cannot grade.")
    return int(not can_grade)


def _trial(what: str, attempt: Callable[[], str]) -> bool:
    try:
        print(f"{what}: ok, {attempt()}", flush=True)
    except (UsageError, GraderError, OSError) as error:
        print(_indented(f"{what}: FAILED. {error}"), flush=True)
        return False
    return True


def _try_disk() -> str:
    require_disk_space()
    return "it can be written to"


def _try_checking(project: Project) -> str:
    """Start a worker on the template, as `check.py` does."""
    project.require(project.settings.libraries)
    with Session(project.template, project.probes, project.settings.limits) as session:
        try:
            seen = Run(session, None, Recorded(project)).probe("environment", "starting the libraries")
        except Failure as failure:
            raise GraderError(f"{failure.finding().message}\n{REINSTALL}") from None
        except GraderError as error:
            raise GraderError(f"{error}\n{REINSTALL}") from None
    return "with " + ", ".join(f"{name} {seen[name].text()}" for name in seen["names"].texts())


def _try_grading(project: Project) -> str:
    """Grade stage 1 of the model submission in the sandbox, against the oracle."""
    limits = project.settings.limits
    sandbox = Sandbox(choose(None), hidden=(project.course,))
    submission = read_submission(project.model_submission, project, limits)
    with Grader(project, "selftest", sandbox, limits).running(submission) as run:
        (stage,) = run_stages(project, run, 1)
    if stage.status != "pass":
        findings = "\n".join(finding.message for finding in stage.findings)
        raise GraderError(f"The model submission does not pass in {sandbox.backend}:\n{findings}\n{REINSTALL}")
    return f"the model submission passes stage 1 of {project.name} in {sandbox.backend}"


def _indented(text: str) -> str:
    return text.replace("\n", "\n  ")
