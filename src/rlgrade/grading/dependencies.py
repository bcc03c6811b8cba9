"""Finding the source files that some code depends on, by reading its imports and running nothing."""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rlbase import aliases
from rlbase.errors import GraderError
from rlbase.source import parse_python
from rlgrade.assessment.code_digest import syntax_outline

# The folder that holds our packages. Other libraries are known by their versions.
PACKAGES_FOLDER = Path(__file__).parents[2]
OUR_PACKAGES = ("rlbase", "rlgrade", "rlkit")
# A module, and the name that is taken from it, if any.
Import = tuple[str, str | None]


class SourceSummary(NamedTuple):
    """What a Python file imports, and a digest of its code that comments, docstrings and layout do not change."""

    run_time_imports: list[Import]
    all_imports: list[Import]
    digest: bytes


@cache
def summary_of(file: Path) -> SourceSummary:
    """Summarise a Python file. Its syntax tree is not kept, since many trees slow down the garbage collector."""
    tree = parse_python(file.read_bytes(), str(file))
    return SourceSummary(
        run_time_imports=list(_imports(file, tree, at_run_time=True)),
        all_imports=list(_imports(file, tree, at_run_time=False)),
        digest=hashlib.sha256(json.dumps(syntax_outline(tree)).encode()).digest(),
    )


def modules_imported_by(files: Iterable[Path]) -> set[Path]:
    """Return the files of our packages that `files` import, directly or through each other."""
    found: set[Path] = set()
    unread = list(files)
    while unread:
        new = _direct_imports(unread.pop()) - found
        found |= new
        unread += new
    return found


@cache
def _direct_imports(file: Path) -> frozenset[Path]:
    found: set[Path] = set()
    for module, name in summary_of(file).run_time_imports:
        if module.partition(".")[0] in OUR_PACKAGES:
            files = _files_defining(module, name)
            if not files:
                raise GraderError(f"{file} imports {module}, which this installation lacks. Install rlgrade again.")
            found.update(files)
    return frozenset(found)


def _files_defining(module: str, name: str | None) -> list[Path]:
    """Return the files behind `from module import name`, or behind `import module` if there is no name."""
    submodule = f"{module}.{name}"
    if name and (_file_of(submodule) or submodule in aliases.MOVED):
        return _files_defining(submodule, None)
    successors = [*aliases.MOVED.get(module, []), *aliases.RENAMED.get(module, {}).values()]
    files = [_file_of(one.partition(":")[0]) for one in (module, *successors)]
    if name and files[0] and files[0].name == "__init__.py":
        # A package that imports its names on first use declares them under TYPE_CHECKING.
        origins = [origin for origin, exported in summary_of(files[0]).all_imports if exported == name]
        files += [file for origin in origins if origin != module for file in _files_defining(origin, name)]
    return [file for file in files if file]


def _file_of(module: str) -> Path | None:
    path = PACKAGES_FOLDER.joinpath(*module.split("."))
    return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)


def _imports(file: Path, tree: ast.Module, at_run_time: bool) -> Iterator[Import]:
    """Yield the module and the name of each import. With `at_run_time`, those under TYPE_CHECKING are left out."""
    unvisited: list[ast.AST] = [tree]
    while unvisited:
        match node := unvisited.pop():
            case ast.If(ast.Name("TYPE_CHECKING")) if at_run_time:
                pass
            case ast.Import(names):
                yield from ((alias.name, None) for alias in names)
            case ast.ImportFrom(module, names, level):
                absolute = _absolute(file, module or "", level)
                yield from ((absolute, alias.name) for alias in names)
            case ast.expr():
                pass
            case _:
                unvisited += ast.iter_child_nodes(node)


def _absolute(file: Path, module: str, level: int) -> str:
    """Resolve a relative import. One in a project's own files gives "", since those are all hashed anyway."""
    if not level:
        return module
    package = file.parents[level - 1]
    if not package.is_relative_to(PACKAGES_FOLDER):
        return ""
    return ".".join([*package.relative_to(PACKAGES_FOLDER).parts, module]).rstrip(".")
