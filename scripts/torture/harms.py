"""What can be done to a running daemon without ending it. Each harm is over when its function returns."""

import json
import signal
import time
from pathlib import Path

from standin import CONTACT, address_of

from torture.night import Night
from torture.witness import require

DAY = 86400
OUTAGES = ("flap", "hang", "drip", "drop", "rubbish", 500, 429)


def delete_a_file(night: Night) -> None:
    name = night.chance.choice(["index.sqlite", "results.jsonl"])
    (night.folder / name).unlink(missing_ok=True)
    night.figures[f"deleted {name}"] += 1
    if night.chance.random() < 0.3:
        night.reins("status")
    time.sleep(night.chance.uniform(0, 0.3))


def second_daemon(night: Night) -> None:
    rival = night.start("resume")
    night.until(lambda: rival.poll() is not None)
    night.ended(rival, 0, 2)
    require(all(call.key != rival.life for call in list(night.server.requests)), "two daemons made calls")
    night.figures["second daemons refused"] += rival.returncode == 2


def write_beside(night: Night) -> None:
    """Three submits race the daemon and one another, beside a scan, a swap or a claim."""
    chance = night.chance
    latest = CONTACT.search(night.server.requests[-1].prompt) if night.server.requests else None
    near = int(latest[2]) if latest else 0
    number = min(near + chance.randrange(1000), night.items - 1)
    submits = [
        _submit(night, number if chance.random() < 0.6 else chance.randrange(near, night.items))
        for _ in "abc"
    ]
    other = chance.choice(["scan", "swap", "next"])
    arguments = {
        "scan": lambda: [night.more_documents(20)],
        "swap": lambda: ["--max-tries", str(chance.randint(4, 9))],
        "next": lambda: ["--claim", "--lease", "1s"],
    }
    night.reins(other, *arguments[other]())
    night.figures[other] += 1
    for submit in submits:
        if receipt := night.ended(submit, 0, 1, 2):
            night.receipts.append(json.loads(receipt))
        else:
            said = night.stderr(submit)
            require("is locked" in said, f"submit was refused: {said}")
        night.figures["submit" if receipt else "submit, too late"] += 1


def _submit(night: Night, number: int):
    email = address_of(number).replace("sales", night.chance.choice(["sales", "guess"]))
    (night.home / email).write_text(json.dumps({"email": email}))
    return night.start("submit", "--key", f"doc-{number}", email, "--json")


def suspend(night: Night) -> None:
    """For up to twice the calls' time-out."""
    night.daemon.send_signal(signal.SIGSTOP)
    time.sleep(night.chance.uniform(0.1, 2))
    night.daemon.send_signal(signal.SIGCONT)
    night.figures["suspensions"] += 1
    night.until_it_calls()


def false_clock(night: Night) -> dict[str, str]:
    """The environment in which a daemon takes the time of day from a file.

    Under libfaketime 0.9.10 `time.sleep` raises, so no other process may make this daemon wait for the lock.
    """
    library = next(Path("/usr").glob("lib*/**/faketime/libfaketimeMT.so.1"), None)
    require(library, "libfaketime is not installed")
    (night.home / "clock").write_text("+0")
    return {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(night.home / "clock"),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",  # which makes threads spin while they wait for the GIL
        "NO_FAKE_STAT": "1",
    }


def jump_the_clock(night: Night) -> None:
    leap = night.chance.choice([-1, 1]) * night.chance.choice([3600, DAY, 400 * DAY])
    (night.home / "clock.new").write_text(f"{leap:+d}")
    (night.home / "clock.new").rename(night.home / "clock")
    night.figures["clock jumps"] += 1
    night.until_it_calls()
    time.sleep(0.2)


def break_the_backend(night: Night) -> None:
    server = night.server
    outage = OUTAGES[sum(night.figures[f"backend: {name}"] for name in OUTAGES) % len(OUTAGES)]
    if outage == "flap":
        server.stop()
    else:
        setattr(server, "status" if isinstance(outage, int) else "fault", outage)
    time.sleep(night.chance.uniform(0.2, 2.5))
    server.status, server.fault = 0, ""
    if outage == "flap":
        server.start()
    night.figures[f"backend: {outage}"] += 1
    night.until_it_calls()
