"""--samples: several different answers to each item, each from a child item."""

import json
from collections import Counter
from typing import Literal

import pytest
from pydantic import create_model
from simulated import fails, says

from reins import Code, Fact, Quest
from reins.core.generation import Failure, Reply
from reins.core.records import Item, Split
from reins.log.run import Run
from reins.tables.training import Demonstrations, chats, pairs

MANY = "Item {0} has " + " ".join(f"w{{0}}-{letter}" for letter in "abcdefgh")


def story(night, number=0):
    return night.log.story(night.log.progress(f"doc-{number}"))


def words(night, number=0):
    return [answer["word"] for answer in story(night, number).result.answers]


def empty(case):
    return None if case.answer else Fact("answer", "some", "none")


def by_seed(asked, choices="abcdefgh"):
    return says(f"w{asked.number}-{choices[(asked.request.seed or 0) % len(choices)]}")


def test_each_item_gets_different_answers_and_one_result(night):
    night.script = by_seed
    assert night.scan(30, MANY).run("m", samples=4, max_tries=20).exit == 0
    assert night.states == {"PASS": 30} and night.summary.samples["PASS"] == 120
    assert all(len(set(words(night, n))) == 4 for n in range(30))
    assert night.summary.repeats == night.calls["m"] - 120 > 0
    assert night.summary.turns == night.calls["m"] and night.summary.tally("m").passed == 120
    rows = [json.loads(line) for line in (night.folder / "results.jsonl").read_text().splitlines()]
    assert len(rows) == 30 and all(row["answers"][0] == row["answer"] for row in rows)
    assert not any(item.values for item in night.records(Item) if item.parent)


def test_the_first_sample_is_asked_as_the_item_would_be_and_no_repeat_is_quoted(night):
    night.script = lambda asked: says("w0-a")
    night.scan(1, MANY).run("m", samples=3)
    first, *rest = (asked.request for asked in night.asked)
    assert (first.temperature, first.seed) == (0, None)
    assert {request.temperature for request in rest} == {1} and len({r.seed for r in rest}) == len(rest) == 4
    assert {request.messages for request in rest} == {first.messages}


def test_an_item_with_fewer_answers_passes_with_those_and_the_guard_is_not_alarmed(night):
    night.script = lambda asked: by_seed(asked, "ab" if asked.number % 2 else "a")
    assert night.scan(40, MANY).run("m", samples=4).exit == 0
    assert night.states == {"PASS": 40} and night.calls["m"] <= 40 * (1 + 3 * 3)
    assert all(words(night, n) == [f"w{n}-a"] for n in range(0, 40, 2))
    assert {child.result.cause for child in story(night).children[1:]} == {"repeated-answer"}


@pytest.mark.parametrize("concurrency", [1, 64])
@pytest.mark.parametrize("ladder", [("m",), ("weak", "m")])
def test_the_samples_of_an_item_with_one_answer_share_their_tries(night, ladder, concurrency):
    night.script, night.latency = (lambda asked: says(f"w{asked.number}-a")), 0.3
    assert night.scan(5, MANY).run(*ladder, samples=8, concurrency=concurrency).exit == 0
    assert night.states == {"PASS": 5} and all(5 * 7 <= night.calls[tier] <= 5 * (8 + 2) for tier in ladder)


def test_case_and_spacing_make_no_new_answer(night):
    night.quest = Quest("free", prompt="{{ text }}")
    night.quest.fail(empty)
    replies = iter(["A  cat.", "a cat", "A CAT", "a dog"])
    night.script = lambda asked: Reply(next(replies))
    night.scan(1).run("m", samples=2, concurrency=1)
    assert story(night).result.answers == ("A  cat.", "a dog")


def test_an_item_with_no_passing_sample_gives_up_with_the_cause_and_all_its_tries(night):
    night.script = lambda asked: says("guess")
    night.scan(2).run("m", samples=2)
    result = story(night).result
    assert (result.state, result.cause, result.tries, result.answers) == ("DONE", "not-in-text", 6, ())


def test_the_guard_stops_a_run_in_which_nothing_passes(night):
    night.script = lambda asked: says("guess")
    assert night.scan(200).run("m", samples=2).exit != 0
    assert night.states["TODO"] > 150


def test_samples_start_on_the_cheapest_tier_and_climb_for_what_it_cannot_give(night):
    night.script = lambda asked: (
        says(f"w{asked.number}-a") if asked.model == "weak" else by_seed(asked, "bcdefgh")
    )
    assert night.scan(100, MANY).run("weak", "strong", samples=2).exit == 0
    backends = Counter(child.result.backend for n in range(100) for child in story(night, n).children)
    assert backends == {"weak": 100, "strong": 100} and not night.summary.plan.agreement
    assert not any(asked.has_examples or asked.coached for asked in night.asked)


@pytest.mark.parametrize("calls", [1, 9, 17, 30])
def test_a_kill_loses_no_sample_and_repeats_none(night, calls):
    night.script, night.latency = by_seed, 0.3
    options = {"samples": 3, "max_tries": 20, "concurrency": 4}
    assert night.scan(12, MANY).run("m", kill_when=lambda: len(night.asked) >= calls, **options) is None
    assert night.run().exit == 0
    assert all(len(set(words(night, n))) == 3 for n in range(12)) and len(night.records(Split)) == 12
    (night.folder / "index.sqlite").unlink(missing_ok=True)
    with Run(night.folder) as replayed:
        assert replayed.summary == night.summary


def test_one_refused_sample_does_not_hold_up_the_item(night):
    night.script = lambda asked: fails(Failure.ITEM, charged=True) if asked.request.seed else says("w0")
    assert night.scan(1).run("m", samples=2).exit == 0
    assert words(night) == ["w0"]


def test_an_item_whose_samples_are_all_refused_stays_open_for_another_backend(night):
    night.script = lambda asked: (
        fails(Failure.ITEM, "unsafe", charged=True) if asked.model == "m" else by_seed(asked)
    )
    ending = night.scan(1, MANY).run("m", samples=2)
    assert night.states == {"TODO": 1} and "unsafe" in ending.message and night.calls["m"] == 2
    assert night.run("other", max_tries=20).exit == 0 and len(words(night)) == 2


def test_an_item_that_is_too_long_is_read_in_chunks_for_one_answer(night):
    def script(asked):
        if len(asked.request.prompt) > 6000:
            fails(Failure.ITEM, "too long", charged=True, window=0)
        return says("w0" if "w0" in asked.request.prompt else None)

    night.script = script
    assert (
        night.scan(1, "Item {0} has w{0}.\n\n" + "Nothing more is said here.\n\n" * 400)
        .run("m", samples=3)
        .exit
        == 0
    )
    assert story(night).result.answer == {"word": "w0"} and all(c.item.chunk for c in story(night).children)
    assert night.summary.parents == 1 and night.summary.chunks("PASS") == len(story(night).children) > 1


@pytest.mark.parametrize(
    ("fields", "options", "state"),
    [
        ({"reason": str, "label": str}, {}, "REVIEW"),
        ({"label": Literal["yes", "no"]}, {}, "REVIEW"),
        ({"question": str, "label": str}, {"compare": ["label"]}, "REVIEW"),
        ({"question": str, "label": Literal["yes", "no"]}, {}, "PASS"),
        ({"label": str}, {}, "PASS"),
        ({"reason": str, "label": str}, {"compare": []}, "PASS"),
        ({"reason": str, "label": str}, {"proven": True}, "PASS"),
    ],
)
def test_samples_that_cannot_all_be_right_go_to_a_person(night, fields, options, state):
    def script(asked):
        label = "yes" if asked.number == 0 or not asked.request.seed else "no"
        return Reply(json.dumps(dict.fromkeys(fields, f"text {asked.request.seed}") | {"label": label}))

    answer = create_model("Answer", **{name: (kind, ...) for name, kind in fields.items()})
    night.quest = Quest("labels", answer=answer, prompt="{{ text }}", **options)
    night.quest.fail(empty)
    night.script = script
    night.scan(2).run("m", samples=2)
    agreed, split = story(night, 0).result, story(night, 1).result
    assert (agreed.state, len(agreed.answers)) == ("PASS", len(fields))
    expected = ("samples-conflict", 0) if state == "REVIEW" else (None, 2)
    assert (split.state, split.cause, len(split.answers)) == (state, *expected)


def test_code_is_exported_in_the_fence_that_its_prompt_asks_for(night):
    def wrong(case):
        return Fact("code", "no zero", "0") if "0" in case.answer else None

    replies = iter(["x = 1", "Here:\n```python\nx = 0\n```", "Mended:\n```\nx = 2\n```"])
    night.quest = Quest("code", answer=Code("python"), prompt="{{ text }}")
    night.quest.fail(wrong)
    night.script = lambda asked: Reply(next(replies))
    night.scan(1).run("m", samples=2, concurrency=1)
    fenced = [f"```python\nx = {n}\n```" for n in range(3)]
    assert [row["messages"][-1]["content"] for row in chats([story(night)], Demonstrations())] == fenced[1:]
    assert [row["rejected"][0]["content"] for row in pairs([story(night)], Demonstrations())] == [
        fenced[0]
    ] * 2


def test_a_reply_that_failed_only_on_its_form_is_in_no_pair(night):
    replies = iter(
        ['{"word": "w0-a"}', '{"word": "w0-b"} or {"word": "w0-c"}', '["w0-b"]', '{"word": "w0-b"}']
    )
    night.script = lambda asked: Reply(next(replies))
    night.scan(1, MANY).run("m", samples=2, concurrency=1)
    assert len(words(night)) == 2 and not list(pairs([story(night)], Demonstrations()))


@pytest.mark.parametrize("own_decoder", [True, False])
def test_where_the_working_is_asked_for_it_is_what_differs_and_what_is_exported(night, own_decoder):
    system = "Write your sums, then the total." if own_decoder else "Think step by step."
    night.quest = Quest("sums", answer=create_model("Sum", n=(int, ...)), system=system, prompt="{{ text }}")
    night.quest.fail(lambda case: Fact("n", "even", "odd") if case.answer.n % 2 else None, id="odd")
    if own_decoder:
        night.quest.decode(lambda reply: json.loads(reply.splitlines()[-1]))
    first, wrong, second = '2 + 2\n{"n": 4}', '2 + 3\n{"n": 5}', '2 * 2\n{"n": 4}'
    replies = iter([f"<think>Hm.</think>{first}", first, wrong, second])
    night.script = lambda asked: Reply(next(replies))
    night.scan(1).run("m", samples=2, concurrency=1)
    assert night.summary.repeats == 1
    assert [row["messages"][-1]["content"] for row in chats([story(night)], Demonstrations())] == [
        first,
        second,
    ]
    assert [row["rejected"][0]["content"] for row in pairs([story(night)], Demonstrations())] == [wrong] * 2


def test_workings_that_end_in_different_results_go_to_a_person(night):
    answer = create_model("Sum", n=(int, ...))
    night.quest = Quest("sums", answer=answer, system="Think step by step.", prompt="{{ text }}")
    night.quest.fail(empty)
    night.script = lambda asked: Reply(f'So: {{"n": {5 if asked.request.seed else 4}}}')
    night.scan(1).run("m", samples=2)
    assert story(night).result.cause == "samples-conflict"
