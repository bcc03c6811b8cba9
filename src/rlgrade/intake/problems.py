"""Why work that was handed in cannot be read. The learner and the instructor are both told."""

import re

from rlbase.files import Files
from rlbase.source import PARSING
from rlgrade.course import PROTOCOL, REPORT, Project
from rlgrade.intake.candidates import Candidates
from rlgrade.intake.names import is_notebook
from rlgrade.notebooks import notebook, workbook
from rlgrade.notebooks.magics import UNPARSABLE
from rlgrade.worker.importing import NotUtf8, is_utf8, parse


def problems_in(project: Project, candidates: Candidates, graded: Files) -> list[str]:
    """Return a line for each unreadable notebook, function in a text cell and file in a wrong encoding.

    `graded` are the files as the checks will get them.
    """
    found = [f"{name} cannot be read as a notebook: {cause}." for name, cause in candidates.unreadable.items()]
    for name in filter(is_notebook, candidates.notebooks):
        found += _functions_in_text_cells(project, name, graded)
    for name in candidates.names:
        if _has_wrong_encoding(name, graded[name]):
            found.append(f"{name} is not saved as UTF-8. Save it with that encoding.")
    return found


def _functions_in_text_cells(project: Project, name: str, graded: Files) -> list[str]:
    """Return a line for each unwritten function that a notebook has in a Markdown or raw cell.

    A cell that was turned into text is not run, so a function in it looks as if it had never been written.
    """
    unwritten = [
        function for file in project.code_files for function in workbook.stubs(project, file, graded.get(file))
    ]
    found = []
    for kind, label in (("markdown", "Markdown"), ("raw", "raw")):
        for place, text in notebook.cells(graded[name], kind).items():
            for function in re.findall(r"^def +(\w+)", text, re.MULTILINE):
                if function in unwritten:
                    unwritten.remove(function)
                    found.append(f"{name} has {function} in {place}, which is a {label} cell. Make it a code cell.")
    return found


def _has_wrong_encoding(name: str, content: bytes) -> bool:
    if name in (PROTOCOL, REPORT):
        return not is_utf8(content)
    if not name.endswith(".py") or is_utf8(content):
        return False
    try:
        with PARSING:
            parse(content[: workbook.MAX_CODE_KB * 1024], name)  # Python allows another encoding that is declared.
    except NotUtf8:
        return True
    except UNPARSABLE:
        pass
    return False
