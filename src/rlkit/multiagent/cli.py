"""The command that trains many agents, which the multi-agent project's run.py runs."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rlbase.errors import UsageError
from rlbase.files import out_folder
from rlbase.formats import printable
from rlbase.options import Implementation, Scheduler, new_app
from rlbase.source import ToolContext
from rlkit.implementation import MULTIAGENT

app = new_app()


@app.command()
def train(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="CONFIG.toml", help="Default: independent.toml.", show_default=False)
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A run that is there goes on.")] = Path("training"),
    seed: Annotated[int | None, typer.Option(min=0, max=2**31 - 1, help="In place of the config's.")] = None,
    actors: Annotated[int | None, typer.Option(min=1, max=1024, help="In place of the config's count.")] = None,
    scheduler: Scheduler = None,
    implementation: Implementation = None,
) -> None:
    """Train the config's agents, and write a page, a summary and the controller's log."""
    # JAX is slow to import, and --help does not need it.
    from rlkit.multiagent import page
    from rlkit.multiagent.recipe import Recipe
    from rlkit.multiagent.run import locked, train_to_the_end

    if file is None:  # The project's run.py supplies its example.
        raise UsageError("Give a config file. For the defaults, it needs only the line `schema = 1`.")
    caller = context.ensure_object(ToolContext)
    out = out_folder(out)
    recipe, config = Recipe.load(file, partial(MULTIAGENT.source, implementation, caller))
    with locked(out):
        training = train_to_the_end(
            recipe,
            config.updates,
            config.seed if seed is None else seed,
            out,
            actors or config.actors.count,
            scheduler or config.actors.scheduler,
        )
        for line in page.write(caller.course, out, file.name, recipe.society(), training):
            print(printable(line))
