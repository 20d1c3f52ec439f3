"""A small run of scripts/torture."""

import subprocess
import sys
from pathlib import Path

import pytest

TORTURE = Path(__file__).parents[2] / "scripts/torture"
SMALL = [
    "kills=20",
    "kills-agreeing=20",
    "kills-in-chunks=10",
    "kills-in-batches=15",
    "kills-in-git=8",
    "seeding=2",
    "full-disk=4",
    "deletions=5",
    "second-daemon=2",
    "writers=3",
    "time=4",
    "backend=7",
    "soak=5",
]


@pytest.mark.live
@pytest.mark.parametrize("trial", SMALL)
def test_the_promise_holds(trial):
    done = subprocess.run([sys.executable, TORTURE, trial], capture_output=True, text=True)
    assert done.returncode == 0 and "held" in done.stdout, done.stdout + done.stderr
