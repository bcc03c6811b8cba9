"""The autograder's own setup.sh, with real downloads from the package index, and then its run_autograder."""

import json
import os
import platform
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from support import EPISODES, rlgrade, run, write

from rlgrade.audit.samples import samples

pytestmark = pytest.mark.downloads
VERSION = "{}.{}".format(*sys.version_info)


def test_setup_takes_the_instructors_python_from_uv_where_the_image_has_none_that_fits(tmp_path):
    assert rlgrade("gradescope", tmp_path / "autograder.zip", "--project", EPISODES.name).returncode == 0
    root = tmp_path / "autograder"
    zipfile.ZipFile(tmp_path / "autograder.zip").extractall(root / "source")
    # An image whose Python has pip and is a release candidate, as Ubuntu 22.04's 3.11 is.
    candidate = "import collections, sys\n"
    candidate += "Version = collections.namedtuple('Version', 'major minor micro releaselevel serial')\n"
    candidate += "sys.version_info = Version(*sys.version_info[:2], 0, 'candidate', 1)\n"
    script = f'#!/bin/sh\n[ "$1" = -c ] && exec {sys.executable} -c "{candidate}$2"\nexec {sys.executable} "$@"\n'
    for name in ("python3", f"python{VERSION}"):
        (write(tmp_path / "bin", {name: script}) / name).chmod(0o755)
    # uv downloads its Pythons from GitHub, which a test may not reach. So ours lies where uv would have put one.
    managed = f"cpython-{platform.python_version()}-linux-{platform.machine()}-gnu"
    (write(root / "python" / managed, {}) / "bin").symlink_to(Path(sys.base_prefix, "bin"))
    environment = os.environ | {"PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin", "UV_PYTHON_DOWNLOADS": "never"}
    run("bash", root / "source/setup.sh", env=environment)
    assert (root / "uv/bin/uv").exists()

    shutil.copy(root / "source/run_autograder", root)
    write(root / "submission", samples(EPISODES)["two-wrong-ticks"])
    run("bash", root / "run_autograder")
    results = json.loads((root / "results/results.json").read_text("utf-8"))
    assert (results["score"], results["extra_data"]["grader"]["python"]) == (94, VERSION)
