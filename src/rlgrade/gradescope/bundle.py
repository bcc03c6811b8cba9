"""`rlgrade gradescope`. The zip holds the reference, so it is for Gradescope's eyes alone."""

import json
from pathlib import Path

from rlbase.files import write_zip
from rlbase.temporary import temporary_folder
from rlgrade.course import Points, Project
from rlgrade.gradebook.points.rubric import build_rubric
from rlgrade.grading.fingerprint import fingerprint
from rlgrade.publish.handout import GRADING_PARTS, course_files, engine_wheel
from rlgrade.results import PointOptions, Rubric

# Gradescope copies this to /autograder, and runs it there.
RUN = """#!/usr/bin/env bash
set -euo pipefail
root="$(cd "$(dirname "$0")" && pwd)"
root="${root%/source}"
exec "$root/venv/bin/python" -P -m rlgrade.gradescope "$root"
"""


def write_autograder(project: Project, out: Path, points: Rubric | Points, seconds: float, visibility: str) -> None:
    """Zip an autograder that uses this machine's versions of Python and of the project's libraries."""
    rubric = (
        points if isinstance(points, Rubric) else build_rubric(project, PointOptions(per_verdict=points.model_dump()))
    )
    versions = fingerprint(project)
    # Without a build's label, such as +cpu, which not every index has.
    pins = "".join(f"{name}=={versions[name].partition('+')[0]}\n" for name in ("numpy", *project.settings.libraries))
    pins += f"--extra-index-url {index}\n" if (index := project.settings.package_index) else ""
    settings = {"project": project.name, "rubric": rubric.model_dump(), "seconds": seconds, "visibility": visibility}
    texts = {
        "setup.sh": Path(__file__).with_name("setup.sh").read_text("utf-8"),
        "run_autograder": RUN,
        "requirements.txt": pins,
        "python-version": versions["python"],
        "settings.json": json.dumps(settings),
    }
    files = {name: text.encode() for name, text in texts.items()}
    patterns = [f"projects/{project.name}/{part}" for part in GRADING_PARTS]
    patterns += [f"reference/{project.name}/{part}" for part in (project.oracle_path.name, "answers.toml")]
    patterns += [f"learner_template/{project.name}", "assessments/*.py"]
    files |= {f"course/{name}": content for name, content in course_files(project.course, patterns).items()}
    with temporary_folder() as scratch:
        wheel = engine_wheel(str(scratch))
        files[wheel.name] = wheel.read_bytes()
    write_zip(out, files)
