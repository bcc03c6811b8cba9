"""Grading on a Dask cluster. A job carries the submission's files, and a worker uses its own copy of the course."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from rlbase.errors import GraderError, UsageError
from rlbase.executors import cluster_workers, other_versions
from rlbase.sandbox.backends import Backend, Sandbox, choose
from rlgrade.course import Project, default_course
from rlgrade.gradebook.batch.pools import Pool
from rlgrade.grading.fingerprint import fingerprint
from rlgrade.grading.grader import Grader
from rlgrade.intake import Submission
from rlgrade.results import Result

_choose = cache(choose)


@contextmanager
def cluster_pool(address: str, project: Project, backend: Backend | None, say: Callable[[str], None]) -> Iterator[Pool]:
    """Yield a pool that grades on the Dask cluster at `address`, once all its workers are found fit."""
    requirements = project.name, fingerprint(project), backend
    with cluster_workers(address, partial(why_unfit, *requirements), say) as workers:
        yield Pool(workers.executor, workers.width, partial(grade_here, *requirements))


def why_unfit(name: str, wanted: dict[str, str], backend: Backend | None) -> str | None:
    """Return why this machine cannot grade the project `name` with the `wanted` fingerprint, or None if it can."""
    try:
        ours = fingerprint(Project(default_course(), name))
        _choose(backend)
    except UsageError as error:
        return str(error)
    return other_versions(ours, wanted)


def grade_here(
    name: str,
    wanted: dict[str, str],
    backend: Backend | None,
    sent: Grader,
    learner: str,
    learner_name: str,
    submission: Submission,
) -> Result:
    """Grade one submission on a cluster's worker, with the seed and limits of the grader that was `sent`."""
    if reason := why_unfit(name, wanted, backend):  # A worker can join after the first look.
        raise GraderError(f"A worker was refused. {reason}")
    project = Project(default_course(), name)
    sandbox = Sandbox(_choose(backend), (project.course, *sent.sandbox.hidden))
    return with_drawings(Grader(project, sent.seed, sandbox, sent.limits).grade(learner, learner_name, submission))


def with_drawings(result: Result) -> Result:
    """Draw a result's charts, and return it. That is most of a report's cost, and one process writes all reports."""
    for criterion in result.criteria.values():
        for chart in criterion.charts:
            _ = chart.drawing
    return result
