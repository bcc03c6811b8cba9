"""Which folder of an attempt holds the work."""

import operator
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from rlgrade.course import MODEL, SUBMISSION_FILES, Project
from rlgrade.intake.completeness import completeness, model_completeness
from rlgrade.intake.names import fits, is_notebook
from rlgrade.intake.nodes import Node, Refused

COURSE_FOLDERS = {"learner_template", "reference"}
MAX_COMPARED = 40
_SOUNDS_OLD = re.compile(r"\b(old|backup|bak|draft|archive|previous)\b", re.IGNORECASE)


class _Model(NamedTuple):
    """A file that could be the model. The fields are in the order in which two are compared."""

    functions_written: int
    is_script: bool
    content: bytes


def most_complete_first(files: dict[PurePosixPath, Node], project: Project) -> list[PurePosixPath]:
    """Return the folder to grade and then the others with different work, if several have a model or notebook.

    The list is empty if at most one folder has such a file, or if nothing is written in any.
    """
    models = [path for path in files if (fits(path.name, MODEL) or is_notebook(path.name)) and is_own(path, project)]
    if len({path.parent for path in models}) < 2:
        return []
    if len(models) > MAX_COMPARED:
        raise Refused(f"It holds more than the limit of {MAX_COMPARED} files that could be {MODEL}.")
    best: dict[PurePosixPath, _Model] = {}
    for path in models:
        content = files[path].read()
        if written := model_completeness(project, path.name, content):
            model = _Model(written, not is_notebook(path.name), content)
            best[path.parent] = max(model, best.get(path.parent, model))

    def rank(folder: PurePosixPath) -> tuple[int, ...]:
        model = best[folder]
        others = [name for name in SUBMISSION_FILES if name != MODEL and folder / name in files]
        the_rest = sum(completeness(project, name, files[folder / name].read()) for name in others)
        is_usual_place = not folder.parts or folder.name == project.name
        sounds_old = bool(_SOUNDS_OLD.search(str(folder).replace("_", " ")))
        return model.functions_written, the_rest, model.is_script, is_usual_place, not sounds_old

    ranked = sorted(sorted(best), key=rank)[::-1]
    return ranked[:1] + [folder for folder in ranked[1:] if best[folder] != best[ranked[0]]]


def home_by_names(paths: list[PurePosixPath], project: str) -> PurePosixPath:
    """Return the folder that holds the work, going by file names alone. Raises Refused if several could.

    It may lie inside other folders, or in a whole copy of the course.
    """
    own = [path for path in paths if not COURSE_FOLDERS & set(path.parts)]
    for candidates in (own, paths):
        for is_sign in _signs_of_work():
            found = {path.parent: path for path in candidates if is_sign(path.name) and path.parent.name != "lessons"}
            at_top = [home for home in found if not home.parts]
            named_after_project = [home for home in found if home.name == project]
            likeliest = at_top or named_after_project or list(found)
            if len(likeliest) == 1:
                return likeliest[0]
            if found and is_sign is not _is_python:
                raise Refused(f"Several files could be the one to grade: {', '.join(map(str, found.values()))}.")
    return PurePosixPath()


def is_own(path: PurePosixPath, project: Project) -> bool:
    """Return whether a file can be the learner's work on this project, and is not the course's or another's."""
    is_other_project = path.parent.parent.name == "projects" and path.parent.name != project.name
    return not (COURSE_FOLDERS & set(path.parts) or path.parent.name == "lessons" or is_other_project)


def _signs_of_work() -> Iterator[Callable[[str], bool]]:
    """Yield tests of a file's name that show its folder to hold the work, the strongest first."""
    for file in SUBMISSION_FILES:
        yield partial(operator.eq, file)
        yield partial(fits, wanted=file)
        if file == MODEL:
            yield is_notebook
    yield _is_python


def _is_python(name: str) -> bool:
    return name.endswith(".py")
