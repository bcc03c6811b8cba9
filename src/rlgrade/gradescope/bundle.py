"""`rlgrade gradescope`. The zip holds the reference, so it is for Gradescope's eyes alone."""

import json
import tempfile
from pathlib import Path

from rlgrade import store
from rlgrade.course import Points, Project
from rlgrade.fingerprint import fingerprint
from rlgrade.handout import GRADING_PARTS, course_files, engine_wheel

# Gradescope runs this from /autograder, and the other from /autograder/source.
FIND_ROOT = """#!/usr/bin/env bash
set -euo pipefail
root="$(cd "$(dirname "$0")" && pwd)"
root="${root%/source}"
"""
SETUP = """umask 022
python=python3
if ! python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))'; then
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || python=python3.11
  apt-get update
  apt-get install -y "$python" "$python-venv"
fi
command -v bwrap || (apt-get update && apt-get install -y bubblewrap) || echo "Going on without bubblewrap."
"$python" -m venv "$root/venv"
"$root/venv/bin/pip" install --requirement "$root/source/requirements.txt" "$root"/source/rlgrade-*.whl
"""
RUN = 'exec "$root/venv/bin/python" -P -m rlgrade.gradescope "$root"\n'


def write_autograder(project: Project, out: Path, points: Points, seconds: float, visibility: str) -> None:
    versions = fingerprint(project)
    # Without a build's label, such as +cpu, which not every index has.
    pins = "".join(f"{name}=={versions[name].partition('+')[0]}\n" for name in ("numpy", *project.settings.libraries))
    pins += f"--extra-index-url {index}\n" if (index := project.settings.package_index) else ""
    settings = {"project": project.name, "points": points.model_dump(), "seconds": seconds, "visibility": visibility}
    texts = {"setup.sh": FIND_ROOT + SETUP, "run_autograder": FIND_ROOT + RUN, "requirements.txt": pins}
    files = {name: text.encode() for name, text in (texts | {"settings.json": json.dumps(settings)}).items()}
    patterns = [f"projects/{project.name}/{part}" for part in GRADING_PARTS]
    patterns += [f"reference/{project.name}/{part}" for part in ("oracle", "answers.toml")]
    patterns += [f"learner_template/{project.name}", "assessments/*.py"]
    files |= {f"course/{name}": content for name, content in course_files(project.course, patterns).items()}
    with tempfile.TemporaryDirectory(prefix="rlgrade-") as scratch:
        wheel = engine_wheel(scratch)
        files[wheel.name] = wheel.read_bytes()
    store.write_zip(out, files)
