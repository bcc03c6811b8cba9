"""Where submissions are graded. By default, that is on this machine's cores."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from rlbase.executors import Workers, local_workers
from rlgrade.grading.grader import Grader
from rlgrade.intake import Submission
from rlgrade.results import Result


@dataclass
class Pool(Workers):
    """Workers that grade submissions. `job` is the function that a worker runs for each one."""

    job: Callable[[Grader, str, str, Submission], Result]

    def submit(self, grader: Grader, learner: str, name: str, submission: Submission) -> Future[Result]:
        """Start grading a submission, and return the future of its result."""
        return self.executor.submit(self.job, grader, learner, name, submission)


@contextmanager
def local_pool(jobs: int) -> Iterator[Pool]:
    """Yield a pool that grades `jobs` submissions at once on this machine."""
    with local_workers(jobs) as workers:
        yield Pool(workers.executor, workers.width, Grader.grade)
