"""A digest of all that can change a project's verdicts, apart from the submission, the seed and the limits."""

import hashlib
import sys
import threading
from functools import cache
from importlib import metadata
from pathlib import Path

from rlbase.errors import GraderError
from rlgrade.course import Project
from rlgrade.grading.dependencies import PACKAGES_FOLDER, modules_imported_by, summary_of

# Where grading starts, and the modules that it starts or imports by name. All that they import counts too.
ENTRY_POINTS = (
    "rlgrade/grading/grader.py",
    "rlgrade/worker/__main__.py",
    "rlgrade/worker/exercises/with_jax.py",
    "rlgrade/worker/exercises/with_numpy.py",
    "rlgrade/worker/exercises/with_torch.py",
    "rlgrade/worker/stock_probes/for_jax/__init__.py",
    "rlbase/sandbox/offline_launcher.py",
    "rlbase/sandbox/sandlock_launcher.py",
)
HASHED_KINDS = (".py", ".toml", ".md", ".safetensors")
# The first jobs of a batch ask at the same time, and each would do all of the work.
_ONE_AT_A_TIME = threading.Lock()


def fingerprint(project: Project) -> dict[str, str]:
    """Return the digest of the checks, and the versions of Python and of the libraries that they run on.

    It is the same wherever the course is installed. Comments, docstrings and layout do not change it.
    """
    with _ONE_AT_A_TIME:
        return _fingerprint(project)


@cache
def _fingerprint(project: Project) -> dict[str, str]:
    project.require(project.settings.libraries)
    deciding_settings = project.settings.model_dump_json(include={"stages", "criteria", "task_seconds", "withheld"})
    digest = hashlib.sha256(deciding_settings.encode())
    for file in deciding_files(project):
        digest.update(_file_digest(file))
    versions = {library: metadata.version(library) for library in ("numpy", *project.settings.libraries)}
    return {"checks": digest.hexdigest()[:16], "python": "{}.{}".format(*sys.version_info), **versions}


def deciding_files(project: Project) -> list[Path]:
    """Return the project's files that grading reads, and then the modules of ours that grading imports."""
    entry_points = [PACKAGES_FOLDER / name for name in ENTRY_POINTS]
    project_parts = project.grading_parts
    if missing := [part for part in (*entry_points, *project_parts) if not part.exists()]:
        raise GraderError(f"{missing[0]} is missing, and grading depends on it.")
    project_files = [file for part in project_parts for file in _files_in(part)]
    python_files = [file for file in project_files if file.suffix == ".py"]
    return project_files + sorted({*entry_points, *modules_imported_by([*entry_points, *python_files])})


def _files_in(part: Path) -> list[Path]:
    files = sorted(part.rglob("*")) if part.is_dir() else [part]
    visible = [file for file in files if not any(name.startswith(".") for name in file.relative_to(part).parts)]
    return [file for file in visible if file.suffix in HASHED_KINDS]


def _file_digest(file: Path) -> bytes:
    if file.suffix == ".py":
        return summary_of(file).digest
    content = file.read_bytes()
    if file.suffix != ".safetensors":
        content = content.replace(b"\r\n", b"\n")
    return hashlib.sha256(content).digest()
