"""What learners get: the public half of the course, and the engine as a wheel."""

import re
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from rlbase.errors import UsageError
from rlbase.files import write_zip
from rlbase.temporary import temporary_folder
from rlgrade import __version__
from rlgrade.course import layers, projects, shared_file
from rlgrade.judge.launch import BASE, KIT
from rlgrade.notebooks import workbook

ROOT = "rlgrade-course"
# Named one by one, because an instructor's own attempt may lie beside them.
GRADING_PARTS = ("README.md", "project.toml", "run.py", "install.py", "checks", "probes", "tests")
PROJECT_PARTS = (*GRADING_PARTS, "program", "examples", "lessons")
COURSE_PARTS = ["assessments", "docs/learners.md", "docs/cluster.md"]
SHARED_PARTS = ["projects/launch.py", "handout/workbook*", "reports/*.*"]
KINDS = {".py", ".md", ".toml", ".json", ".ipynb", ".html", ".css", ".js", ".txt"}
ENGINE_KINDS = {".py", ".sh", ".typed", ".html", ".css"}


def write_handout(course: Path, out: Path) -> int:
    """Returns the number of files."""
    if not (course / "reference").is_dir():
        raise UsageError("A handout is made from the instructors' copy of the course.")
    files = {"README.md": _readme(course), "Makefile": shared_file(course, "handout/Makefile").read_bytes()}
    for layer in reversed(layers(course)):
        files |= course_files(layer, SHARED_PARTS)
    patterns = list(COURSE_PARTS)
    for project in projects(course):
        folder = f"projects/{project.name}"
        patterns += [f"learner_template/{project.name}", f"docs/{project.name}.md"]
        patterns += [f"{folder}/{part}" for part in PROJECT_PARTS]
        files[f"{folder}/{workbook.WORKBOOK}"] = workbook.generate(project).encode()
    files |= course_files(course, patterns)
    files |= {name: _unlinked(name, files) for name in files if name.startswith("docs/")}
    with temporary_folder() as scratch:
        wheel = engine_wheel(str(scratch))
        files[wheel.name] = wheel.read_bytes()
    write_zip(out, {f"{ROOT}/{name}": content for name, content in files.items()})
    return len(files)


def _unlinked(page: str, files: dict[str, bytes]) -> bytes:
    """A link to a page of the manual that learners do not get becomes its words."""

    def kept(link: re.Match[bytes]) -> bytes:
        return link[0] if f"docs/{link[2].decode()}" in files else link[1] + b" (in the instructors' manual)"

    return re.sub(rb"\[([^]]+)\]\(([\w-]+\.md)(#[^)]*)?\)", kept, files[page])


def _readme(course: Path) -> bytes:
    if (own := course / "handout" / "README.md").is_file():
        return own.read_bytes()
    lines = ["# The course", "", "With Python 3.11 to 3.14, run `make setup`. Then start a project:", ""]
    for one in projects(course):
        lines.append(f"- [{one.settings.title}](projects/{one.name}/README.md): `.venv/bin/rlgrade start {one.name}`")
    return "\n".join([*lines, ""]).encode()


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
    packages = [BASE, Path(__file__).parents[1], KIT]
    sources = [file for package in packages for file in package.rglob("*") if file.suffix in ENGINE_KINDS]
    project = {
        "name": "rlgrade",
        "version": __version__,
        "requires-python": installed["Requires-Python"],
        "dependencies": [name for name, _, extra in requirements if not extra],
        "optional-dependencies": {
            wanted: [name for name, _, extra in requirements if extra.strip("'\"") == wanted]
            for wanted in installed.get_all("Provides-Extra") or []
            if wanted != "dev"
        },
        "scripts": {"rlgrade": "rlgrade.cli:main"},
    }
    include = {str(file): file.relative_to(BASE.parent).as_posix() for file in sources}
    config = {"project": project, "tool": {"hatch": {"build": {"targets": {"wheel": {"force-include": include}}}}}}
    (built,) = WheelBuilder(folder, config=config).build(directory=folder, versions=["standard"])
    return Path(built)
