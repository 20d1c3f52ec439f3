"""Caps hold, and pace is kept."""

import asyncio
import time

import pytest
from simulated import fails, right, words_quest

from reins.core.generation import Failure
from reins.core.records import Halt, Reserve

# With 100 tokens out, a call costs $0.10, and its worst case is $0.20.
PAID = "paid?price_in=0&price_out=1000&max_tokens=200"
CHEAP = "paid?price_in=0&price_out=10&max_tokens=256"


def using(tokens):
    return lambda asked: right(asked, tokens_in=50, tokens_out=tokens)


def test_a_cost_cap_holds_across_restarts(night):
    night.script = using(100)
    assert night.scan(100).run(PAID, max_cost=3.05).reason == "max-cost"
    assert "Worst case: about $60.00" in night.told[0]  # 100 items, 3 tries, $0.20
    night.run()
    assert (night.summary.cost, len(night.asked)) == (pytest.approx(2.9), 29)
    night.run(max_cost=4.05)
    assert len(night.asked) == 39


@pytest.mark.parametrize("concurrency", [1, 64])
@pytest.mark.parametrize("from_call", [0, 1, 300])
@pytest.mark.slow
def test_a_cost_cap_holds_for_a_model_that_thinks_ten_times_its_limit(night, concurrency, from_call):
    billed = []

    def script(asked):
        billed.append(tokens := 2560 if len(billed) >= from_call else 200)
        return right(asked, tokens_out=tokens)

    night.script = script
    assert night.scan(600).run(CHEAP, max_cost=1, concurrency=concurrency).reason == "max-cost"
    assert 0.8 < sum(billed) * 10 / 1e6 <= 1


@pytest.mark.parametrize("tokens", [20, 2560])
@pytest.mark.parametrize("answered", [0, 3])
@pytest.mark.slow
def test_three_kills_cost_under_a_quarter_of_the_cap_which_still_holds(night, tokens, answered):
    def script(asked):
        return right(asked, tokens_out=tokens) if len(night.asked) <= allowed else asyncio.sleep(999)

    night.script, allowed = script, answered
    night.scan(400)
    for _ in range(3):
        night.run(CHEAP, max_cost=1, concurrency=64, kill_when=lambda: True)
    assert night.summary.backends["paid"].unsettled >= 3 and night.summary.reserved < 0.25
    allowed = 999
    night.run()
    assert len(night.asked) * tokens * 10 / 1e6 <= 1


def test_a_roomy_cap_leaves_concurrency_alone(night):
    night.script = using(100)
    night.scan(300).run(CHEAP, max_cost=5, concurrency=64)
    assert (night.peak, len(night.records(Reserve))) == (64, 300)


@pytest.mark.parametrize(("script", "cost"), [(lambda a: asyncio.sleep(99), 0.2), (lambda a: fails(), 0)])
def test_a_time_out_keeps_its_charge_and_a_refusal_does_not(night, script, cost):
    night.script = script
    assert night.scan(1).run(f"{PAID}&timeout=1", max_cost=5, max_errors=1).exit == 3
    assert (night.summary.cost, night.summary.reserved) == (2 * cost, 0)  # the item's call, and the probe


def test_a_failed_call_whose_usage_is_known_costs_only_that(night):
    night.script = lambda asked: fails(Failure.ITEM, charged=True, used=right(asked, tokens_out=7))
    night.scan(1).run(PAID, max_cost=5)
    assert night.summary.cost == pytest.approx(0.007)


def test_max_calls_ends_one_tier_and_the_others_finish(night):
    assert night.scan(100).run("weak", "strong?max_calls=4", agree=0).reason == "max-calls"
    night.run()
    assert (night.calls["strong"], night.states["PASS"]) == (4, 94)


def test_kept_replies_are_judged_though_their_tier_is_at_max_calls(night):
    night.quest.fail(id="broken")(lambda case: case.item["nope"])
    night.scan(2000).run("good?max_calls=15")
    night.quest = words_quest()
    assert (night.run().reason, night.states["PASS"], len(night.asked)) == ("max-calls", 15, 15)


def test_max_turns_is_a_total(night):
    assert night.scan(100).run("good", max_turns=30).reason == "max-turns"
    night.run()
    night.run(max_turns=45)
    assert night.summary.turns == len(night.asked) == 45


def test_no_turn_starts_after_until(night):
    assert (night.scan(5).run("good", until=time.time() - 1).reason, night.asked) == ("until", [])


@pytest.mark.parametrize("ladder", [[PAID], ["good", PAID]])
def test_a_pilot_projects_the_rest_which_resume_then_does(night, ladder):
    night.script = using(100)
    ending = night.scan(100).run(*ladder, pilot=10)
    assert "the other 90 would take" in ending.message and "cost about $9.00" in ending.message
    assert (night.run().reason, night.states) == ("finished", {"PASS": 100})


def test_a_rate_limit_does_not_hide_errors_from_the_breaker(night):
    night.script = lambda asked: fails()
    assert night.scan(10).run("good?rpm=0.1", max_errors=1).exit == 3


def test_a_rate_limit_spaces_calls_and_the_probe_keeps_to_it(night):
    night.script = lambda asked: fails(Failure.FATAL) if asked.number == 1 else right(asked)
    assert night.scan(3).run("good?rpm=6").reason == "set-aside"
    assert [round(asked.at) for asked in night.asked] == [0, 10, 20, 30, 40]
    assert None in [asked.number for asked in night.asked]


def test_a_stop_from_another_process_lets_the_turns_in_flight_finish(night):
    night.latency = 2
    ending = night.scan(50).run("good", meanwhile=lambda: night.log.record(Halt(1.0)))
    assert (ending.reason, night.states["PASS"], len(night.asked)) == ("asked", 8, 8)
