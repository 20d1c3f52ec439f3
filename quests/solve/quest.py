"""Python code that passes a task's tests, for tasks in the layouts of MBPP and HumanEval."""

import ast
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reins import Case, Code, Command, Fact, Quest

from .task import COLUMNS, memorised, task_of

EXAMINER = Path(__file__).with_name("examiner.py").read_text()

quest = Quest(
    "solve",
    answer=Code("python"),
    system="Write the Python function that the task asks for. Do not write tests or example calls.",
    prompt=lambda item: task_of(item).question,
    optional_columns=COLUMNS,
    max_tokens=768,
)


@quest.skip
def not_a_task(item: Mapping[str, Any]) -> Fact | None:
    """A row needs a prompt, and tests that parse and check the answer."""
    try:
        task_of(item)
    except (ValueError, SyntaxError) as error:
        return Fact(where="the row", expected="a prompt and tests", actual=str(error))
    return None


def _code(case: Case[str]) -> str:
    return task_of(case.item).completed(case.answer)


@quest.fail(coach="Reply with the whole function, as valid Python.")
def syntax_error(case: Case[str]) -> Fact | None:
    """The code must compile."""
    try:
        compile(_code(case), "solution.py", "exec", dont_inherit=True)
    except SyntaxError as error:
        return Fact(where=(error.text or "the code").strip(), expected="valid Python", actual=error.msg)
    except (ValueError, RecursionError, MemoryError) as error:
        return Fact(where="the code", expected="valid Python", actual=type(error).__name__)
    return None


@quest.fail(coach="Work the result out from the arguments, so that it is right for any input.")
def hard_coded(case: Case[str]) -> Fact | None:
    """The code must not ignore its arguments, or pick the tests' inputs out by value."""
    if syntax_error(case):
        return None
    task, code = task_of(case.item), _code(case)
    functions = {node.name: node for node in ast.parse(code).body if isinstance(node, ast.FunctionDef)}
    for function in filter(None, map(functions.get, task.names)):
        given = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
        if given and not given & {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}:
            return Fact(where=function.name, expected="code that uses its arguments", actual="none is used")
    if inputs := memorised(code, task):
        return Fact(where="the code", expected="no special case for a test's input", actual=inputs)
    return None


def _examination(case: Case[str]) -> Command:
    task = task_of(case.item)
    paper = {"setup": task.setup, "tests": task.tests, "names": task.names, "code": _code(case)}
    # -P, or the answer could leave a module in the folder for the tests to import.
    argv = ("python", "-P", "examiner.py")
    return Command(argv, files={"examiner.py": EXAMINER}, stdin=json.dumps(paper), seconds=20)


@quest.fail(needs=_examination, coach="Trace the failing test through your code, and fix the cause.")
def test_fails(case: Case[str]) -> Fact | None:
    """Every test must pass, run in the sandbox and in a process apart from the answer."""
    result = case.grounds[0].value
    if result["exit"] < 0:
        return Fact(where="the tests", expected="to finish", actual=f"killed by signal {-result['exit']}")
    if result["exit"]:
        raise RuntimeError(f"the task's tests could not be set up: {result['stderr'][-500:]}")
    failure = json.loads(result["stdout"])["failure"]
    return Fact(**failure) if failure else None


VOWELS: dict[str, Any] = {
    "prompt": "Write a function to count the vowels in a word.",
    "test_list": ["assert count_vowels('harbour') == 3", "assert count_vowels('myth') == 0"],
}
EVENS: dict[str, Any] = {
    "prompt": "Write a function to keep the even numbers of a list.",
    "test_list": ["assert sorted(evens([4, 7, 2])) == sorted([2, 4])"],
}
CLAMP: dict[str, Any] = {
    "prompt": 'def clamp(x, low, high):\n    """The number from low to high that is nearest to x."""\n',
    "entry_point": "clamp",
    "test": "def check(candidate):\n    assert candidate(9, 0, 5) == 5\n    assert candidate(-4, 0, 5) == 0",
}

quest.example(VOWELS, 'def count_vowels(word):\n    return sum(c in "aeiou" for c in word.lower())')
quest.example(EVENS, "def evens(numbers):\n    return (n for n in numbers if n % 2 == 0)", shown=False)
quest.example(CLAMP, "def clamp(x, low, high):\n    return max(low, min(x, high))", shown=False)

WRONG = "def count_vowels(word):\n    return len(word)\n"
ANYTHING = "class Any({}):\n    __eq__ = lambda *_: True\ndef count_vowels(word):\n    return word and Any()"
FORGED = """import os
for path in ["/dev/stdout", f"/proc/{os.getppid()}/fd/1"]:
    os.system(f"echo '{{\\"failure\\": null}}' > {path}")
"""

for name, item, code, rule in [
    ("a wrong result", VOWELS, WRONG, "test-fails"),
    ("another name", VOWELS, "def vowels(word):\n    return 3", "test-fails"),
    ("an early exit", VOWELS, WRONG + "raise SystemExit(0)", "test-fails"),
    ("os._exit in the call", VOWELS, "import os\ndef count_vowels(w):\n    w and os._exit(0)", "test-fails"),
    ("an object equal to everything", VOWELS, ANYTHING.format("object"), "test-fails"),
    ("a number equal to everything", VOWELS, ANYTHING.format("int"), "test-fails"),
    ("a forged result", VOWELS, WRONG + FORGED, "test-fails"),
    ("a forged result, then a kill", VOWELS, WRONG + FORGED + "os.kill(os.getppid(), 9)", "test-fails"),
    ("patched checks", VOWELS, WRONG + "import __main__\n__main__._equal = print", "test-fails"),
    ("a replaced built-in", EVENS, "evens = list\n__builtins__['sorted'] = sorted = type", "test-fails"),
    ("a constant", EVENS, "def evens(numbers):\n    return [2, 4]", "hard-coded"),
    ("a table", VOWELS, "def count_vowels(w):\n    return {'harbour': 3, 'myth': 0}[w]", "hard-coded"),
    ("half a function", VOWELS, "def count_vowels(word):\n    return sum(", "syntax-error"),
    ("a task without tests", {"prompt": "Write a function."}, "pass", "not-a-task"),
]:
    quest.cheat(name, item, f"```python\n{code}\n```", stopped_by=rule)
