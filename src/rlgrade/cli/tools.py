"""Short commands for rlkit's tools, which need no course. Each tool parses its own arguments."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from rlbase.source import ToolContext

app = typer.Typer()
# Everything after the command's name goes to the tool, --help too.
PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "allow_interspersed_args": False}


@app.command(context_settings=PASS_THROUGH, add_help_option=False)
def evaluate(context: typer.Context) -> None:
    """Estimate a policy's mean return, in sandboxes."""
    with collector_paused():
        from rlkit.evaluation import cli
    _run_tool(cli.app, context)


@app.command(context_settings=PASS_THROUGH, add_help_option=False)
def compare(context: typer.Context) -> None:
    """Compare algorithms from a CSV file of scores."""
    with collector_paused():
        from rlkit.compare import cli
    _run_tool(cli.app, context)


@app.command(context_settings=PASS_THROUGH, add_help_option=False)
def registry(context: typer.Context) -> None:
    """Freeze, evaluate, promote and roll back policies."""
    with collector_paused():
        from rlkit.promotion import cli
    _run_tool(cli.app, context)


@app.command(context_settings=PASS_THROUGH, add_help_option=False)
def doctor(context: typer.Context) -> None:
    """Name the bug in a trainer of your own, in any framework."""
    with collector_paused():
        from rlkit.probes import cli
    _run_tool(cli.app, context)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause garbage collection while importing, since it would take a fifth of a short command's time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _run_tool(tool: typer.Typer, context: typer.Context) -> None:
    """Run a tool on its own rules. A course counts only if the user names one, and then lends its page templates."""
    named = context.obj or os.environ.get("RLGRADE_COURSE")
    course = Path(named).resolve() if named else None
    tool(context.args, prog_name=f"rlgrade {context.info_name}", obj=ToolContext(course))
