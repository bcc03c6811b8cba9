"""Workbooks, filled in and run in a real kernel."""

import re

import nbformat
from nbclient import NotebookClient
from support import write

from rlgrade.notebooks import workbook


def fresh(project):
    """Return a project's workbook as a learner first gets it."""
    return nbformat.reads(workbook.generate(project), as_version=4)


def solved(project):
    """Return the workbook with the model submission's function in each stub's cell, and its helpers in one more."""
    book = fresh(project)
    sources = [(project.model_submission / file).read_text("utf-8") for file in project.code_files]
    pieces = [piece for source in sources for piece in source.split("\n\n\n")]
    answers = {name: piece for piece in pieces for name in re.findall(r"^(?:def|class) (\w+)", piece, re.MULTILINE)}
    for cell in book.cells:
        if cell.cell_type == "code" and (name := re.match(r"(?:def|class) (\w+)", cell.source)):
            cell.source = answers.pop(name[1])
    heads = [piece for piece in pieces if piece.startswith('"""')]
    book.cells.insert(2, nbformat.v4.new_code_cell("\n\n".join([*heads, *answers.values()])))
    return book


def execute(book, folder):
    """Save a notebook, as its last section asks, and run it. Returns what each cell printed, by its source."""
    write(folder, {"workbook.ipynb": nbformat.writes(book)})
    NotebookClient(book, timeout=600, resources={"metadata": {"path": str(folder)}}).execute()
    return {cell.source: "".join(out.get("text", "") for out in cell.get("outputs", [])) for cell in book.cells}
