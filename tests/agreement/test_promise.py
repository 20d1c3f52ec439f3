from functools import cache
from statistics import mean

import msgspec
import pytest
from bench_agreement import MADE_UP, TOP, Tier, broke, climb, made_up, runs, simulate
from msgspec.structs import replace

from reins.agreement import (
    AcceptanceRule,
    Agreement,
    Fate,
    Finish,
    Stage,
    advance,
    begin,
    draw,
    most_errors,
    renew,
    route,
    sample_size,
    terms,
)
from reins.agreement.bounds import Walk
from reins.agreement.rule import Rung

TRUSTED = Rung(0, None, -3, 0, 0, usual_backing=0, usual_size=1, stretch=0)
BY_CONFIDENCE = replace(TRUSTED, base=1, per_sureness=-3, worth=0.1)
TESTING = Agreement(
    0.95,
    top=1,
    salt="",
    stage=Stage.TEST,
    edge=0.2,
    rule=AcceptanceRule((TRUSTED,), reach=9),
    walks=(Walk(0.2, 0),),
)
TWO_WALKS = replace(TESTING, walks=(Walk(0.2, 2), Walk(0.5, 0)))


def said(answer, confidence=None, cost=1.0):
    return Finish(answer, confidence, cost, size=cost)


@cache
def table(name):
    return made_up(
        {"fair": [Tier(0.03, 0), Tier(0.1, 2), TOP], "useless": [Tier(0.2, -99), TOP]}[name], rows=500
    )


def settled(rule, top=1):
    return Agreement(0.95, top, "", Stage.SETTLED, rule=rule, trusted=rule.reach)


def a_test(ends):
    """200 sampled items, of which the first have these outcomes at the top, and the others agree."""
    tops = [*ends, *[{1: said("a", cost=10)}] * (200 - len(ends))]
    return [(draw(str(key), "") / 5, {0: said("a")} | top) for key, top in enumerate(tops)]


def test_draws_are_even_and_change_with_the_salt():
    draws = [draw(str(key), "a") for key in range(2000)]
    assert mean(place < 0.1 for place in draws) == pytest.approx(0.1, abs=0.02)
    assert draw("0", "a") == draws[0] != draw("0", "b")


def test_a_look_asks_every_tier_and_the_other_items_wait():
    plan = begin(0.95, tiers=3, items=1000, salt="")
    row = [said(None), said("a", 1.0), said("b")]
    assert climb(plan, 0.0, row) == (dict(enumerate(row)), Fate.ACCEPT)
    assert route(plan, plan.edge, {}) is Fate.WAIT
    assert route(plan, 0.0, {2: said(None)}) is Fate.GIVE_UP


@pytest.mark.parametrize(
    ("share", "tiers", "items"), [(0.95, 3, 79), (1, 3, 1000), (0.95, 1, 1000), (0.95, 2, 0)]
)
def test_with_nothing_to_test_everything_goes_to_the_top(share, tiers, items):
    assert route(begin(share, tiers, items, ""), 0.5, {}) == tiers - 1
    assert sample_size(share, tiers, items) == 0


@pytest.mark.parametrize("share", [0, 95, float("nan")])
def test_a_share_must_be_a_fraction(share):
    with pytest.raises(ValueError, match=r"such as 0\.95"):
        begin(share, 2, 1000, "")


def test_only_a_settled_rule_accepts_a_lower_answer():
    assert route(TESTING, 0.1, {0: said("a")}) == 1
    assert route(settled(TESTING.rule), 0.1, {0: said("a")}) is Fate.ACCEPT
    assert route(settled(TESTING.rule), 0.1, {0: said(None)}) == 1


def test_items_from_before_the_plan_or_the_round_go_to_the_top():
    plan = replace(settled(TESTING.rule), start=0.2, edge=0.2)
    assert route(plan, None, {0: said("a")}) == route(plan, 0.1, {0: said("a")}) == 1


def test_terms_give_the_thresholds_that_routing_uses():
    second = replace(BY_CONFIDENCE, tier=1, witness=0, per_backing=-2, usual_backing=1)
    plan = settled(AcceptanceRule((replace(TRUSTED, base=3), second), reach=1), top=2)
    never, bars = terms(plan.rule)
    assert never.alone is None
    assert 0 < bars.seconded < bars.alone < 1
    for first, least in (("a", bars.seconded), ("b", bars.alone)):
        assert route(plan, 0.5, {0: said(first), 1: said("a", least + 1e-6)}) is Fate.ACCEPT
        assert route(plan, 0.5, {0: said(first), 1: said("a", least - 1e-6)}) == 2


def test_a_hopeless_item_skips_the_other_rungs():
    plan = settled(
        AcceptanceRule((replace(BY_CONFIDENCE, hopeless=0.5), replace(TRUSTED, tier=1)), reach=1), top=2
    )
    assert [route(plan, 0.5, {0: said("a", confidence)}) for confidence in (0.1, 0.6)] == [2, 1]


def test_an_item_that_the_top_fails_or_never_finishes_counts_as_a_disagreement():
    clean = advance(TESTING, a_test([]), left=800)
    assert (clean.rule, clean.checked) == (TESTING.rule, 200)
    differs, fails, lost = (
        advance(TESTING, a_test([end] * 20), left=800) for end in ({1: said("b")}, {1: said(None)}, {})
    )
    assert 0 < lost.rule.reach == fails.rule.reach <= differs.rule.reach < 1
    assert fails.budget < differs.budget == clean.budget


def test_a_second_walk_spares_the_answers_that_the_first_has_vouched_for():
    plan = advance(TWO_WALKS, a_test([{1: said("b")}] * 20), left=800)
    assert (plan.stage, plan.start, plan.edge) == (Stage.TEST, 0.2, 0.5) and 0 < plan.trusted < 1
    steps = [route(plan, 0.2 + 0.3 * draw(str(key), ""), {0: said("a")}) for key in range(1000)]
    assert set(steps) == {1, Fate.ACCEPT}
    assert steps.count(Fate.ACCEPT) == pytest.approx(1000 * plan.trusted, abs=40)


def test_items_that_are_set_aside_in_the_second_walk_count_against_the_rule():
    first = a_test([{1: said("b")}] * 20)
    plan = advance(TWO_WALKS, first, left=800)
    places = [0.2 + 0.3 * draw(str(key), "") for key in range(300)]
    agreed = advance(plan, first + [(place, {0: said("a"), 1: said("a")}) for place in places], left=500)
    lost = advance(plan, first + [(place, {}) for place in places], left=500)
    assert plan.trusted == lost.trusted < agreed.trusted


def test_there_is_no_second_walk_if_the_first_reached_the_end_of_the_rule():
    plan = advance(TWO_WALKS, a_test([{1: said("b")}]), left=800)
    assert (plan.stage, plan.rule, plan.tests) == (Stage.SETTLED, TESTING.rule, 1)


@pytest.mark.slow
def test_two_walks_take_one_risk_between_them():
    """The second rung is always right, and the items that it spares must still show the first's errors."""
    rows = [
        [said("b" if key % 5 else "a", key / 300, 0.1), said("a", key % 3 / 2), said("a", cost=10)]
        for key in range(300)
    ]
    rungs = (replace(BY_CONFIDENCE, base=-1, worth=0.001), replace(TRUSTED, tier=1, base=-9))
    plan = replace(
        TWO_WALKS, share=0.9, top=2, rule=AcceptanceRule(rungs, reach=1e9), walks=(Walk(0.2, 1), Walk(0.5, 0))
    )
    found = [simulate(rows, replace(plan, salt=str(seed))) for seed in range(100)]
    assert {run.plan.walked for run in found} == {2}
    assert 1 <= sum(map(broke, found)) <= 8 and mean(run.errors for run in found) > 12


def test_a_rule_that_saved_nothing_in_its_test_is_dropped():
    plan = advance(TESTING, a_test([{1: said("a", cost=0.9)}] * 200), left=800)
    assert (plan.stage, plan.rule, plan.tests) == (Stage.SETTLED, AcceptanceRule(), 1)


def test_rounds_with_no_items_end():
    plan = begin(0.95, 3, 1000, "")
    for _ in range(4):
        plan = plan if plan.stage is Stage.SETTLED else advance(plan, [], 1000)
    assert plan.stage is Stage.SETTLED


def test_a_plan_is_small_and_does_not_depend_on_the_order_of_its_sample():
    plan = begin(0.95, 3, 10_000, "")
    sample = [(index / 10_000, dict(enumerate(row))) for index, row in enumerate(table("fair")[:80])]
    while plan.stage is not Stage.SETTLED:
        assert advance(plan, sample, 9000) == advance(plan, sample[::-1], 9000)
        plan = advance(plan, sample, 9000)
        encoded = msgspec.json.encode(plan)
        assert len(encoded) < 1500
        assert msgspec.json.decode(encoded, type=Agreement) == plan


def test_a_ladder_saves_and_its_sample_is_about_as_foretold():
    found = runs(table("fair"), 2000, 0.95, seeds=3)
    assert min(run.saving for run in found) > 0.35
    assert mean(run.sample_calls for run in found) == pytest.approx(sample_size(0.95, 3, 2000), rel=0.35)


def test_a_useless_tier_is_dropped_after_one_look():
    for run in runs(table("useless"), 1000, 0.95, seeds=3):
        assert (run.errors, run.plan.tests) == (0, 0)
        assert run.saving > -0.01


def test_two_cheap_tiers_that_agree_spare_the_top():
    answers = (
        [("t", "t")] * 9 + [("x", "x")] + [("a", "t")] * 4 + [("t", "b"), (None, None)] + [("a", "b")] * 4
    )
    rows = [[said(first, cost=0.01), said(second, cost=0.1), said("t")] for first, second in answers]
    assert mean(run.top_calls for run in runs(rows, 600, 0.9, seeds=8)) < 0.7


def test_the_test_takes_its_risk_and_no_more():
    """One answer in five is wrong and nothing says which, so the rule always runs up against the share."""
    rows = [[said("b" if key < 40 else "a"), said("a", cost=10)] for key in range(200)]
    plan = replace(TESTING, share=0.9, edge=0.4, walks=(Walk(0.4, 0),))
    assert 1 <= sum(broke(simulate(rows, replace(plan, salt=str(seed)))) for seed in range(150)) <= 10


def test_a_new_plan_is_charged_for_the_errors_of_the_old():
    old = replace(settled(TESTING.rule), edge=0.1, walks=(Walk(0.1, 0),), budget=500, tests=1)

    def renewed(accepted=0, furthest=0.0):
        return renew(old, 0.95, 2, 7000, "new", passes=3000, accepted=accepted, furthest=furthest)

    assert renewed().owed == 0
    assert renewed(1500, 0.28).owed == most_errors(old, 1500, 0.28)
    assert renewed(30, 0.99).owed == 30
    assert renewed(1500, 0.99).owed == 500
    assert 100 < renewed(1500, 0.28).owed < 150  # a fifth of the draws were reached
    assert (renewed().stage, renewed().salt) == (Stage.LOOK, "new")

    sample = a_test([{1: said("b")}] * 20)
    first, later, indebted = (
        advance(replace(TESTING, **past), sample, 800).rule.reach for past in ({}, {"tests": 1}, {"owed": 50})
    )
    assert first > later > indebted == 0


@pytest.mark.live
@pytest.mark.parametrize("name", MADE_UP)
def test_the_promise_holds_on_awkward_ladders(name):
    found = runs(MADE_UP[name](), 1000, 0.95, seeds=200, by_difficulty=True)
    assert sum(map(broke, found)) <= 15  # a true rate of 5% gives more than this once in 25 times


def test_a_witness_that_stops_giving_its_confidence_backs_an_answer_least():
    rung = Rung(1, 0, 0, 0, -2, usual_backing=1, witness_is_scored=True)
    doubts = [rung.doubt({0: Finish("a", sure, 1), 1: Finish("a", 0.5, 1)}) for sure in (None, 0.01, 0.9)]
    assert doubts == sorted(doubts, reverse=True)
