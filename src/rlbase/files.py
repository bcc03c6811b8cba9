"""Writing files so that a reader never sees half of one."""

import io
import os
import time
import uuid
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from rlbase.errors import UsageError

if TYPE_CHECKING:
    from pydantic import BaseModel

# Each file's content, by its relative path.
Files = dict[str, bytes]


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write a file under a temporary name and then rename it, so that a reader sees all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        error.filename = str(path)  # A full disk names no file, and the partial one would mean nothing.
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_zip(path: Path, files: dict[str, bytes]) -> None:
    """Write `files` as a zip, atomically. A file that starts with `#!` is marked as executable."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            entry.external_attr = (0o100755 if files[name].startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    write_atomically(path, content.getvalue())


def save(path: Path, content: "BaseModel") -> None:
    """Write a pydantic model as JSON, atomically."""
    write_atomically(path, content.model_dump_json(indent=1) + "\n")


def write_files(folder: Path, files: Files) -> None:
    """Write each file under `folder`, creating the folders on its path."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def out_folder(out: Path) -> Path:
    """Check that the output folder can be created, so that a bad path fails before the run."""
    nearest_existing = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not nearest_existing.is_dir():
        raise UsageError(f"{out} is a file, or lies in one. Give a folder.")
    return out
