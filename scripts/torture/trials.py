"""The trials. Each runs as many nights as it takes to do its harm `size` times."""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from functools import partial

from standin import CONTACT

from torture import batches, harms, long_documents, repositories
from torture.night import WIDTH, Night, Trial, night_of
from torture.witness import require

# A probe every second, so that a trial does not wait out the breaker's pauses.
IMPATIENT = ("--max-errors", "1", "--patience", "20s")


def kills(trial: Trial, agree: str = "off") -> None:
    while trial.figures["kills"] < trial.size:
        with night_of(trial) as night:
            night.server.latency, night.agree = 0.002, agree
            seed = ["run", "--quest", "emails", "--input", night.more_documents(1500), *night.ladder()]
            start_up = 0.5
            while trial.figures["kills"] < trial.size and len(night.witness.locks) < night.items:
                start_up = _kill_once(night, ["resume"] if night.witness.states else seed, start_up)
            if not night.witness.states:
                night.reins(*seed)
            night.finish()


def _kill_once(night: Night, command: list[str], start_up: float) -> float:
    """Returns how long a start takes, as last seen."""
    chance, figures, witness, server = night.chance, night.figures, night.witness, night.server
    if chance.random() < 0.1:
        (night.folder / chance.choice(["index.sqlite", "results.jsonl"])).unlink(missing_ok=True)
    server.requests.clear()
    began, night.daemon = time.monotonic(), night.start(*command)
    if chance.random() < 0.25:
        time.sleep(chance.uniform(0, start_up))
    else:
        night.until(lambda: server.requests)
        start_up = time.monotonic() - began
        time.sleep(chance.uniform(0, 0.12))
    night.daemon.kill()
    night.ended(night.daemon, 0, -signal.SIGKILL)

    locked = {key for key, *_ in witness.locks}
    answered = {(attempt["key"], attempt["model"]) for attempt in witness.attempts if "reply" in attempt}
    recorded = witness.look()
    require(len(witness.states) in (0, night.items), "a kill left a part of the items")
    calls = [call for call in list(server.requests) if call.key == night.daemon.life]
    for call in calls:
        key = f"doc-{CONTACT.search(call.prompt)[2]}"
        require(key not in locked, f"{key} was called for again, though locked")
        is_retry = "guess@" in call.prompt or call.body["temperature"] > 0  # with feedback, or afresh
        require(is_retry or (key, call.model) not in answered, f"a recorded call for {key} was repeated")
    repeated = len(calls) - len(recorded)
    require(repeated <= 2 * WIDTH, f"{repeated} calls were lost, more than could be in flight")
    if night.daemon.returncode:
        moment = "working" if calls else "starting"
        figures.update({"kills": 1, f"kills while {moment}": 1, "calls repeated": repeated})
        figures["most calls repeated by one kill"] = max(figures["most calls repeated by one kill"], repeated)
    if witness.states and not witness.tail and chance.random() < 0.2:
        _tear(night)
    return start_up


def _tear(night: Night) -> None:
    """A kill seldom splits a write, as a power cut may. So this adds the first part of one more record."""
    log = night.folder / "log.jsonl"
    last = log.read_bytes()[:-1].rpartition(b"\n")[2]
    with log.open("ab") as file:
        file.write(last[: night.chance.randrange(1, len(last))])
    night.figures["half records added"] += 1


def seeding(trial: Trial) -> None:
    while trial.figures["kills in mid-scan"] < trial.size:
        with night_of(trial) as night:
            seed = ["run", "--quest", "emails", "--input", night.more_documents(5000), *night.ladder()]
            while not night.witness.states and trial.figures["kills in mid-scan"] < trial.size:
                _kill_in_mid_scan(night, seed)
            night.reins(*seed, "--limit", "5", exits=(4,))
            night.witness.look()
            require(len(night.witness.states) == night.items, "the scan did not add its items in the end")


def _kill_in_mid_scan(night: Night, seed: list[str]) -> None:
    def size() -> int:
        return log.stat().st_size if log.exists() else 0

    log, witness = night.folder / "log.jsonl", night.witness
    before, aim = size(), night.chance.uniform(1e4, 3e6)  # the items take 5 MB
    night.daemon = night.start(*seed)
    night.until(lambda: before != size() > aim, pause=0)
    night.daemon.kill()
    night.ended(night.daemon, -signal.SIGKILL)
    witness.look()
    require(len(witness.states) in (0, night.items), "a kill left a part of the items")
    if not witness.states:
        night.ended(resume := night.start("resume"), 2)
        require("Type: reins run --quest emails" in night.stderr(resume), "resume does not say what to type")
        night.figures["kills in mid-scan"] += 1


def full_disk(trial: Trial) -> None:
    """Needs a mount namespace of its own."""
    while trial.figures["full disks"] < trial.size:
        with night_of(trial) as night:
            disk = night.folder.parent
            disk.mkdir()
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
            try:
                _fill_again_and_again(night, trial.size)
            finally:
                subprocess.run(["umount", "--lazy", disk], check=True)


def _fill_again_and_again(night: Night, times: int) -> None:
    ballast, witness = night.folder.with_name("ballast"), night.witness
    seed = ["run", "--quest", "emails", "--input", night.more_documents(1000), *night.ladder()]
    while night.figures["full disks"] < times and len(witness.locks) < night.items:
        disk = os.statvfs(ballast.parent)
        room = night.chance.choice([0, 8e3, 1e5, 5e5] if witness.states else [0, 1e6, 3e6])
        ballast.write_bytes(bytes(int(disk.f_bavail * disk.f_frsize - night.chance.uniform(0, room))))
        night.daemon = night.start(*(["resume"] if witness.states else seed))
        night.ended(night.daemon, 0, 5)
        night.figures["full disks"] += night.daemon.returncode == 5
        witness.look()
        require(len(witness.states) in (0, night.items), "a full disk left a part of the items")
        if witness.states:
            said = night.reins("status", "--json")
            require(
                f'"remaining":{night.items - len(witness.locks)},' in said, "status is wrong on a full disk"
            )
        ballast.unlink()
    night.reins(*seed)
    night.finish()


def beside_a_daemon(*choices: Callable[[Night], None], timeout: int = 60) -> Callable[[Trial], None]:
    def run(trial: Trial) -> None:
        done = 0
        while done < trial.size:
            with night_of(trial) as night:
                night.server.latency = 0.02
                env = harms.false_clock(night) if harms.jump_the_clock in choices else None
                seed = ["--quest", "emails", "--input", night.more_documents(min(800 * trial.size, 4000))]
                night.daemon = night.start("run", *seed, *night.ladder(timeout=timeout), *IMPATIENT, env=env)
                night.until_it_calls()
                while night.daemon.poll() is None and done < trial.size:
                    choices[done % len(choices)](night)
                    done += 1
                night.server.latency = 0
                night.ended(night.daemon, 0, 4)  # 4 if items came as it finished, or one was set aside
                night.finish()

    return run


# Each trial, and its size in a full run.
TRIALS = {
    "kills": (kills, 1000),
    "kills-agreeing": (partial(kills, agree="0.95"), 200),
    "kills-in-chunks": (long_documents.kills, 100),
    "kills-in-batches": (batches.kills, 100),
    "kills-in-git": (repositories.kills, 100),
    "train": (repositories.train, 5),
    "seeding": (seeding, 50),
    "full-disk": (full_disk, 50),
    "deletions": (beside_a_daemon(harms.delete_a_file), 100),
    "second-daemon": (beside_a_daemon(harms.second_daemon), 30),
    "writers": (beside_a_daemon(harms.write_beside), 60),
    "time": (beside_a_daemon(harms.suspend, harms.jump_the_clock, timeout=1), 40),
    "backend": (beside_a_daemon(harms.break_the_backend, timeout=1), 35),
}
