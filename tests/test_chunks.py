"""Long documents through the real daemon, Log and gate, with a scripted model that has a small window."""

import json
import re

import pytest
from msgspec.structs import replace
from pydantic import BaseModel
from simulated import fails, night

from reins import Fact, Quest
from reins.core.generation import Failure, Reply
from reins.core.records import Edit, Item, Scan, Scanned, Source, Split
from reins.log.folder import INDEX, LOG
from reins.log.run import Run
from reins.planning.rounds import sample_of

__all__ = ["night"]

WINDOWS = {"small": 1024, "tiny": 500, "large": 100_000, "other": 1024}  # tokens of four characters
PROSE = "The goods left the yard on time and were signed for at the gate. " * 3


class Ledger(BaseModel):
    owner: str
    numbers: list[str]


def ledger_quest(**options):
    quest = Quest("ledger", answer=Ledger, prompt="List the invoices.\n\n{{ text }}", **options)

    @quest.fail
    def invented(case):
        for index, number in enumerate(case.answer.numbers):
            if number not in case.item["text"]:
                yield Fact(f"numbers[{index}]", "a number in the text", number)

    return quest


def numbers(count=40):
    return [f"INV-{n:03}" for n in range(count)]


def ledger(count=40):
    return "Owner: Ada.\n\n" + "".join(f"Invoice {number}. {PROSE}\n\n" for number in numbers(count))


def task_of(asked):
    return asked.request.messages[-1].parts[0]


def reads(asked):
    text = task_of(asked)
    owner = re.search(r"Owner: (\w+)", text)
    return {"owner": owner and owner[1], "numbers": re.findall(r"INV-\d+", text)}


def model(answer=reads, names_window=True):
    def script(asked):
        window = WINDOWS[asked.model]
        if sum(len(message.text) for message in asked.request.messages) > 4 * window:
            fails(Failure.ITEM, "too long", window=window * names_window)
        said = answer(asked)
        return said if isinstance(said, Reply) else Reply(json.dumps(said))

    return script


@pytest.fixture
def long(night):
    def scan(*texts, script=None):
        items = [Item(f"doc-{n}", {"text": text}) for n, text in enumerate(texts or [ledger()])]
        night.log.record(Scan(1.0, (), "reins scan"), *items, Scanned(len(items)))
        night.quest, night.script = ledger_quest(), script or model()
        return night

    return scan


def result(night, key="doc-0"):
    return night.log.story(night.log.progress(key)).result


def chunks(night, key="doc-0"):
    return night.log.story(night.log.progress(key)).children


WHOLE = {"owner": "Ada", "numbers": numbers()}


@pytest.mark.parametrize("names_window", [True, False])
def test_a_long_document_is_read_in_chunks_and_counts_as_one_item(long, names_window):
    night = long(ledger(), ledger(2), script=model(names_window=names_window))
    assert night.run("tiny").reason == "finished"
    assert result(night).answer == WHOLE
    assert "".join(chunk.item.values["text"] for chunk in chunks(night)) == ledger()
    assert not chunks(night, "doc-1")
    assert night.states == {"PASS": 2}
    assert (night.summary.tally("tiny").passed, night.summary.generation_errors) == (2, 0)
    assert [story.item.key for story in night.log.stories()] == ["doc-0", "doc-1"]
    assert len((night.folder / "results.jsonl").read_text().splitlines()) == 2


def test_a_limit_that_is_never_named_is_learnt_once_for_all_documents(long):
    night = long(ledger(), script=model(names_window=False))
    night.run("tiny")
    assert len(night.records(Split)) > 1
    night.log.record(Scan(1.0, (), ""), Item("later", {"text": ledger()}), Scanned(1))
    night.run()
    assert [split.key for split in night.records(Split)].count("later") == 1


def test_a_tier_that_can_read_it_whole_comes_before_cutting(long):
    night = long()
    night.run("small", "large", agree=0)
    assert (result(night).backend, night.records(Split)) == ("large", [])


def test_under_agreement_the_merged_answer_is_the_top_tiers(long):
    night = long(*[ledger()] * 3, *[ledger(1)] * 5)
    assert night.run("tiny", "small").reason == "finished"
    assert night.states == {"PASS": 8}
    assert {chunk.result.backend for chunk in chunks(night)} == {"small"} == {result(night).backend}
    assert night.summary.promised == 8


def test_agreement_counts_what_the_chunks_cost(long):
    night = long(ledger(), script=model(lambda asked: Reply(json.dumps(reads(asked)), cost=0.25)))
    night.run("tiny", "small")
    plan = night.summary.plan
    plan = replace(plan, priced=True, agreement=replace(plan.agreement, edge=1.0))  # as if it were sampled
    [(_, known)] = sample_of(night.log, plan)
    assert known[1].cost == 0.25 * len(chunks(night))


def test_chunks_that_conflict_go_to_a_person(long):
    night = long(ledger() + "Owner: Grace.")
    night.run("small")
    found = result(night)
    assert (found.state, found.cause, found.last_answer["owner"]) == ("REVIEW", "chunks-conflict", None)
    assert [fact.actual for fact in found.facts] == ["Ada", "Grace"]


def test_a_failed_merge_asks_again_only_the_chunk_to_blame(long):
    def careless(asked):
        answer = reads(asked)
        answer["numbers"] += ["INV-999"] * ("INV-020" in answer["numbers"] and not asked.coached)
        return answer

    night = long(script=model(careless))
    night.run("small")
    assert (result(night).answer, result(night).tries) == (WHOLE, 1)
    assert night.records(Split)[-1].items == 1


def test_a_merge_that_keeps_failing_is_given_up_after_its_tries(long):
    night = long(script=model(lambda asked: reads(asked) | {"owner": None}))
    night.run("small")
    assert (result(night).state, result(night).tries, result(night).cause) == ("DONE", 3, "answer-shape")


def test_nothing_passes_when_a_chunk_was_given_up(long):
    night = long(script=model(lambda asked: Reply("?") if "INV-020" in task_of(asked) else reads(asked)))
    night.run("small")
    assert (result(night).state, result(night).cause) == ("DONE", "unread-chunk")


def test_a_refused_chunk_holds_its_document_until_another_model_reads_it(long):
    def wary(asked):
        is_unsafe = asked.model == "small" and re.search("INV-0[13]0", task_of(asked))
        return fails(Failure.ITEM, "unsafe") if is_unsafe else reads(asked)

    night = long(script=model(wary))
    assert night.run("small").message.startswith("1 item had to be set aside")
    assert night.states == {"TODO": 1}
    asked = len(night.asked)
    night.run("other")
    assert (result(night).answer, len(night.asked) - asked) == (WHOLE, 2)


@pytest.mark.parametrize("ladder", [("tiny",), ("large",), ("small", "large")])
def test_a_swap_in_mid_document_keeps_what_was_read(long, ladder):
    night = long()
    assert night.run("small", max_turns=3).reason == "max-turns"
    read = [chunk.item.key for chunk in chunks(night) if chunk.result.state == "PASS"]
    night.run(*ladder, max_turns=None)
    assert result(night).answer == WHOLE
    assert len(read) == 2 and set(read) <= {chunk.item.key for chunk in chunks(night)}
    if len(ladder) > 1:  # the promise is about the new top tier, which read only some of the chunks
        assert (result(night).backend, night.attempts(0)[-1].merged) == ("large", False)


def test_a_list_too_long_for_a_reply_is_cut_too(long):
    def short_of_breath(asked):
        return Reply('{"numbers": [', cut_off=True) if len(reads(asked)["numbers"]) > 15 else reads(asked)

    night = long(script=model(short_of_breath))
    night.run("large")
    assert result(night).answer == WHOLE


def test_a_model_that_loops_is_sampled_warmer_at_once_and_its_item_is_not_cut(long):
    night = long(script=lambda asked: Reply('{"numbers": [' + '"INV-1", "INV-2", ' * 40, cut_off=True))
    assert "keeps repeating itself" in night.run("large").message
    assert [asked.request.temperature for asked in night.asked] == [0, 0.4, 0.8]
    assert not chunks(night)


def test_an_answer_that_code_cannot_merge_is_set_aside_unless_the_quest_merges_it(long):
    night = long(script=model(lambda asked: Reply(f"{len(reads(asked)['numbers'])}")))
    night.quest = Quest("count", prompt="Count the invoices.\n\n{{ text }}")
    night.quest.fail(lambda case: None, id="any")
    assert "@quest.merge" in night.run("small").message
    night.quest.merge(lambda counts: str(sum(map(int, counts))))
    night.run()
    assert result(night).answer == "40"


def test_a_quest_may_insist_on_whole_items(long):
    night = long()
    night.quest = ledger_quest(whole=True)
    assert (night.run("small").reason, night.records(Split)) == ("set-aside", [])


def test_a_pilot_counts_documents(long):
    night = long(*[ledger()] * 3)
    night.run("small", pilot=2)
    assert night.states == {"PASS": 2, "TODO": 1}


def test_the_guard_is_not_fooled_by_chunks_that_pass(long):
    night = long(*[ledger(10)] * 25, script=model(lambda asked: reads(asked) | {"owner": None}))
    assert night.run("tiny", max_tries=1).reason == "nothing-passes"
    assert night.states["TODO"] > 0


@pytest.mark.live
def test_a_kill_after_any_line_loses_nothing(long, tmp_path):
    night = long(ledger(12), script=model(names_window=False))
    night.run("tiny")
    lines = (night.folder / LOG).read_bytes().splitlines(keepends=True)
    for kept in range(4, len(lines)):
        night.log.__exit__()
        (night.folder / INDEX).unlink()
        (night.folder / LOG).write_bytes(b"".join(lines[:kept]) + lines[kept][:30])
        night.log = Run(night.folder)
        night.run("tiny")
        assert result(night).answer == {"owner": "Ada", "numbers": numbers(12)}
        assert night.summary.children["TODO"] == 0
        night.log.verify_index()


def test_a_chunk_does_not_hold_a_long_column_that_nothing_asks_for(long):
    night = long("short")
    night.log.record(Scan(1.0, (), ""), Item("row", {"text": ledger(), "html": ledger(), "n": 7}), Scanned(1))
    night.run("small")
    assert result(night, "row").answer == WHOLE
    assert {(chunk.item.values["html"], chunk.item.values["n"]) for chunk in chunks(night, "row")} == {
        (None, 7)
    }


def test_no_more_chunks_are_sent_once_an_edit_blocks_the_whole_item(long):
    night = long()
    night.run("small", max_turns=2)

    @night.quest.block
    def private(item):
        return Fact("text", "no names", "Ada") if "Ada" in item["text"] else None

    night.log.record(Edit(1.0, Source("ledger", "edited")))
    asked = len(night.asked)
    night.run(max_turns=None)
    assert (result(night).state, len(night.asked)) == ("BLOCKED", asked)


def test_a_merged_answer_is_kept_when_a_rule_raises(long):
    night = long()
    night.quest.fail(lambda case: 1 / 0, id="broken")
    assert night.run("small").reason == "set-aside"
    night.quest, asked = ledger_quest(), len(night.asked)
    night.run()
    assert (result(night).answer, len(night.asked), night.attempts(0)[-1].merged) == (WHOLE, asked, True)
