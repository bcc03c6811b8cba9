"""Rewards are the same wherever episodes run."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import numpy as np
import psutil
import pytest
from dask_cluster import Cluster
from distributed import Client
from support import ROOT, until, write

import rlkit
from rlbase.errors import UsageError

POLICY = rlkit.from_arrays([([[0, 0, 0], [-0.2, 0.1, 0.3]], None)], rule="sampled")
evaluate = partial(rlkit.evaluate, POLICY, episodes=8, cache=False)


def start(folder, address, *flags):
    POLICY.save(folder / "policy")
    command = [sys.executable, "-m", "rlgrade", "evaluate", "policy", "--scheduler", address, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*command, *flags], cwd=folder, **pipes)


def busy_worker(cluster):
    return next((worker for worker in cluster.workers if psutil.Process(worker.pid).children()), None)


def wait_until_idle(cluster):
    """Wait for the sandboxes of the last evaluation to end, so that none is taken for one of the next."""
    sandboxes = [child for worker in cluster.workers for child in psutil.Process(worker.pid).children()]
    _, left = psutil.wait_procs(sandboxes, timeout=60)
    assert left == []


def test_one_job_several_and_dask_agree_and_a_lost_scheduler_is_reported(tmp_path, cluster, monkeypatch):
    with start(tmp_path, cluster.address, "--episodes", "8", "--no-cache") as waiting:
        assert any("Waiting for a worker" in line for line in waiting.stderr)
        cluster.add_workers(2)
        remote = json.loads(waiting.communicate()[0])
    one, several = (evaluate("corridor", jobs=jobs).model_dump(mode="json") for jobs in (1, 3))
    assert one | {"seconds": 0} == several | {"seconds": 0} == remote | {"seconds": 0}
    assert len(set(remote["rewards"])) > 2 and "none" not in remote["sandboxes"]

    with pytest.raises(UsageError, match="needs 4 observations"):
        evaluate("CartPole-v1", episodes=2, scheduler=cluster.address)
    wait_until_idle(cluster)

    write(tmp_path, {"slow.py": """import sys, time; time.sleep(0.3); print('{"reward": %s}' % sys.argv[4])"""})
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "2s")
    with start(tmp_path, cluster.address, "--env", "slow.py", "--episodes", "4", "--no-cache") as surviving:
        lost = until(lambda: busy_worker(cluster), surviving)
        lost.kill()
        cluster.workers.remove(lost)
        assert json.loads(surviving.communicate()[0])["rewards"] == one["seeds"][:4]
    wait_until_idle(cluster)
    with start(tmp_path, cluster.address, "--env", "slow.py", "--no-cache") as stranded:
        until(lambda: busy_worker(cluster), stranded)
        cluster.scheduler.kill()
        said = stranded.communicate()[1]
    assert stranded.returncode == 3 and f"{cluster.address} is gone" in said and "Traceback" not in said


def test_a_worker_with_another_runner_is_refused(tmp_path, cluster):
    other = shutil.copytree(ROOT / "src/rlkit", tmp_path / "other/rlkit")
    write(other, {"corridor.py": (other / "corridor.py").read_text("utf-8").replace("-0.01", "-0.02")})
    cluster.add_workers(1, PYTHONPATH=str(other.parent))
    with pytest.raises(UsageError, match=r"another version .* rlkit"):
        evaluate("corridor", scheduler=cluster.address)


def test_a_malformed_address_is_refused(tmp_path):
    with start(tmp_path, "tcp://127.0.0.1:port", "--no-cache") as refused:
        said = refused.communicate()[1]
    assert refused.returncode == 2 and "cannot be reached" in said and "Traceback" not in said


def test_the_weights_travel_once_and_a_job_that_kills_every_worker_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    large = rlkit.from_arrays(
        [(np.random.default_rng(0).normal(size=(100_000, 3)), None), (np.ones((2, 100_000)), None)]
    )
    with ExitStack() as stack:
        cluster = Cluster(stack, tmp_path)
        cluster.add_workers(1)
        evaluate_there = partial(rlkit.evaluate, scheduler=cluster.address, cache=False)
        assert evaluate_there(large, "corridor", 12).episodes == 12
        with Client(cluster.address) as client:
            sent = client.run_on_scheduler(
                lambda dask_scheduler: sum(comm.byte_count for comm in dask_scheduler.stream_comms.values())
            )
        assert 1 <= sent / sum(map(len, large.files.values())) < 2
        wait_until_idle(cluster)
        write(tmp_path, {"slow.py": "import time; time.sleep(30)"})
        with start(tmp_path, cluster.address, "--env", "slow.py", "--no-cache") as stranded:
            until(lambda: busy_worker(cluster), stranded).kill()
            said = stranded.communicate()[1]
    assert stranded.returncode == 3 and "Dask worker that took one of the jobs died" in said and "Traceback" not in said
