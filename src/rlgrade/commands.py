"""What an instructor's commands do, once their arguments are parsed. Each returns the exit code."""

import secrets
from collections import Counter
from pathlib import Path

from rlgrade import store
from rlgrade.course import Project
from rlgrade.grading import Grader
from rlgrade.intake import find_learners
from rlgrade.results import Batch, printable
from rlgrade.sandbox.backends import Backend, Sandbox, choose


def grade(
    project: Project, path: Path, out: Path, jobs: int, seed: str | None, timeout: float | None, backend: Backend | None
) -> int:
    from rich.progress import MofNCompleteColumn, Progress

    from rlgrade.render.pages import Pages

    settings, pages = project.settings, Pages(project.course)
    project.oracle()  # Without the reference, stop here rather than give every learner an error.
    learners, others = find_learners(path, out)
    sandbox = Sandbox(choose(backend), hidden=(project.course, path.resolve(), out.resolve()))
    limits = settings.limits.model_copy(update={"submission_seconds": timeout} if timeout else {})
    titles = {name: criterion.title for name, criterion in settings.criteria.items()}
    batch = Batch(project=project.name, title=settings.title, criteria=titles, not_submissions=others)
    store.save_batch(out, batch)
    grader = Grader(project, secrets.token_hex(16) if seed is None else seed, sandbox, limits)
    counts: Counter[str] = Counter()
    remarks = [f"Not a folder, so not graded: {printable(name)}" for name in others]
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn()) as progress:
        bar = progress.add_task("Grading", total=len(learners))
        for result in grader.grade_all(learners, jobs):
            store.save_result(out, result)
            pages.write_learner(out, result)
            counts[str(result.overall) if result.status == "graded" else result.status] += 1
            if result.problem:
                remarks.append(f"{result.status.capitalize()}: {result.name}: {result.problem.splitlines()[-1]}")
            progress.advance(bar)
    pages.write_class(out, batch, store.load_results(out))
    tally = ", ".join(f"{count} {outcome.replace('_', ' ')}" for outcome, count in sorted(counts.items()))
    confinement = "WITHOUT a sandbox" if sandbox.backend == "none" else f"in {sandbox.backend}"
    print(f"{len(learners)} submission{'s' * (len(learners) != 1)}, run {confinement}: {tally}.", *remarks, sep="\n")
    if counts["error"]:
        print("An error is a failure of the grader and carries no verdict. Remove its cause and grade again.")
    print(f"Open {(out / 'index.html').resolve()}")
    return 3 if counts["error"] else 0


def report(course: Path, out: Path) -> int:
    from rlgrade.render.pages import Pages

    batch, pages = store.load_batch(out), Pages(course)
    for result in store.load_results(out):
        pages.write_learner(out, result)
    pages.write_class(out, batch, store.load_results(out))
    print(f"Open {(out / 'index.html').resolve()}")
    return 0
