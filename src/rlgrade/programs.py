"""What projects' programs share: whose functions to use, common options, and files of settings."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from pydantic import BaseModel, ValidationError

from rlgrade.course import MODEL, Project
from rlgrade.errors import Unfinished, UsageError
from rlgrade.results import explain
from rlgrade.settings import MAX_KB, parse_toml

if TYPE_CHECKING:
    from rlgrade.judge.session import Session

Settings = TypeVar("Settings", bound=BaseModel)
Implementation = Annotated[
    str | None,
    typer.Option(metavar="FILE|starter|solution", help="Default: the project's my_model.py, or else the solution."),
]
Jobs = Annotated[int | None, typer.Option(min=1, max=1024, help="At once, on this machine. Default: cores, up to 8.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


@dataclass(frozen=True)
class Source:
    """A Python file of the user's own. As text, it can travel to a cluster."""

    path: str
    text: bytes

    def module(self) -> Any:
        return _imported(self)


@cache
def _imported(source: Source) -> ModuleType:
    module = ModuleType(f"rlgrade_user_{abs(hash(source))}")
    module.__file__, sys.modules[module.__name__] = source.path, module
    sys.path.append(str(Path(source.path).parent))
    exec(compile(source.text, source.path, "exec"), vars(module))
    return module


def new_app() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def chosen_file(project: Project, choice: str | None) -> Path:
    if choice == "solution" or (not choice and project.has_reference and not _is_started(project)):
        return project.model_submission / MODEL
    from rlgrade.learning import implementation_file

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
    from rlgrade.render.terminal import progress

    run = Run(session, project.checks("inputs").Inputs(), Recorded(project))
    results = (result for stage in stages for result in run_stages(project, run, stage, first=stage))
    if stuck := next((result for result in results if result.status != "pass"), None):
        instead = ", or give --implementation solution" * project.has_reference
        raise Unfinished(f"{progress(stuck)}\nNext: this needs stage {stuck.stage}. Pass it first{instead}.")


def out_folder(out: Path) -> Path:
    """Before the work, which a bad path would lose."""
    if not next(path for path in (out.absolute(), *out.absolute().parents) if path.exists()).is_dir():
        raise UsageError(f"{out} is a file, or lies in one. Give a folder.")
    return out


def read_settings(file: Path, kind: type[Settings]) -> Settings:
    if file.stat().st_size > MAX_KB * 1024:
        raise UsageError(f"{file} is larger than the limit of {MAX_KB} KB.")
    try:
        return kind.model_validate(parse_toml(file.read_text("utf-8-sig")))
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not saved as UTF-8. Save it with that encoding.") from None
    except ValidationError as error:
        raise UsageError(f"{file}: {explain(error)}.") from None
    except ValueError as error:
        raise UsageError(f"{file} cannot be read: {error}.") from None


def _is_started(project: Project) -> bool:
    return (project.workspace / MODEL).is_file()


@cache
def _checked(project: Project, file: Path, text: bytes) -> Source:
    from rlgrade.learning import session_for

    with session_for(project, file) as session:
        require_stages(project, session, range(1, len(project.settings.stages) + 1))
    return Source(str(file), session.code[MODEL] if isinstance(session.code, dict) else text)
