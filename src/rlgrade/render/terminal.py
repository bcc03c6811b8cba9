"""What a learner reads in the terminal. The last line always says what to do next."""

import textwrap

from rlgrade.results import CriterionResult, Finding, Result, StageResult, printable

WIDTH = 110


def progress(step: StageResult | CriterionResult) -> str:
    if isinstance(step, CriterionResult):
        return _block(f"{step.title}: {step.verdict}", step.findings)
    count = f" ({len(step.checks)} checks)" if step.status == "pass" else ""
    status = "FAIL" if step.status == "fail" else step.status.replace("_", " ")
    return _block(f"Stage {step.stage}, {step.title}: {status}{count}", step.findings)


def after_check(stages: list[StageResult], total: int, file: str, brief: str) -> str:
    stuck = next((stage for stage in stages if stage.status != "pass"), None)
    if stuck:
        todo = "fix what stage {} reports" if stuck.status == "fail" else "write what stage {} lacks"
        return f"Next: {todo.format(stuck.stage)} in {printable(file)}, then run this with --stage {stuck.stage}."
    if len(stages) < total:
        return f"Next: write the functions of stage {len(stages) + 1}, then run this with --stage {len(stages) + 1}."
    return f"Next: every stage passes, which is not yet evidence. Go on to the assessment in {brief}."


def after_preview(result: Result, total: int) -> str:
    wrong_first = sorted(result.criteria.values(), key=lambda criterion: criterion.verdict != "inconsistent")
    if step := next((criterion.next_step for criterion in wrong_first if criterion.next_step), None):
        return f"Next: {step}"
    if len(result.criteria) < total:
        return "Next: this task is ready. When all are, run this once more without --task."
    return "Next: hand in the folder with its evidence.json. Your claims are answered; only grading judges them."


def _block(heading: str, findings: list[Finding]) -> str:
    lines = [line for finding in findings for line in finding.message.splitlines()]
    wrapped = [
        textwrap.fill(line, WIDTH, initial_indent="  ", subsequent_indent=" " * (14 if line[:1] == " " else 2))
        for line in lines
    ]
    return "\n".join([heading, *wrapped])
