"""Importing a learner's files so that a missing package costs only the code that uses it."""

import ast
import builtins
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn, Self

GUARD = "__rlgrade_guard__"
# Names the modules that would solve an exercise, with spaces between them.
WITHHELD_VARIABLE = "RLGRADE_WITHHELD"


class NotUtf8(Exception):
    """A source file is in another encoding. Its text is shown to the learner as it is."""


class MissingPackage:
    """Stands for a name that could not be defined for lack of a package. Using it raises that error."""

    def __init__(self, error: ModuleNotFoundError) -> None:
        self._error = error

    def __getattr__(self, name: str) -> Self:
        """Only looking is no use yet, so that an annotation such as `pandas.DataFrame | None` works."""
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def _same(self, other: object) -> Self:
        return self

    def _fail(self, *arguments: object, **keywords: object) -> NoReturn:
        raise ModuleNotFoundError(self._error.msg, name=self._error.name)

    __getitem__ = __or__ = __ror__ = _same
    __call__ = __iter__ = __len__ = __bool__ = __float__ = __index__ = __array__ = __mro_entries__ = _fail
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __setitem__ = _fail


class Importer:
    """Finds a submission's modules: the files for which `relative` gives a path.

    `missing` collects the errors that were passed over. Those modules cannot import the packages in `withheld`, which
    grading lacks. Nothing at all can import the modules in `solvers`, which would solve an exercise.
    """

    def __init__(self, relative: Callable[[str], str | None]) -> None:
        self.relative = relative
        self.missing: list[ModuleNotFoundError] = []
        self.withheld: set[str] = set()
        self.solvers = set(os.environ.get(WITHHELD_VARIABLE, "").split())

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Find a module. The submission's own files get the guarding loader, whatever their names."""
        spec = PathFinder.find_spec(name, path)
        if spec and type(spec.loader) is SourceFileLoader and self.relative(spec.loader.path):
            spec.loader = Loader(name, spec.loader.path, self)
        elif name in self.solvers and not self._is_own_folder(spec):
            return ModuleSpec(name, _RefusingLoader())  # type: ignore[arg-type]
        return spec

    def import_unless_withheld(self, name: str, *arguments: Any, **keywords: Any) -> ModuleType:
        """Stand in for `__import__` in the submission's modules."""
        level = keywords.get("level", arguments[3] if len(arguments) > 3 else 0)
        package = name.partition(".")[0]
        if not level and package in self.withheld and package not in self.solvers:  # A solver has its own message.
            raise ModuleNotFoundError(f"No module named {package!r} at grading, which has only the course's packages")
        return builtins.__import__(name, *arguments, **keywords)

    def _is_own_folder(self, spec: ModuleSpec | None) -> bool:
        """Whether this is a folder of the submission's that has no __init__.py. Its name is the learner's to choose."""
        folders = list(spec.submodule_search_locations or []) if spec else []
        return bool(folders) and all(self.relative(folder) for folder in folders)


class _RefusingLoader:
    """Fails on import and not on `find_spec`, which libraries call only to see what is installed."""

    def create_module(self, spec: ModuleSpec) -> NoReturn:
        # Without a name: `from package import module` would replace an error that has one.
        raise ModuleNotFoundError(
            f"No module named {spec.name!r} in checks or at grading, because it would solve exercises of this course"
        )

    def exec_module(self, module: ModuleType) -> None:
        """The import system requires this, and never gets as far."""


class Loader(SourceFileLoader):
    """Runs each top-level statement under a guard. Line numbers stay as they are."""

    def __init__(self, name: str, path: str, importer: Importer) -> None:
        super().__init__(name, path)
        self.importer = importer

    def get_code(self, fullname: str) -> CodeType:
        """Compile the file with each top-level statement inside a guard."""
        tree = parse(self.get_data(self.path), self.path)
        tree.body = [_guarded(statement) for statement in tree.body]
        return compile(ast.fix_missing_locations(tree), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        """Run the module. Names that a missing package leaves undefined get a `MissingPackage`."""

        @contextmanager
        def guard(*names: str) -> Iterator[None]:
            try:
                yield
            except ModuleNotFoundError as error:
                self.importer.missing.append(error)
                vars(module).update(dict.fromkeys(names, MissingPackage(error)))
            except NameError as error:
                if error.name != "get_ipython":  # What is left of a magic when a notebook is saved as a script.
                    raise

        vars(module)[GUARD] = guard
        if self.importer.withheld:
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self.importer.import_unless_withheld}
        super().exec_module(module)


def parse(source: bytes, file: str) -> ast.Module:
    """Parse a file as `ast.parse` does, but raise NotUtf8 if its encoding is the fault."""
    try:
        return ast.parse(source, file)
    except (SyntaxError, ValueError):
        if not is_utf8(source):
            raise NotUtf8(f"{Path(file).name} is not saved as UTF-8. Save it with that encoding") from None
        raise


def is_utf8(source: bytes) -> bool:
    """Return whether the bytes are UTF-8 text. UTF-16 without a byte order mark decodes, but is full of zeros."""
    try:
        return "\0" not in source.decode()
    except UnicodeDecodeError:
        return False


def _guarded(statement: ast.stmt) -> ast.stmt:
    match statement:
        case ast.ImportFrom(module="__future__") | ast.Expr(ast.Constant()):
            return statement
        case ast.Import(aliases) if len(aliases) > 1:  # So that `import tqdm, math` still imports math.
            body = [_guarded(ast.copy_location(ast.Import([alias]), statement)) for alias in aliases]
            return ast.copy_location(ast.If(ast.Constant(True), body, []), statement)
    names: list[ast.expr] = [ast.Constant(name) for name in _bound_names(statement)]
    guard = ast.withitem(ast.Call(ast.Name(GUARD, ast.Load()), names, []))
    return ast.copy_location(ast.With([guard], [statement]), statement)


def _bound_names(node: ast.AST) -> Iterator[str]:
    """The global names that a top-level statement may assign."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name
        case ast.alias(name, asname) if name != "*":
            yield asname or name.partition(".")[0]
        case ast.Name(name, ast.Store()):
            yield name
        case ast.Lambda() | ast.comprehension():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _bound_names(child)
