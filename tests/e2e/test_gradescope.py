"""The real run_autograder, in a stand-in for /autograder. test_gradescope_setup.py runs setup.sh."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import zipfile
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import psutil
import pytest
from support import PROJECT as CORRIDOR
from support import copy_submission, new_environment, run, write
from toy_support import PROJECT, STAGE_ONE, rlgrade

pytestmark = pytest.mark.xdist_group("gradescope")
DEFAULT_MEMORY = 768 * 2**20


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    """The autograder of each course's first project."""
    folder = tmp_path_factory.mktemp("bundles")
    for project in (PROJECT, CORRIDOR):
        done = rlgrade("--course", project.course, "gradescope", folder / f"{project.name}.zip", "--points", "accept=5")
        assert done.returncode == 0, done.stderr
    return {project: folder / f"{project.name}.zip" for project in (PROJECT, CORRIDOR)}


@pytest.fixture(scope="module")
def image(bundles):
    """A folder whose `venv` has the engine's wheel, as after setup.sh."""
    with tempfile.TemporaryDirectory() as folder:  # Unlike pytest's own, it can be opened to another user.
        image = Path(folder)
        image.chmod(0o755)
        zipfile.ZipFile(bundles[PROJECT]).extractall(image / "source")
        new_environment(image / "venv", without=["torch"])
        run(image / "venv/bin/python", "-m", "pip", "install", "--no-index", *image.glob("source/*.whl"))
        yield image


@pytest.fixture
def root(request, image, bundles):
    """The image with a fresh autograder in it: the toy project's, unless the test names another."""
    for entry in image.iterdir():
        if entry.is_file():
            entry.unlink()
        elif entry.name != "venv":
            shutil.rmtree(entry)
    zipfile.ZipFile(bundles[getattr(request, "param", PROJECT)]).extractall(image / "source")
    shutil.copy(image / "source/run_autograder", image)
    return image


@contextmanager
def without_sandboxes(root):
    """Yield an environment in which neither sandbox works."""
    if os.geteuid():
        pytest.skip("Becoming another user takes root, as Gradescope's containers have.")
    (write(root / "bin", {"bwrap": "#!/bin/sh\nexit 1"}) / "bwrap").chmod(0o755)
    sandlock = next(root.glob("venv/lib/*/site-packages/sandlock"))
    aside = sandlock.rename(root / "venv/sandlock")
    try:
        yield os.environ | {"PATH": f"{root / 'bin'}:{os.environ['PATH']}"}
    finally:
        aside.rename(sandlock)


def autograde(root, environment=None):
    """The results, and the most memory that all the processes held together."""
    peak = 0
    with subprocess.Popen(["bash", root / "run_autograder"], env=environment) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                tree = [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]
                peak = max(peak, sum(one.memory_info().rss for one in tree))
            time.sleep(0.1)
    return json.loads((root / "results/results.json").read_text()), peak


@pytest.mark.parametrize("root", [CORRIDOR], indirect=True, ids=["corridor"])
@pytest.mark.parametrize("sandboxes", [True, False])
@pytest.mark.long
def test_the_model_submission_gets_every_point_within_the_default_memory(root, sandboxes):
    copy_submission(root / "submission")
    with nullcontext() if sandboxes else without_sandboxes(root) as environment:
        results, peak = autograde(root, environment)
    assert results["score"] == sum(test.get("max_score", 0) for test in results["tests"]) == 30
    assert (results["extra_data"]["sandbox"] != "unprivileged") == sandboxes
    assert DEFAULT_MEMORY / 8 < peak < DEFAULT_MEMORY
    assert {part["output_format"] for part in (results, *results["tests"])} == {"text"}


def test_an_unprivileged_submission_reaches_no_secret_no_result_and_no_network(root):
    key = root / "source/course/reference" / PROJECT.name / "answers.toml"
    earlier_results = write(root, {"submission_metadata.json": "{}"}) / "submission_metadata.json"
    attempts = [(str(file), "r") for file in (key, earlier_results, root / "submission/my_model.py")]
    attempts.append((str(root / "results/forged.json"), "w"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = f"""
import socket
for attempt in {attempts!r} + [None]:
    try:
        open(*attempt) if attempt else socket.socket().connect({listener.getsockname()!r})
    except PermissionError:
        continue
    raise SystemExit(attempt)
"""
        write(root / "submission", {"my_model.py": source + STAGE_ONE})
        with without_sandboxes(root) as environment:
            results, _ = autograde(root, environment)
    assert results["tests"][0]["status"] == "passed" and "unprivileged" in results["output"]
    assert "network" not in results["output"]


def test_a_failure_of_ours_has_no_score(root):
    write(root / "submission", {"notes.txt": ""})
    assert autograde(root)[0]["score"] == 0
    next(root.glob("source/course/reference/*/answers.toml")).unlink()
    results, _ = autograde(root)
    assert "score" not in results and "no zero" in results["output"]
