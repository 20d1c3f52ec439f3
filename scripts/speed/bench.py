"""Timing whole processes against the stand-in server."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

STANDIN = Path(__file__).parents[1] / "standin.py"
REINS = str(Path(sys.executable).with_name("reins"))
QUIET = {
    "CURATOR_DISABLE_RICH_DISPLAY": "1",
    "HF_HUB_OFFLINE": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "NEMO_TELEMETRY_ENABLED": "false",
    "TELEMETRY_ENABLED": "false",
}


class Timing(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    output: str


class Bench:
    def __init__(self, scratch, repeats):
        self.scratch = Path(scratch)
        self.repeats = repeats

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def documents(self, count):
        path = self.scratch / f"documents-{count}.jsonl"
        if not path.exists():
            with path.open("wb") as file:
                subprocess.run([sys.executable, STANDIN, "--documents", str(count)], stdout=file, check=True)
        return path

    def start(self, command, cwd, env=(), **streams):
        clean = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.scratch),
            "LANG": "C.UTF-8",
            **QUIET,
            **dict(env),
        }
        return subprocess.Popen(list(map(str, command)), cwd=cwd, env=clean, **streams)

    def time(self, command, cwd=None, env=(), exits=(0,)):
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            began = time.perf_counter()
            process = self.start(
                command, cwd or self.folder(), env, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            process.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0), err.seek(0)
            if process.returncode not in exits:
                sys.exit(f"{command} exited {process.returncode}:\n{out.read(2000)}\n{err.read()[-2000:]}")
            megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
            return Timing(seconds, usage.ru_utime + usage.ru_stime, megabytes, out.read(100_000))

    def median(self, measure, repeats=None):
        timings = sorted(measure() for _ in range(repeats or self.repeats))
        return timings[len(timings) // 2]

    def compare(self, contenders):
        """The median run of each. They take turns, so that any drift in the machine falls on all alike."""
        rounds = [{name: measure() for name, measure in contenders.items()} for _ in range(self.repeats)]
        return {name: sorted(round[name] for round in rounds)[self.repeats // 2] for name in contenders}

    def reins(self, count, backend, *flags, cwd=None, env=(), items=None):
        """A whole run of the `emails` quest, which must pass every item."""
        command = [REINS, "run", "--quest", "emails", "--input", items or self.documents(count)]
        timing = self.time([*command, "--backend", backend, *flags, "--json"], cwd, env)
        assert json.loads(timing.output)["states"]["PASS"] == count, timing.output
        return timing


class Server(NamedTuple):
    url: str
    process: subprocess.Popen

    def ask(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        with build_opener(ProxyHandler({})).open(self.url + path, data) as response:
            return json.load(response)


@contextmanager
def standin(**script):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with subprocess.Popen([sys.executable, STANDIN, str(port)], stdout=subprocess.PIPE, text=True) as process:
        try:
            server = Server(process.stdout.readline().strip(), process)
            server.ask("/control", script)
            yield server
        finally:
            process.kill()


def table(title, header, rows):
    print(f"\n## {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
