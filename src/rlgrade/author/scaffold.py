"""`rlgrade new`: a small working project for an author to change."""

import re
from pathlib import Path

from rlbase.errors import UsageError
from rlbase.files import write_atomically
from rlgrade.course import project_names

EXAMPLE = Path(__file__).with_name("example")
# Each file of the example, and where it goes in a course. They end in .txt so that no tool takes them for ours.
PLACES = {
    "project.toml.txt": "projects/{name}/project.toml",
    "README.md.txt": "projects/{name}/README.md",
    "exercises.py.txt": "reference/{name}/exercises.py",
    "my_model.py.txt": "reference/{name}/submission/my_model.py",
    "report.md.txt": "reference/{name}/submission/report.md",
}


def write_new_project(course: Path, name: str) -> list[Path]:
    """Write the example's files as the project `name`, and return their paths. Never overwrites."""
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name):
        raise UsageError(f"A project's name is small letters, digits and hyphens, as in my-project, and not {name!r}.")
    for folder in ("projects", "reference", "learner_template"):
        if (course / folder / name).exists():
            raise UsageError(f"{course / folder / name} exists already. Choose another name, or delete it.")
    fields = {"{title}": name.replace("-", " ").capitalize(), "{position}": str(len(project_names(course)) + 1)}
    written = []
    for source, place in PLACES.items():
        text = (EXAMPLE / source).read_text("utf-8")
        for field, value in fields.items():
            text = text.replace(field, value)
        written.append(course / place.format(name=name))
        write_atomically(written[-1], text)
    return written
