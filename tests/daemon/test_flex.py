"""A flex tier is slow and often full, and neither is any item's fault."""

import pytest
from simulated import fails, right

from reins.core.generation import Failure
from reins.core.records import Wait

FLEX = "good?service_tier=flex"


@pytest.mark.slow
def test_a_drought_longer_than_any_rate_limit_is_waited_out_at_no_try_and_no_cost(night):
    night.script = lambda asked: (
        right(asked, cost=0.01, saved=0.01) if asked.at > 2400 else fails(Failure.NO_CAPACITY)
    )
    assert night.scan(40).run(f"{FLEX}&price_in=1&price_out=1", max_cost=10).exit == 0
    assert night.states == {"PASS": 40} and len(night.records()) == 40
    assert round(night.summary.cost, 9) == round(night.summary.saved, 9) == 0.4 and not night.summary.reserved
    assert len(night.asked) < 80 and night.records(Wait)[0].reason


@pytest.mark.slow
def test_slow_answers_and_refusals_now_and_then_do_not_narrow_the_tier(night):
    night.latency = 500
    night.script = lambda asked: right(asked) if len(night.asked) % 4 else fails(Failure.NO_CAPACITY)
    assert night.scan(100).run(FLEX).exit == 0
    assert night.states == {"PASS": 100} and not night.summary.generation_errors and night.peak >= 32
