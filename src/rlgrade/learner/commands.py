"""What a learner's commands do, in a terminal or a notebook. Each returns the exit code."""

from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from rlbase.errors import UsageError
from rlbase.files import write_atomically, write_zip
from rlbase.formats import printable
from rlgrade.assessment.editions import course_edition, draw_command
from rlgrade.assessment.evidence import source_digest
from rlgrade.course import MODEL, PROTOCOL, REPORT, Project, projects
from rlgrade.intake import own_submission
from rlgrade.intake.candidates import is_export
from rlgrade.judge.answers import Recorded
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure
from rlgrade.judge.launch import SpareWorker
from rlgrade.judge.session import Session
from rlgrade.learner import portability, terminal
from rlgrade.learner.checking import Checking
from rlgrade.learner.kept.last_run import LastRun
from rlgrade.learner.preview import preview, verify_brief
from rlgrade.learner.watching import keep_checking, python_files
from rlgrade.notebooks import workbook
from rlgrade.results import CriterionResult, StageReport, StageResult

Cells = dict[str, str]
# Stands for the file of the cells that a kernel has run.
KERNEL = Path("notebook")


def start(project: Project) -> int:
    """Copy the template and the workbook to the learner's folder, keeping any file that is there."""
    files = {file.name: file.read_bytes() for file in sorted(project.template.iterdir()) if file.is_file()}
    for name, content in (files | {workbook.WORKBOOK: workbook.generate(project).encode()}).items():
        target = project.workspace / name
        print(f"Created {target}" if _create(target, content) else f"Kept your {target}")
    if edition := course_edition(project.course):
        print(f"This is edition {edition}. Before the assessment, run `{draw_command(project)}`.")
    print(f"Next: read {project.folder / 'README.md'}, and write stage 1 in {MODEL} or in {workbook.WORKBOOK}.")
    return 0


def start_beside_notebook(project: Project, folder: Path) -> int:
    """Copy the template's protocol and report beside a notebook, keeping any file that is there."""
    for name in (PROTOCOL, REPORT):
        if name in project.files and _create(folder / name, (project.template / name).read_bytes()):
            print(f"Created {(folder / name).resolve()}")
    return 0


def check(
    project: Project,
    implementation: str | None,
    stage: str,
    report: Path | None,
    watch: bool = False,
    spare: SpareWorker | None = None,
    only: bool = False,
    fresh: bool = False,
    last_run: LastRun | None = None,
) -> int:
    """Run the public checks up to `stage`, or `only` those of that stage, once or after every save.

    With `fresh`, no earlier pass is kept. A run that can be repeated as it is goes into `last_run`.
    """
    file, stages = implementation_file(project, implementation), _stages(project, stage, only)
    if report and (report.is_dir() or report.resolve() == file.resolve()):
        raise UsageError(f"--report {report} is a folder or the file being checked. Give a new file, such as out.json.")

    def once(spares: list[SpareWorker]) -> int:
        file = implementation_file(project, implementation)
        return _check(project, session_for(project, file), file, stages, fresh, report, last_run, spares)

    with closing(spare or SpareWorker()) as first:
        return keep_checking(project, file, first, once) if watch else once([first])


def session_for(project: Project, file: Path) -> Session:
    """Return a session with an unconfined worker for a user's own model or notebook."""
    if file.suffix.lower() != ".ipynb" and not is_export(project, file.name, file.read_bytes()):
        return Session(file.parent, project.probes, project.settings.limits, model=file.name)
    try:
        cells = workbook.cells_of(file.name, file.read_bytes())
    except ValueError as error:
        raise UsageError(f"{file} cannot be read: {error}.") from None
    return _notebook_session(project, file, cells)


def check_cells(project: Project, cells: Cells, stage: str, only: bool = False, fresh: bool = False) -> int:
    """Run the public checks on the cells that a notebook's kernel has run."""
    session = _notebook_session(project, KERNEL, cells)
    return _check(project, session, KERNEL, _stages(project, stage, only), fresh)


def assess(
    project: Project,
    submission: Path,
    task: str | None,
    cells: Cells | None = None,
    grade_claims: bool = False,
    fresh: bool = False,
) -> int:
    """Make the evidence of one task or of all, and write the preview's page. `grade_claims` needs the key."""
    from rlgrade.gradebook.pages import Pages
    from rlgrade.learner import self_study
    from rlgrade.learner.earlier_previews import with_earlier_tasks

    key = self_study.key_for(project) if grade_claims else None
    names = list(project.settings.criteria)
    choices = {str(number): name for number, name in enumerate(names, start=1)} | {name: name for name in names}
    if task and task.lower() not in choices:
        raise UsageError(f"--task is a number from 1 to {len(names)} or one of {', '.join(names)}, not {task!r}.")
    chosen = [choices[task.lower()]] if task else names
    say = partial(print, flush=True)
    result = preview(project, submission, chosen, Recorded(project), show, cells, say, "fresh" if fresh else "keep")
    page = (submission / "preview.html").resolve()
    marks = self_study.marks_of(result, key) if key else {}
    shown = self_study.with_marks(with_earlier_tasks(project, submission, result, cells), marks)
    write_atomically(page, Pages(project.course).learner(shown))
    every_mark = [mark for some in marks.values() for mark in some]
    wrong = sum(not mark.is_right for mark in every_mark)
    if key:
        print(terminal.marked_claims([mark.text for mark in every_mark], wrong))
    print(*result.notes, f"{'This task' if task else 'Overall'}: {result.overall}. The report is in {page}", sep="\n")
    elsewhere = None if page.parent == project.workspace.resolve() else page.parent
    if wrong:
        print(f"Next: think again about the ticks that are wrong, change them in {REPORT}, and run this again.")
    elif key and result.overall == "ready":
        notes = project.settings.reviewer_notes
        print(f"Next: no machine reads your explanations, so compare them with {notes or 'the reasons above'}.")
    else:
        print(terminal.after_preview(result, len(names), cells is not None, elsewhere))
    return int(result.overall != "ready" or wrong > 0)


def pack(project: Project, folder: Path, out: Path | None, cells: Cells | None = None) -> int:
    """Zip a submission, and print what is missing or stale in it."""
    from rlgrade.learner import earlier_previews, packing

    out = out or folder / f"{project.name}.zip"
    if out.suffix.lower() != ".zip" or out.is_dir():
        raise UsageError(f"--out {out} should be a file whose name ends in .zip.")
    submission = own_submission(folder, project)
    gaps, files = packing.gaps(project, submission), packing.own_files(folder, submission)
    gaps += packing.unpacked_sources(project, submission, files)
    gaps = gaps or earlier_previews.not_ready(project, folder, submission)
    if cells is not None:
        run = own_submission(folder, project, cells).files
        if any(source_digest(run[f]) != source_digest(submission.files.get(f, b"")) for f in project.code_files):
            gaps.insert(0, "No notebook that is saved here has the code that you have run. Save it, and pack again.")
    for line in [*submission.notes, *portability.warnings(project, submission), *(f"! {gap}" for gap in gaps)]:
        print(printable(line))
    if not files:
        raise UsageError(f"{folder} holds nothing of yours to pack. Run `rlgrade start {project.name}`.")
    write_zip(out, files)
    print(printable(f"Packed {', '.join(sorted(files))} into {out.resolve()}"))
    print(terminal.after_pack(len(gaps)))
    return int(bool(gaps))


def verify_course(course: Path) -> int:
    """Verify the set-up of every project. Only the first one's libraries have to be installed yet."""
    codes: list[int] = []
    for project in projects(course):
        print(f"\n{project.name}" if codes else project.name)
        try:
            codes.append(verify_setup(project))
        except UsageError as lack:
            if not codes:
                raise
            print(lack)
    if not any(codes):
        print("\nNext: do the tasks in your project's brief, then run this with --submission YOUR_FOLDER.")
    return max(codes)


def project_of(course: Path, submission: Path) -> Project:
    """Return the project that a folder is named after, or else the one whose functions its code defines."""
    candidates = projects(course)
    if named := next((one for one in candidates if one.name == submission.resolve().name), None):
        return named
    cells = {MODEL: (submission / MODEL).read_text("utf-8-sig", "replace")} if (submission / MODEL).is_file() else {}
    for file in submission.glob("*.ipynb"):
        with suppress(ValueError, OSError):
            cells |= {f"{file.name} {place}": text for place, text in workbook.saved_cells(file.read_bytes()).items()}
    return workbook.likeliest(candidates, cells)


def verify_setup(project: Project) -> int:
    """Start a worker with the project's libraries, and check the brief's worked examples."""
    settings = project.settings
    project.require(settings.libraries)
    with Session(project.template, project.probes, settings.limits) as session:
        run = Run(session, None, Recorded(project))
        try:
            seen = run.probe("environment", "starting the libraries")
            print("Set-up works: " + ", ".join(f"{name} {seen[name].text()}" for name in seen["names"].texts()))
            count = verify_brief(project, run)
        except Failure as failure:
            print(failure.finding().message)
            print("Next: run `make setup`, and restore any course file you edited.")
            return 1
    if count:
        print(f"The {count} worked examples in {settings.brief} are right.")
    else:
        print(f"Its brief is {settings.brief}.")
    return 0


def show(step: StageResult | CriterionResult) -> None:
    """Print the result of a stage or of a criterion."""
    print(terminal.progress(step), flush=True)


def _check(
    project: Project,
    session: Session,
    file: Path,
    numbers: range,
    fresh: bool,
    report: Path | None = None,
    last_run: LastRun | None = None,
    spares: Sequence[SpareWorker] = (),
) -> int:
    stages = []
    with session:
        checking = Checking(project, session, Recorded(project), file, numbers, fresh)
        checking.use_spares(spares)
        for result in checking.results():
            stages.append(result)
            show(result)
    report_text = StageReport(project=project.name, stages=stages).model_dump_json(indent=1) + "\n"
    if report:
        write_atomically(report, report_text)
    settings = project.settings
    next_step = terminal.after_check(
        stages, len(settings.stages), None if file is KERNEL else file.name, settings.brief
    )
    print(*terminal.kept_checks(checking.kept, stages, file is KERNEL), next_step, sep="\n", flush=True)
    code = int(any(result.status != "pass" for result in stages))
    statuses = [status for stage in stages for status in stage.checks.values()]
    # If nothing passed, the file may be the template, and then the next run has to look at the workbook.
    is_repeatable = "pass" in statuses and "fail" not in statuses and isinstance(session.code, Path)
    if last_run and checking.inputs and is_repeatable and checking.is_unchanged():
        lines = [*map(terminal.progress, stages), *terminal.kept_checks(statuses.count("pass"), stages), next_step]
        last_run.keep(file.absolute(), checking.inputs.whole, "\n".join(lines), report_text, code)
    elif last_run:
        last_run.forget()
    return code


def _notebook_session(project: Project, file: Path, cells: Cells) -> Session:
    helpers = {path.relative_to(file.parent).as_posix(): path.read_bytes() for path in python_files(file.parent)}
    notebooks = {path.name: path.read_bytes() for path in file.parent.glob("*.ipynb") if path.is_file()}
    try:
        extracted = workbook.extract(project, file.name, cells, always=True, beside=helpers | notebooks)
    except ValueError as error:
        raise UsageError(f"{file} cannot be read: {error}.") from None
    session = Session(helpers | extracted.files, project.probes, project.settings.limits)
    session.places = extracted.places
    if any(b"google.colab" in code for code in extracted.files.values()):
        session.withheld = ["google"]  # Colab's own module works in its kernel alone.
    return session


def _create(target: Path, content: bytes) -> bool:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with target.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True


def _stages(project: Project, stage: str, only: bool) -> range:
    count = len(project.settings.stages)
    numbers = {str(number): number for number in range(1, count + 1)} | {"all": count}
    if stage.lower() not in numbers:
        raise UsageError(f"The stage is one of {', '.join(numbers)}, not {stage!r}.")
    last = numbers[stage.lower()]
    return range(last if only and stage.lower() != "all" else 1, last + 1)


def implementation_file(project: Project, choice: str | None) -> Path:
    """Return the file to check. For a folder, that is its model, or its workbook if the work is there."""
    if choice in ("starter", "solution"):
        return (project.template if choice == "starter" else project.model_submission) / MODEL
    file = Path(choice) if choice else project.workspace
    if file.is_dir():
        file, book = file / MODEL, file / workbook.WORKBOOK
        if book.is_file() and not (file.is_file() and workbook.holds_work(project, MODEL, file.read_bytes())):
            with suppress(ValueError):
                if MODEL in workbook.extract(project, book.name, workbook.saved_cells(book.read_bytes())).files:
                    return book
    if not file.is_file():
        advice = "" if choice else f" Run `rlgrade start {project.name}` to create it, or give --implementation FILE."
        raise UsageError(f"There is no file {file}.{advice}")
    return file
