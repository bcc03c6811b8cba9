"""Looking for ways in which one call of a learner's code could affect another. Whatever is in doubt counts as one."""

import ast
import re
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
# Libraries whose functions have no effect but their result, apart from those that CHANGES_SETTINGS finds.
PLAIN_LIBRARIES = {
    *("__future__", "abc", "base64", "bisect", "collections", "contextlib", "copy", "dataclasses", "decimal", "enum"),
    *("fractions", "functools", "hashlib", "heapq", "itertools", "json", "math", "numbers", "operator", "pathlib"),
    *("pickle", "platform", "random", "re", "statistics", "string", "struct", "tempfile", "time", "types", "typing"),
    *("zlib", "gymnasium", "jax", "numpy", "rlkit", "safetensors", "scipy", "torch"),
}
# These only show things.
DISPLAYS = {"matplotlib", "pprint", "tqdm"}
# A global generator is no setting: a check that depends on one seeds it.
CHANGES_SETTINGS = re.compile(
    r"set_(?!rng_state|state)|use_|seterr|register(?!_buffer|_parameter)|clear_|enable_|disable_"
)
REFLECTION = {
    "globals",
    "vars",
    "eval",
    "exec",
    "compile",
    "__import__",
    "setattr",
    "delattr",
    "__builtins__",
}
HARMLESS_DUNDERS = {"__init__", "__name__", "__post_init__"}
# Calls that only wrap a function, and do not call it.
WRAPPERS = {"jit", "vmap", "grad", "value_and_grad", "partial", "no_grad", "inference_mode", "dataclass", "property"}
WRAPPERS |= {"staticmethod", "classmethod", "setter", "NamedTuple", "namedtuple", "TypeVar", "field"}
MAKE_CONSTANTS = {"frozenset", "float", "int", "tuple", "range", "log", "sqrt", "exp", "compile"}
MAKE_TABLES = {
    "array",
    "asarray",
    "arange",
    "zeros",
    "ones",
    "eye",
    "full",
    "linspace",
    "tensor",
    "dict",
    "list",
    "set",
}
READING_METHODS = {
    "get",
    "keys",
    "values",
    "items",
    "index",
    "count",
    "copy",
    "shape",
    "dtype",
    "astype",
    "sum",
    "at",
    "T",
}


def called_name(node: ast.expr) -> str:
    """Return the last part of what an expression calls or names: "jit" for `jax.jit` and for `jax.jit(f)`."""
    if isinstance(node, ast.Call):
        return called_name(node.func)
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def is_constant(node: ast.expr | None, own_functions: set[str]) -> bool:
    """Return whether an expression gives something that cannot change, and runs none of the learner's functions."""
    if node is None:
        return True
    if isinstance(node, ast.Call):
        if called_name(node) not in WRAPPERS | MAKE_CONSTANTS or called_name(node) in own_functions:
            return False
        if isinstance(node.func, ast.Call) and called_name(node) != "partial":  # As in jit(f)(x), which calls f.
            return False
        given = [node.func, *node.args, *(keyword.value for keyword in node.keywords)]
        # A wrapper may be given a list of names, which nothing else can reach.
        return all(_is_literal(one) or is_constant(one, own_functions) for one in given)
    if isinstance(node, ast.Subscript):  # A type such as Callable[[int], int].
        return not any(isinstance(inner, ast.Call) for inner in ast.walk(node))
    if isinstance(node, ast.Constant | ast.Name | ast.Lambda):
        return True
    if isinstance(node, ast.Attribute | ast.Tuple | ast.BinOp | ast.UnaryOp):
        parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        return all(is_constant(part, own_functions) for part in parts)
    return False


def _is_literal(node: ast.expr) -> bool:
    return isinstance(node, ast.List) and all(
        isinstance(item, ast.Constant) and isinstance(item.value, str) for item in node.elts
    )


def may_keep_state(tree: ast.Module, own_modules: set[str]) -> bool:
    """Return whether a file's functions may leave something behind, or reach code by a name that is not written out."""
    own_functions = {node.name for node in tree.body if isinstance(node, Function | ast.ClassDef)}
    imported = set(imported_names(tree))
    tables, objects = _variables(tree, own_functions)
    top_level = own_functions | imported | tables | objects | {"cls"}
    shared = _shared_names(tree, top_level)
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in REFLECTION:
            return True
        if isinstance(node, ast.Attribute) and node.attr.startswith("__") and node.attr not in HARMLESS_DUNDERS:
            return True
        if isinstance(node, Function | ast.Lambda | ast.ClassDef) and not _has_plain_header(node, own_functions):
            return True
    inside_functions = set(_inside_functions(tree))
    if any(getattr(node, "id", "") == "locals" for node in parents.keys() - inside_functions):
        return True
    printing = {"sys"} if all(_uses_sys_only_to_print(node, parents) for node in parents) else set()
    if not imported_modules(tree) <= PLAIN_LIBRARIES | DISPLAYS | printing | own_modules:
        return True
    for node in inside_functions:
        if isinstance(node, ast.Global):
            return True
        if isinstance(node, ast.Call) and _changes_settings(node, imported):
            return True
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            root = _root(node)
            if not isinstance(root, ast.Name) or root.id in top_level:
                return True
            # Any other variable may be another name for a class, a function or a module.
            if isinstance(node, ast.Attribute) and root.id != "self" and {root.id, f".{node.attr}"} & shared:
                return True
        if isinstance(node, ast.Name) and node.id in objects:
            return True
        if isinstance(node, ast.Name) and node.id in tables and not _is_only_read(node, parents, imported):
            return True
    return False


def _uses_sys_only_to_print(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    """Return whether a node either has nothing to do with `sys`, or is part of `file=sys.stderr` or the like."""
    if isinstance(node, ast.Name) and node.id == "sys":
        stream = parents[node]
        return getattr(stream, "attr", "") in ("stdout", "stderr") and getattr(parents[stream], "arg", "") == "file"
    if isinstance(node, ast.alias):
        return node.name != "sys" or node.asname is None
    return not (isinstance(node, ast.ImportFrom) and node.module == "sys")


def _shared_names(tree: ast.Module, top_level: set[str]) -> set[str]:
    """Return the variables that are set to something top-level, and each attribute of such a thing as ".name"."""
    shared = set[str]()
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and getattr(_root(node), "id", None) in top_level:
            shared.add(f".{node.attr}")
        elif isinstance(node, ast.Assign) and getattr(_root(node.value), "id", None) in top_level:
            shared |= {target.id for target in node.targets if isinstance(target, ast.Name)}
        elif isinstance(node, ast.ClassDef):
            shared |= {f".{name}" for statement in node.body for name in _class_attributes(statement)}
    return shared


def _class_attributes(statement: ast.stmt) -> list[str]:
    if isinstance(statement, Function):
        return [statement.name]
    if isinstance(statement, ast.AnnAssign):
        return [ast.unparse(statement.target)] if statement.value else []
    return list(map(ast.unparse, statement.targets)) if isinstance(statement, ast.Assign) else []


def imported_modules(tree: ast.AST) -> set[str]:
    """Return the top-level names of the modules that a file imports anywhere."""
    modules = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add((node.module or "").partition(".")[0])
    return modules


def imported_names(tree: ast.AST) -> Iterator[str]:
    """Yield the names that a file's imports bind."""
    for node in ast.walk(tree):
        if isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]


def _variables(tree: ast.Module, own_functions: set[str]) -> tuple[set[str], set[str]]:
    """Return the top-level names of lists, dicts and arrays, and those of anything else that can change."""
    tables, objects = set[str](), set[str]()
    for statement in tree.body:
        if isinstance(statement, Function | ast.ClassDef) or is_main_block(statement):
            continue
        bound = {
            node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }
        if not isinstance(statement, ast.Assign | ast.AnnAssign):
            objects |= bound
            continue
        used = {
            node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        }
        if _is_jax_array(statement.value):
            tables -= bound
        elif _joins_sets(statement.value, tables, own_functions):
            tables |= bound
        elif used & (tables | objects):  # It may be another name for the same thing.
            objects |= bound
        elif not is_constant(statement.value, own_functions):
            (tables if _is_table(statement.value, own_functions) else objects).update(bound)
    return tables, objects


def _joins_sets(node: ast.expr | None, tables: set[str], own_functions: set[str]) -> bool:
    """Return whether an expression makes a new flat collection, as `KNOWN | {"more"}` does."""
    if not isinstance(node, ast.BinOp):
        return False
    sides = (node.left, node.right)
    return all(getattr(side, "id", None) in tables or _is_table(side, own_functions) for side in sides)


def _is_jax_array(node: ast.expr | None) -> bool:
    """Return whether an expression is a call of jax.numpy, whose result cannot change."""
    return isinstance(node, ast.Call) and ast.unparse(node.func).startswith(("jnp.", "jax.numpy."))


def _is_table(node: ast.expr | None, own_functions: set[str]) -> bool:
    """Return whether an expression makes a flat collection of constants."""
    if isinstance(node, ast.Subscript) and not any(isinstance(part, ast.Call) for part in ast.walk(node.slice)):
        return _is_table(node.value, own_functions)
    if isinstance(node, ast.Call) and called_name(node) in MAKE_TABLES - own_functions:
        inner = [part for argument in node.args for part in ast.walk(argument)]
        is_array = called_name(node) not in ("dict", "list", "set")
        return is_array and not any(isinstance(part, ast.Call) for part in inner)
    parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)] if node else []
    parts = [part.value if isinstance(part, ast.Starred) else part for part in parts]
    return isinstance(node, ast.List | ast.Set | ast.Dict) and all(is_constant(part, own_functions) for part in parts)


def is_main_block(statement: ast.stmt) -> bool:
    """Return whether a statement is `if __name__ == "__main__":`, which checks never run."""
    return (
        isinstance(statement, ast.If)
        and not statement.orelse
        and ast.unparse(statement.test) == "__name__ == '__main__'"
    )


def _has_plain_header(node: Function | ast.Lambda | ast.ClassDef, own_functions: set[str]) -> bool:
    """Return whether a definition has no decorator but a wrapper, and no default or class attribute that can change."""
    decorators = [] if isinstance(node, ast.Lambda) else node.decorator_list
    if not all(called_name(one) in WRAPPERS - own_functions and is_constant(one, own_functions) for one in decorators):
        return False
    if not isinstance(node, ast.ClassDef):
        annotations = [one.annotation for one in ast.walk(node.args) if isinstance(one, ast.arg)]
        given = [*node.args.defaults, *node.args.kw_defaults, *annotations, getattr(node, "returns", None)]
        return all(is_constant(one, own_functions) for one in given)
    for statement in node.body:
        if isinstance(statement, Function) and statement.name in (
            "__init_subclass__",
            "__set_name__",
            "__class_getitem__",
        ):
            return False
        is_plain = isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr) and is_constant(
            statement.value, own_functions
        )
        if not (is_plain or isinstance(statement, Function | ast.Pass)):
            return False
    return not node.keywords and all(is_constant(base, own_functions) for base in node.bases)


def _inside_functions(tree: ast.Module) -> Iterator[ast.AST]:
    """Yield each node that runs only when a function is called."""
    waiting: list[ast.AST] = [statement for statement in tree.body if not is_main_block(statement)]
    while waiting:
        node = waiting.pop()
        if isinstance(node, Function | ast.Lambda):
            yield from ast.walk(node)
        else:
            waiting += ast.iter_child_nodes(node)


def _root(node: ast.expr) -> ast.expr:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node


def _changes_settings(call: ast.Call, imported: set[str]) -> bool:
    name, root = called_name(call), _root(call.func)
    is_librarys = isinstance(root, ast.Name) and root.id in imported
    return (is_librarys and name == "update") or bool(CHANGES_SETTINGS.match(name))


def _is_only_read(name: ast.Name, parents: dict[ast.AST, ast.AST], imported: set[str]) -> bool:
    """Return whether this use of a table can neither change it nor hand it on."""
    parent = parents[name]
    if isinstance(parent, ast.Subscript) and parent.value is name:
        return not any(isinstance(part, ast.Slice) for part in ast.walk(parent.slice))  # A slice of an array is a view.
    if isinstance(parent, ast.Attribute):
        return parent.attr in READING_METHODS
    if isinstance(parent, ast.Call):
        root = _root(parent.func)
        is_jax = isinstance(root, ast.Name) and root.id in imported & {"jax", "jnp"}
        return is_jax or called_name(parent) in ("len", "sorted", "dict", "list", "tuple", "zip", "enumerate", "sum")
    return isinstance(
        parent, ast.Compare | ast.BinOp | ast.Subscript | ast.For | ast.comprehension | ast.FormattedValue
    )
