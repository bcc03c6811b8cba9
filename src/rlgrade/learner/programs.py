"""What projects' programs share: whose functions to use, common options, and files of settings."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from rlbase.errors import Unfinished
from rlbase.source import Source
from rlgrade.course import MODEL, Project

if TYPE_CHECKING:
    from rlgrade.judge.session import Session


def chosen_file(project: Project, choice: str | None) -> Path:
    if choice == "solution" or (not choice and project.has_reference and not _is_started(project)):
        return project.model_submission / MODEL
    from rlgrade.learner.commands import implementation_file

    return implementation_file(project, choice)


def checked_model(project: Project, choice: str | None) -> Source:
    """For a program that runs the functions in its own process. The audit has checked the solution already."""
    file = chosen_file(project, choice).resolve()
    if project.has_reference and file == (project.model_submission / MODEL).resolve():
        return Source(str(file), file.read_bytes())
    return _checked(project, file, file.read_bytes())


def require_stages(project: Project, session: "Session", stages: Iterable[int]) -> None:
    """Figures from functions that fail their checks would mislead."""
    from rlgrade.judge.answers import Recorded
    from rlgrade.judge.check import Run
    from rlgrade.judge.stages import run_stages
    from rlgrade.learner.terminal import progress

    run = Run(session, project.checks("inputs").Inputs(), Recorded(project))
    results = (result for stage in stages for result in run_stages(project, run, stage, first=stage))
    if stuck := next((result for result in results if result.status != "pass"), None):
        instead = ", or give --implementation solution" * project.has_reference
        raise Unfinished(f"{progress(stuck)}\nNext: this needs stage {stuck.stage}. Pass it first{instead}.")


def _is_started(project: Project) -> bool:
    return (project.workspace / MODEL).is_file()


@cache
def _checked(project: Project, file: Path, text: bytes) -> Source:
    from rlgrade.learner.commands import session_for

    with session_for(project, file) as session:
        require_stages(project, session, range(1, len(project.settings.stages) + 1))
    return Source(str(file), session.code[MODEL] if isinstance(session.code, dict) else text)
