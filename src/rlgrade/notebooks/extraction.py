"""From a notebook's cells to a module: the statements that some names are built from, and no others.

So experiments, plots and calls of the checker are left out. They cannot fail at grading, or make evidence stale.
"""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate
from symtable import SymbolTable

from rlgrade.notebooks.magics import UNPARSABLE, as_python, file_run_by
from rlgrade.notebooks.scopes import inner_globals, symbols_of
from rlgrade.worker.learner import outline

__all__ = [
    "SEPARATOR",
    "UNPARSABLE",
    "WHOLE_FILE",
    "Statement",
    "module",
    "needed",
    "statements",
    "without_leftovers",
    "written",
]
# Digests ignore the order of what this separates, because running a cell again moves it in the kernel's history.
SEPARATOR = "\n# The next statement of the notebook:\n"
MAX_STEPS = 200_000
ARGUMENTS = "its arguments"
# The place of a script's only cell.
WHOLE_FILE = ""
MAX_FILES_RUN = 20
_WRITES_FILE = re.compile(r"\A\s*%%(?:write)?file +(?:-a +)?(\w+)\.py\b")
_IMPORTS_FROM = re.compile(r"from (\w+) import\b(?!.*\bas\b).*", re.DOTALL)
_DEFINITION = re.compile(r"^(?:def|class) +(\w+)", re.MULTILINE)
_DOTTED = re.compile(r"\b\w+(?:\.\w+){1,4}")
# Statements that change how all else runs, and give nothing a name.
_SETTING = re.compile(
    r"from (__future__|\S+ import \*)|[\w.]*(config\.update|sys\.path\.\w+|environ[\[.]|register_\w+\()"
)


@dataclass
class Statement:
    """`now` are the names that it reads as it runs, and `later` those that its functions read when called.

    A function `alters` global names, or ARGUMENTS. `calls` are those made for their effect, with the names passed.
    """

    place: str
    line: int
    text: str
    binds: set[str]
    now: set[str] = field(default_factory=set)
    later: set[str] = field(default_factory=set)
    stubs: set[str] = field(default_factory=set)
    alters: set[str] = field(default_factory=set)
    calls: list[tuple[str, set[str]]] = field(default_factory=list)


def statements(cells: dict[str, str], cells_run_by: Callable[[str], dict[str, str]] = lambda _: {}) -> list[Statement]:
    """The top-level statements of all the cells. `cells_run_by` gives the cells of a file that `%run` names."""
    found, waiting, files_run = [], _read_cells(cells)[::-1], 0
    while waiting:
        statement = waiting.pop()
        if (file := file_run_by(statement.text)) is None:
            found.append(statement)
        elif files_run < MAX_FILES_RUN and (theirs := cells_run_by(file)):
            waiting, files_run = waiting + _read_cells(theirs)[::-1], files_run + 1
    # What a cell writes to a file is read here as code, so importing it back from there has nothing to add.
    files = {name for text in cells.values() for name in _WRITES_FILE.findall(text)}
    found = [one for one in found if not ((source := _IMPORTS_FROM.fullmatch(one.text)) and source[1] in files)]
    modules = {name for one in found if one.text.startswith(("import ", "from ")) for name in one.binds}
    effects: dict[str, set[str]] = {}
    for one in found:
        effects |= dict.fromkeys(one.binds, one.alters)
        for function, passed in one.calls:
            altered = effects.get(function, set())
            altered = (altered - {ARGUMENTS} | passed if ARGUMENTS in altered else altered) - modules
            one.binds, one.now = one.binds | altered, one.now | altered
        if one.binds <= one.now:  # `table.append(x)` changes the table, and `numpy.mean(x)` does not change NumPy.
            one.binds -= modules
    return found


def without_leftovers(found: list[Statement], exercises: Container[str]) -> list[Statement]:
    """The statements, in which a stub or an experiment no longer replaces an earlier function or import by accident.

    `exercises` are the template's functions, whose results are data.
    """
    # The names that are functions, classes or imports just now, and whether each one could also be a constant.
    definitions: dict[str, bool] = {}
    cleaned = []
    for one in found:
        if clashes := one.binds & definitions.keys():
            from_experiments, literals = _names_given_data(one.text, exercises)
            accidents = one.stubs | from_experiments | {name for name in literals & clashes if not definitions[name]}
            one = replace(one, binds=one.binds - (clashes & accidents))
        for name in one.binds:
            definitions.pop(name, None)
        if one.text.startswith(("def ", "class ", "@", "import ", "from ")):
            definitions |= dict.fromkeys(one.binds - one.stubs, one.text.startswith("from "))
        cleaned.append(one)
    return cleaned


def _names_given_data(text: str, exercises: Container[str]) -> tuple[set[str], set[str]]:
    """The names that a statement gives a loop's items or an exercise's result, and those that it gives a literal."""
    with suppress(*UNPARSABLE):
        match ast.parse(text).body[0]:
            case ast.For(target):
                return _assigned_names(target), set()
            case ast.Assign([target], ast.Call(ast.Name(function))) if function in exercises:
                return _assigned_names(target), set()
            case ast.Assign([target], ast.Constant() | ast.List() | ast.Dict() | ast.ListComp()):
                return set(), _assigned_names(target)
    return set(), set()


def _assigned_names(target: ast.expr) -> set[str]:
    """`table[key] = ...` changes the table, and assigns no name."""
    return {node.id for node in ast.walk(target) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def written(found: list[Statement]) -> set[str]:
    """The names whose last definition is more than a stub."""
    return {name for name, one in {name: one for one in found for name in one.binds}.items() if name not in one.stubs}


def needed(found: list[Statement], roots: Iterable[str], imported: Iterable[str] = ()) -> list[Statement]:
    """What `roots` are built from, in order. The names in `imported` come from elsewhere. Raises ValueError."""
    bindings: dict[str, list[int]] = defaultdict(list)
    for index, one in enumerate(found):
        for name in one.binds - set(imported):
            bindings[name].append(index)
    end, kept, seen = len(found), set(), set()
    # A name, the statement before which it is looked up, and the one at which its functions are called.
    wanted = [(name, end, end) for name in roots]

    def keep(index: int, called: int) -> None:
        kept.add(index)
        wanted.extend((name, index, index) for name in found[index].now if name in bindings)
        wanted.extend((name, at, at) for name in found[index].later if name in bindings for at in (called, end))

    for index in {
        one.text: index for index, one in reversed(list(enumerate(found))) if _SETTING.match(one.text)
    }.values():
        keep(index, index)
    for steps, (name, before, called) in enumerate(wanted):
        if steps > MAX_STEPS or len(wanted) > 10 * MAX_STEPS:
            raise ValueError("its cells depend on each other in too many ways to follow")
        if (name, before) not in seen and (count := bisect_left(bindings.get(name, []), before)):
            seen.add((name, before))
            keep(bindings[name][count - 1], called)
    return [found[index] for index in sorted(kept)]


def module(kept: list[Statement], file: str, notebook: str) -> tuple[bytes, dict[str, str]]:
    """The source, and for each of its lines the place in the notebook."""
    kept = sorted(kept, key=lambda one: not one.text.startswith("from __future__"))
    places: dict[str, str] = {}
    line = 1
    for one in kept:
        count = one.text.count("\n") + 1
        cell = f"{notebook}, {one.place}".removesuffix(", ")
        places |= {f"{file}, line {line + n}": f"{cell}, line {one.line + n}" for n in range(count)}
        line += count + SEPARATOR.count("\n") - 1
    return SEPARATOR.join(one.text for one in kept).encode(errors="replace"), places


def _read_cells(cells: dict[str, str]) -> list[Statement]:
    found: list[Statement] = []
    for place, text in as_python(cells).items():
        try:
            found += list(_parsed(place, text))
        except UNPARSABLE:
            # Kept whole if something needs it, so that importing it reports the error.
            found.append(Statement(place, 1, text, set(_DEFINITION.findall(text))))
    return found


def _parsed(place: str, text: str) -> Iterator[Statement]:
    lines, tree = text.split("\n"), ast.parse(text)
    shared_lines = len({node.lineno for node in tree.body}) < len(tree.body)
    for node in tree.body:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        source = ast.unparse(node) if shared_lines else "\n".join(lines[first - 1 : node.end_lineno])
        table = symbols_of(source)
        binds = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned() or symbol.is_imported()}
        now = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_referenced()}
        inner = {symbol.get_name() for symbol in inner_globals(table)}
        # `import a.b` is needed wherever `a.b` is written, even if `import a` comes after it.
        if isinstance(node, ast.Import):
            binds |= {alias.name for alias in node.names if not alias.asname}
        else:
            chains = (list(accumulate(chain.split("."), "{}.{}".format)) for chain in _DOTTED.findall(source))
            inner |= {name for chain in chains for name in chain[1:]}
        stubs = {name for name, is_written in outline([node]).items() if not is_written}
        if isinstance(node, ast.FunctionDef):
            yield Statement(place, first, source, binds, now, inner, stubs, alters=_altered(node, table))
        else:
            changed = set(_changed(node)) & now
            # A loop or a branch may leave a name as it was, so what came before still counts.
            partial = isinstance(node, ast.If | ast.For | ast.While | ast.Try | ast.AugAssign)
            now |= (inner - binds if isinstance(node, ast.ClassDef) else inner) | (binds if partial else set())
            yield Statement(place, first, source, binds | changed, now, inner, stubs, calls=list(_bare_calls(node)))


def _altered(function: ast.FunctionDef, table: SymbolTable) -> set[str]:
    symbols, changed = list(inner_globals(table)), set(_changed(function))
    names = {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.get_name() in changed}
    return names | ({ARGUMENTS} if changed & {argument.arg for argument in function.args.args} else set())


def _bare_calls(statement: ast.stmt) -> Iterator[tuple[str, set[str]]]:
    for node in [] if isinstance(statement, ast.ClassDef) else ast.walk(statement):
        match node:
            case ast.Expr(ast.Call(ast.Name(function), arguments)):
                yield function, {argument.id for argument in arguments if isinstance(argument, ast.Name)}


def _changed(statement: ast.stmt) -> Iterator[str]:
    """The names at the root of `name[key] = ...`, `name.field = ...` and a bare `name.method(...)`."""
    for node in ast.walk(statement):
        target: ast.AST | None = None
        match node:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                target = node
            case ast.Expr(ast.Call(ast.Attribute() as method)):
                target = method
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        if isinstance(target, ast.Name):
            yield target.id
