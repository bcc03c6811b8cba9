"""Running a training to its end on a pool of actors, with checkpoints on the way."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from rlbase.errors import UsageError
from rlbase.executors import workers_at
from rlbase.progress import progress_bar
from rlkit.multiagent import checkpoint
from rlkit.multiagent.recipe import Recipe, libraries, why_unfit
from rlkit.multiagent.training import Training

CHECKPOINT_SECONDS = 2
# A long history is slow to write, so training goes on for at least this many times as long as the last write took.
TRAINING_PER_WRITE = 20


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Create the folder `out`, and keep other runs out of it. Raises UsageError if one is there already."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".training.lock", blocking=False).acquire()
    except Timeout:
        raise UsageError(f"Another run is working in {out}. Wait for it, or give another --out.") from None
    with lock:
        yield


def train_to_the_end(
    recipe: Recipe, updates: int, seed: int, out: Path, actors: int | None = None, scheduler: str | None = None
) -> Training:
    """Train until there have been `updates` in all, going on from any checkpoint in `out`. Shows a progress bar."""
    society = recipe.society()
    training = checkpoint.load(out, recipe, seed) or Training.start(society, seed)
    if training.updates:
        print(f"Going on from update {training.updates}, in {out / checkpoint.FILE}.", flush=True)
    with (
        workers_at(scheduler, actors, partial(why_unfit, libraries())) as workers,
        progress_bar("Training", max(0, updates - training.updates)) as advance,
    ):
        next_checkpoint = time.monotonic()
        while training.updates < updates:
            training.advance(society, partial(recipe.play, workers))
            advance()
            now = time.monotonic()
            if now >= next_checkpoint or training.updates == updates:
                checkpoint.save(out, recipe, training)
                writing_took = time.monotonic() - now
                next_checkpoint = now + max(CHECKPOINT_SECONDS, TRAINING_PER_WRITE * writing_took)
    return training
