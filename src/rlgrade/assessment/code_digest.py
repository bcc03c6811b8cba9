"""A digest of what code does, which comments, layout and the version of Python do not change."""

import ast
import hashlib
import json
from functools import lru_cache

from rlbase.source import parse_python
from rlgrade.notebooks.magics import UNPARSABLE

MAX_BYTES = 2**20
_NOT_MEANING = {"ctx", "kind", "type_comment"}


@lru_cache(maxsize=16)
def code_digest(source: bytes) -> str | None:
    """Return a SHA-256 digest of the code's syntax tree, or None if it is too large or cannot be parsed.

    Docstrings, unused imports and the order of top-level statements do not count. Leaving those out cannot let wrong
    evidence through, because grading runs every task again.
    """
    if len(source) > MAX_BYTES:
        return None
    try:
        tree = parse_python(source)
        tree.body = [statement for statement in tree.body if not _fetches_a_secret(statement)]
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        statements = [part for statement in tree.body for part in _meaningful(statement, used)]
        texts = sorted({json.dumps(syntax_outline(statement)) for statement in statements})
    except UNPARSABLE:
        return None
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()


def _meaningful(statement: ast.stmt, used: set[str]) -> list[ast.stmt]:
    """Return what counts of a statement. An import becomes one statement for each of its names that is used."""
    match statement:
        case ast.Import(aliases):
            return [ast.Import([alias]) for alias in aliases if (alias.asname or alias.name.split(".")[0]) in used]
        case ast.ImportFrom(module, aliases, level):
            kept = [alias for alias in aliases if (alias.asname or alias.name) in used or alias.name == "*"]
            return [ast.ImportFrom(module, [alias], level) for alias in kept]
    return [] if _does_nothing(statement) else [statement]


def _fetches_a_secret(statement: ast.stmt) -> bool:
    """Return whether a statement is like `os.environ["KEY"] = userdata.get("KEY")`, whose value is not in the code."""
    match statement:
        case ast.Assign([ast.Subscript(ast.Attribute(attr="environ"))], ast.Call()):
            return True
    return False


def _does_nothing(node: object) -> bool:
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
    return False


def syntax_outline(node: object) -> object:
    """Return a syntax tree as JSON data. Empty fields are left out, because each version of Python adds some."""
    if isinstance(node, ast.JoinedStr):  # Some versions put empty texts between the parts.
        return ["JoinedStr", syntax_outline([part for part in node.values if getattr(part, "value", None) != ""])]
    if isinstance(node, ast.Constant):
        return ["Constant", ascii(node.value)]
    if isinstance(node, ast.AST):
        fields = {name: syntax_outline(value) for name, value in ast.iter_fields(node) if name not in _NOT_MEANING}
        return [type(node).__name__, sorted((name, value) for name, value in fields.items() if value not in (None, []))]
    if isinstance(node, list):
        return [syntax_outline(item) for item in node if not _does_nothing(item)]
    return node
