"""The command `rlgrade doctor`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from rlbase.errors import UsageError
from rlbase.files import out_folder, save
from rlbase.options import Jobs, new_app
from rlbase.progress import progress_bar
from rlbase.source import ToolContext
from rlkit.probes.api import checked_settings
from rlkit.probes.examination import examine, plan
from rlkit.probes.page import write_page
from rlkit.probes.report import EXIT_CODES
from rlkit.probes.settings import DEFAULT_STEPS
from rlkit.probes.trainer import Trainer

app = new_app()
Command = Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="With {env}, {steps} and {seed} in it.")]
Steps = Annotated[int, typer.Option(metavar="N", help="Of a probe's first run. A doubt gets 4 or 16 times as many.")]
Actions = Annotated[Literal["discrete", "continuous", "both"], typer.Option(help="What the trainer can take.")]
Observations = Annotated[Literal["one-hot", "index"], typer.Option(help="A Box, or Discrete for a table.")]
Gamma = Annotated[float | None, typer.Option(metavar="G", help="The trainer's discount, from 0.9 to 1, to check it.")]
Allow = Annotated[list[str] | None, typer.Option(metavar="ID", help="A finding that is your choice. Repeatable.")]
Seed = Annotated[int, typer.Option(help="Of the probes, and of the seeds that the trainer is given.")]
Patience = Annotated[float, typer.Option(metavar="SECONDS", help="Without a step, before the trainer counts as hung.")]
JsonFile = Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write the report as JSON.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write a page that draws each probe.")]


@app.command(context_settings={"allow_interspersed_args": False})
def doctor(
    context: typer.Context,
    command: Command,
    steps: Steps = DEFAULT_STEPS,
    actions: Actions = "discrete",
    observations: Observations = "one-hot",
    gamma: Gamma = None,
    allow: Allow = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    patience: Patience = 60,
    json_file: JsonFile = None,
    out: Out = None,
) -> None:
    """Name the bug in a trainer, from what it does in small probe environments.

    \b
    rlgrade doctor -- python train.py --env-id {env} --total-timesteps {steps} --seed {seed}

    Exit codes: 0 no fault found, 1 a fault, 2 a wrong call or the trainer could not run, 4 inconclusive.
    """
    settings = checked_settings(
        steps=steps,
        actions=actions,
        observations=observations,
        gamma=gamma,
        allow=allow or [],
        seed=seed,
        jobs=jobs,
        patience=patience,
    )
    trainer = Trainer(command, settings.patience)
    if out:
        out_folder(out)
    if json_file:
        out_folder(json_file.parent)
        if json_file.is_dir():
            raise UsageError(f"{json_file} is a folder. Give --json a file.")
    with progress_bar("Probes", len(plan(settings)), aside=True) as advance:
        report = examine(trainer, settings, advance)
    print(report, file=sys.stderr if report.problem else sys.stdout)
    if json_file:
        save(json_file, report)
    if out:
        print(f"\nThe page is {write_page(context.ensure_object(ToolContext).course, out, report)}")
    raise typer.Exit(EXIT_CODES[report.outcome])
