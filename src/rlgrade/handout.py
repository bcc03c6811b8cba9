"""What learners get: the public half of the course, and the engine as a wheel."""

import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from rlgrade import __version__, store, workbook
from rlgrade.course import Project, project_names
from rlgrade.errors import UsageError

ROOT = "rlgrade-course"
# Named one by one, because an instructor's own attempt may lie beside them.
PROJECT_PARTS = ("README.md", "project.toml", "run.py", "checks", "probes", "tests", "lessons")
COURSE_PARTS = ("assessments", "projects/launch.py", "docs/learners.md", "handout/workbook*", "reports/*.*")
KINDS = {".py", ".md", ".toml", ".json", ".ipynb", ".html", ".css", ".js", ".txt"}


def write_handout(course: Path, out: Path) -> int:
    """Returns the number of files."""
    if not (course / "handout" / "README.md").is_file():
        raise UsageError("A handout is made from the instructors' copy of the course.")
    files = {name: (course / "handout" / name).read_bytes() for name in ("README.md", "Makefile")}
    patterns = list(COURSE_PARTS)
    for name in project_names(course):
        patterns += [f"learner_template/{name}", *(f"projects/{name}/{part}" for part in PROJECT_PARTS)]
        files[f"projects/{name}/{workbook.WORKBOOK}"] = workbook.generate(Project(course, name)).encode()
    files |= course_files(course, patterns)
    with tempfile.TemporaryDirectory(prefix="rlgrade-") as scratch:
        wheel = engine_wheel(scratch)
        files[wheel.name] = wheel.read_bytes()
    store.write_zip(out, {f"{ROOT}/{name}": content for name, content in files.items()})
    return len(files)


def course_files(course: Path, patterns: list[str]) -> dict[str, bytes]:
    return {f.relative_to(course).as_posix(): f.read_bytes() for pattern in patterns for f in _files(course, pattern)}


def _files(course: Path, pattern: str) -> Iterator[Path]:
    for part in course.glob(pattern):
        for file in part.rglob("*") if part.is_dir() else [part]:
            hidden = any(name.startswith(".") for name in file.relative_to(course).parts)
            if file.suffix in KINDS and file.is_file() and not hidden and not file.is_symlink():
                yield file


def engine_wheel(folder: str) -> Path:
    from hatchling.builders.wheel import WheelBuilder

    installed = metadata.metadata("rlgrade")
    requirements = [line.partition("; extra == ") for line in installed.get_all("Requires-Dist") or []]
    package = Path(__file__).parent
    sources = [file for file in package.rglob("*") if file.suffix in (".py", ".typed")]
    project = {
        "name": "rlgrade",
        "version": __version__,
        "requires-python": installed["Requires-Python"],
        "dependencies": [name for name, _, extra in requirements if not extra],
        "optional-dependencies": {"site": [name for name, _, extra in requirements if "site" in extra]},
        "scripts": {"rlgrade": "rlgrade.cli:main"},
    }
    include = {str(file): file.relative_to(package.parent).as_posix() for file in sources}
    config = {"project": project, "tool": {"hatch": {"build": {"targets": {"wheel": {"force-include": include}}}}}}
    (built,) = WheelBuilder(folder, config=config).build(directory=folder, versions=["standard"])
    return Path(built)
