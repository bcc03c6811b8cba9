"""Python source: parsing it, sending a file to a cluster, and the way in which a course hands one to a tool."""

import ast
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

# Before Python 3.11.8 and 3.12.2, two threads that parse at once can get a SystemError.
PARSING = threading.RLock()


def parse_python(source: str | bytes, file: str = "<unknown>", version: tuple[int, int] | None = None) -> ast.Module:
    """Parse source as `ast.parse` does, one thread at a time. `version` limits the syntax to that Python's."""
    with PARSING:
        return ast.parse(source, file, feature_version=version)  # noqa: TID251


@dataclass(frozen=True)
class Source:
    """The path and text of a Python file. With `imports_neighbours`, it can import the files beside it."""

    path: str
    text: bytes
    imports_neighbours: bool = True

    def module(self) -> Any:
        """Run the text as a module, once in each process, and return that module."""
        return _imported(self)


@dataclass(frozen=True)
class ToolContext:
    """What the caller of a tool's command hands to it, as Typer's `obj`.

    Templates in the `reports` folder of `course` replace the tool's own. `load_functions` takes the value of
    --implementation, and returns the functions to use in place of the tool's own rules.
    """

    course: Path | None = None
    load_functions: Callable[[str | None], Source] | None = None


@cache
def _imported(source: Source) -> ModuleType:
    module = ModuleType(f"rlgrade_user_{abs(hash(source))}")
    module.__file__ = source.path
    sys.modules[module.__name__] = module
    if source.imports_neighbours:
        sys.path.append(str(Path(source.path).parent))
    exec(compile(source.text, source.path, "exec"), vars(module))
    return module
