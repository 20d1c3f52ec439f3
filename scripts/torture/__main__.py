"""Mistreat the real `reins` command, and check that no verdict is lost and no try wrongly spent.

    python scripts/torture                       every trial but the soak, at full size
    python scripts/torture kills=20 backend=7    these trials, this many times each
    python scripts/torture soak=1800             one daemon, for this many seconds

It runs the `reins` that is installed beside this Python, and needs Linux, unshare and libfaketime.
"""

import argparse
import os
import random
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from torture.night import Trial
from torture.soak import soak
from torture.trials import TRIALS
from torture.witness import BrokenPromiseError

KNOWN = TRIALS | {"soak": (soak, 1800)}


def sized(word: str) -> tuple[str, int]:
    name, _, size = word.partition("=")
    if name not in KNOWN:
        raise argparse.ArgumentTypeError(f"there is no trial {name!r}")
    return name, int(size or KNOWN[name][1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trials", nargs="*", type=sized, metavar="TRIAL[=SIZE]", help=", ".join(KNOWN))
    parser.add_argument("--seed", type=int, default=1, help="decides the harms, though not the timing")
    arguments = parser.parse_args()
    chosen = dict(arguments.trials or map(sized, TRIALS))
    if "full-disk" in chosen and not os.environ.get("TORTURE_MAY_MOUNT"):
        unshared = ["unshare", "--map-root-user", "--mount", sys.executable, *sys.argv]
        os.execvpe("unshare", unshared, os.environ | {"TORTURE_MAY_MOUNT": "1"})

    failures = 0
    for name, size in chosen.items():
        trial, began, verdict = Trial(size, random.Random(arguments.seed)), time.monotonic(), "held"
        try:
            KNOWN[name][0](trial)
        except BrokenPromiseError as broken:
            failures, verdict = failures + 1, f"BROKEN: {broken}"
        print(f"{name} ({time.monotonic() - began:.0f} s): {verdict}")
        print(
            "".join(f"  {n:>9,}  {what}\n" for what, n in sorted(trial.figures.items())), end="", flush=True
        )
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
