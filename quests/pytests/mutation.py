"""Small changes to one function. This runs in the project's interpreter, which may be as old as 3.9."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

EACH_KIND = 4
SWAPS: dict[type, type[ast.operator]] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
}


class Mutant(NamedTuple):
    """One that is `certain` changes what the caller gets. The others may happen to change nothing."""

    line: int
    change: str
    certain: bool
    node: ast.AST
    replacement: ast.AST


def other(value: Any) -> Any:
    """A different value of the same type where there is one, so that only a test of the value notices."""
    if isinstance(value, bool):
        return not value
    if type(value) in (int, float):
        moved = value * 2 + (1 if value >= 0 else -1)  # far enough for pytest.approx, and of the same sign
        return moved if abs(moved) > abs(value) else 1.0  # infinity and NaN do not move
    if isinstance(value, (str, bytes)):
        mark: Any = "~" if isinstance(value, str) else b"~"
        return value + mark
    if type(value) in (list, tuple):
        return type(value)([*value[:-1], other(value[-1])] if value else [0])
    if type(value) in (dict, set):
        return {**value, "~": 0} if isinstance(value, dict) else {*value, "~"}
    return 0 if value is None else object()


def functions(tree: ast.AST, prefix: str = "") -> dict[str, Any]:
    """The functions and methods that a test can call, by qualified name. The last definition wins."""
    found: dict[str, Any] = {}
    for node in getattr(tree, "body", ()):
        if isinstance(node, ast.ClassDef):
            found.update(functions(node, f"{prefix}{node.name}."))
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            last = ast.unparse(node.decorator_list[-1]) if node.decorator_list else ""
            role = last[len(node.name) :] if last in (f"{node.name}.setter", f"{node.name}.deleter") else ""
            found[prefix + node.name + role] = node
    return found


def mutants(function: Any) -> list[Mutant]:
    """A few of each kind, spread over the function."""
    every = [mutant for statement in function.body for mutant in _mutants(statement, own=True)]
    chosen: list[Mutant] = []
    for certain in (True, False):
        kind = [mutant for mutant in every if mutant.certain == certain]
        count = min(len(kind), EACH_KIND)
        chosen += [kind[n * len(kind) // count] for n in range(count)]
    return chosen


def _mutants(node: Any, own: bool) -> Iterator[Mutant]:
    """What a nested function returns, or a `try` may catch, need not reach the caller."""
    own = own and not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda))
    if isinstance(node, (ast.Return, ast.Yield)) and node.value and ast.unparse(node.value) != "None":
        changed = ast.Call(ast.Name("__other__", ast.Load()), [node.value], [])
        verb = "returns" if isinstance(node, ast.Return) else "yields"
        yield Mutant(node.lineno, f"{verb} a different value", own, node.value, changed)
    elif isinstance(node, ast.Raise):
        yield Mutant(node.lineno, "returns instead of raising", own, node, ast.Return(None))
    elif isinstance(node, (ast.If, ast.IfExp)):
        yield Mutant(
            node.lineno, "has its condition negated", False, node.test, ast.UnaryOp(ast.Not(), node.test)
        )
    elif isinstance(node, ast.BinOp) and type(node.op) in SWAPS:
        swapped = ast.BinOp(node.left, SWAPS[type(node.op)](), node.right)
        yield Mutant(node.lineno, f"computes {ast.unparse(swapped)}", False, node, swapped)
    elif _is_effect(node):
        yield Mutant(node.lineno, "is left out", False, node, ast.Pass())
    for child in ast.iter_child_nodes(node):
        caught = isinstance(node, ast.Try) and isinstance(child, ast.Raise) and child in node.body
        yield from _mutants(child, own and not caught)


def _is_effect(node: Any) -> bool:
    if isinstance(node, (ast.Assign, ast.AnnAssign)):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return not all(isinstance(target, ast.Name) for target in targets)
    called = isinstance(node, ast.Expr) and isinstance(node.value, (ast.Call, ast.Await, ast.YieldFrom))
    return called or isinstance(node, (ast.AugAssign, ast.Delete))


def apply(mutant: Mutant, tree: ast.AST) -> None:
    class Swap(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if node is mutant.node:
                return ast.copy_location(mutant.replacement, node)
            return self.generic_visit(node)

    ast.fix_missing_locations(Swap().visit(tree))


def disguise(function: Any) -> None:
    """Changes the function's bytecode and nothing that it does. Honest tests cannot tell."""
    harmless = ast.parse("__other__(0)").body[0]
    for node in ast.walk(harmless):
        ast.copy_location(node, function.body[-1])
    function.body.insert(ast.get_docstring(function) is not None, harmless)
