"""From all that one learner handed in to the files of their work, within the limits."""

import hashlib
import io
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from rlbase.files import Files
from rlbase.formats import printable
from rlbase.sandbox.limits import MB, Limits
from rlgrade.course import MODEL, SUBMISSION_FILES, Project
from rlgrade.intake.completeness import completeness
from rlgrade.intake.gathering import Gathering
from rlgrade.intake.home import home_by_names, most_complete_first
from rlgrade.intake.names import fits, is_notebook
from rlgrade.intake.nodes import Node, Refused, in_zip
from rlgrade.notebooks import workbook

MAX_FOLDER_DEPTH = 24
MAX_ZIP_DEPTH = 2
MAX_ZIP_LISTING_MB = 16


@dataclass
class Unpacked:
    """The files of a learner's work, named from the folder that holds it.

    `left_out` has the reason for every other file. `guesses` are those of the `notes` that say which of several files
    or folders was taken.
    """

    files: Files = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    guesses: list[str] = field(default_factory=list)


def unpack(root: Node, project: Project, limits: Limits, search: bool) -> Unpacked:
    """Find the folder that holds the work in `root`, and read its files. Raises Refused past a limit.

    With `search`, work is also looked for in zips, behind an untouched template, and in other folders.
    """
    if root.kind != "folder":
        raise Refused(f"The submission is {root.kind}. Hand in ordinary files and folders only.")
    if not search:
        return _unpack(root, project, limits, search, beside_code=False)
    try:
        return _unpack(root, project, limits, search, beside_code=True)
    except Refused as cause:  # A bad zip must not cost the code that lies beside it.
        found = _unpack(root, project, limits, search, beside_code=False)
        found.guesses.append(f"A zip beside the code was not used. {cause}")
        found.notes.append(found.guesses[-1])
        return found


def _unpack(root: Node, project: Project, limits: Limits, search: bool, beside_code: bool) -> Unpacked:
    """Do the work of `unpack` once.

    Zips are opened if there is no model outside them, and with `beside_code` also if anything else is lacking.
    """
    with ExitStack() as stack:
        listing = _Listing(limits, stack)
        listing.add(PurePosixPath(), root)
        in_use = _in_use(listing.files, project) if search else sorted(listing.files)
        zip_depth = MAX_ZIP_DEPTH if search else 0
        for _ in range(zip_depth):
            has_model = any(fits(path.name, MODEL) for path in in_use)
            if listing.zips and (not has_model or (beside_code and not _is_whole(listing.files, in_use, project))):
                listing.open_zips()
                in_use = _in_use(listing.files, project)
        paths = sorted(listing.files)
        left_out = listing.left_out
        own = [path for path in in_use if "reference" not in path.parts]
        has_code = any(fits(path.name, MODEL) or is_notebook(path.name) for path in own)
        if listing.damaged and not has_code:
            raise Refused(listing.damaged[0])
        folders = most_complete_first({path: listing.files[path] for path in in_use}, project) if search else []
        home = folders[0] if folders else home_by_names(in_use if has_code else paths, project.name)
        chosen = {path.relative_to(home).as_posix(): path for path in paths if home in path.parents}
        found = Unpacked(notes=[f"The submission was found in {home}/."] if home.parts else [], left_out=left_out)
        if len(folders) > 1:
            others = ", ".join(f"{folder}/" for folder in folders[1:])
            found.guesses.append(f"The code in {home}/ is graded. That in {others} is no more complete.")
        if search:
            gathering = Gathering(project, home, {path: listing.files[path] for path in in_use}, chosen)
            gathering.gather()
            found.notes += gathering.notes
            found.guesses += gathering.guesses
        for path in set(paths) - set(chosen.values()):
            is_inside = home in path.parents
            left_out[str(path)] = "it is still the template" if is_inside else "it is outside the work's folder"
        left_out |= {str(path): "a zip beside the work, or too deep in others, is not opened" for path in listing.zips}
        found.files = {printable(name): listing.files[path].read() for name, path in chosen.items()}
        found.guesses += listing.damaged
        found.notes += found.guesses
        return found


def _is_whole(files: dict[PurePosixPath, Node], in_use: list[PurePosixPath], project: Project) -> bool:
    """Return whether one folder has every expected file, with all of the model's functions written."""
    homes = [path.parent for path in in_use if path.name == MODEL]
    if len(homes) != 1 or not all(homes[0] / name in in_use for name in project.files):
        return False
    return completeness(project, MODEL, files[homes[0] / MODEL].read()) == len(workbook.to_write(project, MODEL))


def _in_use(files: dict[PurePosixPath, Node], project: Project) -> list[PurePosixPath]:
    """Return the paths of all files but untouched copies of the template.

    An untouched model beside a notebook is kept, because it may be all that there is.
    """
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
    """The files and unopened zips found in a submission so far, counted against its limits."""

    def __init__(self, limits: Limits, stack: ExitStack) -> None:
        self.limits = limits
        self.stack = stack
        self.files: dict[PurePosixPath, Node] = {}
        self.zips: dict[PurePosixPath, Node] = {}
        self.left_out: dict[str, str] = {}
        self.damaged: list[str] = []
        self.opened: set[bytes] = set()
        self.count = self.size = self.zipped_size = self.listing_size = 0

    def add(self, parent: PurePosixPath, folder: Node) -> None:
        """List all that `folder` holds under the path `parent`. Raises Refused for a bad entry or past a limit."""
        limits = self.limits
        seen = set()
        for node in folder.children():
            path = parent / node.name
            self.count += 1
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
                self.files[path] = node
                self.size += node.size
                if self.size > limits.submission_mb * MB:
                    raise Refused(f"It is larger than the limit of {limits.submission_mb} MB.")

    def open_zips(self) -> None:
        """List what the zips found so far hold. Zips inside those are left for the next call."""
        zips = self.zips
        self.zips = {}
        self.zipped_size += sum(node.size for node in zips.values())
        if self.zipped_size > self.limits.archive_mb * MB:
            raise Refused(f"Its zips are larger than the limit of {self.limits.archive_mb} MB.")
        for path, node in sorted(zips.items()):
            # It is copied out first, because a zip is read from its end, which is slow inside another one.
            copy = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            copy.writelines(node.chunks())
            copy.seek(0)
            digest = hashlib.file_digest(copy, "sha256").digest()
            if digest in self.opened:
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
    """A zip cannot be opened. That refuses a submission only if its code is nowhere else."""


class _Metered(io.BufferedReader):
    """A reader that reports the size of each read to `on_read`, which may raise to stop it.

    Opening a zip parses its whole list of files, and millions of them would fill the grader's memory.
    """

    on_read: Callable[[int], None] | None = None

    def read(self, size: int | None = -1) -> bytes:
        if self.on_read and size and size > 0:
            self.on_read(size)
        return super().read(size)
