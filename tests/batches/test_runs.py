"""Batches among a run's other features: ladders, agreement, caps and the commands that steer it."""

import json
import time

import pytest
from batches.rig import MODELS
from msgspec.structs import replace
from standin import answer, documents

from reins import run_quest
from reins.backend.batches.openai import OpenAIBatches
from reins.config.spec import parse_tier
from reins.core.records import Batch, Pending, Planned, Settings
from reins.errors import ReinsError
from reins.log.run import Run

slow = pytest.mark.slow


def left_out(rig, reins, count=30, *specs):
    """A run that `stop` has ended while its batch is out. Gives what that said."""
    rig.server.held = True
    reins(*rig.command(reins, count, *specs), "--detach")
    while not any(batch.state == "in_progress" for batch in rig.summary.batches.values()):
        time.sleep(0.02)
    return reins("stop").stdout


def test_failures_go_into_the_next_batch_and_then_up_the_ladder(rig):
    assert rig.run(200, rig.spec("weak"), rig.spec("strong"), agree="off") is None
    rig.assert_all_is_square(200, tries=100)
    assert rig.sizes == [200, 80, 20] and rig.server.waits == 3
    retries = [attempt for attempt in rig.records() if attempt.repairs]
    assert len(retries) == 80 and {attempt.repairs[0] for attempt in retries} == {"openai:weak"}


@pytest.mark.parametrize(("batch_min", "sizes"), [(None, [40]), (1, [40, 4])])
def test_a_last_few_are_called_directly(rig, batch_min, sizes):
    wrong = tuple(f" {number} Ltd" for number in range(4))
    rig.server.reply = lambda call: (
        '{"email": "no@where.com"}'
        if any(w in call.prompt for w in wrong) and "expected=" not in call.prompt
        else answer(call)
    )
    rig.run(40, rig.spec(**{"batch_min": batch_min} if batch_min else {}))
    rig.assert_all_is_square(40, tries=4)
    assert rig.sizes == sizes and bool(rig.server.requests) == (batch_min is None)


@slow
def test_what_climbs_from_a_direct_tier_is_gathered_into_one_batch(rig):
    rig.run(300, rig.spec("weak", batch="false", concurrency=2), rig.spec("strong"), agree="off")
    rig.assert_all_is_square(300, tries=150)
    assert rig.sizes == [30]


def test_a_quest_that_passes_nothing_is_stopped_before_a_large_batch(rig):
    rig.server.reply = '{"email": "no@where.com"}'
    assert rig.run(600).reason == "nothing-passes"
    assert not rig.sizes and rig.paid.total() < 50


@slow
@pytest.mark.parametrize("models", [("good", "strong"), ("weak", "good", "strong")])
def test_agreement_adds_two_waits_at_most(rig, models):
    rig.server.logprob = -0.01
    prices = [{"price_in": 0.1 * 5**n, "price_out": 0.4 * 5**n} for n in range(len(models))]
    assert (
        rig.run(3000, *(rig.spec(model, **price) for model, price in zip(models, prices, strict=True)))
        is None
    )
    records = rig.records(Planned | Batch)
    settled = next(
        n for n, r in enumerate(records) if isinstance(r, Planned) and r.plan.agreement.stage == "settled"
    )
    sampled = [record.tier.model for record in records[:settled] if isinstance(record, Batch) and record.tier]
    assert sampled in (["strong"], ["strong"] * 2) and rig.summary.accepted > 1000
    assert rig.server.waits <= len(models) + 2 + ("weak" in models)  # whose retries are a batch of their own
    rig.assert_the_books_match()


@pytest.mark.parametrize("batch_min", [1, 5])
@pytest.mark.slow
def test_the_cost_cap_counts_what_is_out(rig, batch_min):
    rig.server.tokens, cap, seen = (1200, 100), 0.1, []  # which is close to each request's worst case

    def on_step(step):
        if step == "created":
            out = sum(len(job.rows) for job in rig.server.jobs.values() if job.results is None)
            seen.append(rig.server.bill + out * (1200 * 2 + 100 * 8) / 2e6)

    rig.server.on_step = on_step
    assert rig.run(200, rig.spec(max_tokens=100, batch_min=batch_min), max_cost=cap).reason == "max-cost"
    assert len(seen) > 1 and max(seen) <= cap and 0.85 * cap < rig.server.bill <= cap
    rig.assert_the_books_match()
    assert rig.run(200, rig.spec(max_tokens=100), max_cost="none") is None
    rig.assert_all_is_square(200)


def test_the_caps_on_calls_and_turns_count_what_is_out(rig):
    assert rig.run(100, rig.spec(batch_size=10, batch_min=1, max_calls=25)).reason == "max-calls"
    assert rig.sizes == [10, 10, 5]
    assert (
        rig.run(100, rig.spec(batch_size=10, batch_min=1, max_calls="none"), max_turns=42).reason
        == "max-turns"
    )
    assert rig.sizes[3:] == [10, 7]


@pytest.mark.slow
def test_the_cap_on_turns_counts_a_batch_that_is_being_filled(rig):
    """Its tier's first call, of no item, is slow, and the tier below works on meanwhile."""
    rig.server.on_request = lambda call: setattr(rig.server, "latency", 0.5 * (call.model == "strong"))
    ladder = rig.spec("weak", batch="false", concurrency=2), rig.spec("strong", batch_size=5, batch_min=2)
    assert rig.run(200, *ladder, agree="off", max_turns=120).reason == "max-turns"
    assert rig.sizes and rig.summary.turns == 120


def test_a_batch_is_not_closed_while_replies_that_it_counts_are_missing(rig):
    def on_step(step):
        [job] = rig.server.jobs.values() or [None]
        if step == "poll" and job.results and not withheld and not downloads:
            withheld.append(job.results.pop())
        elif step == "download":
            downloads.append(len(job.results))
            job.results += withheld
            withheld.clear()

    withheld, downloads, rig.server.on_step = [], [], on_step
    rig.run(20)
    rig.assert_all_is_square(20)
    assert downloads == [19, 20] and rig.sizes == [20]


def test_odd_text_arrives_as_it_is(rig, tmp_path):
    odd = 'A "quote", a \\ and a\nline, %b, \u2028, 😀, \x00 and \ud800. '
    items = [each | {"text": odd + each["text"]} for each in documents(3)]
    run_quest("emails", items, rig.spec(batch_min=1), dir=rig.folder)
    assert [odd.replace("\ud800", "\ufffd") in call.prompt for call in rig.server.batched] == [True] * 3


@slow
def test_stop_leaves_a_batch_out_and_says_so(rig, reins):
    said = left_out(rig, reins)
    assert (
        "Out in the batch batch_2: 30 requests to openai:good since" in said
        and "`reins resume` collects" in said
    )
    status = reins.json("status")
    assert [(b["id"], b["requests"], b["state"]) for b in status["batches"]] == [
        ("batch_2", 30, "in_progress")
    ]
    assert status["reserved"] == status["batches"][0]["reserved"] > 0
    assert reins.json("next", exit=None)["key"] is None
    assert "`reins resume` collects" in reins("resume", "--until", "1s", exit=4).stdout
    rig.server.held = False
    assert "saved $" in reins("resume").stdout
    rig.assert_all_is_square(30)
    assert rig.server.jobs["batch_2"].deleted == {"out"}


@slow
def test_a_swap_keeps_the_results_of_the_tier_that_left(rig, reins):
    left_out(rig, reins)
    assert (
        "30 requests in batches stay" in reins("swap", "--backend", rig.spec("strong", batch="false")).stderr
    )
    rig.server.held = False
    reins("resume")
    rig.assert_all_is_square(30)
    assert {attempt.backend for attempt in rig.records()} == {"openai:good"}


@slow
def test_a_cancelled_batch_keeps_what_it_answered(each, reins):
    each.server.held = True
    reins(*each.command(reins, 30), "--detach")
    while not any(batch.state for batch in each.summary.batches.values()):
        time.sleep(0.02)
    assert "is being cancelled" in reins("stop", "--cancel-batches").stderr
    each.server.held = False
    reins("resume")
    each.assert_all_is_square(30)
    assert each.sizes == [30, 15]
    if passing := {"openai": "cancelling", "anthropic": "canceling"}.get(each.vendor):
        assert passing in {record.state for record in each.records(Batch)}


@slow
def test_only_a_batch_that_cannot_be_fetched_is_abandoned(rig, reins):
    left_out(rig, reins)
    assert "so it is kept" in reins("stop", "--abandon-batches").stderr
    reserved, rig.server.held = rig.summary.reserved, False
    rig.server.jobs.clear()
    assert "stop --abandon-batches" in reins("resume", exit=3).stdout
    assert "Gave up a batch of 30" in reins("stop", "--abandon-batches").stderr
    reins("resume")
    assert rig.summary.reserved == pytest.approx(reserved) and rig.summary.states["PASS"] == 30


@slow
def test_an_item_answered_by_hand_meanwhile_is_still_accounted_for(rig, reins):
    left_out(rig, reins, 2, rig.spec(batch_min=1))
    for number, name in enumerate(("alder", "brindle")):
        reins("submit", "--key", f"doc-{number}", input=json.dumps({"email": f"sales@{name}{number}.com"}))
    reins("resume")
    assert rig.server.jobs["batch_2"].phase == "cancelled" and not rig.summary.batches
    rig.assert_the_books_match()


@slow
def test_a_salvaged_log_still_finds_its_batch(rig, reins):
    left_out(rig, reins)
    log = rig.folder / "log.jsonl"
    log.write_bytes(log.read_bytes().replace(b'{"type":"start"', b'{"type":"start","x":"damage"'))
    reins("salvage", "--out", "saved", exit=None)
    rig.server.held, rig.folder = False, reins.cwd / "saved"
    reins("resume", "--dir", "saved")
    rig.assert_all_is_square(30)


@slow
def test_a_batch_in_a_run_from_elsewhere_is_sent_no_key_without_trust(rig, reins, tmp_path):
    left_out(rig, reins)
    reins("swap", "--backend", keyless := rig.server.spec("strong"))
    elsewhere, steps = {"XDG_STATE_HOME": str(tmp_path / "elsewhere")}, []
    rig.server.on_step, rig.server.held = steps.append, False
    for command in (("resume", "--backend", keyless), ("stop", "--cancel-batches")):
        assert "send TEST_KEY to" in reins(*command, env=elsewhere, exit=2).stderr
    assert not steps
    reins("resume", "--trust", env=elsewhere)
    rig.assert_all_is_square(30)


def test_a_dry_run_shows_the_saving_and_sends_nothing(rig, reins):
    [estimate] = reins.json(*rig.command(reins, 30), "--dry-run")["estimates"]
    assert estimate["discount"] == MODELS["openai"][3] and estimate["most_saved"] == pytest.approx(
        estimate["most_cost"]
    )
    assert not rig.server.jobs and not rig.server.requests


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("ollama:x?batch=true", "no batch API"),
        ("litellm:mistral/x?batch=true", "no batch API"),
        ("openai:x?batch=true&service_tier=flex", "cannot go with service_tier"),
        ("openai:x?batch=true&agent=true", "cannot go with agent=true"),
        ("openai:x?batch_size=5", "for a tier that has batch=true"),
    ],
)
def test_what_cannot_go_in_batches_is_refused(spec, cause):
    with pytest.raises(ReinsError, match=cause):
        parse_tier(spec)


def test_each_request_is_in_the_log_before_the_provider_hears_of_it(rig):
    def on_step(step):
        if step == "create":
            lines = (rig.folder / "log.jsonl").read_text().splitlines()
            logged.extend(map(json.loads, lines))

    logged, rig.server.on_step = [], on_step
    rig.run(20)
    assert sum(record["type"] == "pending" for record in logged) == len(rig.records(Pending)) == 20
    assert logged[-1]["stage"] == "sending"
    assert [record.stage for record in rig.records(Batch) if record.stage] == [
        "open",
        "sending",
        "out",
        "closed",
    ]


@pytest.mark.parametrize("damage", [b"{broken", b'{"custom_id":"other-1","response":{"body":{}}}'])
@pytest.mark.slow
def test_a_reply_that_cannot_be_matched_costs_no_other_and_is_not_bought_again(rig, damage):
    def on_step(step):
        if step == "poll" and (results := rig.server.jobs["batch_2"].results):
            results[0] = 200, damage

    rig.server.on_step = on_step
    stop = rig.run(20)
    assert stop.reason == "batch" and "1 of its replies" in stop.message
    assert rig.summary.remaining == 1 and rig.sizes == [20] and rig.summary.reserved > 0


def test_a_cap_that_is_lowered_during_the_upload_holds(rig):
    def on_step(step):
        if step == "uploaded":
            with Run(rig.folder) as run:
                run.record(Settings(1.0, replace(run.summary.config, max_cost=0.0001)))

    rig.server.on_step = on_step
    assert rig.run(20, rig.spec(batch_min=1)).reason == "max-cost"
    assert not (rig.server.jobs or rig.server.files or rig.server.bill or rig.summary.reserved)


def test_a_batch_is_cut_where_it_would_have_too_many_bytes(rig, monkeypatch):
    monkeypatch.setattr(OpenAIBatches, "most_bytes", 20_000)
    sizes = []
    rig.server.on_step = lambda step: sizes.extend(len(rows) for _, rows in rig.server.files.values())
    rig.run(30, rig.spec(batch_min=1))
    rig.assert_all_is_square(30)
    assert len(rig.sizes) > 2 and 15_000 < max(sizes) <= 20_000
