"""Where jobs run: on this machine's cores, or on a Dask cluster."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from rlbase.errors import GraderError, UsageError

Say = Callable[[str], None]


@dataclass
class Workers:
    """An executor to submit jobs to. `width()` returns how many jobs it can run at once at the moment."""

    executor: Executor
    width: Callable[[], int]

    def share(self, value: Any) -> Any:
        """Return what to pass to jobs in place of a large argument that they all take.

        Local threads share memory, so here that is the value itself.
        """
        return value


@dataclass
class ClusterWorkers(Workers):
    """The workers of a Dask cluster, with the client that is connected to it."""

    client: Any

    def share(self, value: Any) -> Any:
        """Send a large argument to the cluster once, and return a future that jobs take in its place.

        It is the result of a task, and not scattered data, so that Dask can make it again when its worker dies.
        """
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(_itself, value, pure=False)


def _itself(value: Any) -> Any:
    return value


def jobs_for(wanted: int | None) -> int:
    """Return how many jobs to run at once: `wanted` if it is given, and otherwise one for each core, up to 8."""
    return wanted or min(os.cpu_count() or 1, 8)


def workers_at(
    scheduler: str | None, jobs: int | None, why_unfit: Callable[[], str | None], say: Say = print
) -> AbstractContextManager[Workers]:
    """Return a context manager for the Dask cluster at `scheduler`, or for local threads if there is none."""
    if scheduler:
        return cluster_workers(scheduler, why_unfit, say)
    return local_workers(jobs_for(jobs))


@contextmanager
def local_workers(jobs: int) -> Iterator[Workers]:
    """Yield a pool of `jobs` threads. An exception in the block cancels the jobs and kills their sandboxes."""
    from rlbase.sandbox.watchdog import CANCELLED

    with ThreadPoolExecutor(jobs) as executor:
        try:
            yield Workers(executor, lambda: jobs)
        except BaseException:
            CANCELLED.set()
            executor.shutdown(cancel_futures=True)
            CANCELLED.clear()
            raise


@contextmanager
def cluster_workers(address: str, why_unfit: Callable[[], str | None], say: Say) -> Iterator[Workers]:
    """Connect to the Dask scheduler at `address`, and yield its workers.

    `why_unfit` runs on each worker first, and any reason that it returns is raised as a UsageError. TLS and time-outs
    come from Dask's own configuration.
    """
    try:
        from distributed import Client, KilledWorker
        from distributed.comm.addressing import get_address_host_port
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise UsageError("--scheduler needs Dask: pip install 'rlgrade[cluster]'") from None

    for logger in ("distributed", "distributed.client"):  # They would bury our message in tracebacks.
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        get_address_host_port(address)  # A client with a malformed address would take a minute to close.
        client: Any = Client(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise UsageError(f"The Dask scheduler at {address} cannot be reached: {error}") from None
    with client:
        try:
            if not client.nthreads():
                say(f"Waiting for a worker to join {address}.")
                client.wait_for_workers(1)
            answers = client.run(why_unfit, on_error="return")
            if unfit := [f"  {worker}: {answer}" for worker, answer in answers.items() if answer]:
                raise UsageError("\n".join(["Nothing was run, because these workers are refused:", *unfit]))
            executor = client.get_executor(pure=False)
            yield ClusterWorkers(executor, width=lambda: 2 * sum(client.nthreads().values()), client=client)
        except KilledWorker:
            advice = "Their logs have the cause, which is often a lack of memory. The same command goes on from here."
            raise GraderError(f"Every Dask worker that took one of the jobs died. {advice}") from None
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise GraderError(f"The Dask scheduler at {address} is gone.") from None


def other_versions(ours: dict[str, str], wanted: dict[str, str]) -> str | None:
    """Return a sentence that lists where the versions in `ours` differ from `wanted`, or None if they agree."""
    differences = [f"{key} {ours.get(key)} against {wanted[key]}" for key in wanted if ours.get(key) != wanted[key]]
    if not differences:
        return None
    return f"It has another version of the course or its libraries: {', '.join(differences)}."
