"""Mechanical changes to the solution, one at a time. The checks should notice each that changes what it does."""

import ast
import copy
from collections.abc import Iterator

from rlbase.source import parse_python
from rlgrade.audit.bench import Bench, Benches
from rlgrade.audit.requirements import Line, Progress
from rlgrade.audit.variants import functions_touched
from rlgrade.course import MODEL, Project
from rlgrade.course.loading import read_toml

OPERATORS: dict[type[ast.AST], list[type[ast.AST]]] = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add, ast.Div],
    ast.Div: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}


def mutants(source: str) -> dict[str, str]:
    """Return each mutant's source, by a name that gives the function and the changed statement."""
    found = {}
    for index, node in enumerate(ast.walk(parse_python(source))):
        for replacement in _replacements(node):
            tree = parse_python(source)
            mutated = ast.unparse(_Replace(list(ast.walk(tree))[index], replacement).visit(tree))
            pairs = zip(ast.unparse(parse_python(source)).splitlines(), mutated.splitlines(), strict=True)
            if changed := [new.strip() for old, new in pairs if old != new]:
                found[f"{_function(source, node)}: {changed[0]}"] = mutated
    return found


def mutants_are_caught(project: Project, benches: Benches, progress: Progress) -> Line:
    """Require that each mutant fails a check, unless survivors.toml explains why it behaves as the solution does."""
    file = project.reference / "survivors.toml"
    explained = read_toml(file) if file.is_file() else {}
    sources = mutants((project.model_submission / MODEL).read_text("utf-8"))

    def examine(bench: Bench, name: str) -> str | None:
        stuck = bench.use(sources[name]).first_not_passed(None, only=functions_touched(project, sources[name]))
        progress(f"mutant {f'stage {stuck.stage}' if stuck else 'passes '}  {name}")
        if bool(stuck) == (name in explained):
            return f"{name} {'is caught, and listed in' if stuck else 'survives, and is not in'} survivors.toml"
        return None

    problems = [*benches.map(examine, sources), *(f"{name} is no mutant" for name in explained if name not in sources)]
    return Line.of(f"Mutants are caught, except {len(explained)} that are explained", problems)


def _replacements(node: ast.AST) -> Iterator[ast.AST]:
    def changed(**fields: object) -> ast.AST:
        clone = copy.deepcopy(node)
        vars(clone).update(fields)
        return clone

    match node:
        case ast.BinOp(op=operator) | ast.BoolOp(op=operator):
            yield from (changed(op=other()) for other in OPERATORS.get(type(operator), []))
        case ast.Compare(ops=[operator]):
            yield from (changed(ops=[other()]) for other in OPERATORS.get(type(operator), []))
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Constant(bool() as value):
            yield ast.Constant(not value)
        case ast.Constant(int() as value):
            yield from (ast.Constant(value + change) for change in (1, -1))
        case ast.Constant(float() as value):
            yield ast.Constant(value * 1.125 if value else 0.125)
        case ast.Call(func=function, args=arguments, keywords=keywords):
            yield from arguments[:1]
            if isinstance(function, ast.Attribute) and not arguments:
                yield function.value
            yield from (changed(keywords=[k for k in keywords if k is not dropped]) for dropped in keywords)
        case ast.Raise():
            yield ast.Pass()


def _function(source: str, node: ast.AST) -> str:
    line = getattr(node, "lineno", 0)
    later = [top for top in parse_python(source).body if (top.end_lineno or 0) >= line]
    return str(getattr(later[0], "name", "module"))


class _Replace(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: ast.AST) -> None:
        self.old, self.new = old, new

    def visit(self, node: ast.AST) -> ast.AST:
        return self.new if node is self.old else self.generic_visit(node)
