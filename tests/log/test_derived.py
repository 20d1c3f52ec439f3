"""Whatever is done to index.sqlite or results.jsonl, the answers are the Log's."""

import shutil
import sqlite3
import tracemalloc
from contextlib import closing

import pytest
from log.logs import LINES, RESULTS, every, new_run, passing, require_agrees_with_log, write_log
from msgspec.structs import replace

from reins.core.generation import Reply
from reins.log.run import Run

KEYS = ["plain", "climbs", "rival", "empty", "hopeless", "by-hand", "open"]
QUESTIONS = (
    lambda run: [run.progress(key) for key in KEYS],
    lambda run: [(story.item, story.attempts, story.decision) for story in run.stories()],
    lambda run: (run.summary, (run.folder / "results.jsonl").read_bytes()),
)


def answers(folder, index=None):
    """Each question meets the index afresh, so that none is helped by what another has mended."""
    found = []
    for question in QUESTIONS:
        if index is not None:
            (folder / "index.sqlite").write_bytes(index)
        with Run(folder) as run:
            found.append(question(run))
    return found


@pytest.mark.slow
def test_a_flipped_bit_in_the_index_changes_no_answer(folder):
    right, index = answers(folder), (folder / "index.sqlite").read_bytes()
    used = [at for at in range(len(index)) if any(index[max(0, at - 2) : at + 3])]
    for at in used[:: every(97)]:
        assert answers(folder, index[:at] + bytes([index[at] ^ 1 << at % 8]) + index[at + 1 :]) == right, at


def test_a_truncated_index_changes_no_answer(folder):
    right, index = answers(folder), (folder / "index.sqlite").read_bytes()
    for size in (0, 1, 100, *range(2048, len(index), 2048), len(index) - 1):
        assert answers(folder, index[:size]) == right


@pytest.mark.parametrize(
    "edit",
    [
        "DELETE FROM items WHERE key = CAST('rival' AS BLOB)",
        "DELETE FROM mark",
        "UPDATE items SET open = NOT open",
        "UPDATE items SET data = (SELECT data FROM items LIMIT 1)",
        "ALTER TABLE items ADD COLUMN from_another_release",
    ],
)
def test_an_edited_index_changes_no_answer(folder, edit):
    right = answers(folder)
    with closing(sqlite3.connect(folder / "index.sqlite")) as database, database:
        database.execute(edit)
    assert answers(folder, (folder / "index.sqlite").read_bytes()) == right


@pytest.mark.parametrize(("then", "now"), [(20, None), (None, 20)], ids=["stale", "ahead"])
def test_an_index_of_another_moment_changes_no_answer(folder, then, now):
    write_log(folder, LINES[:then])
    Run(folder).__exit__()
    write_log(folder, LINES[:now])
    with Run(folder) as run:
        require_agrees_with_log(run)


def test_an_index_is_not_taken_for_that_of_a_log_with_the_same_size_and_last_line(tmp_path):
    with new_run(tmp_path / "a", ["a1", "a2"]), new_run(tmp_path / "b", ["b1", "b2"], at=2.0):
        pass
    shutil.copy(tmp_path / "a/index.sqlite", tmp_path / "b")
    with Run(tmp_path / "b") as run:
        assert [progress.key for progress in run.open_items()] == ["b1", "b2"]


@pytest.mark.parametrize("harm", ["deleted", "overwritten with an older one", "emptied"])
def test_an_index_that_is_harmed_under_a_live_process_changes_no_answer(tmp_path, harm):
    index = tmp_path / "index.sqlite"
    with new_run(tmp_path, ["a", "b", "c"]) as run:
        older = shutil.copy2(index, tmp_path / "older")
        run.record(passing("a"))
        run.save_index()
        run.record(passing("b"))
        if harm == "deleted":
            index.unlink()
        else:
            shutil.copy2(older, index) if harm != "emptied" else index.write_bytes(b"")
        assert [run.progress(key).state for key in "abc"] == ["PASS", "PASS", "TODO"]
        run.save_index()
    with Run(tmp_path) as run:
        require_agrees_with_log(run)


def test_what_was_learnt_from_an_index_that_was_ahead_outlives_it(tmp_path):
    with new_run(tmp_path, ["a", "b"]) as behind, Run(tmp_path) as ahead:
        ahead.record(passing("a"))
        ahead.save_index()
        behind.refresh()
        (tmp_path / "index.sqlite").unlink()
        assert behind.progress("a").state == "PASS"


ROWS = RESULTS.splitlines(keepends=True)
HARMS = {
    "deleted": None,
    "torn": RESULTS[:-9],
    "a row lost": b"".join(ROWS[:2] + ROWS[3:]),
    "a row doubled": b"".join(ROWS[:2] + ROWS[1:]),
    "sorted": b"".join(sorted(ROWS)),
    "too long": RESULTS + ROWS[0],
    "edited": RESULTS.replace(b"REVIEW", b"PASS"),
    "saved with CRLF": RESULTS.replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("harm", HARMS)
def test_results_are_mended_by_the_next_command(folder, harm, indexed):
    results = folder / "results.jsonl"
    right = answers(folder)[-1][1]
    results.write_bytes(HARMS[harm]) if HARMS[harm] else results.unlink()
    if not indexed:
        (folder / "index.sqlite").unlink()
    with Run(folder):
        assert results.read_bytes() == right


def test_an_edit_that_keeps_the_length_is_mended_when_a_daemon_ends(folder):
    results = folder / "results.jsonl"
    right = answers(folder)[-1][1]
    results.write_bytes(right.replace(b"lee@", b"eve@"))
    with Run(folder) as run:
        run.save_index()
    assert results.read_bytes() == right


@pytest.mark.slow
def test_memory_follows_the_items_and_not_the_size_of_the_log(tmp_path):
    keys = [f"k{number}" for number in range(300)]
    with new_run(tmp_path, keys) as run:
        run.record(*(replace(passing(key), reply=Reply("x" * 100_000), answer="x" * 100_000) for key in keys))
    for name in ("index.sqlite", "results.jsonl"):
        (tmp_path / name).unlink()
    tracemalloc.start()
    try:
        with Run(tmp_path) as run:
            assert sum(len(story.result.answer) for story in run.stories()) == 30_000_000
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()
