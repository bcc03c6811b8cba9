"""One learner's files, under the names that the checks expect."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from rlgrade import workbook
from rlgrade.course import ASSESSMENT, MODEL, SUBMISSION_FILES, Project
from rlgrade.errors import UsageError
from rlgrade.intake.names import fits, is_notebook
from rlgrade.intake.nodes import Node, Refused, on_disk
from rlgrade.intake.unpacking import Unpacked, unpack
from rlgrade.sandbox.launch import Files
from rlgrade.sandbox.limits import Limits

MAX_NOTEBOOKS = MAX_COPIES = 20


@dataclass
class Submission:
    """Files are named from the folder that holds the work. `files` adds what notebooks and renamed files stand for."""

    handed_in: Files
    files: Files
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notebook: str | None = None
    places: dict[str, str] = field(default_factory=dict)

    def stand_in(self, notebook: str, extracted: workbook.StandIn, names: list[str]) -> None:
        self.notebook, self.places = notebook, {k: v for k, v in extracted.places.items() if k.startswith(tuple(names))}
        self.files |= {name: extracted.files[name] for name in names}

    def digests(self) -> dict[str, str]:
        return {name: hashlib.sha256(self.handed_in[name]).hexdigest() for name in sorted(self.handed_in)}


def read_submission(source: Path | Node, project: Project, limits: Limits) -> Submission:
    root = on_disk(source) if isinstance(source, Path) else source
    return assemble(unpack(root, project, limits, search=True), project)


def assemble(unpacked: Unpacked, project: Project) -> Submission:
    submission = Submission(unpacked.files, dict(unpacked.files), unpacked.notes, unpacked.left_out)
    for file in SUBMISSION_FILES:
        _find_renamed(submission, project, file)
    _read_notebooks(submission, project)
    if MODEL not in submission.files:
        _find_model_by_content(submission, project)
    return submission


def own_submission(folder: Path, project: Project, cells: dict[str, str] | None = None) -> Submission:
    """A learner's folder, or that with the `cells` that a kernel has run. It runs in place, so names must be exact."""
    if not folder.is_dir():
        raise UsageError(f"There is no folder {folder}. Give the one that holds your work, or run `rlgrade start`.")
    try:
        unpacked = unpack(on_disk(folder.resolve()), project, project.settings.limits, search=False)
        submission = Submission(unpacked.files, dict(unpacked.files), unpacked.notes)
        _read_notebooks(submission, project)
        if cells is not None:
            names = _open_to_a_notebook(submission, project)
            submission.stand_in("notebook", workbook.extract(project, "notebook", cells, always=True), names)
    except (Refused, ValueError) as cause:
        raise UsageError(f"{folder.resolve()} would be refused at grading. {cause}") from None
    return submission


def _find_renamed(submission: Submission, project: Project, file: str) -> None:
    """A renamed file stands in for one that is missing or still the template. Between several, nothing is guessed."""

    def holds_work(content: bytes) -> bool:
        if file in (MODEL, ASSESSMENT):
            return workbook.holds_work(project, file, content)
        return not (project.template / file).is_file() or content != (project.template / file).read_bytes()

    files = submission.handed_in
    if not (renamed := [name for name in sorted(files) if name != file and fits(name, file)]):
        return
    if len(renamed) > MAX_COPIES:
        raise Refused(f"It holds more than the limit of {MAX_COPIES} files that could be {file}.")
    written = [name for name in renamed if holds_work(files[name])]
    if file in files and (holds_work(files[file]) or not written):
        submission.notes.append(f"{file} is graded, and not {', '.join(renamed)}.")
    elif len({files[name] for name in written or renamed}) == 1:
        chosen = (written or renamed)[0]
        submission.files[file] = files[chosen]
        submission.notes.append(f"{chosen} is graded as {file}.")
    elif file == MODEL:
        raise Refused(f"Several files could be the one to grade: {', '.join(written or renamed)}.")
    else:
        submission.problems.append(f"Several files could be {file}, so none is used: {', '.join(written or renamed)}.")


def _find_model_by_content(submission: Submission, project: Project) -> None:
    scripts = [name for name in submission.handed_in if name.endswith(".py") and "/" not in name][:MAX_COPIES]
    fitting = [
        n for n in scripts if not fits(n, ASSESSMENT) and workbook.holds_work(project, MODEL, submission.files[n])
    ]
    if len(fitting) == 1:
        submission.files[MODEL] = submission.files[fitting[0]]
        submission.notes.append(f"{fitting[0]} is graded as {MODEL}.")
    elif fitting:
        submission.problems.append(f"Several files could be {MODEL}, so none is used: {', '.join(fitting)}.")


def _open_to_a_notebook(submission: Submission, project: Project) -> list[str]:
    return [f for f in project.code_files if not workbook.holds_work(project, f, submission.files.get(f))]


def _read_notebooks(submission: Submission, project: Project) -> None:
    """A notebook stands in for a file that is missing or still the template, and never overrules written code."""
    notebooks = [name for name in submission.handed_in if is_notebook(name) and "/" not in name]
    worked: dict[str, workbook.StandIn] = {}
    if len(notebooks) > MAX_NOTEBOOKS:
        raise Refused(f"It holds more than the limit of {MAX_NOTEBOOKS} notebooks in one folder.")
    for name in notebooks:
        try:
            extracted = workbook.extract(project, name, workbook.saved_cells(submission.handed_in[name]))
            worked |= {name: extracted} if extracted.files else {}
        except ValueError as error:
            submission.problems.append(f"{name} cannot be read as a notebook: {error}.")
    vacant = _open_to_a_notebook(submission, project) if worked else []
    fitting = [name for name in worked if worked[name].files.keys() & set(vacant)]
    chosen = [workbook.WORKBOOK] if workbook.WORKBOOK in fitting else fitting
    if len(chosen) > 1:
        raise Refused(f"Several notebooks could be the one to grade: {', '.join(chosen)}.")
    for name, extracted in worked.items():
        used = [file for file in vacant if file in extracted.files and name in chosen]
        if used:
            submission.stand_in(name, extracted, used)
            submission.notes.append(f"{name} stands in for {' and '.join(used)}.")
        if unused := [file for file in extracted.files if file not in used]:
            submission.notes.append(f"{name} is not used for {' and '.join(unused)}: another file has that code.")
