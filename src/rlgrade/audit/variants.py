"""The wrong and right solutions with which a project's checks are themselves tested."""

import ast
import tomllib

from pydantic import BaseModel, ConfigDict

from rlbase.errors import GraderError
from rlgrade.course import MODEL, Project
from rlgrade.judge.stages import stage_checks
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
        return edited((project.model_submission / MODEL).read_text("utf-8"), self.edits)


def edited(source: str, edits: list[tuple[str, str]]) -> str:
    for old, new in edits:
        if source.count(old) != 1:
            raise GraderError(f"An edit should match once, and matches {source.count(old)} times: {old!r}")
        source = source.replace(old, new)
    return source


def first_stage_touched(project: Project, source: str) -> int:
    """Before it, every function is built from the solution's own statements, and the solution is checked apart."""
    texts = (project.model_submission / MODEL).read_text("utf-8"), source
    versions = [statements({MODEL: text}) for text in texts]
    try:
        solution, variant = ({ast.dump(node): node for node in ast.parse(text).body} for text in texts)
    except SyntaxError:
        return 1
    if not all(isinstance((solution | variant)[key], ast.FunctionDef) for key in solution.keys() ^ variant.keys()):
        return 1
    for stage in range(1, len(project.settings.stages) + 1):
        functions = [check.subject.function for check in stage_checks(project, stage)]
        ours, theirs = ([ast.dump(ast.parse(one.text)) for one in needed(found, functions)] for found in versions)
        if ours != theirs:
            return stage
    return 1


def wrong_variants(project: Project) -> dict[str, Wrong]:
    files = sorted((project.reference / "wrong").glob("*.toml"))
    tables = [table for file in files for table in tomllib.loads(file.read_text("utf-8")).items()]
    return {name: Wrong.model_validate(table) for name, table in tables}


def right_variants(project: Project) -> dict[str, str]:
    return {file.stem: file.read_text("utf-8") for file in sorted((project.reference / "right").glob("*.py"))}
