"""The same jobs on a Dask cluster. A job carries its files, and a worker uses its own copy of the course."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from rlgrade.batch.pools import Pool
from rlgrade.course import Project, default_course
from rlgrade.errors import GraderError, UsageError
from rlgrade.fingerprint import fingerprint
from rlgrade.grading import Grader
from rlgrade.intake import Submission
from rlgrade.results import Result
from rlgrade.sandbox.backends import Backend, Sandbox, choose

_choose = cache(choose)


@contextmanager
def cluster_pool(address: str, project: Project, backend: Backend | None, say: Callable[[str], None]) -> Iterator[Pool]:
    """TLS and time-outs come from Dask's own configuration."""
    try:
        from distributed import Client
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise UsageError("--scheduler needs Dask: pip install 'rlgrade[cluster]'") from None

    for logger in ("distributed", "distributed.client"):  # They would bury our message in tracebacks.
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        client: Any = Client(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise UsageError(f"The Dask scheduler at {address} cannot be reached: {error}") from None
    with client:
        try:
            if not client.nthreads():
                say(f"Waiting for a worker to join {address}.")
                client.wait_for_workers(1)
            terms = project.name, fingerprint(project), backend
            answers = client.run(why_unfit, *terms, on_error="return")
            if unfit := [f"  {worker}: {answer}" for worker, answer in answers.items() if answer]:
                raise UsageError("\n".join(["Nothing was graded, because these workers are refused:", *unfit]))
            executor = client.get_executor(pure=False)
            yield Pool(executor, lambda: 2 * sum(client.nthreads().values()), partial(grade_here, *terms))
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise GraderError(f"The Dask scheduler at {address} is gone.") from None


def why_unfit(name: str, wanted: dict[str, str], backend: Backend | None) -> str | None:
    try:
        ours = fingerprint(Project(default_course(), name))
        _choose(backend)
    except UsageError as error:
        return str(error)
    differences = [f"{key} {ours.get(key)} against {wanted[key]}" for key in wanted if ours.get(key) != wanted[key]]
    return f"It has another version of the course or its libraries: {', '.join(differences)}." if differences else None


def grade_here(
    name: str,
    wanted: dict[str, str],
    backend: Backend | None,
    sent: Grader,
    learner: str,
    learner_name: str,
    submission: Submission,
) -> Result:
    if reason := why_unfit(name, wanted, backend):  # A worker can join after the first look.
        raise GraderError(f"A worker was refused. {reason}")
    project = Project(default_course(), name)
    sandbox = Sandbox(_choose(backend), (project.course, *sent.sandbox.hidden))
    return Grader(project, sent.seed, sandbox, sent.limits).grade(learner, learner_name, submission)
