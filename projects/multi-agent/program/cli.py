"""The options of run.py, and its loop."""

import time
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from filelock import FileLock, Timeout

from rlbase.errors import UsageError
from rlbase.executors import workers_at
from rlbase.files import out_folder
from rlbase.formats import printable
from rlbase.options import Implementation, Scheduler, new_app
from rlbase.progress import progress_bar

app = new_app()
DEFAULT = Path(__file__).parents[1] / "examples" / "independent.toml"
CHECKPOINT_SECONDS = 2


@app.command()
def train(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(metavar="[CONFIG.toml]", help="Default: independent.toml.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A run that is there goes on.")] = Path("training"),
    seed: Annotated[int | None, typer.Option(min=0, max=2**31 - 1, help="In place of the config's.")] = None,
    actors: Annotated[int | None, typer.Option(min=1, max=1024, help="In place of the config's count.")] = None,
    scheduler: Scheduler = None,
    implementation: Implementation = None,
) -> None:
    """Train the config's agents, and write a page, a summary and the controller's log."""
    from rlkit.multiagent.recipe import Recipe, libraries, why_unfit
    from rlkit.multiagent.training import Training

    from . import checkpoint, page

    out = out_folder(out)
    recipe, config = Recipe.read(context.obj, file or DEFAULT, implementation)
    society, seed = recipe.society(), config.seed if seed is None else seed
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".training.lock", blocking=False).acquire()
    except Timeout:
        raise UsageError(f"Another run is working in {out}. Wait for it, or give another --out.") from None
    with lock:
        training = checkpoint.load(out, recipe, seed) or Training.start(society, seed)
        if training.updates:
            print(f"Going on from update {training.updates}, in {out / checkpoint.FILE}.", flush=True)
        place = scheduler or config.actors.scheduler, actors or config.actors.count
        with (
            workers_at(*place, partial(why_unfit, libraries())) as workers,
            progress_bar("Training", max(0, config.updates - training.updates)) as advance,
        ):
            due = time.monotonic()
            while training.updates < config.updates:
                training.advance(society, partial(recipe.play, workers))
                advance()
                if (now := time.monotonic()) >= due or training.updates == config.updates:
                    checkpoint.save(out, recipe, training)
                    # A long history takes a while to write, and should not take most of the time.
                    due = now + max(CHECKPOINT_SECONDS, 20 * (time.monotonic() - now))
        print(*map(printable, page.write(context.obj.course, out, (file or DEFAULT).name, society, training)), sep="\n")
