"""Grades ROOT/submission and writes ROOT/results/results.json."""

import json
import os
import secrets
import sys
import traceback
from pathlib import Path
from typing import Any

from rlgrade.course import Points, Project
from rlgrade.errors import UsageError
from rlgrade.export.points import Scale
from rlgrade.grading import Grader
from rlgrade.intake import Refused, read_submission
from rlgrade.results import Finding, Result
from rlgrade.sandbox.backends import Backend, Sandbox, choose
from rlgrade.store import write_atomically

FAILED = "The grader failed. That is no verdict on your work, and no zero. Ask your instructor to run it again."
PROVISIONAL = "An accept is provisional until a reviewer has read your explanations."
UNPRIVILEGED = "This container allows no sandbox, so your code ran as an unprivileged user."


def grade(root: Path, settings: dict[str, Any]) -> Result:
    project, private = Project(root / "source" / "course", settings["project"]), ("source", "submission", "results")
    limits = project.settings.limits.model_copy(update={"submission_seconds": settings["seconds"]})
    for name in private:  # All that keeps an unprivileged user out.
        (root / name).chmod(0o700)
    sandbox = Sandbox(_backend([root / name for name in private]), hidden=tuple(root / name for name in private))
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


def results_json(result: Result, settings: dict[str, Any]) -> dict[str, Any]:
    """Gradescope takes output for HTML unless it is told otherwise."""
    points, count = Points(**settings["points"]), len(result.criteria)
    scale = Scale(points, count, points.accept * count)

    def test(name: str, outcome: str, findings: list[Finding], last: str = "") -> dict[str, Any]:
        output = "\n\n".join(filter(None, [outcome.replace("_", " "), *(one.message for one in findings), last]))
        status = "passed" if outcome in ("pass", "accept") else "failed"
        return {"name": name, "status": status, "output": output, "output_format": "text", "visibility": "visible"}

    tests = [test(f"Stage {one.stage}: {one.title}", one.status, one.findings) for one in result.stages]
    for one in result.criteria.values():
        worth = {"score": scale.of(one.verdict), "max_score": points.accept, "visibility": settings["visibility"]}
        tests.append(test(one.title, one.verdict, [f for f in one.findings if not f.check], one.next_step) | worth)
    notes = [result.problem, *result.notes, PROVISIONAL, UNPRIVILEGED * (result.sandbox == "unprivileged")]
    return {
        "score": scale.total(result),
        "execution_time": round(result.seconds),
        "output": "\n".join(filter(None, notes)),
        "tests": [one | {"number": str(number)} for number, one in enumerate(tests, start=1)],
        "extra_data": {"schema": 1, "seed": result.seed, "sandbox": result.sandbox, "grader": result.grader},
    }


def main(root: Path) -> int:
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
