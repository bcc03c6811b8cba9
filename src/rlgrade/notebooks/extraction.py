"""Extracting a module from a notebook's cells: the statements that some names are built from, and no others.

Experiments, plots and calls of the checker are left out, so they cannot fail at grading or make evidence stale.
"""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from symtable import SymbolTable

from rlbase.source import parse_python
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
    """One top-level statement of a notebook, with the global names that it defines and uses.

    Attributes:
        place: The cell that it is in.
        line: Its first line in that cell.
        text: Its source.
        binds: The names that it defines or changes.
        reads_now: The names that it reads as it runs.
        reads_later: The names that its functions read when they are called.
        stubs: The functions that it defines with no real body.
        alters: For a function, the global names that a call changes, and ARGUMENTS if it changes those.
        calls: The functions that it calls for their effect alone, each with the names that it passes.
    """

    place: str
    line: int
    text: str
    binds: set[str]
    reads_now: set[str] = field(default_factory=set)
    reads_later: set[str] = field(default_factory=set)
    stubs: set[str] = field(default_factory=set)
    alters: set[str] = field(default_factory=set)
    calls: list[tuple[str, set[str]]] = field(default_factory=list)


def statements(cells: dict[str, str], cells_run_by: Callable[[str], dict[str, str]] = lambda _: {}) -> list[Statement]:
    """Return the top-level statements of all the cells. `cells_run_by` gives the cells of a file that `%run` names."""
    # What a cell writes to a file is read here as code, so importing it back from there has nothing to add.
    written_modules = {name for text in cells.values() for name in _WRITES_FILE.findall(text)}
    found = [one for one in _with_files_run(cells, cells_run_by) if not _imports_from(one, written_modules)]
    _add_effects_of_calls(found)
    return found


def _with_files_run(cells: dict[str, str], cells_run_by: Callable[[str], dict[str, str]]) -> list[Statement]:
    """Return the cells' statements, with each `%run` replaced by the statements of its file."""
    found = []
    waiting = _read_cells(cells)[::-1]  # A stack, with the next statement on top.
    files_run = 0
    while waiting:
        statement = waiting.pop()
        file = file_run_by(statement.text)
        if file is None:
            found.append(statement)
        elif files_run < MAX_FILES_RUN and (theirs := cells_run_by(file)):
            waiting += reversed(_read_cells(theirs))
            files_run += 1
    return found


def _imports_from(statement: Statement, modules: set[str]) -> bool:
    match = _IMPORTS_FROM.fullmatch(statement.text)
    return match is not None and match[1] in modules


def _add_effects_of_calls(found: list[Statement]) -> None:
    """Make a statement such as `fill(table)` read and bind the names that the called function changes."""
    modules = {name for one in found if one.text.startswith(("import ", "from ")) for name in one.binds}
    effects: dict[str, set[str]] = {}
    for one in found:
        effects |= dict.fromkeys(one.binds, one.alters)
        for function, passed in one.calls:
            altered = effects.get(function, set())
            if ARGUMENTS in altered:
                altered = (altered - {ARGUMENTS}) | passed
            altered = altered - modules
            one.binds = one.binds | altered
            one.reads_now = one.reads_now | altered
        # `table.append(x)` changes the table, and `numpy.mean(x)` does not change NumPy.
        if one.binds <= one.reads_now:
            one.binds -= modules


def without_leftovers(found: list[Statement], exercises: Container[str]) -> list[Statement]:
    """Return the statements, changed so that no stub or experiment replaces an earlier function or import.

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
    """Return the names that a statement sets to a loop's items or an exercise's result, and those set to a literal."""
    with suppress(*UNPARSABLE):
        match parse_python(text).body[0]:
            case ast.For(target):
                return _assigned_names(target), set()
            case ast.Assign([target], ast.Call(ast.Name(function))) if function in exercises:
                return _assigned_names(target), set()
            case ast.Assign([target], ast.Constant() | ast.List() | ast.Dict() | ast.ListComp()):
                return set(), _assigned_names(target)
    return set(), set()


def _assigned_names(target: ast.expr) -> set[str]:
    """Return the names that an assignment to `target` sets. `table[key] = ...` sets none."""
    return {node.id for node in ast.walk(target) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def written(found: list[Statement]) -> set[str]:
    """Return the names whose last definition is more than a stub."""
    last_definition = {name: one for one in found for name in one.binds}
    return {name for name, one in last_definition.items() if name not in one.stubs}


def needed(found: list[Statement], roots: Iterable[str], imported: Iterable[str] = ()) -> list[Statement]:
    """Return the statements that the names in `roots` are built from, and all settings, in their order.

    The names in `imported` come from elsewhere, and are not followed. Raises ValueError if there is too much to follow.
    """
    # For each name, the indices of the statements that bind it.
    bindings: dict[str, list[int]] = defaultdict(list)
    for index, one in enumerate(found):
        for name in one.binds - set(imported):
            bindings[name].append(index)
    end = len(found)
    kept = set()
    # A name, the statement before which it is looked up, and the one at which its functions are called.
    wanted = [(name, end, end) for name in roots]

    def keep(index: int, called: int) -> None:
        kept.add(index)
        statement = found[index]
        wanted.extend((name, index, index) for name in statement.reads_now if name in bindings)
        wanted.extend((name, at, at) for name in statement.reads_later if name in bindings for at in (called, end))

    # A setting that is repeated is kept once, where it first stands.
    first_of_setting = {found[index].text: index for index in reversed(range(end)) if _SETTING.match(found[index].text)}
    for index in first_of_setting.values():
        keep(index, index)
    seen = set()
    for steps, (name, before, called) in enumerate(wanted):  # `keep` adds to `wanted` as the loop goes.
        if steps > MAX_STEPS or len(wanted) > 10 * MAX_STEPS:
            raise ValueError("its cells depend on each other in too many ways to follow")
        earlier_bindings = bisect_left(bindings.get(name, []), before)
        if earlier_bindings and (name, before) not in seen:
            seen.add((name, before))
            keep(bindings[name][earlier_bindings - 1], called)
    return [found[index] for index in sorted(kept)]


def module(kept: list[Statement], file: str, notebook: str) -> tuple[bytes, dict[str, str]]:
    """Join statements into the source of `file`. Return it, and for each of its lines the place in the notebook."""
    kept = sorted(kept, key=lambda one: not one.text.startswith("from __future__"))
    places: dict[str, str] = {}
    line = 1
    for one in kept:
        count = one.text.count("\n") + 1
        cell = f"{notebook}, {one.place}".removesuffix(", ")
        places |= {f"{file}, line {line + n}": f"{cell}, line {one.line + n}" for n in range(count)}
        line += count + SEPARATOR.count("\n") - 1
    # A lone surrogate cannot be encoded. Written as an escape, it keeps its value in a string literal.
    return SEPARATOR.join(one.text for one in kept).encode(errors="backslashreplace"), places


def _read_cells(cells: dict[str, str]) -> list[Statement]:
    """Return the cells' statements. A cell that cannot be parsed is one statement."""
    found: list[Statement] = []
    for place, text in as_python(cells).items():
        try:
            found += list(_parsed(place, text))
        except UNPARSABLE:
            # Kept whole if something needs it, so that importing it reports the error.
            found.append(Statement(place, 1, text, set(_DEFINITION.findall(text))))
    return found


def _parsed(place: str, text: str) -> Iterator[Statement]:
    """Yield the statements of one cell. Raises one of UNPARSABLE if it is not Python."""
    lines = text.split("\n")
    tree = parse_python(text)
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
            inner |= _dotted_names(source)
        stubs = {name for name, is_written in outline([node]).items() if not is_written}
        if isinstance(node, ast.FunctionDef):
            yield Statement(place, first, source, binds, now, inner, stubs, alters=_altered(node, table))
        else:
            changed = set(_changed(node)) & now
            # A loop or a branch may leave a name as it was, so what came before still counts.
            if isinstance(node, ast.If | ast.For | ast.While | ast.Try | ast.AugAssign):
                now |= binds
            now |= inner - binds if isinstance(node, ast.ClassDef) else inner
            yield Statement(place, first, source, binds | changed, now, inner, stubs, calls=list(_bare_calls(node)))


def _dotted_names(source: str) -> set[str]:
    """Return the dotted names in some source, with their beginnings: `a.b.c` gives `a.b` and `a.b.c`."""
    names = set()
    for chain in _DOTTED.findall(source):
        parts = chain.split(".")
        names |= {".".join(parts[:length]) for length in range(2, len(parts) + 1)}
    return names


def _altered(function: ast.FunctionDef, table: SymbolTable) -> set[str]:
    """Return the global names that calling a function changes, and ARGUMENTS if it changes any of those."""
    changed = set(_changed(function))
    symbols = inner_globals(table)
    names = {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.get_name() in changed}
    if any(argument.arg in changed for argument in function.args.args):
        names.add(ARGUMENTS)
    return names


def _bare_calls(statement: ast.stmt) -> Iterator[tuple[str, set[str]]]:
    """Yield each function that a statement calls without using the result, with the names that it passes."""
    if isinstance(statement, ast.ClassDef):
        return
    for node in ast.walk(statement):
        match node:
            case ast.Expr(ast.Call(ast.Name(function), arguments)):
                yield function, {argument.id for argument in arguments if isinstance(argument, ast.Name)}


def _changed(statement: ast.stmt) -> Iterator[str]:
    """Yield the names at the root of `name[key] = ...`, `name.field = ...` and a bare `name.method(...)`."""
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
