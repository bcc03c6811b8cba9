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
    """`width` says how many jobs can run at once just now."""

    executor: Executor
    width: Callable[[], int]

    def share(self, value: Any) -> Any:
        """What to give jobs in place of a large argument that they all take."""
        return value


@dataclass
class ClusterWorkers(Workers):
    client: Any

    def share(self, value: Any) -> Any:
        """The result of a task, and not scattered data, so that Dask can make it again when its worker dies."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(_itself, value, pure=False)


def _itself(value: Any) -> Any:
    return value


def jobs_for(wanted: int | None) -> int:
    return wanted or min(os.cpu_count() or 1, 8)


def workers_at(
    scheduler: str | None, jobs: int | None, why_unfit: Callable[[], str | None], say: Say = print
) -> AbstractContextManager[Workers]:
    return cluster_workers(scheduler, why_unfit, say) if scheduler else local_workers(jobs_for(jobs))


@contextmanager
def local_workers(jobs: int) -> Iterator[Workers]:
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
    """`why_unfit` runs on each worker. TLS and time-outs come from Dask's own configuration."""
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
            yield ClusterWorkers(client.get_executor(pure=False), lambda: 2 * sum(client.nthreads().values()), client)
        except KilledWorker:
            advice = "Their logs have the cause, which is often a lack of memory. The same command goes on from here."
            raise GraderError(f"Every Dask worker that took one of the jobs died. {advice}") from None
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise GraderError(f"The Dask scheduler at {address} is gone.") from None


def other_versions(ours: dict[str, str], wanted: dict[str, str]) -> str | None:
    """Why a worker with `ours` would not give the results of one with `wanted`."""
    differences = [f"{key} {ours.get(key)} against {wanted[key]}" for key in wanted if ours.get(key) != wanted[key]]
    return f"It has another version of the course or its libraries: {', '.join(differences)}." if differences else None
