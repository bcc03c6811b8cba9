"""What a submission costs the one process that runs `rlgrade grade`, which limits the size of a cluster.

The workers of a real Dask cluster answer at once, each with a result that was really graded, so this process is the
bottleneck. The scheduler runs in it too.
"""

import pickle
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from distributed import LocalCluster

from benchmarks import bulk
from benchmarks.meter import PROJECT, RUNS, Cost, Floor
from benchmarks.table import Row
from rlbase.executors import cluster_workers
from rlbase.sandbox.backends import Sandbox
from rlgrade.gradebook import store
from rlgrade.gradebook.batch.cluster import with_drawings
from rlgrade.gradebook.batch.pools import Pool
from rlgrade.gradebook.batch.run import ClassRun
from rlgrade.gradebook.pages import Pages
from rlgrade.gradebook.points.rubric import build_rubric
from rlgrade.grading.grader import Grader
from rlgrade.intake import Submission
from rlgrade.intake.download import open_download
from rlgrade.results import PointOptions, Result

CLASS_SIZE = 200


def rows(floor: Floor, folder: Path) -> Iterator[Row]:
    bulk.grade_class(bulk.write_class(folder / "real", bulk.WHOLE, 1), jobs=1)
    (result,) = store.load_results(folder / "real" / "out")
    (folder / "result").write_bytes(pickle.dumps(with_drawings(result)))
    bulk.write_class(folder, bulk.WHOLE, CLASS_SIZE)
    on_loopback = LocalCluster(n_workers=1, threads_per_worker=4, host="127.0.0.1", dashboard_address=None)
    with on_loopback as cluster, cluster_workers(cluster.scheduler_address, lambda: None, print) as workers:
        pool = Pool(workers.executor, workers.width, partial(_replayed, folder / "result"))
        runs = [floor.relative(partial(_collect, folder, folder / f"out-{number}", pool)) for number in range(RUNS)]
    yield Row("On a cluster, the grader's own time for a whole submission", [run.wall / CLASS_SIZE for run in runs])


def _replayed(file: Path, _grader: Grader, learner: str, name: str, _submission: Submission) -> Result:
    result: Result = pickle.loads(file.read_bytes())
    return result.model_copy(update={"learner": learner, "name": name})


def _collect(folder: Path, out: Path, pool: Pool) -> Cost:
    """Send out the class, and store each result with its report."""
    grader = Grader(PROJECT, "bench", Sandbox("bubblewrap"), PROJECT.settings.limits)
    run = ClassRun(grader, out, Pages(PROJECT.course), True, build_rubric(PROJECT, PointOptions()))
    with open_download(folder / "class", out) as download, store.exclusive(out, PROJECT.name):
        started = time.perf_counter()
        accepted = sum(result.overall == "accept" for result, _ in run.results(download.learners, pool))
        seconds = time.perf_counter() - started
    assert accepted == CLASS_SIZE
    return Cost(seconds)
