"""Command-line options that the grader's commands and rlkit's tools share."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rlbase.errors import UsageError

if TYPE_CHECKING:
    from rlbase.sandbox.backends import Backend

Implementation = Annotated[
    str | None,
    typer.Option(
        metavar="FILE|starter|solution",
        help="Whose functions decide. Default: for a project's program, its my_model.py or else the solution; "
        "otherwise rlkit's own rules.",
    ),
]
Jobs = Annotated[int | None, typer.Option(min=1, max=1024, help="At once, on this machine. Default: cores, up to 8.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Confinement = Annotated[Literal["bubblewrap", "sandlock"] | None, typer.Option(help="Default: the first that works.")]
Unconfined = Annotated[bool, typer.Option("--no-sandbox", help="Run learners' code unconfined.")]


def new_app() -> typer.Typer:
    """Return a Typer app with plain help and plain tracebacks."""
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def backend_for(sandbox: "Backend | None", no_sandbox: bool) -> "Backend | None":
    """Return the backend that --sandbox and --no-sandbox ask for. None means the first that works."""
    if sandbox and no_sandbox:
        raise UsageError("Give --sandbox or --no-sandbox, not both.")
    return "none" if no_sandbox else sandbox
