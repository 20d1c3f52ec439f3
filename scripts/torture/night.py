"""One run of the real command against a stand-in server of its own."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from standin import StandIn, documents

from torture.witness import Witness, require

REINS = Path(sys.executable).with_name("reins")
WIDTH = 8  # calls in flight on each of the two tiers
DEADLINE = 300.0  # seconds for anything to happen


@dataclass
class Trial:
    """`size` is how many times to do the trial's harm. `figures` are what it reports."""

    size: int
    chance: random.Random
    figures: Counter[str] = field(default_factory=Counter)


class Night:
    def __init__(self, trial: Trial, home: Path, server: StandIn) -> None:
        self.chance, self.figures = trial.chance, trial.figures
        self.home, self.server = home, server
        self.folder = home / "disk" / "run"
        self.witness = Witness(self.folder)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
        self.items = 0
        self.agree = "off"  # so that the checker knows how many tries each item needs
        self.receipts: list[dict] = []
        self.started: list[subprocess.Popen] = []
        self.daemon: subprocess.Popen
        self._lives = count(1)

    def ladder(self, **options: object) -> list[str]:
        options = {"concurrency": WIDTH, "api_key_env": "LIFE", **options}
        backends = [f"--backend={self.server.spec(model, **options)}" for model in ("weak", "strong")]
        return [*backends, f"--agree={self.agree}"]

    def more_documents(self, how_many: int) -> str:
        name = f"docs-{self.items}.jsonl"
        rows = documents(how_many, self.items)
        (self.home / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        self.items += how_many
        return name

    def start(self, *args: str, env: dict[str, str] | None = None) -> subprocess.Popen:
        """Each process sends its `life` as its key, so that the server can tell whose a call is."""
        life = f"life-number-{next(self._lives)}"
        with (self.home / f"{life}.out").open("w") as out, (self.home / f"{life}.err").open("w") as err:
            process = subprocess.Popen(
                [REINS, *args, "--dir", self.folder],
                cwd=self.home,
                env=self.env | {"LIFE": life} | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        process.life = life
        self.started.append(process)
        return process

    def ended(self, process: subprocess.Popen, *exits: int) -> str:
        """Its stdout, once it has ended in one of these ways."""
        process.wait(DEADLINE)
        err = self.stderr(process)
        clean = process.returncode in exits and "Traceback" not in err
        require(clean, f"reins {process.args[1]} ended with {process.returncode}:\n{err[-3000:]}")
        return (self.home / f"{process.life}.out").read_text()

    def stderr(self, process: subprocess.Popen) -> str:
        return (self.home / f"{process.life}.err").read_text()

    def reins(self, *args: str, exits: tuple[int, ...] = (0,)) -> str:
        return self.ended(self.start(*args), *exits)

    def until(self, condition: Callable[[], object], pause: float = 0.002) -> None:
        """Or until the daemon has ended."""
        deadline = time.monotonic() + DEADLINE
        while self.daemon.poll() is None and not condition():
            require(time.monotonic() < deadline, "the daemon has stalled")
            time.sleep(pause)

    def until_it_calls(self) -> None:
        before = self.server.calls.total()
        self.until(lambda: self.server.calls.total() > before + 2 * WIDTH)

    def finish(self) -> None:
        """Resume to the end, and check all that was promised."""
        self.server.latency = 0
        self.reins("resume")
        witness = self.witness
        witness.require_finished(self.items)
        by_hand = Counter(_gist(a) for a in witness.attempts if a.get("backend") == "manual")
        lost = Counter(map(_gist, self.receipts)) - by_hand
        require(not lost, f"verdicts that submit reported are not in the Log: {list(lost)}")
        if not by_hand:
            witness.require_no_try_wasted(exactly=self.agree == "off")
        status = json.loads(self.reins("status", "--json"))
        agrees = +Counter(status["states"]) == Counter(witness.states.values())
        require(agrees and status["turns"] == len(witness.attempts), "status disagrees with the Log")
        self.reins("audit")
        errors = sum(attempt["outcome"] == "error" for attempt in witness.attempts)
        self.figures.update(
            {"items": self.items, "turns": len(witness.attempts), "generation errors": errors}
        )


def _gist(verdict: dict) -> tuple[str, str, str, int]:
    return verdict["key"], verdict["outcome"], verdict.get("state", "TODO"), verdict.get("tries", 0)


@contextmanager
def night_of(trial: Trial, standin: Callable[[], StandIn] = StandIn) -> Iterator[Night]:
    """The folder of a night that goes wrong is kept."""
    with TemporaryDirectory(prefix="reins-torture-") as home, standin() as server:
        night = Night(trial, Path(home), server)
        try:
            yield night
        except Exception:
            print(f"Kept in {shutil.copytree(home, f'{home}-kept')}", file=sys.stderr)
            raise
        finally:
            for process in night.started:
                process.kill()
                process.wait()
