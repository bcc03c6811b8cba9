"""Which global names a statement binds and reads, with the same answer on every version of Python."""

import ast
from collections.abc import Iterator
from symtable import Symbol, SymbolTable, symtable

from rlbase.source import parse_python


def symbols_of(source: str) -> SymbolTable:
    """Return the symbol table of some top-level code."""
    tree = _VersionNeutral().visit(parse_python(source))
    return symtable(ast.unparse(ast.fix_missing_locations(tree)), "cell", "exec")


def inner_globals(table: SymbolTable) -> Iterator[Symbol]:
    """Yield the global names that the functions, classes and comprehensions inside some code use."""
    for child in table.get_children():
        yield from (symbol for symbol in child.get_symbols() if symbol.is_global())
        yield from inner_globals(child)


class _VersionNeutral(ast.NodeTransformer):
    """Rewrites what newer Pythons give other scopes. The result is only looked at, and never run.

    From 3.12 on, a comprehension's variables show in the scope around it, and a generator's do not.
    From 3.14 on, annotations have scopes of their own.
    """

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp) -> ast.AST:
        return self.generic_visit(ast.GeneratorExp(node.elt, node.generators))

    def visit_SetComp(self, node: ast.SetComp) -> ast.AST:
        return self.visit_ListComp(node)

    def visit_DictComp(self, node: ast.DictComp) -> ast.AST:
        return self.generic_visit(ast.GeneratorExp(ast.Tuple([node.key, node.value], ast.Load()), node.generators))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        """Turn annotations into decorators, which every version evaluates at the definition."""
        arguments = [part for part in ast.walk(node.args) if isinstance(part, ast.arg)]
        annotations = [node.returns, *(argument.annotation for argument in arguments)]
        node.decorator_list += [ast.List([one], ast.Load()) for one in annotations if one]
        node.returns = None
        for argument in arguments:
            argument.annotation = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        value = ast.Tuple([node.annotation, node.value or ast.Constant(None)], ast.Load())
        return self.generic_visit(ast.Assign([node.target], value))

    def visit_Await(self, node: ast.Await) -> ast.AST:
        """Turn `await x` into `+x`. A kernel allows it outside a function, and some symbol tables do not."""
        return self.generic_visit(ast.UnaryOp(ast.UAdd(), node.value))
