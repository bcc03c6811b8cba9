"""From all that one learner handed in to the files of their work, within the limits."""

import hashlib
import io
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from rlgrade.course import MODEL, SUBMISSION_FILES, Project
from rlgrade.intake.names import fits, is_notebook
from rlgrade.intake.nodes import Node, Refused, in_zip
from rlgrade.results import printable
from rlgrade.sandbox.launch import Files
from rlgrade.sandbox.limits import MB, Limits

MAX_FOLDER_DEPTH = 24
MAX_ZIP_DEPTH = 2
MAX_ZIP_LISTING_MB = 16
COURSE_FOLDERS = {"learner_template", "reference"}


@dataclass
class Unpacked:
    """`files` are named from the folder that holds the work. `left_out` has the reason for everything else."""

    files: Files = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)


def unpack(root: Node, project: Project, limits: Limits, search: bool) -> Unpacked:
    """With `search`, work is also looked for in zips, behind an untouched template, and in other folders."""
    if root.kind != "folder":
        raise Refused(f"The submission is {root.kind}. Hand in ordinary files and folders only.")
    with ExitStack() as stack:
        listing = _Listing(limits, stack)
        listing.add(PurePosixPath(), root)
        in_use = _in_use(listing.files, project) if search else sorted(listing.files)
        for _ in range(MAX_ZIP_DEPTH if search else 0):
            if listing.zips and not any(fits(path.name, MODEL) for path in in_use):
                listing.open_zips()
                in_use = _in_use(listing.files, project)
        paths, left_out = sorted(listing.files), listing.left_out
        own = [path for path in in_use if "reference" not in path.parts]
        has_code = any(fits(path.name, MODEL) or is_notebook(path.name) for path in own)
        if listing.damaged and not has_code:
            raise Refused(listing.damaged[0])
        home = _home(in_use if has_code else paths, project.name)
        chosen = {path.relative_to(home).as_posix(): path for path in paths if home in path.parents}
        notes = [f"The submission was found in {home}/."] if home.parts else []
        notes += _gather(chosen, in_use, home) if search else []
        for path in set(paths) - set(chosen.values()):
            is_inside = home in path.parents
            left_out[str(path)] = "it is still the template" if is_inside else "it is outside the work's folder"
        left_out |= {str(path): "a zip beside the work, or too deep in others, is not opened" for path in listing.zips}
        files = {printable(name): listing.files[path].read() for name, path in chosen.items()}
        return Unpacked(files, notes + listing.damaged, left_out)


def _gather(chosen: dict[str, PurePosixPath], in_use: list[PurePosixPath], home: PurePosixPath) -> list[str]:
    """Add what the work lacks and lies elsewhere, such as a report that was uploaded beside the zip. Returns notes."""
    outside = [path for path in in_use if home not in path.parents and not COURSE_FOLDERS & set(path.parts)]
    notes = []
    for file in SUBMISSION_FILES:
        others = [path for path in outside if fits(path.name, file)]
        if len(others) == 1 and not any(fits(name, file) and path in in_use for name, path in chosen.items()):
            chosen[others[0].name] = others[0]
            notes.append(f"{others[0]} was added to it.")
        else:
            notes += [f"{path} is not used, though it could be {file}." for path in others[:5]]
    for path in outside:
        if is_notebook(path.name) and path.parent in home.parents:
            chosen.setdefault(path.name, path)
    return notes


def _in_use(files: dict[PurePosixPath, Node], project: Project) -> list[PurePosixPath]:
    """All but untouched copies of the template. Beside a notebook, the template's model may be all that there is."""
    with_notebooks = {path.parent for path in files if is_notebook(path.name)}

    def untouched(path: PurePosixPath) -> bool:
        template = project.template / path.name
        if (
            path.name not in SUBMISSION_FILES
            or not template.is_file()
            or files[path].size > 2 * template.stat().st_size
        ):
            return False
        return files[path].read().split() == template.read_bytes().split()

    return [p for p in sorted(files) if (p.name == MODEL and p.parent in with_notebooks) or not untouched(p)]


class _Listing:
    def __init__(self, limits: Limits, stack: ExitStack) -> None:
        self.limits, self.stack = limits, stack
        self.files: dict[PurePosixPath, Node] = {}
        self.zips: dict[PurePosixPath, Node] = {}
        self.left_out: dict[str, str] = {}
        self.damaged: list[str] = []
        self.opened: set[bytes] = set()
        self.count = self.size = self.zipped_size = self.listing_size = 0

    def add(self, parent: PurePosixPath, folder: Node) -> None:
        limits, seen = self.limits, set()
        for node in folder.children():
            path, self.count = parent / node.name, self.count + 1
            if self.count > limits.submission_files:
                raise Refused(f"It holds more than the limit of {limits.submission_files} files and folders.")
            if node.is_clutter:
                self.left_out[str(path)] = "it belongs to a tool or an operating system"
                continue
            if node.name in (".", "..") or "/" in node.name or node.kind not in ("file", "folder"):
                kind = "a path that leaves its archive" if node.kind in ("file", "folder") else node.kind
                raise Refused(f"{path} is {kind}. Hand in ordinary files and folders only.")
            if len(path.parts) > MAX_FOLDER_DEPTH or len(os.fsencode(path)) > 1000 or len(os.fsencode(node.name)) > 255:
                raise Refused(f"A path is past the limit of {MAX_FOLDER_DEPTH} folders, 1000 bytes or 255 in a name.")
            if node.name in seen:
                raise Refused(f"It holds {path} twice.")
            seen.add(node.name)
            if node.kind == "folder":
                self.add(path, node)
            elif node.is_zip:
                self.zips[path] = node
            else:
                self.files[path], self.size = node, self.size + node.size
                if self.size > limits.submission_mb * MB:
                    raise Refused(f"It is larger than the limit of {limits.submission_mb} MB.")

    def open_zips(self) -> None:
        zips, self.zips = self.zips, {}
        self.zipped_size += sum(node.size for node in zips.values())
        if self.zipped_size > self.limits.archive_mb * MB:
            raise Refused(f"Its zips are larger than the limit of {self.limits.archive_mb} MB.")
        for path, node in sorted(zips.items()):
            # A zip is read from its end, which is slow inside another one.
            copy = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            copy.writelines(node.chunks())
            copy.seek(0)
            if (digest := hashlib.file_digest(copy, "sha256").digest()) in self.opened:
                self.left_out[str(path)] = "it is a copy of another zip"
                continue
            self.opened.add(digest)
            reader = self.stack.enter_context(_Metered(io.FileIO(copy.fileno(), closefd=False)))
            reader.on_read = self._count_listing
            try:
                archive = in_zip(reader, str(path), _Damaged)
            except _Damaged as cause:
                self.damaged.append(str(cause))
                continue
            reader.on_read = None
            self.add(path, archive)

    def _count_listing(self, size: int) -> None:
        self.listing_size += size
        if self.listing_size > MAX_ZIP_LISTING_MB * MB:
            raise Refused(f"Its zips' lists of files are longer than the limit of {MAX_ZIP_LISTING_MB} MB.")


class _Damaged(Refused):
    """A zip that cannot be opened refuses a submission only if the code is nowhere else."""


class _Metered(io.BufferedReader):
    """Opening a zip parses its whole list of files, and millions of them would fill the grader's memory."""

    on_read: Callable[[int], None] | None = None

    def read(self, size: int | None = -1) -> bytes:
        if self.on_read and size and size > 0:
            self.on_read(size)
        return super().read(size)


def _home(paths: list[PurePosixPath], project: str) -> PurePosixPath:
    """The folder that holds the work, which may lie inside a parent folder or a whole copy of the course."""
    own = [path for path in paths if not COURSE_FOLDERS & set(path.parts)]
    for candidates in (own, paths):
        for is_sign in _signs_of_work():
            found = {path.parent: path for path in candidates if is_sign(path.name) and path.parent.name != "lessons"}
            likely = [home for home in found if not home.parts] or [home for home in found if home.name == project]
            if len(likely or found) == 1:
                return next(iter(likely or found))
            if found and is_sign is not _is_python:
                raise Refused(f"Several files could be the one to grade: {', '.join(map(str, found.values()))}.")
    return PurePosixPath()


def _signs_of_work() -> Iterator[Callable[[str], bool]]:
    for file in SUBMISSION_FILES:
        yield file.__eq__
        yield partial(fits, wanted=file)
        if file == MODEL:
            yield is_notebook
    yield _is_python


def _is_python(name: str) -> bool:
    return name.endswith(".py")
