"""Choosing whose functions to use, checking them, and starting the workers that run them."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import typer

from rlbase.formats import printable
from rlgrade.course import Project
from rlgrade.judge.failure import Failure
from rlgrade.judge.probe_result import ProbeResult
from rlgrade.judge.session import Session, SessionPool
from rlgrade.learner import commands as learning
from rlgrade.learner.programs import chosen_file, require_stages

Pool = SessionPool[Session]
SECONDS_PER_CALL = 3600


@contextmanager
def workers(project: Project, choice: str | None, jobs: int, stages: tuple[int, ...]) -> Iterator[Pool]:
    """Figures from functions that fail these stages would mislead, so that ends the program."""
    file = chosen_file(project, choice)
    print(printable(f"Using {file}"), flush=True)
    with ExitStack() as stack:
        sessions = [stack.enter_context(learning.session_for(project, file)) for _ in range(jobs)]
        require_stages(project, sessions[0], stages)
        for session in sessions:
            session.limits = session.limits.model_copy(update={"submission_seconds": math.inf})
        try:
            yield SessionPool(sessions)
        except Failure as failure:
            project.require(name for name in project.settings.libraries if name in failure.summary)
            print(failure.finding().message)
            raise typer.Exit(1) from None


def call(session: Session, probe: str, description: str, /, **arguments: Any) -> ProbeResult:
    session.load()
    return session.call(probe, description, arguments, SECONDS_PER_CALL)
