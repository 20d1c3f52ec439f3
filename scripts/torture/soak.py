"""One daemon for `size` seconds, with one harm after another, watching what it holds on to."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from torture import harms
from torture.night import WIDTH, Night, Trial, night_of
from torture.witness import require

PARTS = 6
BACKLOG = 3000  # open items, kept up by scans
GROWTH = {"MB": 48, "descriptors": 4 * WIDTH, "children": 2}  # allowed after the first part


def slow_the_gate(night: Night) -> None:
    (night.home / "slow").touch()
    time.sleep(3)
    (night.home / "slow").unlink()
    night.figures["spells of a slow gate"] += 1


HARMS = (
    slow_the_gate,
    harms.break_the_backend,
    harms.delete_a_file,
    harms.write_beside,
    harms.suspend,
    harms.second_daemon,
)


def soak(trial: Trial) -> None:
    with night_of(trial) as night:
        night.server.latency = 0.1
        seed = [
            "--quest",
            str(Path(__file__).with_name("quest.py")),
            "--input",
            night.more_documents(BACKLOG),
        ]
        ladder = [*night.ladder(timeout=1), "--patience", "1h"]
        night.daemon = night.start("run", *seed, *ladder)
        night.until_it_calls()
        end, family = time.monotonic() + trial.size, set()
        peaks = [dict.fromkeys(GROWTH, 0) for _ in range(PARTS)]
        while (left := end - time.monotonic()) > 0:
            for harm in HARMS:
                harm(night)
                if night.daemon.poll() is not None:
                    night.ended(night.daemon)  # in no way that is allowed
                family |= (children := _children(night.daemon.pid))
                peak = peaks[int(PARTS * (1 - left / trial.size))]
                for name, value in (_holdings(night.daemon.pid) | {"children": len(children)}).items():
                    peak[name] = max(peak[name], value)
                time.sleep(min(3, trial.size / 100))
            if json.loads(night.reins("status", "--json"))["remaining"] < BACKLOG:
                night.reins("scan", night.more_documents(BACKLOG))
        night.reins("stop")
        night.ended(night.daemon, 4)
        night.finish()

        require(not any(map(_alive, family)), "a child outlived the daemon")
        first, *later = (peak for peak in peaks if peak["MB"])
        for name, allowed in GROWTH.items():
            print(f"  peak {name}, part by part: {[peak[name] for peak in (first, *later)]}", flush=True)
            require(all(peak[name] <= first[name] + allowed for peak in later), f"{name} kept growing")


def _holdings(pid: int) -> dict[str, int]:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return {"MB": pages * os.sysconf("SC_PAGE_SIZE") >> 20, "descriptors": descriptors}


def _stat(pid: int | str) -> list[str]:
    """The state and the parent, first."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return ["Z", "0"]


def _children(pid: int) -> set[int]:
    return {int(entry.name) for entry in Path("/proc").glob("[0-9]*") if _stat(entry.name)[1] == str(pid)}


def _alive(pid: int) -> bool:
    return _stat(pid)[0] != "Z"
