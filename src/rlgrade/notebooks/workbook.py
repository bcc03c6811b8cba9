"""The workbook: a notebook made from the template, and the files that a notebook stands in for."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from rlbase.files import Files
from rlbase.source import parse_python
from rlgrade.course import ASSESSMENT, MODEL, PROTOCOL, REPORT, Project, shared_file
from rlgrade.notebooks import extraction, notebook
from rlgrade.worker.learner import outline

WORKBOOK = "workbook.ipynb"
MAX_CODE_KB = 512


@dataclass
class ExtractedCode:
    """The Python files extracted from a notebook. `places` gives each of their lines' place in the notebook."""

    files: Files = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)

    def places_of(self, file: str) -> dict[str, str]:
        """Return the places of one extracted file's lines."""
        return {line: place for line, place in self.places.items() if line.startswith(file)}


def template_names(project: Project, file: str) -> dict[str, bool]:
    """Return the functions and classes of one of the template's files, and whether each is written already."""
    body = parse_python((project.template / file).read_bytes()).body if file in project.files else []
    return outline([node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)])


def likeliest(candidates: list[Project], cells: dict[str, str]) -> Project:
    """Return the project whose template has most of the names that this code defines, and the first of equals."""
    defined = {name for statement in extraction.statements(cells) for name in statement.binds}
    return max(candidates, key=lambda project: len(defined & template_names(project, MODEL).keys()))


def stubs(project: Project, file: str, source: bytes | None) -> list[str]:
    """Return the template's functions that `source` has not written.

    Source that cannot be parsed, or has `import *`, may have written them all, so it has none.
    """
    try:
        names = outline(parse_python((source or b"")[: MAX_CODE_KB * 1024]).body)
    except extraction.UNPARSABLE:
        return []
    return [] if "*" in names else [name for name in to_write(project, file) if not names.get(name)]


def holds_work(project: Project, file: str, source: bytes | None) -> bool:
    """Return whether `source` has written at least one of the functions that the template leaves open."""
    return stubs(project, file, source) != to_write(project, file)


def to_write(project: Project, file: str) -> list[str]:
    """Return the functions that the template leaves to the learner."""
    return [name for name, given in template_names(project, file).items() if not given]


def saved_cells(content: bytes) -> dict[str, str]:
    """Return the code cells of a notebook file, by their places. Raises ValueError with the cause."""
    cells = notebook.cells(content)
    if sum(map(len, cells.values())) > MAX_CODE_KB * 1024:
        raise ValueError(f"its code is longer than the limit of {MAX_CODE_KB} KB")
    return cells


def cells_of(name: str, content: bytes) -> dict[str, str]:
    """Return the code of a notebook, or of a script as one cell. Raises ValueError with the cause."""
    if not name.lower().endswith(".py"):
        return saved_cells(content)
    if len(content) > MAX_CODE_KB * 1024:
        raise ValueError(f"its code is longer than the limit of {MAX_CODE_KB} KB")
    return {extraction.WHOLE_FILE: content.decode("utf-8-sig")}


def extract(
    project: Project, name: str, cells: dict[str, str], always: bool = False, beside: Mapping[str, bytes] | None = None
) -> ExtractedCode:
    """Extract my_model.py and assessment.py from the cells of the notebook `name`. Raises ValueError with the cause.

    A file in which the notebook has written nothing is left out, unless `always` is true. `beside` are the files that
    it may load with `%run`.
    """
    not_yet_run = dict(beside or {})

    def cells_run_by(argument: str) -> dict[str, str]:
        """Return the cells of a file that `%run` names. Each is read once, in case files run each other."""
        for file in (argument, f"{argument}.py"):
            if file in not_yet_run:
                with suppress(ValueError):
                    theirs = cells_of(file, not_yet_run.pop(file))
                    return {f"%run {file}, {place}".removesuffix(", "): text for place, text in theirs.items()}
        return {}

    exercises = [function for file in project.code_files for function in to_write(project, file)]
    found = extraction.without_leftovers(extraction.statements(cells, cells_run_by), exercises)
    result = ExtractedCode()
    for file in project.code_files:
        # The assessment imports the model's functions, so that a task that runs without the model cannot reach them.
        imported = [] if file == MODEL else list(template_names(project, MODEL))
        if always or extraction.written(found) & set(to_write(project, file)):
            kept = extraction.needed(found, template_names(project, file), imported)
            read = {one for statement in kept for one in statement.reads_now | statement.reads_later}
            used = [one for one in imported if one in read]
            head = [extraction.Statement("cell 1", 1, f"from {MODEL[:-3]} import {one}", set()) for one in used]
            result.files[file], places = extraction.module(head + kept, file, name)
            result.places |= places
    return result


def generate(project: Project) -> str:
    """Return the text of a project's workbook.ipynb: the template's code in cells, with a check after each stage."""
    from nbformat import v4, writes

    settings = project.settings
    cells: list[object] = []

    def text(source: str) -> None:
        cells.append(v4.new_markdown_cell(source, id=f"cell-{len(cells)}"))

    def code(source: str) -> None:
        cells.append(v4.new_code_cell(source, id=f"cell-{len(cells)}"))

    text(shared_file(project.course, "handout/workbook.md").read_text("utf-8").format(title=settings.title).strip())
    code(shared_file(project.course, "handout/workbook_setup.txt").read_text("utf-8").format(name=project.name).strip())
    _, head, *parts = _split(project, MODEL, r"^# Stage (\d+).*$")
    code(head)
    for number, part in zip(parts[::2], parts[1::2], strict=True):
        text(f"## Stage {number}: {settings.stages[int(number) - 1].title}")
        for definition in part.split("\n\n\n"):
            code(definition)
        code(f"rlgrade.check(stage={number})")
    if ASSESSMENT in project.files:
        about, head, *parts = _split(project, ASSESSMENT, r"^(?=def (\w+))")
        text(
            f"## The assessment\n\nRead [the brief](../../{settings.brief}). For each task, first fill in its table in "
            f"[{PROTOCOL}]({PROTOCOL}), and afterwards its claims in [{REPORT}]({REPORT}).\n\n{about}"
        )
        code(head)
        for name, definition in zip(parts[::2], parts[1::2], strict=True):
            code(definition)
            if name in settings.criteria:
                code(f"rlgrade.assess(task={list(settings.criteria).index(name) + 1})")
    text("## Hand in\n\nRun every task once more, **save this notebook**, and pack it.")
    code("rlgrade.assess()")
    code("rlgrade.pack()")
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return f"{writes(v4.new_notebook(cells=cells, metadata={'kernelspec': kernel}))}\n"


def _split(project: Project, file: str, pattern: str) -> list[str]:
    """Return a template's docstring, then its code as `re.split` divides it."""
    source = (project.template / file).read_text("utf-8")
    tree = parse_python(source)
    about = ast.get_docstring(tree) or ""
    docstring_lines = tree.body[0].end_lineno if about else 0
    rest = "\n".join(source.split("\n")[docstring_lines:])
    return [about, *(part.strip() for part in re.split(pattern, rest, flags=re.MULTILINE))]
