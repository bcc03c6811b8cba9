"""From a folder of learners' folders to submissions, within the stated limits. Nothing here changes its input."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from rlgrade.course import MODEL, SUBMISSION_FILES
from rlgrade.errors import UsageError
from rlgrade.sandbox.limits import MB, Limits
from rlgrade.sandbox.process import Files

MAX_FOLDER_DEPTH = 24
CLUTTER = {".venv", ".git", "__MACOSX", ".ipynb_checkpoints", "__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini"}
CLUTTER |= {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", "node_modules"}
COURSE_FOLDERS = {"learner_template", "reference"}


class Refused(Exception):
    """The submission is not run at all. The text gives the cause."""


@dataclass(frozen=True)
class Submission:
    """`files` are named from the folder that holds the model."""

    files: Files = field(default_factory=dict)
    notes: tuple[str, ...] = ()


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


def read_submission(folder: Path, project: str, limits: Limits) -> Submission:
    if folder.is_symlink():
        raise Refused("The submission is a symbolic link, and links are not followed. Hand in the folder itself.")
    names = _list_files(folder, limits)
    home = _home(names, project)
    files = {name.relative_to(home).as_posix(): (folder / name).read_bytes() for name in names if home in name.parents}
    return Submission(files, (f"The submission was found in {home}/.",) if home.parts else ())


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
        for file in SUBMISSION_FILES:
            homes = [name.parent for name in candidates if name.name == file]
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
