"""The second project, whose floor is the start of PyTorch."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.meter import PROJECT, RUNS, Floor, measure
from benchmarks.table import Row

FOLDER = PROJECT.course / "projects" / "learning-loop"
SOLUTION = ("--implementation", "solution")


def rows(_: Floor, folder: Path) -> Iterator[Row]:
    floor, check = Floor("import torch"), (sys.executable, FOLDER / "tests" / "check.py", *SOLUTION)
    checked = [floor.relative(lambda: measure(*check, "--stage", "all")).wall for _ in range(RUNS)]
    yield Row("The learning loop's `check.py --stage all`", checked, "times `import torch`", at_most=6)
    yield Row("`import torch`", floor.seconds, "seconds")
    ablation = measure(sys.executable, FOLDER / "run.py", *SOLUTION, "--out", folder)
    yield Row("The default ablation of `run.py`", [ablation.wall], "seconds", at_most=180)
