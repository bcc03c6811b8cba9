"""Grades ROOT/submission and writes ROOT/results/results.json."""

import json
import os
import secrets
import sys
import traceback
from pathlib import Path
from typing import Any

from rlbase.errors import UsageError
from rlbase.files import write_atomically
from rlbase.sandbox.backends import Backend, Sandbox, choose
from rlbase.sandbox.installed import installed_copies
from rlgrade.course import Project
from rlgrade.gradescope.results import results_json
from rlgrade.grading.grader import Grader
from rlgrade.intake import Refused, read_submission
from rlgrade.judge.withheld import withheld_modules
from rlgrade.results import Result

FAILED = "The grader failed. That is no verdict on your work, and no zero. Ask your instructor to run it again."
# All that a worker needs of the autograder's folder. The rest holds the key, the evidence and earlier results.
PUBLIC = ("venv", "python")


def grade(root: Path, settings: dict[str, Any]) -> Result:
    """Close the autograder's private files to the submission, and grade it with a new seed."""
    project = Project(root / "source" / "course", settings["project"])
    limits = project.settings.limits.model_copy(update={"submission_seconds": settings["seconds"]})
    private = [path for path in root.iterdir() if path.name not in PUBLIC]
    # The autograder's wheel has no rules, but a project's library may have brought a withheld one with it.
    solvers = installed_copies(withheld_modules(project.folder))
    private += [path for path in solvers if any(path.is_relative_to(root / name) for name in PUBLIC)]
    for path in private:  # All that keeps an unprivileged user out.
        path.chmod(path.stat().st_mode & 0o700)
    sandbox = Sandbox(_backend(private), hidden=tuple(private))
    grader = Grader(project, secrets.token_hex(16), sandbox, limits)
    try:
        return grader.grade("learner", "learner", read_submission((root / "submission").resolve(), project, limits))
    except Refused as cause:
        return grader.refusal("learner", "learner", str(cause))


def _backend(private: list[Path]) -> Backend:
    try:
        return choose(None)
    except UsageError:
        if sys.platform == "win32" or os.geteuid() or any(folder.stat().st_mode & 0o077 for folder in private):
            raise
        return choose("unprivileged")


def main(root: Path) -> int:
    """Grade, write results.json and return the exit code. A failure of ours gives no score."""
    (root / "results").mkdir(exist_ok=True)
    try:
        settings = json.loads((root / "source" / "settings.json").read_text("utf-8"))
        result = grade(root, settings)
        problem = result.problem if result.status == "error" else None
        results = {} if problem else results_json(result, settings)
    except Exception:
        problem = traceback.format_exc()
    if problem:
        print(problem, file=sys.stderr)
        results = {"output": FAILED}  # Without a score, Gradescope reports an error of the autograder.
    fixed = {"output_format": "text", "visibility": "visible", "stdout_visibility": "hidden"}
    write_atomically(root / "results" / "results.json", json.dumps(results | fixed, indent=1))
    return 3 if problem else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
