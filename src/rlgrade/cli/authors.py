"""The commands for writing a course."""

from typing import Annotated

import typer

from rlbase.executors import jobs_for
from rlbase.files import write_atomically
from rlgrade.cli.context import Name, chosen_project

app = typer.Typer()


@app.command()
def record(context: typer.Context, name: Name) -> None:
    """For course authors: record the oracle's public answers and the model submission's evidence."""
    from rlgrade.audit import recording
    from rlgrade.learner import commands

    project = chosen_project(context, name)
    write_atomically(project.recording, recording.record(project, project.model_submission, commands.show).text())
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

    raise typer.Exit(audit(chosen_project(context, name), jobs_for(jobs), seeds, mutants))
