"""What is shown in the terminal. For a learner, the last line always says what to do next."""

import shlex
import textwrap
from pathlib import Path
from typing import Any

from rlbase.formats import printable
from rlgrade.results import CriterionResult, Finding, Result, StageResult

WIDTH = 110
# A path that is broken over lines cannot be clicked or copied.
WHOLE: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}


def progress(step: StageResult | CriterionResult) -> str:
    if isinstance(step, CriterionResult):  # A stage's findings have been shown with the stage.
        notes = [Finding(message=note) for note in step.notes]
        return _block(f"{step.title}: {step.verdict}", notes + [f for f in step.findings if not f.check])
    count = f" ({len(step.checks)} check{'s' * (len(step.checks) != 1)})" if step.status == "pass" else ""
    status = "FAIL" if step.status == "fail" else step.status.replace("_", " ")
    return _block(f"Stage {step.stage}, {step.title}: {status}{count}", step.findings)


def after_check(stages: list[StageResult], total: int, file: str | None, brief: str) -> str:
    """Without a `file`, the learner is in a notebook."""
    where, again = (f" in {printable(file)}", "this with --stage {}") if file else ("", "rlgrade.check(stage={})")
    stuck = next((stage for stage in stages if stage.status != "pass"), None)
    if stuck:
        todo = "fix what stage {} reports" if stuck.status == "fail" else "write what stage {} lacks"
        cell = "" if file else "its cell and "
        return f"Next: {todo.format(stuck.stage)}{where}, then run {cell}{again.format(stuck.stage)}."
    if len(stages) < total:
        return f"Next: write the functions of stage {len(stages) + 1}, then run {again.format(len(stages) + 1)}."
    return f"Next: every stage passes, which is not yet evidence. Go on to the assessment in {brief}."


def after_preview(result: Result, total: int, in_notebook: bool = False, elsewhere: Path | None = None) -> str:
    """`elsewhere` is the submission's folder, if `pack` would not take it unasked."""
    wrong_first = sorted(result.criteria.values(), key=lambda criterion: criterion.verdict != "inconsistent")
    if step := next((criterion.next_step for criterion in wrong_first if criterion.next_step), None):
        return f"Next: {step}"
    if len(result.criteria) < total:
        again = "rlgrade.assess()" if in_notebook else "this without --task"
        return f"Next: this task is ready. When all are, run {again} once more."
    command = shlex.join(["rlgrade", "pack", result.project, *(["--submission", str(elsewhere)] if elsewhere else [])])
    pack = "save the notebook and run rlgrade.pack()" if in_notebook else f"run `{command}`"
    return f"Next: {pack}. Your claims are answered; only grading judges them."


def after_pack(gaps: int) -> str:
    if gaps:
        return "Next: deal with the lines marked !, preview and pack again. As it is, the zip would not be accepted."
    return "Next: hand in the zip. Nothing is missing or stale, and the last preview found nothing wrong."


def _block(heading: str, findings: list[Finding]) -> str:
    lines = [line for finding in findings for line in finding.message.splitlines()]
    wrapped = [
        textwrap.fill(line, WIDTH, initial_indent="  ", subsequent_indent=" " * (14 if line[:1] == " " else 2), **WHOLE)
        for line in lines
    ]
    return "\n".join([heading, *wrapped])
