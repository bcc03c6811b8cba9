"""Digests of all that a check depends on: the learner's code and data, the course, the engine and the libraries."""

import ast
import hashlib
import json
import os
import platform
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from rlbase.source import PARSING, parse_python
from rlgrade.learner.kept.reach import Reach
from rlgrade.learner.kept.state import PLAIN_LIBRARIES, imported_modules, is_constant, is_main_block, may_keep_state
from rlgrade.worker import EVERYTHING

MODEL_MODULE, ASSESSMENT = "my_model", "assessment.py"
MAX_FILES = 2000
# A larger file counts by its size and the time of its last change.
MAX_READ_BYTES = 2**20
SETTINGS = ("JAX", "XLA", "PYTHON", "TORCH", "OMP", "MKL", "OPENBLAS", "NPROC", "PJRT", "NUMPY", "NPY", "TF_", "CUDA")
READS_FILES = re.compile(r"open|load|read|from_?file|genfromtxt|memmap|exists|is_file|isfile|glob|listdir|Path$|path$")
LOOKS_ELSEWHERE = {"environ", "getenv", "home", "expanduser", "parents", "chdir", "argv", "gettempdir", "input"}
OUTWARD_MODULES = {"socket", "subprocess", "urllib", "http", "requests", "ctypes", "importlib", "runpy", "datetime"}
OUTWARD_PATH = re.compile(r"(/\w|~|\.\.($|[/\\])|[A-Za-z]:[/\\])")
# These lie beside the code, and change often. One counts only if the code names it.
OTHER_WORK = re.compile(r"report\.md|protocol\.toml|evidence\.json|preview\.html|assessment\.py|.*\.(ipynb|zip)")


class Unclear(Exception):
    """What some code depends on cannot be told, so none of its results may be kept."""


class Inputs:
    """One state of a learner's work. `code` is their folder, or their files by name. Raises Unclear.

    `main_files` are the model, and for a task the assessment too. `more` is any JSON data that matters as well.
    """

    def __init__(
        self, project_folder: Path, code: Path | dict[str, bytes], main_files: list[str], more: object = None
    ) -> None:
        self.code = code
        self.sources = {name: self._read(name) for name in main_files}
        trees = {name: _parsed(name, source) for name, source in self.sources.items()}
        helpers, own_modules = self._add_helpers(trees)
        nodes = [
            node for tree in trees.values() for one in tree.body if not is_main_block(one) for node in ast.walk(one)
        ]
        self._trees, self._own_modules = trees, own_modules
        self._texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
        self._reads_files = _may_read_files(nodes, self._texts)
        self._data = self._data_files()
        self._shared = _digest([surroundings(project_folder), _contents(helpers), self._data, more])
        self.whole = _digest([self._shared, _contents(self.sources)])

    @cached_property
    def is_stateless(self) -> bool:
        """Whether calls of the functions are independent of each other. If not, each digest covers all of the code."""
        model_names = {MODEL_MODULE, Path(next(iter(self.sources))).stem}
        for name, tree in self._trees.items():
            imports_model = name != ASSESSMENT and bool(imported_modules(tree) & model_names)
            shares_variables = name not in self.sources and _has_variables(tree)
            if imports_model or shares_variables or may_keep_state(tree, self._own_modules | model_names):
                return False
        return True

    @cached_property
    def _reach(self) -> dict[str, Reach]:
        return {name: Reach(self._trees[name]) for name in self.sources}

    def digest(self, touched: Collection[str]) -> str:
        """Return the digest for something that used these names, each as "name" in the model or as "FILE:name"."""
        if not self.is_stateless:
            return self.whole
        parts: list[object] = [self._shared]
        for number, (file, reach) in enumerate(self._reach.items()):
            prefix = f"{file}:" if number else ""
            names = [name.removeprefix(prefix) for name in touched if name.startswith(prefix)]
            parts.append(reach.texts if EVERYTHING in names else reach.behind(names))
            if number:  # The model is imported before any pass is trusted, and this file is not.
                parts.append(reach.headers())
        return _digest(parts)

    def has_other_data_now(self) -> bool:
        """Return whether a file that the code may read has changed since these inputs were read."""
        try:
            return self._data_files() != self._data
        except Unclear:
            return True

    def _read(self, name: str) -> bytes:
        try:
            return self.code[name] if isinstance(self.code, dict) else (self.code / name).read_bytes()
        except (KeyError, OSError):
            raise Unclear from None

    def _add_helpers(self, trees: dict[str, ast.Module]) -> tuple[dict[str, bytes], set[str]]:
        """Add to `trees` the learner's other files that these import. Returns those files, and their modules' names."""
        helpers: dict[str, bytes] = {}
        own_modules, seen = set[str](), {MODEL_MODULE}
        while waiting := {module for tree in trees.values() for module in imported_modules(tree)} - seen:
            seen |= waiting
            for module in waiting:
                files = self._files_of(module)
                if module in OUTWARD_MODULES or not (files or _is_installed(module)):
                    raise Unclear
                own_modules |= {module} if files else set()
                helpers |= {name: self._read(name) for name in files}
                trees |= {name: _parsed(name, helpers[name]) for name in files}
        return helpers, own_modules

    def _files_of(self, module: str) -> list[str]:
        if isinstance(self.code, dict):
            names: Iterable[str] = self.code
        else:
            inside = (path.relative_to(self.code).as_posix() for path in _walk(self.code / module))
            names = [*inside, *([f"{module}.py"] if (self.code / f"{module}.py").is_file() else [])]
        return [
            name for name in names if name.endswith(".py") and (name == f"{module}.py" or name.startswith(f"{module}/"))
        ]

    def _data_files(self) -> dict[str, str]:
        """Return a digest of each file that the code may read: none, or all that lie beside it."""
        if not self._reads_files:
            return {}

        def counts(name: str) -> bool:
            is_named = any(Path(name).name in text for text in self._texts)
            is_other_work = OTHER_WORK.fullmatch(name) or any(part.startswith(".") for part in name.split("/"))
            return name not in self.sources and (is_named or not is_other_work)

        if isinstance(self.code, dict):
            return _contents({name: content for name, content in self.code.items() if counts(name)})
        files = {path.relative_to(self.code).as_posix(): path for path in _walk(self.code)}
        return {name: _file_digest(path) for name, path in files.items() if counts(name)}


def surroundings(project_folder: Path) -> str:
    """Return a digest of the project's checks, the engine, the installed libraries, and the settings of Python."""
    engine = Path(__file__).parents[3]
    folders = [engine / name for name in ("rlgrade", "rlbase", "rlkit")]
    folders += [project_folder / "checks", project_folder / "probes"]
    folders.append(project_folder.parents[1] / "learner_template" / project_folder.name)
    files = [project_folder / "project.toml", *(file for folder in folders for file in _walk(folder))]
    # Each package's version is in the name of a folder, which installing it again gives a new time.
    packages = [(entry.name, entry.stat().st_mtime_ns) for entry in _packages() if entry.name.endswith("-info")]
    settings = {name: value for name, value in os.environ.items() if name.startswith(SETTINGS)}
    return _digest(
        [list(map(_file_digest, files)), sorted(packages), settings, sys.version, sys.prefix, platform.node()]
    )


def _packages() -> Iterator[os.DirEntry[str]]:
    for folder in sys.path:
        if folder.endswith("-packages"):
            with suppress(OSError), os.scandir(folder) as entries:
                yield from entries


def _is_installed(module: str) -> bool:
    """Return whether a module comes with Python or lies among its packages, where `surroundings` sees it change."""
    known = sys.stdlib_module_names | PLAIN_LIBRARIES | {"rlgrade", "rlbase"}
    return module in known or any(entry.name in (module, f"{module}.py") for entry in _packages())


def _walk(folder: Path) -> Iterator[Path]:
    """Yield the files under a folder in a fixed order, without caches and hidden folders. Raises Unclear if many."""
    count = 0
    for inner, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__pycache__")
        count += 1 + len(names)
        if count > MAX_FILES:
            raise Unclear
        yield from (Path(inner, name) for name in sorted(names))


def _file_digest(file: Path) -> str:
    try:
        found = file.stat()
        if found.st_size > MAX_READ_BYTES or not file.is_file():
            return f"{file.name} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
        return f"{file.name} {hashlib.sha256(file.read_bytes()).hexdigest()}"
    except OSError:
        return f"{file.name} cannot be read"


def _parsed(name: str, source: bytes) -> ast.Module:
    if len(source) > MAX_READ_BYTES:
        raise Unclear
    with PARSING:
        compile(source, name, "exec", dont_inherit=True)  # Some errors of syntax show only here.
        return parse_python(source, name)


def _has_variables(helper: ast.Module) -> bool:
    """Return whether a helper has a list, a dict or an object at its top level, which another file could change."""
    values = [statement.value for statement in helper.body if isinstance(statement, ast.Assign | ast.AnnAssign)]
    return not all(is_constant(value, set()) for value in values)


def _may_read_files(nodes: list[ast.AST], texts: list[str]) -> bool:
    """Return whether code may read the files beside it. Raises Unclear if it may read anything elsewhere."""
    words = [word for node in nodes for word in _words(node)]
    if LOOKS_ELSEWHERE.intersection(words) or words.count("parent") + words.count("dirname") > 1:
        raise Unclear
    reads_files = any(map(READS_FILES.match, words))
    if reads_files and any(map(OUTWARD_PATH.match, texts)):
        raise Unclear
    return reads_files


def _words(node: ast.AST) -> list[str]:
    if isinstance(node, ast.alias):
        return node.name.split(".")
    if isinstance(node, ast.Attribute):
        return [node.attr]
    return ["open"] if isinstance(node, ast.Name) and node.id == "open" else []


def _contents(files: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def inputs_of(
    project_folder: Path, code: Path | dict[str, bytes], main_files: list[str], more: object = None
) -> Inputs | None:
    """Return the inputs, or None if they are unclear or the code cannot be parsed."""
    try:
        return Inputs(project_folder, code, main_files, more)
    except (Unclear, SyntaxError, ValueError, RecursionError, MemoryError):
        return None
