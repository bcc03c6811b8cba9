"""The wrong and right solutions with which a project's checks are themselves tested."""

import tomllib

from pydantic import BaseModel, ConfigDict

from rlgrade.course import MODEL, Project
from rlgrade.errors import GraderError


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


def wrong_variants(project: Project) -> dict[str, Wrong]:
    files = sorted((project.reference / "wrong").glob("*.toml"))
    tables = [table for file in files for table in tomllib.loads(file.read_text("utf-8")).items()]
    return {name: Wrong.model_validate(table) for name, table in tables}


def right_variants(project: Project) -> dict[str, str]:
    return {file.stem: file.read_text("utf-8") for file in sorted((project.reference / "right").glob("*.py"))}
