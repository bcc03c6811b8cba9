"""Files and folders that look the same on disk and in a zip. Nothing is read until it is asked for."""

import os
import re
import stat
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Literal

CLUTTER = {".venv", ".git", "__MACOSX", ".ipynb_checkpoints", "__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini"}
CLUTTER |= {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", "node_modules", ".preview.json"}
CHUNK = 2**20
# Flags of a zip's entry.
ENCRYPTED = 0x1
NAMED_IN_UTF8 = 0x800
Kind = Literal["file", "folder", "a symbolic link", "not an ordinary file", "a path that leaves its archive"]


class Refused(Exception):
    """The submission is not run at all. The text gives the cause."""


@dataclass(frozen=True)
class Node:
    """A file or folder, on disk or in a zip.

    `chunks()` gives a file's bytes, and `children()` a folder's nodes. `is_environment` marks a virtual environment.
    """

    name: str
    kind: Kind
    size: int = 0
    chunks: Callable[[], Iterable[bytes]] = tuple
    children: Callable[[], Iterable["Node"]] = tuple
    is_environment: bool = False

    @property
    def is_clutter(self) -> bool:
        """Whether a tool or an operating system made this, and not the learner."""
        return self.name in CLUTTER or self.name.startswith("._") or self.is_environment

    @property
    def is_zip(self) -> bool:
        """Whether this is a file whose name ends in .zip, in any letter case."""
        return self.kind == "file" and self.name.lower().endswith(".zip")

    def read(self) -> bytes:
        """Return the whole content of a file. Check `size` first."""
        return b"".join(self.chunks())

    def called(self, name: str) -> "Node":
        """Return the same file or folder under another name."""
        return replace(self, name=name)


def folder_of(name: str, nodes: list[Node]) -> Node:
    """Return a folder that exists only in memory, and holds `nodes`."""
    return Node(name, "folder", children=lambda: nodes)


def on_disk(path: Path) -> Node:
    """Return the node for a path. A symbolic link is never followed."""

    def children() -> Iterator[Node]:
        with os.scandir(path) as entries:
            yield from (on_disk(path / entry.name) for entry in entries)

    def chunks() -> Iterator[bytes]:
        with path.open("rb") as file:
            yield from iter(lambda: file.read(CHUNK), b"")

    status = path.lstat()
    if stat.S_ISDIR(status.st_mode):
        return Node(path.name, "folder", children=children, is_environment=os.path.lexists(path / "pyvenv.cfg"))
    if stat.S_ISREG(status.st_mode):
        return Node(path.name, "file", status.st_size, chunks)
    return Node(path.name, "a symbolic link" if stat.S_ISLNK(status.st_mode) else "not an ordinary file")


def in_zip(file: IO[bytes], name: str, damage: type[Exception]) -> Node:
    """Return a zip as a folder.

    `damage` is the exception to raise for what cannot be unpacked, because a learner's damaged zip refuses one
    submission, and a damaged download stops the command.
    """

    @contextmanager
    def unpacking() -> Iterator[None]:
        try:
            yield
        except Refused:
            raise
        except Exception as cause:  # A damaged zip raises nearly anything.
            raise damage(f"{name} cannot be unpacked: {cause or 'it is cut short'}.") from None

    def chunks(entry: zipfile.ZipInfo) -> Iterator[bytes]:
        with unpacking():
            if entry.flag_bits & ENCRYPTED:
                raise ValueError("it needs a password")
            # Python cannot bound how much the other methods unpack at once.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is not compressed with the usual method, Deflate")
            with archive.open(entry) as member:
                yield from iter(lambda: member.read(CHUNK), b"")

    def children(entries: list[tuple[str, zipfile.ZipInfo]]) -> Iterator[Node]:
        folders: dict[str, list[tuple[str, zipfile.ZipInfo]]] = {}
        for path, entry in entries:
            first, slash, rest = path.partition("/")
            if first in ("", ".."):
                yield Node(path, "a path that leaves its archive")
            elif slash:
                inside = folders.setdefault(first, [])
                if rest:
                    inside.append((rest, entry))
            elif stat.S_ISLNK(entry.external_attr >> 16):
                yield Node(first, "a symbolic link")
            else:
                yield Node(first, "file", entry.file_size, partial(chunks, entry))
        for first, inside in folders.items():
            is_environment = any(path == "pyvenv.cfg" for path, _ in inside)
            yield Node(first, "folder", children=partial(children, inside), is_environment=is_environment)

    with unpacking():
        archive = zipfile.ZipFile(file)
    with_paths = [(_path(entry), entry) for entry in archive.infolist()]
    entries = [(path, entry) for path, entry in with_paths if path.strip("/")]
    return Node(name, "folder", children=partial(children, entries))


def _path(entry: zipfile.ZipInfo) -> str:
    """Return an entry's path in Unicode's composed form, with forward slashes and no `./` or doubled slash."""
    path = entry.filename
    if not entry.flag_bits & NAMED_IN_UTF8:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so, and a module's name has to be exact.
            path = path.encode("cp437").decode()
    path = unicodedata.normalize("NFC", path).replace("\\", "/")
    return re.sub(r"(?<![^/])\./+|(?<=/)/+", "", path)
