"""The command line. Commands import what they need when they run, so that --help is quick."""

import argparse
import io
import os
import signal
import sys
import traceback
import warnings
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from rlbase.errors import GraderError, Unfinished, UsageError
from rlgrade.cli import authors, instructors, learners, tools

app = typer.Typer(
    help="A reinforcement-learning course, and a grader that asks for evidence.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (learners, instructors, authors, tools):
    app.add_typer(group.app)


@app.callback()
def options(
    course: Annotated[Path | None, typer.Option(metavar="DIR", help="Use your own course, with any command.")] = None,
) -> None:
    """Declare --course for the help. `main` reads it, so that it may stand before or after the command."""


def main(arguments: list[str] | None = None, course: Path | None = None) -> NoReturn:
    """Run a command, and exit with its code. An error becomes a message and the code for its kind."""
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
    # What follows -- is not ours, and may be a trainer's command with a --course of its own.
    end = arguments.index("--") if "--" in arguments else len(arguments)
    found, others = parser.parse_known_args(arguments[:end])
    if found.course is None:
        return arguments, None
    others += arguments[end:]
    if others[:1] == ["new"]:  # It makes a course of any folder.
        return others, found.course.resolve()
    from rlgrade.course import course_in

    return others, course_in(found.course)


def _stop(code: int, message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(code)
