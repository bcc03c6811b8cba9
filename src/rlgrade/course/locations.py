"""Finding a course's folder, and the files that it shares with the built-in course."""

import os
import sys
from pathlib import Path

from rlbase.errors import UsageError
from rlbase.sandbox.backends import INSTALLED_COURSE

COURSE_VARIABLE = "RLGRADE_COURSE"


def default_course() -> Path:
    """Return the course that RLGRADE_COURSE names, or else the one that came with the engine.

    The handout's engine comes with none, so the current folder and its parents are searched too.
    """
    if named := os.environ.get(COURSE_VARIABLE):
        return course_in(Path(named))
    if course := next((place for place in _usual_places() if project_names(place)), None):
        return course
    raise UsageError("There is no course here. Run this inside the course's folder, or give --course DIR.")


def course_in(folder: Path) -> Path:
    """Return a course's full path. Raises UsageError if the folder holds no course."""
    if not project_names(folder):
        raise UsageError(f"{folder} is not a course: it has no projects/NAME/project.toml.")
    return folder.resolve()


def project_names(course: Path) -> list[str]:
    """Return the names of a course's projects, sorted."""
    return sorted(file.parent.name for file in course.glob("projects/*/project.toml"))


def layers(course: Path) -> list[Path]:
    """Return the folders that hold page templates and the workbook's text: the course, then the built-in one."""
    stock = next((place for place in _usual_places() if (place / "handout" / "workbook.md").is_file()), course)
    return list(dict.fromkeys([course, stock]))


def shared_file(course: Path, name: str) -> Path:
    """Return the course's own file of this name, or else the built-in course's."""
    return next((layer / name for layer in layers(course) if (layer / name).is_file()), course / name)


def _usual_places() -> list[Path]:
    package, here = Path(__file__).resolve().parents[1], Path.cwd()
    return [package.parent / INSTALLED_COURSE, package.parents[1], here, *here.parents, Path(sys.prefix).parent]
