"""What must hold on all four batch APIs. The stand-in shuffles every batch's results."""

import pytest
from backend.rigs import TOO_LONG
from batches.rig import KEY, MODELS, NO_SUCH_STEP
from standin import respond

from reins.core.records import Batch, Charge

STATES = {
    "openai": {
        "completed": ["validating", "in_progress", "finalizing", "completed"],
        "expired": ["expired"],
        "cancelled": ["cancelled"],
        "rejected": ["failed"],
    },
    "anthropic": {"completed": ["in_progress", "ended"]},
    "gemini": {
        "completed": ["pending", "running", "succeeded"],
        "expired": ["expired"],
        "cancelled": ["cancelled"],
        "rejected": ["failed"],
        "partial": ["partially_succeeded"],
    },
    "xai": {"completed": ["running", "ended"], "cancelled": ["cancelled"]},
}


def saw_its_states(rig, fate):
    return {record.state for record in rig.records(Batch)} >= set(STATES[rig.vendor].get(fate, ()))


def test_results_are_matched_by_id_and_cost_the_batch_price(each):
    each.server.page = 7
    assert each.run(40) is None
    each.assert_all_is_square(40)
    assert each.sizes == [40] and saw_its_states(each, "completed")
    in_batches, discount = sum(attempt.reply.cost for attempt in each.records()), MODELS[each.vendor][3]
    assert each.summary.saved == pytest.approx(in_batches * discount / (1 - discount))


def test_a_request_in_a_batch_is_the_one_that_a_direct_call_sends(each, tmp_path):
    each.run(4, each.spec(batch_min=1))
    each.folder = tmp_path / "direct"
    each.run(4, each.spec(batch="false"))
    batched, direct = (
        {
            call.prompt: {name: value for name, value in call.body.items() if name != "stream"}
            for call in calls
        }
        for calls in (each.server.batched, each.server.requests)
    )
    assert len(batched) == 4 and batched == direct


@pytest.mark.parametrize("fate", ["expired", "expired-empty", "cancelled", "rejected", "partial"])
@pytest.mark.slow
def test_what_a_batch_did_not_answer_is_sent_again_at_no_try(each, fate):
    each.server.fates = [fate]
    assert each.run(40) is None
    each.assert_all_is_square(40)
    gave_nothing = fate in ("expired-empty", "rejected") or (fate, each.vendor) == ("expired", "gemini")
    assert each.sizes[-1] == (40 if gave_nothing else 20) and saw_its_states(each, fate)


def test_a_tier_whose_batches_are_all_rejected_stops_the_run(each):
    each.server.fates = ["rejected"] * 99
    stop = each.run(40)
    assert stop.reason == "breaker" and "not valid" in stop.message
    assert 80 < len(each.server.fates) <= 96 and not each.records() and not each.server.files
    each.server.fates = []
    assert each.run(40) is None
    each.assert_all_is_square(40)


def test_a_request_that_errs_spends_no_try_and_one_that_is_too_long_is_refused(each):
    passing = {" 3 Ltd": (500, "Something broke."), " 4 Ltd": (429, "Too many requests.")}
    too_long = TOO_LONG.get(each.vendor, "This model's maximum context length is 4096 tokens.")

    def errs(call):
        if " 5 Ltd" in call.prompt:
            return 400, too_long
        return next((passing.pop(mark) for mark in list(passing) if mark in call.prompt), None)

    each.server.errs = errs
    each.run(12, each.spec(batch_min=1, max_tokens=100), each.spec(batch="false", label="top"), agree="off")
    each.assert_all_is_square(12)
    assert [(a.outcome, a.backend == "top") for a in each.records() if a.key == "doc-5"][-2:] == [
        ("refused", False),
        ("pass", True),
    ]
    assert [a.outcome for a in each.records() if a.key == "doc-3"] == ["error", "pass"]


@pytest.mark.parametrize("fault", ["blocked", "cut-off"])
def test_a_reply_that_is_of_no_use_is_still_paid_for(each, fault):
    each.server.fault, each.server.marker = fault, " 7 Ltd"
    assert each.run(12, each.spec(batch_min=1)).reason == "set-aside"
    assert each.summary.remaining == 1 and not any(attempt.spent for attempt in each.records())
    each.assert_the_books_match()


@pytest.mark.slow
def test_a_full_queue_makes_for_smaller_batches(each):
    each.server.queue = 15
    assert each.run(60) is None
    each.assert_all_is_square(60)
    assert max(job.counts[200] for job in each.server.jobs.values()) == 15


def test_batches_are_cut_to_size(each):
    each.run(50, each.spec(batch_size=20, batch_min=1))
    each.assert_all_is_square(50)
    assert each.sizes == [20, 20, 10]


@pytest.mark.parametrize("step", ["uploaded", "create", "created", "poll", "download", "delete"])
@pytest.mark.parametrize("fault", ["drop", "503"])
@pytest.mark.slow
def test_a_connection_may_fail_at_any_step(each, step, fault):
    if step in NO_SUCH_STEP.get(each.vendor, ()):
        pytest.skip("it has no such step")
    faults = {step: fault}
    each.server.on_step = lambda name: faults.pop(name, None)
    assert each.run(20) is None
    each.assert_all_is_square(20)
    assert each.sizes == [20] and not faults


def test_a_state_that_is_not_known_is_not_waited_on_for_ever(each):
    if each.vendor == "xai":
        pytest.skip("it has counters, and no states")
    each.server.fates = ["strange"]
    stop = each.run(20)
    assert stop.reason == "batch" and "'strange'" in stop.message
    [job] = each.server.jobs.values()
    job.fate, job.phase = "completed", "running"
    assert each.run(20) is None
    each.assert_all_is_square(20)


def test_a_batch_that_another_key_cannot_see_is_not_sent_again(each):
    each.server.on_step = lambda name: "404" if name == "poll" else None
    each.server.message = f"No batch found for {KEY}."
    stop = each.run(20)
    assert stop.reason == "batch" and "No batch found for [key]" in stop.message
    assert each.summary.reserved > 0 and each.sizes == [20]
    each.server.on_step = None
    assert each.run(20) is None
    each.assert_all_is_square(20)


def test_a_parameter_that_is_refused_costs_no_batch(each):
    if each.vendor == "gemini":
        pytest.skip("its parameters are nested, where the stand-in refuses none")
    server = each.server
    server.rejects, server.status, server.message = (
        "temperature",
        400,
        "Unsupported parameter: 'temperature'.",
    )
    assert each.run(20) is None
    each.assert_all_is_square(20)
    assert each.sizes == [20] and sum(charge.cost > 0 for charge in each.records(Charge)) == 1


def test_a_creation_whose_reply_names_no_batch_is_looked_for(each):
    if each.vendor == "xai":
        pytest.skip("its batch has its id before any request is added")
    each.server.vendor.created = lambda *_: respond({"id": None, "name": None})
    assert each.run(20) is None
    each.assert_all_is_square(20)
    assert each.sizes == [20]
