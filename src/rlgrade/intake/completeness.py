"""How much of the work a file holds. Where several could be the one to grade, this decides."""

import ast
import re
from contextlib import suppress

from rlbase.source import parse_python
from rlgrade.assessment import claims
from rlgrade.assessment.evidence import read_evidence
from rlgrade.assessment.protocol import read_table, read_text
from rlgrade.course import ASSESSMENT, EVIDENCE, MODEL, PROTOCOL, REPORT, Project
from rlgrade.intake.names import is_notebook
from rlgrade.judge.failure import Failure
from rlgrade.notebooks import workbook
from rlgrade.notebooks.magics import UNPARSABLE
from rlgrade.worker.learner import outline


def completeness(project: Project, file: str, content: bytes) -> int:
    """Count the template's functions, predictions, claims or tasks that `content` has done, taken as `file`."""
    if file not in project.files:
        return 0
    if file in (MODEL, ASSESSMENT):
        return _functions_written(project, file, content)
    count = {PROTOCOL: _predictions_made, REPORT: _claims_answered, EVIDENCE: _tasks_with_evidence}[file]
    try:
        return count(project, content)
    except Failure:
        return 0


def model_completeness(project: Project, name: str, content: bytes) -> int:
    """Return the `completeness` of a file as the model. Of a notebook, the extracted model counts."""
    if is_notebook(name):
        try:
            content = workbook.extract(project, name, workbook.saved_cells(content)).files.get(MODEL, b"")
        except ValueError:
            return 0
    return completeness(project, MODEL, content)


def functions_defined(project: Project, file: str, content: bytes) -> int:
    """Count the template's functions that a script writes itself. One that only imports them has none."""
    wanted = workbook.to_write(project, file)
    content = content[: workbook.MAX_CODE_KB * 1024]
    try:
        written = outline([node for node in parse_python(content).body if isinstance(node, ast.FunctionDef)])
    except UNPARSABLE:
        return sum(bool(re.search(rb"^def +%s\b" % name.encode(), content, re.MULTILINE)) for name in wanted)
    return sum(written.get(name, False) for name in wanted)


def _functions_written(project: Project, file: str, content: bytes) -> int:
    """Count the template's functions that a script writes or imports."""
    try:
        parse_python(content[: workbook.MAX_CODE_KB * 1024])
    except UNPARSABLE:  # It is still the learner's work, and its error is what they need to hear.
        return max(1, functions_defined(project, file, content))
    return len(workbook.to_write(project, file)) - len(workbook.stubs(project, file, content))


def _predictions_made(project: Project, content: bytes) -> int:
    made = 0
    for name in project.settings.criteria:
        with suppress(Failure):
            made += bool(read_table({PROTOCOL: content}, name).get("prediction"))
    return made


def _claims_answered(project: Project, content: bytes) -> int:
    """Count one for each claim that is ticked, and one more for each that is fully answered."""
    if not (project.template / REPORT).is_file():
        return 0
    report = read_text({REPORT: content}, REPORT, claims.MAX_KB)
    judged = claims.judge_report((project.template / REPORT).read_text("utf-8"), report, None)
    return sum(bool(claim.choice) + (failure is None) for claim, failure in judged.values())


def _tasks_with_evidence(project: Project, content: bytes) -> int:
    return len(read_evidence({EVIDENCE: content}, project.name).tasks.keys() & project.settings.criteria.keys())
