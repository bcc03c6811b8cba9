"""protocol.toml: one table per task, with the learner's choices and prediction."""

import hashlib
import json
import tomllib
from typing import Any

from rlgrade.course import PROTOCOL
from rlgrade.judge.failure import Failure, Missing
from rlgrade.sandbox.launch import Files

MAX_KB = 64
# The parser's time and memory grow with the square of a dotted key's length.
MAX_DOTS_IN_LINE = 200


def read_text(files: Files, name: str, max_kb: int) -> str:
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
    lines = read_text(files, PROTOCOL, MAX_KB).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if any(line.count(".") > MAX_DOTS_IN_LINE for line in lines):
        raise Failure(f"A line of {PROTOCOL} has more than the limit of {MAX_DOTS_IN_LINE} full stops. Break it up.")
    try:
        table = _lower_case(tomllib.loads("\n".join(line.rstrip() for line in lines))).get(task)
    except RecursionError:
        raise Failure(f"{PROTOCOL} is nested too deeply to read.") from None
    except ValueError as error:
        hint = "Text goes in straight quotes, and lists in brackets, as in [1, 2]. A decimal point is a full stop."
        raise Failure(f"{PROTOCOL} cannot be read: {error}.", hint=hint) from None
    if not isinstance(table, dict):
        raise Missing(f"{PROTOCOL} has no [{task}] table. Copy it from the template.")
    return table


def table_digest(table: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(table, sort_keys=True, default=str).encode()).hexdigest()


def _lower_case(value: Any, depth: int = 0) -> Any:
    if depth > 16:
        raise RecursionError
    if isinstance(value, list):
        return [_lower_case(item, depth + 1) for item in value]
    if isinstance(value, int) and value.bit_length() > 64:
        raise ValueError("it holds an integer of more than 64 bits")
    if not isinstance(value, dict):
        return value
    if len({key.lower() for key in value}) < len(value):
        raise ValueError(f"two of {', '.join(value)} differ in letter case alone")
    return {key.lower(): _lower_case(item, depth + 1) for key, item in value.items()}
