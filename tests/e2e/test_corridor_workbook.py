"""The first project's workbook in a real kernel, with JAX's decorators and a class among its cells."""

import re

import nbformat
import pytest
from support import PROJECT, write
from workbook_support import execute, solved


@pytest.mark.long
def test_a_solved_workbook_is_ready_and_is_packed(tmp_path):
    book = solved(PROJECT)
    write(tmp_path, {name: (PROJECT.model_submission / name).read_bytes() for name in ("protocol.toml", "report.md")})
    # The last cells run every stage and task anyway.
    book.cells = [cell for cell in book.cells if not re.fullmatch(r"rlgrade\.\w+\((stage|task)=\d\)", cell.source)]
    book.cells.insert(-2, nbformat.v4.new_code_cell("experiment = train(updates=1)"))
    printed = execute(book, tmp_path)
    assert "Overall: ready" in printed["rlgrade.assess()"] and "hand in the zip" in printed["rlgrade.pack()"]
