"""The guard stops a run whose set-up is broken, whatever the order of items and tiers, and only then."""

import random
from itertools import pairwise

import pytest
from simulated import fails, right, says, usual, words_quest

from reins import Fact


def hard(numbers):
    return lambda asked: says("guess") if asked.number in numbers else right(asked)


@pytest.mark.parametrize("concurrency", [1, None, 64])
@pytest.mark.slow
def test_a_run_in_which_nothing_passes_stops_before_it_burns_the_rest(night, concurrency):
    night.script = lambda asked: says("guess")
    ending = night.scan(200).run("good", concurrency=concurrency)
    assert (ending.reason, ending.exit, night.states["DONE"]) == ("nothing-passes", 3, 10)
    night.run()
    assert night.states["DONE"] == 20
    assert (night.run(keep_going=True).reason, night.states["DONE"]) == ("finished", 200)


@pytest.mark.parametrize("agree", [0, 0.95])
def test_it_stops_though_the_free_tier_has_touched_every_item_during_an_outage(night, agree):
    night.script = lambda asked: fails() if asked.model == "paid" and asked.at < 9 else says("guess")
    assert night.scan(300).run("free", "paid", agree=agree).reason == "nothing-passes"
    assert 10 <= night.states["DONE"] <= 15 and night.calls["paid"] < 100


@pytest.mark.parametrize(("first", "total"), [(0, 420), (300, 420), (300, 900)])
@pytest.mark.slow
def test_a_stretch_of_hard_items_does_not_stop_it(night, first, total):
    night.script = hard(range(first, first + 120))
    assert night.scan(total).run("good").reason == "finished"
    assert night.states == {"PASS": total - 120, "DONE": 120}
    assert night.calls["good"] <= total + 2 * 120 + 8  # few calls go on testing the set-up


@pytest.mark.slow
def test_dones_that_come_in_blocks_from_a_shared_server_do_not_stop_it(night):
    night.script = hard(set(random.Random(0).sample(range(900), 360)))
    assert night.scan(900).run("shared:small", "shared:large", agree=0).reason == "finished"
    models = [asked.model for asked in night.asked]
    assert sum(a != b for a, b in pairwise(models)) < 30  # each is a model loaded


def test_a_model_that_breaks_in_mid_run_stops_it(night):
    night.script = lambda asked: right(asked) if len(night.asked) < 50 else says("guess")
    assert night.scan(500).run("good?concurrency=1").reason == "nothing-passes"
    assert night.states["DONE"] == 20


def test_a_broken_top_tier_stops_it_though_the_lower_one_passes_items(night):
    night.script = lambda asked: says("guess") if asked.model == "strong" else usual(asked)
    assert night.scan(600).run("weak", "strong", agree=0).reason == "nothing-passes"
    assert night.states["DONE"] < 40


def test_a_quest_that_is_edited_so_that_nothing_passes_stops_it(night):
    night.scan(200).run("good", max_turns=50)
    night.quest.fail(id="never")(lambda case: Fact("word", "the impossible", case.answer.word))
    assert (night.run(max_turns=None).reason, night.states["DONE"]) == ("nothing-passes", 10)


def test_it_stops_when_most_items_are_screened_out_and_none_of_the_rest_passes(night):
    @night.quest.skip
    def no_seven(item):
        return None if "7 has" in item["text"] else Fact("text", "a seven", "")

    night.script = lambda asked: says("guess")
    assert night.scan(1000).run("good").reason == "nothing-passes"
    assert night.states["DONE"] < 30


def test_a_tier_that_answers_the_probe_and_no_item_stops_it(night):
    night.script = lambda asked: right(asked) if asked.number is None else fails(message="too slow")
    ending = night.scan(500).run("good")
    assert (ending.exit, "too slow" in ending.message) == (3, True)
    assert len({asked.number for asked in night.asked}) < 30


def test_a_quest_that_keeps_raising_stops_it_and_its_replies_are_kept(night):
    night.quest.fail(id="broken")(lambda case: case.item["nope"])
    ending = night.scan(50).run("good?concurrency=1", keep_going=True)
    assert (ending.reason, "KeyError: 'nope'" in ending.message) == ("quest-fault", True)
    assert (len(night.asked), night.tries) == (11, 0)
    night.quest = words_quest()
    assert (night.run().reason, len(night.asked)) == ("finished", 50)


def test_a_quest_that_raises_on_a_stretch_of_items_does_not_stop_it(night):
    night.quest.fail(id="odd")(lambda case: case.item["nope"] if len(case.answer.word) == 3 else None)
    for _ in ("run", "resume"):
        assert night.scan(150).run("good").reason == "set-aside"
        assert night.states["TODO"] == 90
