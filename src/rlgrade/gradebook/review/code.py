"""The learner's code for the reviewer's page: first the functions that matter to a criterion, then whole files."""

import ast
import re
from contextlib import suppress
from dataclasses import dataclass

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from rlbase.source import parse_python
from rlgrade.course import ASSESSMENT, MODEL
from rlgrade.intake import Submission
from rlgrade.notebooks.magics import UNPARSABLE
from rlgrade.results import Result, Rubric

MAX_FILES = 12
MAX_SHOWN_KB = 100


@dataclass
class Listing:
    """Some highlighted code. One that `is_at_fault` is shown open."""

    title: str
    html: Markup
    is_at_fault: bool


def stylesheet() -> Markup:
    """Return the CSS that colours the listings."""
    return Markup(HtmlFormatter().get_style_defs(".highlight"))  # type: ignore[no-untyped-call]


def listings(submission: Submission, result: Result, rubric: Rubric, criterion: str) -> list[Listing]:
    """Return the code to show for a criterion: its stages' failed functions, its task, and then each whole file."""
    sources = _sources(submission)
    worth = rubric.criteria[criterion]
    marked = _lines_in_findings(submission, result, criterion, sources)
    wanted = [(function, MODEL, True) for function in _failed_functions(result, rubric, worth.stage)]
    if worth.evidence is not None:
        task_is_at_fault = not wanted and not result.criteria[criterion].evidence_holds
        wanted.append((criterion, ASSESSMENT, task_is_at_fault))
    found = []
    for function, usual_file, is_at_fault in wanted:
        for file in sorted(sources, key=lambda name: name != usual_file):
            if span := _definition(sources[file], function):
                place = submission.place_of(file, span.start)
                found.append(Listing(f"{function}, in {place}", _html(sources[file], span, marked[file]), is_at_fault))
                break
    shows_the_fault = any(listing.is_at_fault for listing in found)
    for file, source in sources.items():
        whole = range(1, source.count("\n") + 2)
        is_at_fault = bool(marked[file]) and not shows_the_fault
        found.append(Listing(_title(submission, file), _html(source, whole, marked[file]), is_at_fault))
    return found


def _sources(submission: Submission) -> dict[str, str]:
    """Return the graded Python files as text, the model and the assessment first."""
    stand_ins = set(submission.origins.values()) - {MODEL, ASSESSMENT}
    names = [name for name in submission.files if name.endswith(".py") and name not in stand_ins]
    names.sort(key=lambda name: (name != MODEL, name != ASSESSMENT, name))
    # This text is only shown. The cut may split a character, and a file in a wrong encoding should still be readable.
    texts = {
        name: submission.files[name][: MAX_SHOWN_KB * 1024].decode("utf-8-sig", "replace") for name in names[:MAX_FILES]
    }
    return {name: text.replace("\r\n", "\n").replace("\r", "\n") for name, text in texts.items()}


def _title(submission: Submission, file: str) -> str:
    title = f"{file}, as taken from {submission.origins[file]}" if file in submission.origins else file
    return f"{title}, its first {MAX_SHOWN_KB} KB" if len(submission.files[file]) > MAX_SHOWN_KB * 1024 else title


def _failed_functions(result: Result, rubric: Rubric, last_stage: int) -> list[str]:
    """Return the names of the functions that failed a check in stages 1 to `last_stage`."""
    failed = []
    for stage, worth in zip(result.stages[:last_stage], rubric.stages, strict=False):
        for label, checks in worth.functions.items():
            if any(stage.checks.get(check) == "fail" for check in checks):
                failed.append(label.partition("(")[0])
    return list(dict.fromkeys(failed))


def _lines_in_findings(
    submission: Submission, result: Result, criterion: str, sources: dict[str, str]
) -> dict[str, set[int]]:
    """Return for each file, the lines at which the learner's code raised an exception."""
    in_files = {in_notebook: in_file for in_file, in_notebook in submission.places.items()}
    marked: dict[str, set[int]] = {file: set() for file in sources}
    for finding in result.criteria[criterion].findings:
        for place in re.findall(r"^ +At: +(.+?, line \d+)", finding.message, re.MULTILINE):
            file, _, line = in_files.get(place, place).rpartition(", line ")
            if file in marked:
                marked[file].add(int(line))
    return marked


def _definition(source: str, name: str) -> range | None:
    """Return the lines of the last top-level function or class of that name."""
    with suppress(*UNPARSABLE):
        for node in reversed(parse_python(source).body):
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name:
                first = min(part.lineno for part in [node, *node.decorator_list])
                return range(first, (node.end_lineno or first) + 1)
    return None


def _html(source: str, lines: range, marked: set[int]) -> Markup:
    """Return some lines highlighted and numbered, with those in `marked` emphasised. Pygments escapes the code."""
    code = "\n".join(source.split("\n")[lines.start - 1 : lines.stop - 1])
    emphasised = [line - lines.start + 1 for line in marked if line in lines]
    formatter = HtmlFormatter(linenos="inline", linenostart=lines.start, hl_lines=emphasised)
    return Markup(highlight(code, PythonLexer(stripnl=False), formatter))
