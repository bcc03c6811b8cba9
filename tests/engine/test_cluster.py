"""Grading on a Dask cluster."""

import os
import pickle

import psutil
import pytest
from support import is_alive, results, until, write
from toy_support import ENVIRONMENT, PROJECT, REPORT, STAGE_ONE, copy_project, grade, start_grading

from rlbase.sandbox.backends import Sandbox, choose
from rlgrade.course import SUBMISSION_FILES
from rlgrade.gradebook.batch.cluster import grade_here
from rlgrade.gradebook.pages import Pages
from rlgrade.gradebook.store import with_decisions
from rlgrade.grading.fingerprint import fingerprint
from rlgrade.grading.grader import Grader
from rlgrade.intake import Submission

SLOW = {"a/report.md": REPORT, "slow/my_model.py": "import time\ntime.sleep(4)\n"}


def busy_worker(cluster):
    return next((worker for worker in cluster.workers if runs_a_submission(worker)), None)


def runs_a_submission(worker):
    try:
        return any("rlgrade.worker" in child.cmdline() for child in psutil.Process(worker.pid).children(True))
    except psutil.Error:
        return False


def timeless(out):
    return {name: result | {"graded_at": "", "seconds": 0} for name, result in results(out).items()}


def test_results_equal_the_local_ones_even_when_a_worker_is_killed(tmp_path, cluster):
    curious = f"open({str(PROJECT.reference / 'answers.toml')!r})"
    folder = write(
        tmp_path / "class", SLOW | {"one/my_model.py": STAGE_ONE, "curious/my_model.py": curious, "z.zip": ""}
    )
    cluster.add_workers(2, **ENVIRONMENT)
    with start_grading(folder, tmp_path / "remote", "--seed", 1, "--scheduler", cluster.address) as grader:
        busy = until(lambda: busy_worker(cluster), grader)
        sandboxed = psutil.Process(busy.pid).children(True)
        busy.kill()
        said = grader.stdout.read()
    assert grader.returncode == 0, said
    assert grade(folder, tmp_path / "local", "--seed", 1).returncode == 0
    assert timeless(tmp_path / "remote") == timeless(tmp_path / "local") and not any(map(is_alive, sandboxed))
    assert "Error" in results(tmp_path / "remote")["curious"]["stages"][0]["findings"][0]["message"]


def test_a_worker_draws_the_charts_and_sends_them_along(tmp_path, monkeypatch):
    monkeypatch.setenv("RLGRADE_COURSE", str(PROJECT.course))
    grader = Grader(PROJECT, "1", Sandbox(choose(None), (PROJECT.course,)), PROJECT.settings.limits)
    files = {name: (PROJECT.model_submission / name).read_bytes() for name in SUBMISSION_FILES}
    graded = grade_here(PROJECT.name, fingerprint(PROJECT), None, grader, "a", "a", Submission(files, files))
    received = pickle.loads(pickle.dumps(graded))
    monkeypatch.setattr("rlbase.pages.charts.data_uri", None)
    assert "data:image/svg+xml" in Pages(PROJECT.course).learner(with_decisions(tmp_path, received))
    assert "data:image" not in received.model_dump_json()


@pytest.mark.long
def test_without_its_scheduler_a_run_stops_clearly_and_resumes(tmp_path, cluster):
    folder, out = write(tmp_path / "class", SLOW), tmp_path / "out"
    cluster.add_workers(2, **ENVIRONMENT)
    impatient = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"}
    with start_grading(folder, out, "--scheduler", cluster.address, env=impatient) as grader:
        until(lambda: (out / "results/a.json").exists() and busy_worker(cluster), grader)
        cluster.scheduler.kill()
        said = grader.stdout.read()
    assert grader.returncode == 3 and f"{cluster.address} is gone" in said and "Traceback" not in said
    assert list(results(out)) == ["a"] and "1 of the results still stood" in grade(folder, out).stdout


def test_a_worker_with_another_course_is_refused(tmp_path, cluster):
    other = copy_project(tmp_path / "other")
    write(other.folder, {"checks/newer.py": ""})
    cluster.add_workers(1, RLGRADE_COURSE=str(other.course))
    done = grade(write(tmp_path / "class", SLOW), tmp_path / "out", "--scheduler", cluster.address)
    assert done.returncode == 2 and "another version of the course" in done.stderr and not results(tmp_path / "out")
