"""The wrong and right solutions with which a project's checks are themselves tested."""

import ast
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from rlbase.errors import GraderError
from rlbase.formats import explain
from rlbase.source import parse_python
from rlgrade.course import MODEL, Project
from rlgrade.course.loading import location_of, read_toml
from rlgrade.exercises.slips import AuthorError
from rlgrade.judge.collection import all_checks, stage_checks
from rlgrade.notebooks.extraction import needed, statements


class Wrong(BaseModel):
    """The solution with one fault, made by replacing text. It must fail first at `stage`, in `check`.

    `mistake` is the name that it must be given. Without one, it must get none.
    """

    model_config = ConfigDict(extra="forbid")
    stage: int
    check: str
    mistake: str | None = None
    edits: list[tuple[str, str]]

    def source(self, project: Project) -> str:
        """Return the code of this wrong solution."""
        return edited(solution_source(project), self.edits)


def solution_source(project: Project) -> str:
    """Return the code of the model solution."""
    return (project.model_submission / MODEL).read_text("utf-8")


def edited(source: str, edits: list[tuple[str, str]]) -> str:
    """Return a text with each (old, new) replacement made. Raises GraderError unless each matches exactly once."""
    for old, new in edits:
        if source.count(old) != 1:
            raise GraderError(f"An edit should match once, and matches {source.count(old)} times: {old!r}")
        source = source.replace(old, new)
    return source


def wrong_variants(project: Project) -> dict[str, Wrong]:
    """Return the wrong solutions in the reference's wrong/ folder, by name."""
    stage_of = {
        check.name: stage
        for stage in range(1, len(project.settings.stages) + 1)
        for check in stage_checks(project, stage)
    }
    variants: dict[str, Wrong] = {}
    for file in sorted((project.reference / "wrong").glob("*.toml")):
        for name, fields in _entries(file, stage_of):
            try:
                if name in variants:
                    raise GraderError("Another wrong solution has this name.")
                variants[name] = Wrong.model_validate(fields)
                variants[name].source(project)
            except (ValidationError, GraderError) as error:
                problem = explain(error) if isinstance(error, ValidationError) else error
                raise AuthorError(location_of(file, name), f"{name}: {problem}") from None
    return variants


def right_variants(project: Project) -> dict[str, str]:
    """Return the code of each right solution in the reference's right/ folder, by name."""
    return {file.stem: file.read_text("utf-8") for file in sorted((project.reference / "right").glob("*.py"))}


def functions_touched(project: Project, source: str) -> set[str] | None:
    """Return the checked functions that may behave otherwise than the solution's, or None if any of them may.

    Every other function is built from the solution's own statements, and so are those that its checks rely on.
    """
    solution = solution_source(project)
    try:
        ours, theirs = _top_level(solution), _top_level(source)
    except SyntaxError:
        return None
    if not all(isinstance((ours | theirs)[key], ast.FunctionDef) for key in ours.keys() ^ theirs.keys()):
        return None
    subjects = [check.subject for check in all_checks(project)]
    functions = {subject.function for subject in subjects}
    touched = {name for name in functions if _code_behind(solution, name) != _code_behind(source, name)}
    # A subject comes after those that it relies on, so one pass finds them all.
    for subject in subjects:
        if any(str(other).partition("(")[0] in touched for other in (*subject.needs, *subject.may_use)):
            touched.add(subject.function)
    return touched or None


def first_stage_touched(project: Project, source: str) -> int:
    """Return the first stage with a function that may behave otherwise than the solution's."""
    touched = functions_touched(project, source) or set()
    for stage in range(1, len(project.settings.stages) + 1):
        if any(check.subject.function in touched for check in stage_checks(project, stage)):
            return stage
    return 1


def _entries(file: Path, stage_of: dict[str, int]) -> list[tuple[str, Any]]:
    """Return each variant's name and fields. A table is one variant, or holds those of the check that it names."""
    entries = []
    for title, table in read_toml(file).items():
        if not isinstance(table, dict) or "edits" in table:
            entries.append((title, table))
        elif title not in stage_of:
            raise AuthorError(location_of(file, title), f"There is no check named {title!r}.")
        else:
            where = {"stage": stage_of[title], "check": title}
            entries += [
                (name, where | fields if isinstance(fields, dict) else fields) for name, fields in table.items()
            ]
    return entries


def _top_level(source: str) -> dict[str, ast.stmt]:
    return {ast.dump(node): node for node in parse_python(source).body}


def _code_behind(source: str, function: str) -> list[str]:
    return [statement.text for statement in needed(_statements(source), [function])]


@cache
def _statements(source: str) -> Any:
    return statements({MODEL: source})
