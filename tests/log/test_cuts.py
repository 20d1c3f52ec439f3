"""A Log that ends anywhere opens to an earlier state, and what was torn is never built on."""

import json

import pytest
from log.logs import LINES, LOG, every, plain_states, require_agrees_with_log, write_log

from reins.core.records import Halt
from reins.log.file import encode
from reins.log.run import Run


def reopen_at(folder, cut):
    """The derived files are left as the case before this one made them, so they are often ahead."""
    write_log(folder, [LOG[:cut]])
    with Run(folder) as run:
        require_agrees_with_log(run)
        assert (folder / "log.jsonl").read_bytes() == LOG[:cut], "reading must change nothing"
        run.record(Halt(1.0))
    require_halt_after(folder, plain_states(LOG[:cut])[1])


def require_halt_after(folder, size):
    """The header is left out, since the first write raises its format."""
    log = (folder / "log.jsonl").read_bytes()
    assert log[len(LINES[0]) :] == LOG[len(LINES[0]) : size] + encode(Halt(1.0), size)


@pytest.mark.slow
def test_a_cut_at_every_byte_of_the_last_scan(folder):
    assert [json.loads(line)["type"] for line in LINES[-3:]] == ["scan", "item", "scanned"]
    for cut in range(len(LOG), len(LOG) - len(b"".join(LINES[-3:])) - 1, -1):
        reopen_at(folder, cut)


@pytest.mark.slow
def test_a_cut_anywhere(folder):
    for cut in range(len(LOG), len(LINES[0]) - 1, -every(211)):
        reopen_at(folder, cut)


@pytest.mark.parametrize("into", [1, 2])
def test_half_a_character_is_set_aside(folder, into):
    cut = LOG.rindex("문".encode()) + into
    reopen_at(folder, cut)
    assert (folder / "torn.txt").read_bytes() == LOG[:cut].rpartition(b"\n")[2] + b"\n"


def test_zeros_left_by_a_power_cut_are_a_torn_tail(folder):
    write_log(folder, [LOG, bytes(8192)])
    with Run(folder) as run:
        run.record(Halt(1.0))
    require_halt_after(folder, len(LOG))
