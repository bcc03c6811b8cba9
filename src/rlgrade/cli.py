"""The command line. Commands import what they need when they run, so that --help is quick."""

import io
import os
import signal
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

from rlgrade.errors import GraderError, UsageError

if TYPE_CHECKING:
    from rlgrade.course import Project

app = typer.Typer(
    help="A reinforcement-learning course, and a grader that asks for evidence.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Name = Annotated[str, typer.Argument(help="The project, such as policy-evaluation.")]


@app.command()
def start(context: typer.Context, name: Name) -> None:
    """Copy the template and the workbook to projects/NAME/. Never overwrites."""
    from rlgrade import learning

    raise typer.Exit(learning.start(_project(context, name)))


@app.command()
def check(
    context: typer.Context,
    name: Name,
    implementation: Annotated[
        str | None, typer.Option(metavar="FILE|starter|solution", help="Default: the project's my_model.py.")
    ] = None,
    stage: Annotated[str, typer.Option(metavar="N|all", help="Check stages 1 to N.")] = "all",
    report: Annotated[Path | None, typer.Option(metavar="OUT.json", help="Also write the results here.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Check again whenever a file is saved.")] = False,
) -> None:
    """Run the public stage checks."""
    from rlgrade import learning

    raise typer.Exit(learning.check(_project(context, name), implementation, stage, report, watch))


@app.command()
def assess(
    context: typer.Context,
    name: Name,
    submission: Annotated[Path | None, typer.Option(metavar="DIR", help="Without it, verify the set-up.")] = None,
    task: Annotated[str | None, typer.Option(metavar="N", help="Run this task alone: a number or a name.")] = None,
) -> None:
    """Run assessment.py, write evidence.json and preview the report."""
    from rlgrade import learning

    if task and not submission:
        raise UsageError("--task needs --submission DIR.")
    project = _project(context, name)
    raise typer.Exit(learning.assess(project, submission, task) if submission else learning.verify_setup(project))


@app.command()
def pack(
    context: typer.Context,
    name: Name,
    submission: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: projects/NAME/.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="OUT.zip", help="Default: NAME.zip in that folder.")] = None,
) -> None:
    """Say what is missing or stale, and zip the submission."""
    from rlgrade import learning

    project = _project(context, name)
    raise typer.Exit(learning.pack(project, submission or project.workspace, out))


@app.command()
def site(context: typer.Context, out: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Run the lessons, and write them as web pages that need no network."""
    from rlgrade.render.site import build_site

    print(f"Open {build_site(_course(context), out).resolve()}")


@app.command()
def handout(context: typer.Context, out: Annotated[Path, typer.Argument(metavar="OUT.zip")]) -> None:
    """Zip all that learners get: no reference, answer key or solution."""
    from rlgrade.handout import write_handout

    if out.suffix.lower() != ".zip" or out.is_dir():
        raise UsageError(f"{out} should be a file whose name ends in .zip.")
    print(f"Wrote {write_handout(_course(context), out)} files to {out.resolve()}")
    print("Give learners this file. It holds no solutions, and the repository does.")


@app.command()
def grade(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A folder with one folder per learner.")],
    project: Annotated[str, typer.Option(metavar="NAME", help="The project, such as policy-evaluation.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where results and reports go.")],
    jobs: Annotated[int | None, typer.Option(min=1, help="Submissions at once. Default: cores, up to 8.")] = None,
    seed: Annotated[str | None, typer.Option(help="Of the hidden inputs. Default: a new secret one.")] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="The limit per submission.")] = None,
    sandbox: Annotated[
        Literal["bubblewrap", "sandlock"] | None, typer.Option(help="Default: the first that works.")
    ] = None,
    no_sandbox: Annotated[bool, typer.Option("--no-sandbox", help="Run learners' code unconfined.")] = False,
) -> None:
    """Grade a class against hidden inputs, and write reports."""
    from rlgrade import commands

    if sandbox and no_sandbox:
        raise UsageError("Give --sandbox or --no-sandbox, not both.")
    if timeout is not None and not 0 < timeout < float("inf"):
        raise UsageError("--timeout is a positive number of seconds.")
    if seed is not None and not seed.isprintable():
        raise UsageError("--seed is a number or printable text.")
    chosen = _project(context, project)
    raise typer.Exit(commands.grade(chosen, path, out, _jobs(jobs), seed, timeout, "none" if no_sandbox else sandbox))


@app.command()
def report(context: typer.Context, out: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write the pages and grades.csv again from stored results, running nothing."""
    from rlgrade import commands

    raise typer.Exit(commands.report(_course(context), out))


@app.command()
def record(context: typer.Context, name: Name) -> None:
    """For course authors: record the oracle's public answers and the model submission's evidence."""
    from rlgrade import learning, recording, store

    project = _project(context, name)
    store.write_atomically(project.recording, recording.record(project, project.model_submission, learning.show).text())
    print(f"Wrote {project.recording}")


@app.command()
def audit(
    context: typer.Context,
    name: Name,
    seeds: Annotated[int, typer.Option(min=0, metavar="N", help="Also try right solutions on N new seeds.")] = 0,
    mutants: Annotated[bool, typer.Option("--mutants", help="Also try mechanical changes to the solution.")] = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="Solutions at once. Default: cores, up to 8.")] = None,
) -> None:
    """For course authors: test the checks, the diagnoses and the model submission."""
    from rlgrade.audit.command import audit

    raise typer.Exit(audit(_project(context, name), _jobs(jobs), seeds, mutants))


def _jobs(wanted: int | None) -> int:
    return wanted or min(os.cpu_count() or 1, 8)


def _course(context: typer.Context) -> Path:
    from rlgrade.course import default_course

    return Path(context.obj or default_course())


def _project(context: typer.Context, name: str) -> "Project":
    from rlgrade.course import Project

    return Project(_course(context), name)


def main(arguments: list[str] | None = None, course: Path | None = None) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up as after Ctrl-C.
    try:
        app(arguments, prog_name="rlgrade", obj=course)
    except UsageError as error:
        _stop(2, str(error))
    except (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        _stop(2, str(error))
    except (GraderError, OSError) as error:
        _stop(3, f"The grader failed, which says nothing about the work being graded: {error}")
    except Exception:
        _stop(3, f"{traceback.format_exc()}The grader failed, which says nothing about the work being graded.")
    sys.exit(0)


def _stop(code: int, message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(code)
