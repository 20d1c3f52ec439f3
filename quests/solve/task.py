"""A task, from a row in the layout of MBPP or of HumanEval."""

import ast
import builtins
import json
import re
import symtable
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

COLUMNS = ("prompt", "text", "test_list", "test_imports", "test_setup_code", "test", "entry_point")


@dataclass(frozen=True)
class Task:
    question: str
    setup: str  # runs before the answer, and before the tests
    tests: str
    names: tuple[str, ...]  # all that the tests take from the answer
    stub: str = ""  # the start of the function, for an answer that is only its body

    def completed(self, code: str) -> str:
        """The answer as a module, whether it is a whole function or carries on from the stub."""
        if not self.stub or re.search(rf"^(async )?def {self.names[0]}\b|^{self.names[0]} *=", code, re.M):
            return code
        if code.lstrip("\n")[:1].isspace():
            return f"{self.stub}\n{code}"
        # Decoding may have taken the indentation off the body, or off its first line alone.
        first_only = f"{self.stub}\n    {code}"
        every_line = f"{self.stub}\n" + re.sub(r"(?m)^", "    ", code)
        return every_line if parses(every_line) else first_only


def parses(source: str) -> bool:
    try:
        compile(source, "solution.py", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def task_of(item: Mapping[str, Any]) -> Task:
    """Raises ValueError or SyntaxError for a row that is no task."""
    question = str(item.get("prompt") or item.get("text") or "")
    if not question.strip():
        raise ValueError("no prompt or text")
    task = _stubbed(question, item) if item.get("entry_point") else _described(question, item)
    if not task.names or not any(isinstance(n, ast.Assert) for n in ast.walk(ast.parse(task.tests))):
        raise ValueError("no tests that check the answer")
    return task


def _stubbed(stub: str, item: Mapping[str, Any]) -> Task:
    name, stub = str(item["entry_point"]).strip(), stub.strip("\n")
    tests = f"{item.get('test') or ''}\n"
    if re.search(r"^def check\(", tests, re.M):
        tests += f"check({name})"
    setup = stub if parses(stub) else f"{stub}\n    pass"
    ast.parse(setup)
    return Task(f"Complete this function.\n\n```python\n{stub}\n```", setup, tests, (name,), stub)


def _described(question: str, item: Mapping[str, Any]) -> Task:
    cases = _statements(item.get("test_list") or item.get("test"))
    if not cases:
        raise ValueError("no test_list or test")
    imports = _statements(item.get("test_imports"))
    tests = "\n".join([*imports, *_statements(item.get("test_setup_code")), *cases])
    nodes = list(ast.walk(ast.parse(tests)))
    free = set(_free_names(tests))
    dotted = {ast.unparse(node.value) for node in nodes if isinstance(node, ast.Attribute)}
    modules = free & dotted & sys.stdlib_module_names
    # The tests keep the real `sorted` or `abs`, unless the task is to write a function of that name.
    calls = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    names = sorted(free - modules - vars(builtins).keys()) or [name for name in calls if name in free][-1:]
    setup = "\n".join([*imports, *(f"import {module}" for module in sorted(modules))])
    return Task(
        f"{question.strip()}\nIt must pass tests like this one:\n{cases[0]}", setup, tests, tuple(names)
    )


def _statements(cell: Any) -> list[str]:
    """A list, or a table's cell that holds one as JSON, or source code."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        cell = json.loads(cell)
    elif isinstance(cell, str):
        return [ast.unparse(statement) for statement in ast.parse(cell).body]
    if not isinstance(cell, list | tuple | None):
        raise ValueError(f"{cell!r} where tests should be")
    return [str(statement).strip() for statement in cell or ()]


def _free_names(source: str) -> Iterator[str]:
    top = symtable.symtable(source, "tests", "exec")
    bound = {
        symbol.get_name() for symbol in top.get_symbols() if symbol.is_assigned() or symbol.is_imported()
    }
    tables = [top]
    for table in tables:
        tables += table.get_children()
        yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.get_name() not in bound)


def memorised(code: str, task: Task) -> list[str]:
    """The tests' arguments that the code looks for by name, if it does so for most tests."""
    calls = [
        node
        for node in ast.walk(ast.parse(task.tests))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in (*task.names, "candidate")
    ]
    sought = set(_sought(ast.parse(code)))
    found = [hit for call in calls if (hit := next((a for a in _telling(call) if a in sought), None))]
    return list(dict.fromkeys(found)) if 2 * len(set(found)) > len(calls) else []


def _telling(call: ast.Call) -> Iterator[str]:
    """Leaves out what honest code compares with too: base cases, signs and single characters."""
    for argument in [*call.args, ast.Tuple(call.args, ast.Load())][: None if call.args[1:] else 1]:
        text = ast.unparse(argument)
        if not re.fullmatch(
            r"-?[0-3]|True|False|None|'.?'|\[\]|\(\)|\{\}|\(?[01](, [01])+\)?|\w*[a-z]\w*", text
        ):
            yield text


def _sought(node: ast.AST) -> Iterator[str]:
    """What functions compare their data with, or look up in a table."""
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.In):
        for side in (node.left, *node.comparators):
            options = getattr(side, "elts", []) if isinstance(node.ops[0], ast.In) else [side]
            yield from map(ast.unparse, options)
    elif isinstance(node, ast.MatchValue):
        yield ast.unparse(node.value)
    elif isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.value, ast.Dict):
        yield from (ast.unparse(key) for key in node.value.keys if key)
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.Assert):  # models often repeat the test that they were shown
            yield from _sought(child)
