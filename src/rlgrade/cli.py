"""The command line. Commands import what they need when they run, so that --help is quick."""

import argparse
import gc
import getpass
import io
import os
import signal
import sys
import traceback
import warnings
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

from rlgrade.errors import GraderError, Unfinished, UsageError
from rlgrade.executors import jobs_for

if TYPE_CHECKING:
    from rlgrade.course import Project
    from rlgrade.sandbox.backends import Backend

app = typer.Typer(
    help="A reinforcement-learning course, and a grader that asks for evidence.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Name = Annotated[str, typer.Argument(help="The project, such as policy-evaluation.")]
Graded = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of grade.")]
Confinement = Annotated[Literal["bubblewrap", "sandlock"] | None, typer.Option(help="Default: the first that works.")]
PerVerdict = Annotated[str | None, typer.Option(metavar="accept=2,revise=1", help="Give points by verdict alone.")]
Weights = Annotated[str | None, typer.Option(metavar="stage1=10,limits=5", help="What stages and criteria are worth.")]
OutOf = Annotated[float | None, typer.Option(metavar="N", help="Scale the total to this maximum.")]
Unconfined = Annotated[bool, typer.Option("--no-sandbox", help="Run learners' code unconfined.")]


@app.callback()
def options(
    course: Annotated[Path | None, typer.Option(metavar="DIR", help="Use your own course, with any command.")] = None,
) -> None:
    """`main` reads it, so that it may stand before or after the command."""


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
    from rlgrade.sandbox.launch import Spare

    with closing(Spare()) as spare:
        # The worker imports its libraries while we import ours.
        spare.prepare(_course(context) / "projects" / name / "probes")
        from rlgrade import learning

        raise typer.Exit(learning.check(_project(context, name), implementation, stage, report, watch, spare))


@app.command()
def assess(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="The project. Default: the submission's.")] = None,
    submission: Annotated[Path | None, typer.Option(metavar="DIR", help="Without it, verify the set-up.")] = None,
    task: Annotated[str | None, typer.Option(metavar="N", help="Run this task alone: a number or a name.")] = None,
) -> None:
    """Run assessment.py, write evidence.json and preview the report."""
    from rlgrade import learning

    if task and not submission:
        raise UsageError("--task needs --submission DIR.")
    if not submission:
        raise typer.Exit(
            learning.verify_setup(_project(context, name)) if name else learning.verify_course(_course(context))
        )
    project = _project(context, name) if name else learning.project_of(_course(context), submission)
    raise typer.Exit(learning.assess(project, submission, task))


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True, "allow_interspersed_args": False}
)
def run(context: typer.Context, name: Name) -> None:
    """Run a project's own program, as its run.py does. What follows NAME is the program's: try --help there."""
    # A short run is nearly all imports, and the collector would spend a fifth of its time on their objects.
    gc.disable()
    try:
        program = (project := _project(context, name)).program()
    finally:
        gc.freeze()
        gc.enable()
    program.app(context.args, prog_name=f"rlgrade run {name}", obj=project)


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
    path: Annotated[Path, typer.Argument(help="An LMS download, or a folder with a folder or zip per learner.")],
    project: Annotated[str, typer.Option(metavar="NAME", help="The project, such as policy-evaluation.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where results and reports go.")] = None,
    roster: Annotated[Path | None, typer.Option(metavar="CSV", help="Adds names, and shows who is absent.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show who and what would be graded.")] = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="Submissions at once. Default: cores, up to 8.")] = None,
    seed: Annotated[str | None, typer.Option(help="Of the hidden inputs. Default: the stored secret one.")] = None,
    new_seed: Annotated[bool, typer.Option("--new-seed", help="Draw another for whatever is graded next.")] = False,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="The limit per submission.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Grade on this Dask cluster.")] = None,
    sandbox: Confinement = None,
    no_sandbox: Unconfined = False,
    regrade: Annotated[
        list[str] | None, typer.Option(metavar="LEARNER", help="Grade this id again, changed or not. Can be repeated.")
    ] = None,
) -> None:
    """Grade what is new or changed in a class against hidden inputs, and write reports."""
    from rlgrade import commands

    backend, chosen = backend_for(sandbox, no_sandbox), _project(context, project)
    if timeout is not None and not 0 < timeout < float("inf"):
        raise UsageError("--timeout is a positive number of seconds.")
    if seed is not None and not seed.isprintable():
        raise UsageError("--seed is a number or printable text.")
    if seed is not None and new_seed:
        raise UsageError("Give --seed or --new-seed, not both.")
    if dry_run:
        raise typer.Exit(commands.dry_run(chosen, path, out, roster))
    if out is None:
        raise UsageError("Give --out DIR, where results and reports go.")
    raise typer.Exit(
        commands.grade(
            chosen, path, out, jobs_for(jobs), seed, timeout, backend, roster, new_seed, scheduler, regrade or ()
        )
    )


@app.command()
def report(context: typer.Context, out: Graded) -> None:
    """Write the pages and grades.csv again from stored results, running nothing."""
    from rlgrade import commands

    raise typer.Exit(commands.report(_course(context), out))


@app.command()
def replay(
    context: typer.Context,
    out: Graded,
    learner: Annotated[str, typer.Argument(help="Their id, as in grades.csv.")],
    sandbox: Confinement = None,
    no_sandbox: Unconfined = False,
) -> None:
    """Grade one learner's kept files again with their stored seed, and compare. Stores nothing."""
    from rlgrade import commands

    raise typer.Exit(commands.replay(_course(context), out, learner, backend_for(sandbox, no_sandbox)))


@app.command()
def review(
    context: typer.Context,
    out: Graded,
    reviewer: Annotated[str | None, typer.Option(metavar="NAME", help="Default: your login name.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. Default: any free one.")] = 0,
    accepts: Annotated[bool, typer.Option("--accepts", help="Stop only at provisional or flagged verdicts.")] = False,
    sandbox: Confinement = None,
    no_sandbox: Unconfined = False,
) -> None:
    """Confirm or override verdicts in a browser, criterion by criterion."""
    from rlgrade.review.server import serve

    who = (reviewer or "").strip() or getpass.getuser()
    raise typer.Exit(serve(_course(context), out, who, port, backend_for(sandbox, no_sandbox), accepts))


@app.command()
def export(
    context: typer.Context,
    out: Graded,
    points: PerVerdict = None,
    out_of: OutOf = None,
    title: Annotated[str | None, typer.Option(help="The assignment's name in Canvas or Brightspace.")] = None,
    worksheet: Annotated[Path | None, typer.Option(metavar="CSV", help="Moodle's grading worksheet.")] = None,
    grade_column: Annotated[str | None, typer.Option(metavar="TITLE", help="The worksheet's column to fill.")] = None,
    weights: Weights = None,
    itemised: Annotated[bool, typer.Option("--itemised", help="Switch a folder from points by verdict.")] = False,
) -> None:
    """Write points, files for Canvas, Moodle or Brightspace, and a zip of feedback to DIR/export/."""
    from rlgrade.export.command import export

    _require_positive(out_of)
    raise typer.Exit(export(_course(context), out, points, out_of, title, worksheet, grade_column, weights, itemised))


@app.command()
def gradescope(
    context: typer.Context,
    out: Annotated[Path, typer.Argument(metavar="OUT.zip")],
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the course's first.")] = None,
    points: PerVerdict = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", min=1, help="The limit per submission.")] = 270,
    visibility: Annotated[
        Literal["visible", "after_due_date", "after_published"], typer.Option(help="Of claims and verdicts.")
    ] = "after_due_date",
    weights: Weights = None,
    out_of: OutOf = None,
) -> None:
    """Build an autograder for Gradescope. It holds the reference."""
    from rlgrade.course import projects
    from rlgrade.export.points import point_options
    from rlgrade.gradescope.bundle import write_autograder
    from rlgrade.points.rubric import build_rubric
    from rlgrade.points.score import number

    _require_positive(out_of)
    chosen = _project(context, project) if project else projects(_course(context))[0]
    rubric = build_rubric(chosen, point_options(chosen, points, weights, out_of))
    write_autograder(chosen, out, rubric, timeout, visibility)
    print(f"Wrote {out}, which grades {chosen.name}. Set the autograder's points to {number(rubric.out_of)}.")


@app.command()
def selftest(context: typer.Context) -> None:
    """Say whether this machine can check and grade, and if not, how to mend it."""
    from rlgrade.selftest import selftest

    raise typer.Exit(selftest(_course(context)))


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

    raise typer.Exit(audit(_project(context, name), jobs_for(jobs), seeds, mutants))


def backend_for(sandbox: "Backend | None", no_sandbox: bool) -> "Backend | None":
    if sandbox and no_sandbox:
        raise UsageError("Give --sandbox or --no-sandbox, not both.")
    return "none" if no_sandbox else sandbox


def _require_positive(out_of: float | None) -> None:
    if out_of is not None and not 0 < out_of < float("inf"):
        raise UsageError("--out-of is a positive number.")


def _course(context: typer.Context) -> Path:
    if context.obj:
        return Path(context.obj)
    from rlgrade.course import default_course

    return default_course()


def _project(context: typer.Context, name: str) -> "Project":
    from rlgrade.course import Project

    return Project(_course(context), name)


def main(arguments: list[str] | None = None, course: Path | None = None) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    warnings.simplefilter("ignore", SyntaxWarning)  # From reading learners' code, which we only parse.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up as after Ctrl-C.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Judges' arrays are small, and idle threads spin.
    try:
        arguments, chosen = _without_course(sys.argv[1:] if arguments is None else arguments)
        app(arguments, prog_name="rlgrade", obj=chosen or course)
    except Unfinished as error:
        print(error)
        sys.exit(1)
    except UsageError as error:
        _stop(2, str(error))
    except (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        _stop(2, str(error))
    except (GraderError, OSError) as error:
        _stop(3, f"The grader failed, which says nothing about the work being graded: {error}")
    except Exception:
        _stop(3, f"{traceback.format_exc()}The grader failed, which says nothing about the work being graded.")
    sys.exit(0)


def _without_course(arguments: list[str]) -> tuple[list[str], Path | None]:
    parser = argparse.ArgumentParser("rlgrade", add_help=False, allow_abbrev=False)
    parser.add_argument("--course", type=Path, metavar="DIR")
    found, others = parser.parse_known_args(arguments)
    if found.course is None:
        return arguments, None
    from rlgrade.course import course_in

    return others, course_in(found.course)


def _stop(code: int, message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(code)
