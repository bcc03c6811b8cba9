"""Where submissions are graded. By default, that is on this machine's cores."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from rlgrade.grading import Grader
from rlgrade.intake import Submission
from rlgrade.results import Result
from rlgrade.sandbox.watchdog import CANCELLED


@dataclass
class Pool:
    """`width` says how many jobs can run at once just now."""

    executor: Executor
    width: Callable[[], int]
    job: Callable[[Grader, str, str, Submission], Result]

    def submit(self, grader: Grader, learner: str, name: str, submission: Submission) -> Future[Result]:
        return self.executor.submit(self.job, grader, learner, name, submission)


@contextmanager
def local_pool(jobs: int) -> Iterator[Pool]:
    with ThreadPoolExecutor(jobs) as executor:
        try:
            yield Pool(executor, lambda: jobs, Grader.grade)
        except BaseException:
            CANCELLED.set()
            executor.shutdown(cancel_futures=True)
            CANCELLED.clear()
            raise
