"""What the daemon does when a backend fails. No test here waits: see simulated.py."""

import asyncio
import json
import time

import pytest
from msgspec.structs import replace
from simulated import fails, right, says, usual

from reins.core.generation import Failure, Reply
from reins.core.records import Wait


def failing_on(numbers, *error, **more):
    return lambda asked: fails(*error, **more) if asked.number in numbers else usual(asked)


def test_a_backend_that_is_down_from_the_start_spends_nothing(night):
    night.down_until = 60
    ending = night.scan(20).run("good")
    assert (ending.exit, "cannot connect" in ending.message, night.records()) == (3, True, [])
    night.down_until = 0
    assert night.run().reason == "finished"


def test_patience_waits_for_a_backend_that_starts_late(night):
    night.down_until = 60
    assert night.scan(5).run("good", patience=120).reason == "finished"


def outage(night, seconds):
    def script(asked):
        if asked.number == 100 and not night.down_until:
            night.down_until = night.now + seconds
        return right(asked)

    night.script = script


def test_a_backend_that_dies_mid_run_spends_nothing(night):
    outage(night, 1000)
    assert night.scan(200).run("good", concurrency=8).reason == "breaker"
    assert 186 < night.now < 200  # the waits between the probes
    assert (night.tries, night.summary.generation_errors) == (0, 8 + 4)  # those in flight, then one at a time
    assert sum("is not answering" in note for note in night.told) == 2  # at first, and when the breaker opens
    night.down_until = -1
    assert night.run().reason == "finished"


@pytest.mark.slow
def test_a_three_minute_outage_with_64_calls_in_flight_does_not_stop_the_run(night):
    outage(night, 180)
    assert night.scan(400).run("good", concurrency=64).reason == "finished"
    waits = night.records(Wait)
    assert (night.tries, waits[0].reason, waits[-1].reason) == (0, "cannot connect", None)


@pytest.mark.parametrize("concurrency", [1, 16])
def test_one_item_that_always_errs_is_set_aside(night, concurrency):
    night.script = failing_on({3})
    assert night.scan(30).run("good", concurrency=concurrency).reason == "set-aside"
    assert [attempt.then for attempt in night.attempts(3)] == ["go last", "set aside", "set aside"]
    assert night.told == ["doc-3 is set aside: scripted error"]
    night.script = usual
    assert night.run().reason == "finished"


@pytest.mark.parametrize("first", [0, 50])
@pytest.mark.parametrize("hangs", [False, True])
@pytest.mark.slow
def test_forty_adjacent_items_that_err_do_not_open_a_healthy_backends_breaker(night, first, hangs):
    bad = range(first, first + 40)
    night.script = lambda a: (asyncio.sleep(99) if hangs else fails()) if a.number in bad else right(a)
    assert night.scan(200).run("good?timeout=2", max_errors=1).reason == "set-aside"
    assert (night.states, night.records(Wait)) == ({"PASS": 160, "TODO": 40}, [])


@pytest.mark.parametrize("guess", [Failure.FATAL, Failure.ITEM])
def test_an_item_that_a_working_tier_turns_away_climbs_and_else_is_set_aside(night, guess):
    night.script = failing_on({0}, guess, "HTTP 403: Content violates usage guidelines")
    ending = night.scan(5).run("good", "strong", agree=0, max_errors=1)
    assert (ending.reason, "HTTP 403" in ending.message) == ("set-aside", True)
    assert [attempt.backend for attempt in night.attempts(0)] == ["good", "strong"]
    night.script = usual
    assert (night.run().reason, night.tries) == ("finished", 0)


@pytest.mark.parametrize("guess", [Failure.FATAL, Failure.ITEM, Failure.TRANSIENT])
def test_a_setting_that_a_tier_will_not_take_sends_no_item_up(night, guess):
    night.script = lambda a: (
        fails(guess, "max_tokens is too large") if a.request.max_tokens > 99 else right(a)
    )
    assert night.scan(50).run("good", "strong?max_tokens=50", agree=0).reason == "breaker"
    assert night.calls["strong"] == 0


def test_a_refusal_that_the_backend_answered_with_needs_no_probe(night):
    night.script = failing_on({1}, Failure.ITEM, "refused", charged=True)
    night.scan(3).run("good")
    assert [asked.number for asked in night.asked] == [0, 1, 2]


@pytest.mark.parametrize(
    ("seconds", "patience", "reason"), [(2, 0, "finished"), (90, 0, "breaker"), (90, 120, "finished")]
)
@pytest.mark.slow
def test_a_fatal_error_from_a_backend_that_has_been_working_is_probed(night, seconds, patience, reason):
    night.script = lambda a: fails(Failure.FATAL, "HTTP 404") if 0.05 < a.at < seconds else right(a)
    assert night.scan(100).run("good", concurrency=4, patience=patience).reason == reason
    assert reason == "finished" or night.now < 20


def test_items_wait_for_their_own_tier_while_the_others_go_on(night):
    night.script = lambda a: fails(Failure.FATAL, "HTTP 401") if a.model == "middle" else usual(a)
    assert night.scan(100).run("weak", "middle", "strong", agree=0).exit == 3
    assert sum("is not answering" in note for note in night.told) == 1
    assert (night.states["PASS"], night.calls["strong"]) == (90, 0)


def test_a_hanging_server_is_timed_out(night):
    night.latency = 999
    assert "no reply within 3 s" in night.scan(3).run("good?timeout=3", max_errors=1).message


def test_calls_that_time_out_together_narrow_the_backend(night):
    def script(asked):
        if len(night.asked) <= 8:
            return asyncio.sleep(99)
        night.peak = night.in_flight if len(night.asked) == 9 else night.peak
        return right(asked)

    night.script = script
    night.scan(24).run("good?timeout=5")
    assert (night.states, night.peak <= 4) == ({"PASS": 24}, True)


def test_an_outage_that_names_its_length_is_left_alone_for_that_long(night):
    night.script = lambda asked: fails(retry_after=240) if asked.at < 1 else right(asked)
    night.scan(1).run("good")
    assert [round(asked.at) for asked in night.asked] == [0, 240]


@pytest.mark.parametrize("failure", [Failure.THROTTLED, Failure.CROWDED])
@pytest.mark.slow
def test_concurrency_adapts_to_a_server_that_refuses_beyond_its_capacity(night, failure):
    night.script = lambda asked: fails(failure) if night.in_flight > 20 else right(asked)
    night.scan(1000).run("good", max_errors=1)
    assert (night.summary.generation_errors, night.summary.turns) == (0, 1000)
    assert len(night.asked) < 1100 and night.now < 1.3 * 1000 / 20 * night.latency + 1


def test_an_item_that_overfills_a_shared_window_alone_is_too_long(night):
    night.script = failing_on({2}, Failure.CROWDED)
    assert night.scan(6).run("good").reason == "set-aside"
    assert (night.states["PASS"], night.attempts(2)[0].outcome) == (5, "refused")


def test_a_usage_limit_parks_its_tier_visibly_while_the_others_go_on(night):
    def script(asked):
        return (
            fails(Failure.THROTTLED, retry_after=600)
            if asked.model == "strong" and asked.at < 99
            else usual(asked)
        )

    night.script = script
    assert night.scan(100).run("weak", "strong", agree=0).reason == "finished"
    assert max(asked.at for asked in night.asked if asked.model == "weak") < 9
    wait = night.records(Wait)[0]
    assert (wait.backend, round(wait.until - wait.at)) == ("strong", 600)


def test_an_item_that_is_always_throttled_does_not_hold_up_the_rest(night):
    night.script = failing_on({0}, Failure.THROTTLED, retry_after=0.01)
    night.scan(5).run("good?concurrency=1", kill_when=lambda: night.now > 3)
    assert night.states["PASS"] == 4


def test_waiting_in_our_own_queue_is_not_on_the_clock(night):
    night.latency = 0.9
    night.scan(32).run("good?concurrency=1&timeout=1")
    assert (night.summary.generation_errors, night.peak) == (0, 1)


@pytest.mark.parametrize(("reset", "until", "exit"), [(13 * 3600, None, 3), (7200, 3600, 4)])
def test_a_reset_that_is_too_far_away_ends_the_run(night, reset, until, exit):
    night.script = lambda asked: fails(Failure.THROTTLED, retry_after=reset)
    ending = night.scan(5).run("good", until=until and time.time() + until)
    assert (ending.reason, ending.exit, night.summary.turns) == ("usage-limit", exit, 0)


def test_a_changed_request_is_a_call_like_any_other_and_its_note_is_told(night):
    def script(asked):
        if not asked.request.without:
            fails(instead=replace(asked.request, without=("seed",)), charged=True)
        return right(asked, notes=("seed is left out.",) * (asked.number == 0))

    night.script = script
    assert night.scan(9).run("good?max_calls=6&concurrency=1").reason == "max-calls"
    assert (len(night.asked), night.told) == (6, ["seed is left out."])
    assert night.attempts(0)[0].request.without == ("seed",)


@pytest.mark.parametrize("thinks", [400, 1200, 9000])
def test_a_tier_learns_how_much_room_its_thinking_needs(night, thinks):
    def script(asked):
        room = asked.request.max_tokens
        return right(asked, tokens_out=thinks) if room >= thinks else Reply("", True, tokens_out=room)

    night.script = script
    night.scan(40).run("good?max_tokens=256&concurrency=1")
    assert (night.states, night.tries) == ({"PASS": 40}, 0)
    assert len(night.asked) <= 43
    night.scan(1).run()
    assert night.asked[-1].request.max_tokens >= thinks and len(night.asked) <= 44


def test_a_reply_that_is_always_cut_off_spends_no_try_and_never_passes(night):
    night.script = lambda asked: right(asked, cut_off=True)
    assert night.scan(1).run("good?max_tokens=100", "strong?max_tokens=100", agree=0).reason == "set-aside"
    asked = [(asked.request.max_tokens, asked.request.temperature) for asked in night.asked]
    assert (asked, night.tries) == ([(100, 0), (400, 0), (400, 0.4)] * 2, 0)


def test_every_decision_is_an_event_with_its_item_and_tier(night):
    night.script = lambda asked: (
        fails() if asked.number == 1 else says("guess" if asked.model == "weak" else "w0")
    )
    night.scan(2).run("weak", "strong", agree=0)
    events = list(map(json.loads, (night.folder / "daemon.log").read_text().splitlines()))
    story = [(event["event"], event["tier"]) for event in events if event.get("item") == "doc-0"]
    assert story == [("fail", "weak"), ("fail", "weak"), ("pass", "strong")]
    blamed = next(event for event in events if event["event"] == "blamed")
    assert (blamed["item"], blamed["tier"], blamed["whose"]) == ("doc-1", "weak", "item")
