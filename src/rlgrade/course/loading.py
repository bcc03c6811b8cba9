"""Loading an author's Python and TOML files, with their own file and line in the message for any fault."""

import importlib
import importlib.util
import sys
import threading
import tomllib
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ValidationError

from rlbase.errors import UsageError
from rlbase.formats import explain
from rlgrade.exercises.slips import AuthorError, SourceLocation, blaming_author
from rlgrade.exercises.tables import Mistake

_IMPORTING = threading.RLock()


def import_from(folder: Path, name: str) -> ModuleType:
    """Import a module or a package from `folder`, under a name of its own, since every project has a `checks`."""
    parent = f"rlgrade_course_{abs(hash(folder))}"
    with _IMPORTING, blaming_author(folder):
        if parent not in sys.modules:
            spec = ModuleSpec(parent, None, is_package=True)
            spec.submodule_search_locations = [str(folder)]
            sys.modules[parent] = importlib.util.module_from_spec(spec)
        return importlib.import_module(f"{parent}.{name}")


def module_path(folder: Path, name: str) -> Path | None:
    """Return the folder or the file of a module, or None if `folder` has no such module."""
    file, package = folder / f"{name}.py", folder / name
    # A folder that holds only old bytecode is what a moved package leaves behind.
    if any(package.glob("*.py")):
        return package
    return file if file.is_file() else None


def read_toml(file: Path) -> dict[str, Any]:
    """Read one of a course's TOML files. The message for a fault has its line."""
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"{file}: {error}") from None


def location_of(file: Path, text: str) -> SourceLocation:
    """Return the first line of a file that holds `text`, or else its first line."""
    lines = file.read_text("utf-8-sig").splitlines()
    return SourceLocation(str(file), next((number for number, line in enumerate(lines, 1) if text in line), 1))


@cache
def read_mistakes(file: Path) -> dict[str, Mistake]:
    """Read a mistakes.toml. A table is one mistake, or, if it is named after a lesson's section, several of them."""
    entries: dict[str, tuple[Any, dict[str, str]]] = {}
    for name, table in read_toml(file).items():
        if "#" in name:
            entries |= {mistake: (words, {"lesson": name}) for mistake, words in table.items()}
        else:
            entries[name] = (table, {})
    mistakes = {}
    for name, (words, defaults) in entries.items():
        try:
            mistakes[name] = Mistake.model_validate(defaults | words if isinstance(words, dict) else words)
        except ValidationError as error:
            raise AuthorError(location_of(file, name), explain(error, name)) from None
    return mistakes
