"""The most that stores of compiled programs, or more shared shapes, could save in grading.

A shared machine's speed drifts by more than these differences. So the runs that are compared take turns on one core,
and their CPU times are divided. As a script, this is one such run.
"""

import os
import re
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.meter import PROJECT, SAMPLE, Floor
from benchmarks.table import Row
from rlbase.sandbox.cache import VARIABLE
from rlgrade.audit.variants import right_variants
from rlgrade.course import MODEL
from rlgrade.grading.grader import hidden_inputs
from rlgrade.judge.answers import Live
from rlgrade.judge.check import Run
from rlgrade.judge.stages import run_stages
from rlgrade.learner.commands import session_for

# JAX names a cache entry after the function. These are loops and branches, which hold the learner's code.
CONTROL_FLOW = {"scan", "while", "cond", "_lambda"}
WAYS = ("every single operation compiled already", "every program compiled already", "the public inputs' shared sizes")


def rows(_: Floor, folder: Path) -> Iterator[Row]:
    variants, cores = list(right_variants(PROJECT).items())[:SAMPLE], sorted(os.sched_getaffinity(0))

    def on_one_core(place: int) -> list[list[float]]:
        return [_shares(folder / name, source, cores[place]) for name, source in variants[place :: len(cores)]]

    with ThreadPoolExecutor(len(cores)) as threads:
        shares = [one for some in threads.map(on_one_core, range(len(cores))) for one in some]
    for way, values in zip(WAYS, zip(*shares, strict=True), strict=True):
        yield Row(f"A worker's CPU time for each right variant, with {way}", list(values), "% of a cold run's")


def _shares(folder: Path, source: str, core: int) -> list[float]:
    """Return for each of WAYS the worker's CPU time, in per cent of that of a cold run."""
    folder.mkdir()
    (folder / MODEL).write_text(source, "utf-8")
    start = partial(_start, folder, core)
    _seconds(start("programs", fill=True))
    shutil.copytree(folder / "programs", folder / "operations")
    code = source + (PROJECT.probes / "model.py").read_text("utf-8")
    for name in CONTROL_FLOW | set(re.findall(r"def (\w+)", code)):
        for entry in (folder / "operations").glob(f"*/jit_{name}-*"):
            entry.unlink()
    runs = [start("cold"), start("operations"), start("programs"), start("shared", sizes="public")]
    cold, *others = map(_seconds, runs)
    return [100 * seconds / cold for seconds in others]


def _start(folder: Path, core: int, cache: str, sizes: str = "hidden", fill: bool = False) -> "subprocess.Popen[str]":
    settings = {
        VARIABLE: str(folder / cache),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0" if fill else "0.4",  # Grading's 0.1, on a quarter of a core.
        "JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES": "none",  # Or an entry's key would depend on its folder.
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = ["taskset", "--cpu-list", str(core), sys.executable, "-m", __name__, str(folder / MODEL), sizes]
    return subprocess.Popen(command, env=os.environ | settings, cwd=PROJECT.course, stdout=subprocess.PIPE, text=True)


def _seconds(run: "subprocess.Popen[str]") -> float:
    return float(run.communicate()[0])


def main(file: str, sizes: str) -> None:
    """Run the stages on hidden inputs, and print the worker's CPU time."""
    inputs, public = hidden_inputs(PROJECT, "bench"), PROJECT.inputs()
    if sizes == "public":
        inputs = inputs.model_copy(update={name: getattr(public, name) for name in ("long", "very_long", "large")})
    with session_for(PROJECT, Path(file)) as session:
        stages = run_stages(PROJECT, Run(session, inputs, Live(PROJECT)), len(PROJECT.settings.stages))
        assert {stage.status for stage in stages} == {"pass"}
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(used.ru_utime + used.ru_stime)


if __name__ == "__main__":
    main(*sys.argv[1:])
