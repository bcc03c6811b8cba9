"""protocol.toml: one table per task, with the learner's choices and prediction."""

import hashlib
import json
from typing import Any

from rlbase.files import Files
from rlbase.settings import MAX_KB, parse_toml
from rlgrade.course import PROTOCOL
from rlgrade.judge.failure import Failure, Missing


def read_text(files: Files, name: str, max_kb: int) -> str:
    """Return a submitted file as text. Raises a Failure if it is missing, too large or not UTF-8."""
    if name not in files:
        raise Missing(f"The submission has no {name}. Start from the template's.")
    if len(files[name]) > max_kb * 1024:
        raise Failure(f"{name} is larger than the limit of {max_kb} KB.")
    try:
        return files[name].decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = files[name].count(b"\n", 0, error.start) + 1
        raise Failure(f"{name} is not saved as UTF-8 (see line {line}). Save it with that encoding.") from None


def read_table(files: Files, task: str) -> dict[str, Any]:
    """Return one task's table of protocol.toml. Raises a Failure if the file cannot be read or lacks it."""
    text = read_text(files, PROTOCOL, MAX_KB)
    try:
        table = parse_toml(text).get(task)
    except ValueError as error:
        hint = "Text goes in straight quotes, and lists in brackets, as in [1, 2]. A decimal point is a full stop."
        raise Failure(f"{PROTOCOL} cannot be read: {error}.", hint=hint) from None
    if not isinstance(table, dict):
        raise Missing(f"{PROTOCOL} has no [{task}] table. Copy it from the template.")
    return table


def table_digest(table: dict[str, Any]) -> str:
    """Return a SHA-256 digest of a parsed table, which comments and the order of keys do not change."""
    return hashlib.sha256(json.dumps(table, sort_keys=True, default=str).encode()).hexdigest()
