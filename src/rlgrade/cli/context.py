"""Finding the course and the project that a command is about."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rlgrade.course import Project

Name = Annotated[str, typer.Argument(help="The project, such as policy-evaluation.")]


def chosen_course(context: typer.Context) -> Path:
    """Return the course that --course names, or else the default one."""
    if context.obj:
        return Path(context.obj)
    from rlgrade.course import default_course

    return default_course()


def chosen_project(context: typer.Context, name: str) -> "Project":
    """Return the project of this name in the chosen course."""
    from rlgrade.course import Project

    return Project(chosen_course(context), name)
