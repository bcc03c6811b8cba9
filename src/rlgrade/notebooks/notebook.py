"""Notebooks as files: their cells, and their headings."""

import re

from pydantic import BaseModel, ValidationError

from rlbase.formats import explain


class Cell(BaseModel):
    """One cell of a notebook file. Its source is a text or a list of lines."""

    cell_type: str
    source: str | list[str] = ""


class Notebook(BaseModel):
    """The cells of a notebook file. Outputs and metadata are not read, so nothing in them can make it invalid."""

    cells: list[Cell]


def cells(notebook: bytes, kind: str = "code") -> dict[str, str]:
    """Return the text of each cell of one kind, by its place, such as "cell 3". Raises ValueError with the cause."""
    if not notebook.strip():
        raise ValueError("it is an empty file")
    try:
        found = Notebook.model_validate_json(notebook.decode("utf-8-sig")).cells
    except UnicodeDecodeError:
        raise ValueError("it is not saved as UTF-8") from None
    except ValidationError as error:
        if re.search(rb"^<{7} ", notebook, re.MULTILINE):
            raise ValueError("it has an unresolved merge conflict, at the line that starts with <<<<<<<") from None
        if re.search(rb'"worksheets"\s*:', notebook):
            raise ValueError("it is in the old format of version 3. Open it in Jupyter, and save it again") from None
        raise ValueError(explain(error)) from None
    return {f"cell {n}": "".join(cell.source) for n, cell in enumerate(found, start=1) if cell.cell_type == kind}


def headings(notebook: bytes) -> list[str]:
    """Return the text of each heading in a notebook's Markdown cells."""
    return re.findall(r"^#+ +(.+?) *$", "\n".join(cells(notebook, "markdown").values()), re.MULTILINE)
