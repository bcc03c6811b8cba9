"""What each command does, once its arguments are parsed. Each returns the exit code."""

import secrets
import shutil
from collections import Counter
from pathlib import Path

from rlgrade import store
from rlgrade.course import MODEL, Project
from rlgrade.errors import GraderError, UsageError
from rlgrade.grading import Grader
from rlgrade.intake import find_learners
from rlgrade.judge.answers import Answers, Recorded, Recorder
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure
from rlgrade.judge.session import Session
from rlgrade.judge.stages import run_stages
from rlgrade.preview import preview
from rlgrade.render import terminal
from rlgrade.results import Batch, CriterionResult, StageReport, StageResult, printable
from rlgrade.sandbox.backends import Backend, Sandbox, choose


def start(project: Project) -> int:
    project.workspace.mkdir(parents=True, exist_ok=True)
    for source in sorted(filter(Path.is_file, project.template.iterdir())):
        target = project.workspace / source.name
        if target.exists() or target.is_symlink():
            print(f"Kept your {target}")
        else:
            shutil.copyfile(source, target)
            print(f"Created {target}")
    print(f"Next: read {project.folder / 'README.md'}, and write stage 1 in {MODEL}.")
    return 0


def check(project: Project, implementation: str | None, stage: str, report: Path | None) -> int:
    settings, file = project.settings, _implementation(project, implementation)
    numbers = {str(number): number for number in range(1, len(settings.stages) + 1)} | {"all": len(settings.stages)}
    if stage.lower() not in numbers:
        raise UsageError(f"--stage is one of {', '.join(numbers)}, not {stage!r}.")
    if report and (report.is_dir() or report.resolve() == file.resolve()):
        raise UsageError(f"--report {report} is a folder or the file being checked. Give a new file, such as out.json.")
    stages = []
    with Session(file.parent, project.folder / "probes", settings.limits, model=file.name) as session:
        run = Run(session, project.checks("inputs").Inputs(), Recorded(project))
        for result in run_stages(project, run, numbers[stage.lower()]):
            stages.append(result)
            _show(result)
    if report:
        store.save(report, StageReport(project=project.name, stages=stages))
    print(terminal.after_check(stages, len(settings.stages), file.name, settings.brief))
    return int(any(result.status != "pass" for result in stages))


def assess(project: Project, submission: Path, task: str | None) -> int:
    from rlgrade.render.pages import Pages

    names = list(project.settings.criteria)
    choices = {str(number): name for number, name in enumerate(names, start=1)} | {name: name for name in names}
    if task and task.lower() not in choices:
        raise UsageError(f"--task is a number from 1 to {len(names)} or one of {', '.join(names)}, not {task!r}.")
    result = preview(project, submission, [choices[task.lower()]] if task else names, Recorded(project), _show)
    store.write_atomically(submission / "preview.html", Pages(project.course).learner(result))
    print(*result.notes, f"Overall: {result.overall}. The report is in {submission / 'preview.html'}", sep="\n")
    print(terminal.after_preview(result, len(names)))
    return int(result.overall != "ready")


def verify_setup(project: Project, answers: Answers | None = None) -> int:
    settings = project.settings
    with Session(project.template, project.folder / "probes", settings.limits) as session:
        run = Run(session, None, answers or Recorded(project))
        try:
            seen = run.probe("environment", "starting the libraries")
            print("Set-up works: " + ", ".join(f"{name} {seen[name].text()}" for name in seen["names"].texts()))
            count = project.checks("brief").verify(run, (project.course / settings.brief).read_text("utf-8"))
        except Failure as failure:
            print(
                failure.finding().message, "Next: run `make setup`, and restore any course file you edited.", sep="\n"
            )
            return 1
    print(f"The {count} worked examples in {settings.brief} are right.")
    print(f"Next: do the tasks in {settings.brief}, then run this with --submission YOUR_FOLDER.")
    return 0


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


def record(project: Project, submission: Path) -> Recorder:
    """Note every question that the public checks put to the oracle, by previewing a complete submission."""
    recorder = Recorder(project)
    result = preview(project, submission, list(project.settings.criteria), recorder, _show)
    if result.overall != "ready" or verify_setup(project, recorder):
        raise GraderError("The model submission is not ready, so a recording would be incomplete.")
    return recorder


def _implementation(project: Project, choice: str | None) -> Path:
    if choice in ("starter", "solution"):
        return (project.template if choice == "starter" else project.model_submission) / MODEL
    file = Path(choice) if choice else project.workspace
    file = file / MODEL if file.is_dir() else file
    if not file.is_file():
        advice = "" if choice else f" Run `rlgrade start {project.name}` to create it, or give --implementation FILE."
        raise UsageError(f"There is no file {file}.{advice}")
    return file


def _show(step: StageResult | CriterionResult) -> None:
    print(terminal.progress(step), flush=True)
