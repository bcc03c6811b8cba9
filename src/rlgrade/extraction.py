"""From a notebook's cells to a module: the statements that some names are built from, and no others.

So experiments, plots and calls of the checker are left out. They cannot fail at grading, or make evidence stale.
"""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from symtable import SymbolTable, symtable

from rlgrade.worker.learner import outline

# Digests ignore the order of what this separates, because running a cell again moves it in the kernel's history.
SEPARATOR = "\n# The next statement of the notebook:\n"
MAX_STEPS = 200_000
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_MAGIC = re.compile(r"^([ \t]*)(?:\w+ *= *)?(?:[%!]+[a-zA-Z./].*|[\w.]+\?+)$", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:def|class) +(\w+)", re.MULTILINE)
# Statements that change how all else runs, and give nothing a name.
_SETTING = re.compile(r"from \S+ import \*|[\w.]*(config\.update|sys\.path\.\w+|environ[\[.]|register_\w+\()")


@dataclass
class Statement:
    """`now` are the names that it reads as it runs, and `later` those that its functions read when called."""

    place: str
    line: int
    text: str
    binds: set[str]
    now: set[str] = field(default_factory=set)
    later: set[str] = field(default_factory=set)
    stubs: set[str] = field(default_factory=set)


def statements(cells: dict[str, str]) -> list[Statement]:
    found: list[Statement] = []
    for place, text in cells.items():
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        for attempt in (text, _MAGIC.sub(r"\1pass", text)):
            try:
                found += list(_parsed(place, attempt))
                break
            except UNPARSABLE:
                continue
        else:
            # Kept whole if something needs it, so that importing it reports the error.
            found.append(Statement(place, 1, attempt, set(_DEFINITION.findall(text))))
    modules = {name for one in found if one.text.startswith(("import ", "from ")) for name in one.binds}
    for one in found:
        if one.binds <= one.now:  # `table.append(x)` changes the table, and `numpy.mean(x)` does not change NumPy.
            one.binds -= modules
    return found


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
        places |= {f"{file}, line {line + n}": f"{notebook}, {one.place}, line {one.line + n}" for n in range(count)}
        line += count + SEPARATOR.count("\n") - 1
    return SEPARATOR.join(one.text for one in kept).encode(errors="replace"), places


def _parsed(place: str, text: str) -> Iterator[Statement]:
    lines, tree = text.split("\n"), ast.parse(text)
    shared_lines = len({node.lineno for node in tree.body}) < len(tree.body)
    for node in tree.body:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        source = ast.unparse(node) if shared_lines else "\n".join(lines[first - 1 : node.end_lineno])
        table = symtable(source, "cell", "exec")
        binds = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned() or symbol.is_imported()}
        now = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_referenced()}
        inner = {name for child in table.get_children() for name in _globals(child)}
        if not isinstance(node, ast.FunctionDef):
            changed = set(_changed(node)) & now
            # A loop or a branch may leave a name as it was, so what came before still counts.
            partial = isinstance(node, ast.If | ast.For | ast.While | ast.Try | ast.AugAssign)
            binds, now = binds | changed, now | inner - binds | (binds if partial else set())
        stubs = {name for name, is_written in outline([node]).items() if not is_written}
        yield Statement(place, first, source, binds, now, inner, stubs)


def _globals(table: SymbolTable) -> Iterator[str]:
    yield from (symbol.get_name() for symbol in table.get_symbols() if symbol.is_global())
    for child in table.get_children():
        yield from _globals(child)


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
