"""Synthetic submissions of known quality, for any project. They show whether its points rank work rightly."""

import re

from rlbase.files import Files
from rlgrade.assessment.claims import read_sections
from rlgrade.course import ASSESSMENT, MODEL, PROTOCOL, REPORT, Project

FILLER = "asdfasdfasdf"


def samples(project: Project) -> dict[str, Files]:
    """Return the files of five submissions, from the worst to the best."""
    return {
        "question-mark": {ASSESSMENT: b"?"},
        "junk": junk(project),
        "code-only": {MODEL: complete(project)[MODEL]},
        "two-wrong-ticks": complete(project) | {REPORT: with_wrong_ticks(project, 2).encode()},
        "complete": complete(project),
    }


def complete(project: Project) -> Files:
    """Return the model submission."""
    return {name: (project.model_submission / name).read_bytes() for name in project.files}


def junk(project: Project) -> Files:
    """Return a submission whose functions return 0 and whose explanations are filler, though each tick is right."""
    templates = {name: (project.template / name).read_text("utf-8") for name in project.code_files}
    files = {name: text.replace("raise NotImplementedError", "return 0") for name, text in templates.items()}
    report = (project.model_submission / REPORT).read_text("utf-8")
    files[REPORT] = re.sub(r"Explanation:.*?(?=^#|\Z)", f"Explanation: {FILLER}\n\n", report, flags=re.S | re.M)
    if PROTOCOL in project.files:
        files[PROTOCOL] = (project.model_submission / PROTOCOL).read_text("utf-8")
    return {name: text.encode() for name, text in files.items()}


def with_wrong_ticks(project: Project, count: int) -> str:
    """Return the model report with a wrong option ticked in its first `count` claims that have options."""
    report = (project.model_submission / REPORT).read_text("utf-8")
    claims = [section for section in read_sections(report).values() if len(section.options) > 1]
    for claim in claims[:count]:
        right, wrong = min(claim.ticked), min(claim.options.keys() - claim.ticked)
        for letter, before, after in ((right, "x", " "), (wrong, " ", "x")):
            option = f"({letter}) {claim.options[letter]}"
            report = report.replace(f"[{before}] {option}", f"[{after}] {option}", 1)
    return report
