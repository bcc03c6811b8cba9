"""All that can change a verdict, apart from the submission, the seed and the limits."""

import hashlib
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

from rlgrade.course import Project
from rlgrade.sandbox.launch import KIT

DECIDING_PARTS = (
    "judge",
    "worker",
    "sandbox",
    "intake/submission.py",
    "intake/candidates.py",
    "intake/completeness.py",
    "intake/names.py",
    "grading.py",
    "settings.py",
    "extraction.py",
    "magics.py",
    "scopes.py",
    "notebook.py",
    "workbook.py",
)


@cache
def fingerprint(project: Project) -> dict[str, str]:
    """The same on every machine that has the same course and versions, wherever they are installed."""
    project.require(project.settings.libraries)
    parts = [Path(__file__).parent / part for part in DECIDING_PARTS]
    parts += [project.folder / "checks", project.probes, project.template, KIT]
    parts += [project.reference / "oracle", project.reference / "answers.toml"]
    digest = hashlib.sha256(project.settings.model_dump_json(include={"stages", "criteria", "task_seconds"}).encode())
    for part in parts:
        for file in sorted(part.rglob("*")) if part.is_dir() else [part]:
            hidden = any(name.startswith(".") for name in file.relative_to(part).parts)
            if file.suffix in (".py", ".toml", ".md") and not hidden:
                digest.update(hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).digest())
    versions = {library: metadata.version(library) for library in ("numpy", *project.settings.libraries)}
    return {"checks": digest.hexdigest()[:16], "python": "{}.{}".format(*sys.version_info), **versions}
