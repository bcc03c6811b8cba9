"""What a learner waits for."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.meter import PROJECT, RLGRADE, RUNS, Floor, measure
from benchmarks.table import Row
from benchmarks.watching import watched
from rlgrade.audit.variants import edited
from rlgrade.course import MODEL

CHECK = (sys.executable, PROJECT.folder / "tests" / "check.py")


def rows(floor: Floor, folder: Path) -> Iterator[Row]:
    helped = [floor.relative(lambda: measure(RLGRADE, "--help")).wall for _ in range(RUNS)]
    yield Row("`rlgrade --help`", helped, at_most=0.25)
    first_stage = (*CHECK, "--implementation", "solution", "--stage", 1)
    checked = [floor.relative(lambda: measure(*first_stage)).wall for _ in range(RUNS)]
    yield Row("`check.py --stage 1`", checked, at_most=1.6)
    yield Row("`--watch --stage 2`, from an edit of `rollout` to the result", _watched(floor, folder), at_most=1)


def _watched(floor: Floor, folder: Path) -> list[float]:
    file = Path(shutil.copy(PROJECT.model_submission / MODEL, folder))
    solution = file.read_text("utf-8")

    def save(number: int) -> None:
        """Save a version that is still right and draws otherwise, so that no compiled rollout can be used again."""
        change = ("jax.random.split(key, 1 + batch_size)", f"jax.random.split(key, {number} + batch_size)")
        file.write_text(edited(solution, [change, ("keys[1:]", f"keys[{number}:]")]), "utf-8")

    command = (*CHECK, "--implementation", file, "--stage", 2)
    saves = [partial(save, number) for number in range(2, RUNS + 2)]
    return [cost.wall for cost in watched(floor, command, folder / "watch-cache", saves)]
