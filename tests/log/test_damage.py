"""Damage before the end is refused with its line, and `salvage` keeps all that is whole."""

import json
import shutil
import zlib

import pytest
from log.logs import LINES, LOG, every, line_of, plain_states, require_agrees_with_log, write_log

from reins.actions.audit import audit
from reins.actions.salvage import salvage
from reins.core.records import FORMAT
from reins.errors import LogDamagedError, LogUnwritableError, ReinsError
from reins.log.run import Run
from reins.report.story import chapters


def spoilt(number):
    return [*LINES[:number], LINES[number][:-30] + b"#" + LINES[number][-29:], *LINES[number + 1 :]]


@pytest.mark.slow
def test_a_flipped_bit_is_refused_with_its_line(folder):
    line_ends = [at for at, byte in enumerate(LOG) if byte == ord("\n")]
    for at in {*range(len(LINES[0]), len(LOG), every(61)), *line_ends[-3:]}:
        write_log(folder, [LOG[:at], bytes([LOG[at] ^ 1 << at % 8]), LOG[at + 1 :]])
        number = 1 + LOG.count(b"\n", 0, at)
        with pytest.raises(LogDamagedError, match=f"line {number}:.*reins salvage"):
            Run(folder)


def test_damage_that_the_index_has_passed_is_refused_by_whatever_reads_it(tmp_path, folder, reins):
    Run(folder).__exit__()
    number = line_of("attempt", "climbs", locks=True)
    write_log(folder, spoilt(number))
    for command in (["show", "climbs"], ["export"]):
        assert f"damaged at line {number + 1}:" in reins(*command, "--dir", folder, exit=2).stderr


ITEM, LOCK = line_of("item", "hopeless"), line_of("attempt", "plain", locks=True)
REARRANGED = {
    "an item lost": ([*LINES[:ITEM], *LINES[ITEM + 1 :]], "line 8: it should follow 6 items, and follows 5"),
    "an item doubled": ([*LINES[: ITEM + 1], *LINES[ITEM:]], f"line {ITEM + 2}: it repeats the item"),
    "a scan doubled": ([*LINES, *LINES[1:9]], "repeats the item|two items with one key"),
    "a lock doubled": ([*LINES, LINES[LOCK]], f"line {len(LINES) + 1}: .* already locked"),
    "two Logs joined": ([*LINES, *LINES], f"line {len(LINES) + 1}: it is the header of another"),
    "a blank line": ([*LINES[:20], b"\n", *LINES[20:]], "line 21:"),
    "saved with CRLF": ([line[:-1] + b"\r\n" for line in LINES], "line 1:"),
}


@pytest.mark.parametrize("how", REARRANGED)
def test_whole_lines_out_of_place_are_refused(folder, how):
    lines, complaint = REARRANGED[how]
    write_log(folder, lines)
    with pytest.raises(LogDamagedError, match=complaint):
        Run(folder)


@pytest.mark.parametrize("harm", ["replaced", "deleted", "shortened"])
def test_a_log_that_is_taken_away_while_in_use_is_not_written_to(folder, harm):
    log = folder / "log.jsonl"
    with Run(folder) as run:
        if harm != "shortened":
            log.unlink()
        if harm != "deleted":
            log.write_bytes(LOG if harm == "replaced" else LINES[0])
        with pytest.raises((LogUnwritableError, LogDamagedError), match=r"while in use|are gone"):
            run.record()


@pytest.mark.slow
def test_salvage_loses_only_what_depends_on_the_damaged_line(folder):
    whole, _ = plain_states(LOG)
    for number in {*range(1, len(LINES), every(4)), line_of("text"), line_of("scanned"), len(LINES) - 1}:
        write_log(folder, spoilt(number))
        shutil.rmtree(new := folder.parent / "deeper/new", ignore_errors=True)
        assert salvage(folder, new).dropped[0].line == number + 1
        lost, expected = json.loads(LINES[number]), dict(whole)
        if lost["type"] == "item":
            del expected[lost["key"]]
        elif lost.get("locks"):
            expected[lost["key"]] = "TODO"
        assert plain_states((new / "log.jsonl").read_bytes())[0] == expected
        with Run(new) as run:
            require_agrees_with_log(run)
            assert all(chapters(story) for story in run.stories())
        assert not audit(new).flaws


def test_salvage_keeps_the_cost_of_a_lost_item(folder):
    with Run(folder) as run:
        cost = run.summary.cost
    write_log(folder, spoilt(line_of("item", "climbs")))
    salvage(folder, folder.with_name("new"))
    with Run(folder.with_name("new")) as run:
        assert (run.summary.total, run.summary.cost, run.summary.reserved) == (6, pytest.approx(cost), 0)


def test_salvage_leaves_out_what_could_not_be_written_again(folder):
    body = b'{"type":"halt","at":1e999'
    write_log(folder, [LOG, b'%s,"crc":"%08x"}\n' % (body, zlib.crc32(body))])
    assert [loss.line for loss in salvage(folder, folder.with_name("new")).dropped] == [len(LINES) + 1]


def test_salvage_overwrites_no_file_of_the_users(folder, tmp_path):
    (mine := tmp_path / "results.jsonl").write_text("mine\n")
    with pytest.raises(ReinsError, match=r"results\.jsonl"):
        salvage(folder, tmp_path)
    assert mine.read_text() == "mine\n"


def test_salvage_needs_the_quest_when_the_header_is_lost(folder):
    write_log(folder, spoilt(0))
    with pytest.raises(ReinsError, match="--quest"):
        salvage(folder, new := folder.with_name("new"))
    assert not new.exists()
    salvage(folder, new, str(folder.with_name("quest.py")))
    assert audit(new).passes == 3
    with pytest.raises(ReinsError, match="holds a run already"):
        salvage(new, folder)


def test_from_the_refusal_through_salvage_to_a_finished_run(folder, reins, standin):
    write_log(folder, damaged := spoilt(LOCK))
    advice = reins("resume", "--dir", folder, exit=2).stderr.rpartition(": reins ")[2].split()
    assert (
        f"line {LOCK + 1}: it is damaged; its type was attempt, and its key 'plain'" in reins(*advice).stdout
    )
    assert reins.json("resume", "--dir", "NEW", "--backend", standin.spec())["states"]["PASS"] == 4
    assert standin.calls.total() == 2
    assert (folder / "log.jsonl").read_bytes() == b"".join(damaged)


def test_a_salvaged_format_1_log_has_the_format_that_its_lines_now_have(folder):
    write_log(folder, spoilt(line_of("attempt", "plain", locks=True)))
    salvage(folder, new := folder.with_name("new"))
    with Run(new) as run:
        assert run.file.header().format == FORMAT
