"""Runs in the sandbox, in the project's interpreter: the tests, their coverage, then the mutants.

Each run is a fork, so that nothing carries over in memory. Mutants exist in memory only, so reading
the source tells a test nothing. The report is one JSON object, whose keys are the quest's rules.
"""

from __future__ import annotations

import ast
import builtins
import ctypes
import importlib
import json
import os
import resource
import select
import signal
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if not (find_spec("pytest") and find_spec("coverage")):
    sys.path.append(os.environ["REINS_PACKAGES"])

import coverage
import pytest

if TYPE_CHECKING:
    from . import mutation
else:
    import mutation

TEST_FILE = Path("test_answer.py").absolute()
CPU_SECONDS = 15
PR_SET_DUMPABLE = 4
Facts = list[dict[str, str]]


def fact(where: str, expected: str, actual: str) -> dict[str, str]:
    return {"where": where, "expected": expected, "actual": actual[:400]}


class Witness:
    """A pytest plugin that notes whatever is not a plain pass."""

    def __init__(self) -> None:
        self.facts: Facts = []
        self.collected = self.passed = 0

    def pytest_itemcollected(self) -> None:
        self.collected += 1

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        error = call.excinfo.value
        if isinstance(node, pytest.Collector):
            error = error.__cause__ or error
        line, trace = "", error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == str(TEST_FILE):
                line = ": " + TEST_FILE.read_text().split("\n")[trace.tb_lineno - 1].strip()
            trace = trace.tb_next
        if isinstance(error, pytest.FixtureLookupError):
            error = LookupError(f"there is no fixture called {error.argname}")
        message = " ".join(f"{type(error).__name__}: {error}".split())
        self.facts.append(fact(node.name + line, "to pass", message))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.skipped or hasattr(report, "wasxfail"):
            self.facts.append(fact(report.head_line, "to run and pass", "skipped, or expected to fail"))
        self.passed += report.when == "call" and report.passed


def run_tests(*options: str) -> Facts:
    witness = Witness()
    alone = ["-c", os.devnull, "--rootdir=.", "--noconftest", "-p", "no:cacheprovider"]
    status = pytest.main([str(TEST_FILE), *alone, "--tb=no", *options], plugins=[witness])
    if not witness.facts and (status or witness.passed != witness.collected):
        return [fact("the tests", "to run to the end", f"{witness.passed} of {witness.collected} passed")]
    return witness.facts[:3]


def apart(work: Callable[[], Any], seconds: float) -> Any:
    """What `work` returns in a process of its own, or None if that exits or runs out of time."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            if sys.platform == "linux":  # a runaway mutant must not breach the sandbox's own limit
                resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
            signal.setitimer(signal.ITIMER_PROF, seconds)
            with os.fdopen(writing, "w") as pipe:
                pipe.write(json.dumps(work()) + "\n")
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        idle = 0.0
        while idle < 2 * seconds + 3 and not select.select([pipe], [], [], 0.1)[0]:
            idle += 0 if _wants_a_core(pid) else 0.1  # or a busy machine would seem to catch mutants
        line = pipe.readline() if idle < 2 * seconds + 3 else b""
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    try:
        return json.loads(line)
    except ValueError:
        return None


def _wants_a_core(pid: int) -> bool:
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_bytes().rpartition(b") ")[2].startswith(b"R")


class Subject:
    """The function under test."""

    def __init__(self, item: dict[str, str]) -> None:
        self.module = item["module"]
        self.path = Path(item["path"]).absolute()
        self.tree = ast.parse(self.path.read_bytes())
        self.function: Any = mutation.functions(self.tree).get(item["function"])
        self.source = item["source"]

    def load(self) -> str:
        """Imports the module from `tree`. Gives the reason if it cannot be imported."""
        for name in [name for name in sys.modules if name.split(".")[0] == self.module.split(".")[0]]:
            del sys.modules[name]  # pytest may itself use an installed copy of the project
        code, usual = compile(self.tree, self.path, "exec", dont_inherit=True), SourceFileLoader.get_code
        SourceFileLoader.get_code = lambda loader, name: code if name == self.module else usual(loader, name)  # type: ignore
        vars(builtins)["__other__"] = mutation.other
        try:
            found = importlib.import_module(self.module).__file__
        except BaseException as error:
            return f"{type(error).__name__}: {error}"
        return "" if found == str(self.path) else f"that name means {found}"

    def at(self, line: int) -> str:
        first = min(node.lineno for node in [self.function, *self.function.decorator_list])
        text = self.source.split("\n")[line - first : line - first + 1]
        return f"line {line}: {''.join(text).strip()}"

    def measure(self) -> dict[str, Any]:
        self.load()
        started = time.process_time()
        meter = coverage.Coverage(data_file=None, config_file=False, branch=True, include=[str(self.path)])
        meter.start()
        failures = run_tests()
        meter.stop()
        if failures:
            return {"test-fails": failures}
        meter.json_report([str(self.path)], outfile=".coverage.json")
        [file] = json.loads(Path(".coverage.json").read_text())["files"].values()
        body = range(self.function.body[0].lineno, self.function.end_lineno + 1)
        lines = [line for line in file["missing_lines"] if line in body]
        facts = [fact(self.at(line), "to be run by a test", "never run") for line in lines]
        for start, end in file["missing_branches"]:
            if start in body and start not in lines and end not in lines:
                way = f"to {self.at(end)}" if end in body else "out of the function"
                facts.append(fact(self.at(start), f"a test that goes from here {way}", "none does"))
        return {"uncovered": facts[:8]} if facts else {"seconds": time.process_time() - started}

    def passes(self, change: Callable[[], None]) -> bool:
        change()
        return not self.load() and not run_tests("-x")


def examine(subject: Subject) -> dict[str, Any]:
    if subject.function is None or _shape(subject.source) != ast.dump(subject.function):
        return {"fault": "the function has changed since it was scanned. Start a new run"}
    if (reason := apart(subject.load, CPU_SECONDS)) != "":
        advice = "Install the project's dependencies in its .venv, or activate the environment that has them"
        return {"fault": f"{sys.executable} cannot import {subject.module} ({reason}). {advice}"}

    report: dict[str, Any] | None = apart(subject.measure, CPU_SECONDS)
    if report is None:
        return {"test-fails": [fact("the tests", f"to finish in {CPU_SECONDS} s", "they exited or ran on")]}
    if "seconds" not in report:
        return report

    def passes(change: Callable[[], None]) -> bool:
        return bool(apart(partial(subject.passes, change), 1 + 3 * report["seconds"]))

    mutants = mutation.mutants(subject.function)
    alive = [mutant for mutant in mutants if passes(partial(mutation.apply, mutant, subject.tree))]
    if not passes(partial(mutation.disguise, subject.function)):
        return {"unsteady": [fact("the tests", "to pass again, on code that behaves the same", "they fail")]}
    # An uncertain mutant may be the same function in other words, so half of those may live.
    if 2 * sum(not m.certain for m in alive) <= sum(not m.certain for m in mutants):
        alive = [mutant for mutant in alive if mutant.certain]
    wanted = "a test that fails when this line {}".format
    return {"mutant-survives": [fact(subject.at(m.line), wanted(m.change), "all pass") for m in alive]}


def _shape(source: str) -> str:
    """A method's source is indented, and cannot be dedented without changing its strings."""
    node: Any = ast.parse(f"if 1:\n{source}" if source[0].isspace() else source).body[0]
    return ast.dump(node.body[0] if isinstance(node, ast.If) else node)


if __name__ == "__main__":
    if sys.platform == "linux":  # or a test could write our report through /proc
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.dont_write_bytecode = True
    item = json.load(sys.stdin)
    sys.path[0] = str(Path(item["root"]).absolute())
    print(json.dumps(examine(Subject(item))))
