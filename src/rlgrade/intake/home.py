"""Which folder of an attempt holds the work."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath

from rlgrade.course import MODEL, SUBMISSION_FILES, Project
from rlgrade.intake.completeness import completeness, model_completeness
from rlgrade.intake.names import fits, is_notebook
from rlgrade.intake.nodes import Node, Refused

COURSE_FOLDERS = {"learner_template", "reference"}
MAX_COMPARED = 40
_SOUNDS_OLD = re.compile(r"\b(old|backup|bak|draft|archive|previous)\b", re.IGNORECASE)


def most_complete_first(files: dict[PurePosixPath, Node], project: Project) -> list[PurePosixPath]:
    """If several folders have a model or a notebook: the one to grade, and then those with other work in them."""
    models = [path for path in files if (fits(path.name, MODEL) or is_notebook(path.name)) and is_own(path, project)]
    if len({path.parent for path in models}) < 2:
        return []
    if len(models) > MAX_COMPARED:
        raise Refused(f"It holds more than the limit of {MAX_COMPARED} files that could be {MODEL}.")
    best: dict[PurePosixPath, tuple[int, bool, bytes]] = {}
    for path in models:
        content = files[path].read()
        if written := model_completeness(project, path.name, content):
            best[path.parent] = max(
                best.get(path.parent, (0, False, b"")), (written, not is_notebook(path.name), content)
            )

    def rank(folder: PurePosixPath) -> tuple[int, ...]:
        written, has_model_file, _ = best[folder]
        others = [name for name in SUBMISSION_FILES if name != MODEL and folder / name in files]
        the_rest = sum(completeness(project, name, files[folder / name].read()) for name in others)
        is_usual_place = not folder.parts or folder.name == project.name
        sounds_old = bool(_SOUNDS_OLD.search(str(folder).replace("_", " ")))
        return written, the_rest, has_model_file, is_usual_place, not sounds_old

    ranked = sorted(sorted(best), key=rank)[::-1]
    return ranked[:1] + [folder for folder in ranked[1:] if best[folder] != best[ranked[0]]]


def home_by_names(paths: list[PurePosixPath], project: str) -> PurePosixPath:
    """The folder that the files' names point to, which may lie in a parent folder or a whole copy of the course."""
    own = [path for path in paths if not COURSE_FOLDERS & set(path.parts)]
    for candidates in (own, paths):
        for is_sign in _signs_of_work():
            found = {path.parent: path for path in candidates if is_sign(path.name) and path.parent.name != "lessons"}
            likely = [home for home in found if not home.parts] or [home for home in found if home.name == project]
            if len(likely or found) == 1:
                return next(iter(likely or found))
            if found and is_sign is not _is_python:
                raise Refused(f"Several files could be the one to grade: {', '.join(map(str, found.values()))}.")
    return PurePosixPath()


def is_own(path: PurePosixPath, project: Project) -> bool:
    """Not so for the course's own files, or for work on another of its projects."""
    is_other_project = path.parent.parent.name == "projects" and path.parent.name != project.name
    return not (COURSE_FOLDERS & set(path.parts) or path.parent.name == "lessons" or is_other_project)


def _signs_of_work() -> Iterator[Callable[[str], bool]]:
    for file in SUBMISSION_FILES:
        yield file.__eq__
        yield partial(fits, wanted=file)
        if file == MODEL:
            yield is_notebook
    yield _is_python


def _is_python(name: str) -> bool:
    return name.endswith(".py")
