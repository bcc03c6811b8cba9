"""From a folder of learners' folders to submissions, within the stated limits. Nothing here changes its input."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from rlgrade import workbook
from rlgrade.course import ASSESSMENT, MODEL, SUBMISSION_FILES, Project
from rlgrade.errors import UsageError
from rlgrade.sandbox.limits import MB, Limits
from rlgrade.sandbox.process import Files

MAX_FOLDER_DEPTH = 24
MAX_NOTEBOOKS = 20
CLUTTER = {".venv", ".git", "__MACOSX", ".ipynb_checkpoints", "__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini"}
CLUTTER |= {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", "node_modules"}
COURSE_FOLDERS = {"learner_template", "reference"}


class Refused(Exception):
    """The submission is not run at all. The text gives the cause."""


@dataclass
class Submission:
    """Files are named from the folder that holds the work. `files` has what a `notebook` stands in for as well."""

    handed_in: Files
    files: Files
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notebook: str | None = None
    places: dict[str, str] = field(default_factory=dict)

    def stand_in(self, notebook: str, extracted: workbook.StandIn, names: list[str]) -> None:
        self.notebook, self.places = notebook, {k: v for k, v in extracted.places.items() if k.startswith(tuple(names))}
        self.files |= {name: extracted.files[name] for name in names}


def find_learners(path: Path, out: Path) -> tuple[dict[str, Path], list[str]]:
    """Each learner's folder by id, and the names of whatever else lies in `path`."""
    if not path.is_dir():
        raise UsageError(f"{path} is not a folder. Give a folder that holds one folder per learner.")
    if (path / MODEL).exists():
        raise UsageError(f"{path} is one submission. Give the folder that holds one folder per learner.")
    entries = [entry for entry in sorted(path.iterdir()) if not _is_clutter(entry) and entry.resolve() != out.resolve()]
    folders = [entry for entry in entries if entry.is_symlink() or entry.is_dir()]
    if not folders:
        raise UsageError(f"{path} holds no folders. Give each learner one, and unpack any archives into them.")
    if path.resolve() == out.resolve() or any(path.resolve() / f.name in out.resolve().parents for f in folders):
        raise UsageError(f"--out {out} would put results among the submissions. Choose another folder.")
    spellings = Counter(_folded(folder.name) for folder in folders)
    learners = {learner_id(folder.name, spellings[_folded(folder.name)] == 1): folder for folder in folders}
    return learners, [entry.name for entry in entries if entry not in folders]


def read_submission(folder: Path, project: Project, limits: Limits) -> Submission:
    if folder.is_symlink():
        raise Refused("The submission is a symbolic link, and links are not followed. Hand in the folder itself.")
    names = _list_files(folder, limits)
    home = _home(names, project.name)
    files = {name.relative_to(home).as_posix(): (folder / name).read_bytes() for name in names if home in name.parents}
    submission = Submission(files, dict(files), [f"The submission was found in {home}/."] if home.parts else [])
    _read_notebooks(submission, project)
    return submission


def own_submission(folder: Path, project: Project, cells: dict[str, str] | None = None) -> Submission:
    """A learner's folder as grading would read it, or with the `cells` that a kernel has run for its notebook."""
    if not folder.is_dir():
        raise UsageError(f"There is no folder {folder}. Give the one that holds your work, or run `rlgrade start`.")
    try:
        submission = read_submission(folder.resolve(), project, project.settings.limits)
        if cells is not None:
            names = _open_to_a_notebook(submission, project)
            submission.stand_in("notebook", workbook.extract(project, "notebook", cells, always=True), names)
    except (Refused, ValueError) as cause:
        raise UsageError(f"{folder.resolve()} would be refused at grading. {cause}") from None
    return submission


def _open_to_a_notebook(submission: Submission, project: Project) -> list[str]:
    return [f for f in (MODEL, ASSESSMENT) if not workbook.holds_work(project, f, submission.handed_in.get(f))]


def _read_notebooks(submission: Submission, project: Project) -> None:
    """A notebook stands in for a file that is missing or still the template, and never overrules written code."""
    notebooks = [name for name in submission.handed_in if name.lower().endswith(".ipynb") and "/" not in name]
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


def _list_files(folder: Path, limits: Limits) -> list[PurePosixPath]:
    names: list[PurePosixPath] = []
    pending, count, size = [PurePosixPath()], 0, 0
    while pending:
        parent = pending.pop()
        with os.scandir(folder / parent) as entries:
            for entry in entries:
                name, count = parent / entry.name, count + 1
                if count > limits.submission_files:
                    raise Refused(f"It holds more than the limit of {limits.submission_files} files and folders.")
                if _is_clutter(folder / name):
                    continue
                if entry.is_symlink() or not (entry.is_dir() or entry.is_file()):
                    kind = "a symbolic link" if entry.is_symlink() else "not an ordinary file"
                    raise Refused(f"{name} is {kind}. Hand in ordinary files and folders only.")
                if len(name.parts) > MAX_FOLDER_DEPTH or len(os.fsencode(name)) > 1000:
                    raise Refused(f"A path is past the limit of {MAX_FOLDER_DEPTH} folders or 1000 bytes.")
                (pending if entry.is_dir() else names).append(name)
                size += entry.stat().st_size if entry.is_file() else 0
                if size > limits.submission_mb * MB:
                    raise Refused(f"It is larger than the limit of {limits.submission_mb} MB.")
    return sorted(names)


def _home(names: list[PurePosixPath], project: str) -> PurePosixPath:
    """The folder that holds the work, which may lie inside a parent folder or a whole copy of the course."""
    own = [name for name in names if not COURSE_FOLDERS & set(name.parts)]
    for candidates in (own, names):
        for file in (*SUBMISSION_FILES, "*.ipynb"):
            homes = sorted({name.parent for name in candidates if name.match(file) and name.parent.name != "lessons"})
            likely = [home for home in homes if not home.parts] or [home for home in homes if home.name == project]
            if len(likely or homes) == 1:
                return (likely or homes)[0]
            if homes:
                raise Refused(f"Several files could be the one to grade: {', '.join(f'{h}/{file}' for h in homes)}.")
    return PurePosixPath()


def _is_clutter(path: Path) -> bool:
    return path.name in CLUTTER or path.name.startswith("._") or os.path.lexists(path / "pyvenv.cfg")


def _folded(name: str) -> str:
    """Names that differ only by this are one file on Windows and macOS, where results are often copied."""
    return unicodedata.normalize("NFC", name).casefold()


def learner_id(name: str, unique: bool) -> str:
    unsafe = r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*\ud800-\udfff]|^[. ]|[. ]$|^(?i:con|prn|aux|nul|com\d|lpt\d)$'
    if unique and not re.search(unsafe, name) and len(name.encode()) <= 200:
        return name
    slug = re.sub(r"[^\w-]+", "-", name)[:40].strip("-") or "learner"
    return f"{slug}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:8]}"
