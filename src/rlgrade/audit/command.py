"""`rlgrade audit`."""

import secrets
import textwrap

from rlbase.formats import printable
from rlgrade.audit import requirements
from rlgrade.audit.bench import benches
from rlgrade.audit.mutants import mutants_are_caught
from rlgrade.audit.variants import wrong_variants
from rlgrade.course import Project


def audit(project: Project, jobs: int, seeds: int, mutants: bool) -> int:
    def progress(text: str) -> None:
        print(f"{text}\n", end="", flush=True)  # In one piece, since threads share the terminal.

    wrong = wrong_variants(project)
    project.require(project.settings.libraries)
    with benches(project, jobs) as pool:
        lines = [
            requirements.right_ones_pass(project, pool, progress),
            requirements.template_fails(project, pool),
            requirements.wrong_ones_fail(project, pool, wrong, progress),
            requirements.checks_can_fail(project, wrong),
            requirements.diagnoses_are_reached(project, wrong),
            requirements.hints_and_lessons_exist(project),
            requirements.recording_is_fresh(project),
            requirements.model_submission_is_accepted(project),
        ]
        if seeds:
            drawn = [secrets.token_hex(4) for _ in range(seeds)]
            lines.append(requirements.no_false_alarms(project, pool, drawn, progress))
        if mutants:
            lines.append(mutants_are_caught(project, pool, progress))
    print(f"\nAudit of {project.name}")
    for line in lines:
        count = f"{line.total - len(line.problems)} of {line.total}"
        print(f"{'FAIL' if line.problems else 'ok':<6}{count:>12}  {line.what}")
        for problem in line.problems:
            print(textwrap.indent(printable(problem), " " * 20))
    return int(any(line.problems for line in lines))
