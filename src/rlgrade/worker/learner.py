"""What probes use to load a learner's files, call into them and read what comes back."""

import ast
import errno
import importlib.util
import inspect
import reprlib
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from rlgrade.worker.importing import Importer, Loader, parse
from rlgrade.worker.tracing import TracedModule, namespace
from rlgrade.worker.variables import Variables


class Malformed(Exception):
    """A result that cannot be read as the contract's type. Its text is shown to the learner as it is."""


class Learner:
    """One submission's folder, and its model once that is loaded."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.model: Any = None
        self.model_modules: dict[str, ModuleType] = {}
        self.variables: Variables | None = None  # Watched in a learner's own runs alone.
        self.last_call: str | None = None
        self.importer = Importer(self.relative)
        # Sends data to the check that started this probe with `run.converse`, and returns its answer.
        self.ask_grader: Callable[[Any], Any] = _no_grader

    def load(self, file: str, name: str) -> ModuleType:
        """Import a file afresh, under `name`, so that its `__main__` block does not run."""
        # The folder becomes importable only here, so that none of the submission's code can run in an earlier probe.
        if str(self.folder) not in sys.path:
            sys.path.insert(0, str(self.folder))
        if self.importer not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self.importer)
        path = str(self.folder / file)
        spec = importlib.util.spec_from_file_location(name, path, loader=Loader(name, path, self.importer))
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def modules(self) -> dict[str, ModuleType]:
        """Return the modules that have been imported from the submission, by name."""
        found = {name: m for name, m in list(sys.modules.items()) if isinstance(m, ModuleType)}
        return {name: m for name, m in found.items() if self.relative(namespace(m).get("__file__") or "")}

    def relative(self, file: str) -> str | None:
        """Return the path of `file` inside the submission, or None for a library's file or one of ours."""
        if not file.startswith(str(self.folder)) or "site-packages" in file.removeprefix(str(self.folder)):
            return None
        path = Path(file)
        if not path.is_relative_to(self.folder) or path.is_relative_to(Path(__file__).parents[2]):
            return None
        return path.relative_to(self.folder).as_posix()

    @contextmanager
    def with_model(self, **replaced: Any) -> Iterator[ModuleType]:
        """Give modules imported in this block a copy of the model, with some of its names replaced."""
        stand_in = (TracedModule if isinstance(self.model, TracedModule) else ModuleType)(self.model.__name__)
        namespace(stand_in).update(namespace(self.model), **replaced)
        for name in self.modules().keys() - self.model_modules.keys():
            del sys.modules[name]
        sys.modules[stand_in.__name__] = stand_in
        try:
            yield stand_in
        finally:
            sys.modules[stand_in.__name__] = self.model

    def outline(self, file: str) -> dict[str, bool]:
        """Return the `outline` of one of the submission's files, without running it."""
        return outline(parse((self.folder / file).read_bytes(), str(self.folder / file)).body)

    def describe(self, error: BaseException) -> dict[str, Any]:
        """Return an exception as plain data, placed at the innermost line that the learner wrote."""
        frames = traceback.extract_tb(error.__traceback__)
        places = [(f.filename, f.lineno, f.line) for f in frames]
        text = str(error)
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno, error.text))
            text = error.msg
        theirs = [(self.relative(file), line, code) for file, line, code in places if self.relative(file)]
        file, line, code = theirs[-1] if theirs else (None, None, None)
        return {
            "type": type(error).__name__,
            "text": text.strip().split("\n")[0][:500],
            "where": f"{file}, line {line}" if file else None,
            "code": (code or "").strip()[:200],
            "call": self.last_call,
            "refusal": isinstance(error, ValueError),
            "accident": isinstance(error, MemoryError | KeyboardInterrupt) or _is_lack_of_resources(error),
            # Libraries raise NotImplementedError too, and that is not a stub.
            "stub": isinstance(error, NotImplementedError) and bool(self.relative(frames[-1].filename)),
        }


def _no_grader(question: Any) -> Any:
    raise RuntimeError("only a probe in the worker's own process can ask the grader")


def _is_lack_of_resources(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EIO)


def outline(body: list[ast.stmt]) -> dict[str, bool]:
    """Return the names that these statements may define, and for each whether it is more than a stub."""
    names = {}
    for statement in body:
        if isinstance(statement, ast.FunctionDef):
            names[statement.name] = not all(map(_does_nothing, statement.body))
            continue
        for node in ast.walk(statement):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                names[node.name] = True
            elif isinstance(node, ast.alias):
                names[node.asname or node.name] = True
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names[node.id] = True
    return names


def _does_nothing(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.Return(None | ast.Constant(None)):
            return True
        case ast.Raise(ast.Name("NotImplementedError") | ast.Call(ast.Name("NotImplementedError"))):
            return True
    return False


def brief(value: Any) -> str:
    """Return a short, one-line `repr` of a value, for a message."""
    return " ".join(reprlib.repr(value).split())


def numbers(value: Any, what: str) -> np.ndarray:
    """Return `value` as a NumPy array of real numbers or booleans. Raises Malformed about `what` otherwise."""
    try:
        array = np.array(np.asarray(value))
    except ValueError:
        raise Malformed(f"{what} has rows of different lengths: {brief(value)}") from None
    if array.dtype.kind not in "biuf":
        raise Malformed(f"{what} should be a number or an array of numbers, but is {brief(value)}")
    return array


def unpack(value: Any, function: str, *names: str) -> tuple[Any, ...]:
    """Return what `function` returned as a tuple with one item for each of `names`. Raises Malformed otherwise."""
    if not isinstance(value, tuple | list) or len(value) != len(names):
        raise Malformed(f"{function} should return ({', '.join(names)}), but returned {brief(value)}")
    return tuple(value)


def entries(
    value: Any,
    what: str,
    required: tuple[str, ...],
    optional: tuple[str, ...] = (),
    read: Callable[[Any, str], np.ndarray] = numbers,
) -> dict[str, np.ndarray]:
    """Return the named entries of a dict as arrays, and ignore any others.

    Raises Malformed about `what` if it is no dict or lacks a required entry.
    """
    if not isinstance(value, Mapping):
        raise Malformed(f"{what} should be a dict, but is {brief(value)}")
    if missing := [key for key in required if key not in value]:
        raise Malformed(f"{what} lacks {', '.join(map(repr, missing))}")
    within = f"{what[0].lower()}{what[1:]}"
    return {key: read(value[key], f"{key!r} in {within}") for key in (*required, *optional) if key in value}


def raises(expected: type[Exception], function: Callable[[], Any]) -> dict[str, bool]:
    """Call `function`, and return under "raised" whether it raised `expected`.

    Any other exception passes through, to be reported with its line.
    """
    try:
        function()
    except expected:
        return {"raised": True}
    return {"raised": False}


def declares(function: Callable[..., Any], required: int, defaults: dict[str, Any]) -> bool:
    """Return whether a signature has these optional arguments and defaults, in order, after `required` others."""
    try:
        optional = list(inspect.signature(function).parameters.values())[required : required + len(defaults)]
    except (TypeError, ValueError):
        return False
    shown = [(p.name, repr(p.default)) for p in optional if p.kind is p.POSITIONAL_OR_KEYWORD]
    return shown == [(name, repr(value)) for name, value in defaults.items()]
