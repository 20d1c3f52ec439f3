"""Several hands on one run: claims, and the daemon beside them."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from night import assert_each_locked_once, attempts_of, eventually, finish, seed, write_quest
from standin import address_of

from reins import ReinsError
from reins.actions.manual import IN_ORDER, Manual, SetAsideError
from reins.core.records import Lease
from reins.log.run import Run


def right(key):
    return json.dumps({"email": address_of(int(key.removeprefix("doc-")))})


def scanned(reins, count, quest="emails"):
    reins("scan", "--quest", quest, seed(reins, count))
    [folder] = reins.cwd.glob(".reins/*")
    return Run(folder)


@pytest.mark.slow
def test_eight_processes_finish_a_quest_and_no_item_is_handed_out_twice(reins):
    def play(_):
        keys = []
        while key := reins.json("next", "--claim")["key"]:
            reins("submit", "--key", key, input=right(key))
            keys.append(key)
        return keys

    reins("scan", "--quest", "emails", seed(reins, 10))
    with ThreadPoolExecutor(8) as agents:
        handed = [key for keys in agents.map(play, range(8)) for key in keys]
    assert sorted(handed) == [f"doc-{n}" for n in range(10)]
    assert_each_locked_once(reins, 10)


@pytest.mark.slow
def test_the_daemon_leaves_a_claimed_item_until_its_lease_is_over(reins, standin):
    with scanned(reins, 5) as run:
        assert reins.json("next", "--claim")["key"] == "doc-0"
        assert reins.json("next", "--lease", "1h")["key"] == "doc-1"
        daemon = reins.start("resume", "--backend", standin.spec())
        try:
            eventually(lambda: run.refresh() or run.summary.remaining == 2)
            reins("submit", "--key", "doc-0", input=right("doc-0"))
            assert standin.calls["good"] == 3
            run.record(Lease(time.time(), "doc-1", until := time.time() + 0.5))
        finally:
            finish(daemon)
    assert [attempt["backend"] for attempt in attempts_of(reins, "doc-0")] == ["manual"]
    [taken] = attempts_of(reins, "doc-1")
    assert taken["backend"] == "openai:good"
    assert taken["at"] >= round(until, 3)


def test_a_claim_ends_with_its_lease_or_a_verdict(reins):
    async def work(manual):
        assert (await manual.next(lease=600)).key == "doc-0"
        assert (await manual.next(lease=1e-6)).key == "doc-1"
        assert (await manual.next(lease=600)).key == "doc-1"
        task = await manual.next(lease=600)
        assert (task.key, task.remaining) == (None, 2)
        with pytest.raises(ReinsError, match="is claimed"):
            await manual.next("doc-0", lease=600)

        receipt = await manual.submit("doc-0", right("doc-1"))
        task = await manual.next(lease=600)
        assert (task.key, task.tries) == ("doc-0", 1)
        assert receipt.feedback in task.prompt

    with scanned(reins, 2) as run, Manual.of(run) as manual:
        asyncio.run(work(manual))
    assert "over at once" in reins("next", "--lease", "0s", exit=2).stderr


@pytest.mark.slow
def test_next_skips_a_long_stretch_of_claims_unread_and_misses_no_gap(reins, monkeypatch):
    count, free = 20 * IN_ORDER, ["doc-5000", "doc-5001", "doc-777"]
    read = []
    with scanned(reins, count) as run, Manual.of(run) as manual:
        taken = [f"doc-{n}" for n in range(5000) if n != 777]
        run.record(*(Lease(0, key, time.time() + 600) for key in taken))
        listing = run.open_items
        monkeypatch.setattr(
            run, "open_items", lambda *a, **k: (read.append(p) or p for p in listing(*a, **k))
        )

        assert asyncio.run(manual.next(lease=600)).key in free
        assert len(read) < 2 * IN_ORDER
        while asyncio.run(manual.next(lease=600)).key:
            pass
    assert sorted(lease["key"] for lease in reins.records("lease")) == sorted(
        f"doc-{n}" for n in range(count)
    )


def test_items_that_the_quest_raises_on_go_last_and_take_turns(reins):
    screen = """
@quest.skip
def fussy(item):
    if item["id"] in ("doc-0", "doc-1"):
        raise ValueError("no")
    return Fact("id", "another", "doc-2") if item["id"] == "doc-2" else None
"""

    async def take(manual):
        try:
            return (await manual.next(lease=600)).key
        except SetAsideError as error:
            return str(error).split()[0]

    with scanned(reins, 4, write_quest(reins, screen)) as run, Manual.of(run) as manual:
        taken = [asyncio.run(take(manual)) for _ in range(5)]
        assert taken == ["'doc-0'", "'doc-1'", "doc-3", "'doc-0'", "'doc-1'"]
        assert run.progress("doc-2").state == "SKIPPED"
