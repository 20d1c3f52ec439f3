"""What a run learns from its own Log: agreement, examples and retries."""

import json
import random
import re
from collections import Counter
from itertools import count, groupby

import pytest
from msgspec.structs import replace
from night import run_args
from pydantic import create_model
from simulated import Word, fails, right, says, words_quest
from standin import answer

from reins import Fact, Quest, State
from reins.actions.status import status_of
from reins.core.generation import Failure, Reply
from reins.core.records import Decision, Planned
from reins.log.file import decode, encode
from reins.log.run import Run


def plausible(wrong_share, confident=True):
    """The cheap model's mistakes pass the gate. It knows when it is unsure, if it gives any confidence."""

    def script(asked):
        if asked.model == "top":
            return right(asked)
        sureness = random.Random(asked.number).random()
        confidence = sureness if confident and asked.request.confidence_in is not None else None
        return says(f"{'x' if sureness < wrong_share else 'w'}{asked.number}", confidence=confidence)

    return script


def agreeing(night):
    return sum(word[0] == "w" for word in night.answers.values()) / len(night.answers)


def test_a_plausible_mistake_climbs_and_the_run_keeps_its_promise_for_less(night):
    night.script = plausible(0.3)
    assert night.scan(1000).run("cheap", "top").reason == "finished"
    assert (night.states, night.tries) == ({"PASS": 1000}, 0)
    assert agreeing(night) >= 0.95 and night.calls["top"] < 500
    assert night.summary.accepted == 1000 - night.calls["top"]
    held = next(attempt for attempt in night.records() if attempt.then == "go up")
    assert (held.outcome, held.state, held.backend) == ("pass", "TODO", "cheap")
    assert all(asked.request.confidence_in is None for asked in night.asked if asked.model == "top")


def test_with_agreement_off_the_first_clean_answer_locks(night):
    night.script = plausible(0.3)
    night.scan(200).run("cheap", "top", agree=0)
    assert night.calls == {"cheap": 200} and agreeing(night) < 0.8


def test_a_tier_that_is_no_use_is_skipped(night):
    night.script = plausible(0.6, confident=False)
    night.scan(1000).run("cheap", "top")
    assert (agreeing(night), night.calls["top"]) == (1, 1000) and night.calls["cheap"] < 100


def test_a_run_that_is_too_small_to_test_anything_goes_to_the_top(night):
    night.scan(30).run("cheap", "top")
    assert night.calls == {"top": 30}


def test_a_run_on_sorted_input_that_stops_early_has_kept_its_promise_so_far(night):
    night.script = lambda a: says(f"{'x' if a.model == 'cheap' and a.number < 25 else 'w'}{a.number}")
    assert night.scan(1000).run("cheap", "top", max_turns=800).reason == "max-turns"
    assert night.summary.accepted > 50 and agreeing(night) >= 0.95


@pytest.mark.slow
def test_an_unfinished_run_promises_only_what_can_be_shown_so_far(night):
    night.script = plausible(0.3)
    night.scan(1000).run("cheap", "top", max_turns=900)
    early = status_of(night.log)
    assert 0.9 < early.promise.share < 0.95 and "so far" in early.plan[1]
    night.run(max_turns=None)
    assert status_of(night.log).promise.share == 0.95


@pytest.mark.parametrize("options", [{"proven": True}, {"compare": []}])
def test_with_nothing_to_compare_there_is_no_sample(night, options):
    night.quest = words_quest(**options)
    night.scan(200).run("cheap", "top")
    assert (night.calls, night.summary.plan.uncompared) == ({"cheap": 200}, "compare" in options)


@pytest.mark.parametrize("refuses", [False, True])
def test_a_held_answer_locks_review_when_nothing_above_passes(night, refuses):
    def script(asked):
        if asked.model == "top" and asked.number == unlucky:
            return fails(Failure.ITEM, charged=True) if refuses else says("guess")
        return right(asked)

    night.scan(200).run("cheap", "top?max_calls=1")
    unlucky = next(a.number for a in night.asked if night.attempts(a.number)[-1].then == "go up")
    night.script = script
    night.run("cheap", "top")
    result = night.log.story(night.log.progress(f"doc-{unlucky}")).result
    assert (result.state, result.cause, result.backend) == ("REVIEW", "unconfirmed", "cheap")
    assert (result.last_answer, result.tries) == ({"word": f"w{unlucky}"}, 0 if refuses else 3)


@pytest.mark.slow
def test_an_answer_that_the_top_could_not_give_counts_against_the_rule(night):
    night.script = lambda a: says("guess") if a.model == "top" and a.number % 4 == 0 else right(a)
    night.scan(600).run("cheap", "top")
    not_the_tops = sum(int(word[1:]) % 4 == 0 for word in night.answers.values())
    assert night.states["REVIEW"] and not_the_tops <= 0.05 * night.states["PASS"]


@pytest.mark.slow
def test_kills_during_the_sample_lose_nothing_and_change_no_plan(night):
    night.script, night.latency = plausible(0.3), 0.2
    night.scan(400).swap("cheap", "top", concurrency=32)
    while not night.run(kill_when=lambda: True):
        pass
    locks = Counter(attempt.key for attempt in night.records() if attempt.locks)
    assert (len(locks), set(locks.values()), agreeing(night) >= 0.95) == (400, {1}, True)
    assert len({planned.plan.since for planned in night.records(Planned)}) == 1
    answered = Counter((attempt.key, attempt.backend) for attempt in night.records())
    assert set(answered.values()) == {1}


@pytest.mark.parametrize("change", ["swap", "scan"])
@pytest.mark.parametrize("after", [10, 120, 500])
@pytest.mark.slow
def test_a_swap_or_a_scan_makes_the_run_test_again(night, change, after):
    changed = []

    def script(asked):
        """What is new is all wrong on the lower tier, and sure of itself."""
        if len(night.asked) == after:
            changed.append(night.swap("other", "top") if change == "swap" else night.scan(600))
        if asked.model == "other" or (asked.model == "cheap" and asked.number >= 600):
            return says(f"x{asked.number}", confidence=0.99)
        return right(asked, confidence=0.99)

    night.script = script
    assert night.scan(600).run("cheap", "top").reason == "finished"
    assert changed and night.states == {"PASS": night.summary.total} and agreeing(night) >= 0.95
    assert len({planned.plan.since for planned in night.records(Planned)}) == 2


@pytest.mark.slow
def test_a_tier_that_stops_giving_its_confidence_has_nothing_accepted_on_it(night):
    night.script = plausible(0.25)
    night.scan(1500).run("cheap", "top", max_turns=900)
    assert (accepted := night.summary.accepted)
    night.script = plausible(0.25, confident=False)
    night.run(max_turns=None)
    assert night.summary.accepted == accepted and agreeing(night) >= 0.95


@pytest.mark.slow
def test_a_corrected_price_does_not_loosen_the_rule(night):
    def script(asked):
        luck = random.Random(asked.number)
        sureness, tokens = luck.random(), luck.randrange(20, 200)
        wrong = asked.model == "cheap" and luck.random() < 0.7 * (1 - sureness) ** 2
        return says(f"{'x' if wrong else 'w'}{asked.number}", confidence=sureness, tokens_in=tokens)

    night.script, top = script, "top?price_in=3&price_out=3"
    night.scan(1500).run("cheap?price_in=0.015&price_out=0.015", top, max_turns=1000)
    night.run("cheap?price_in=0.15&price_out=0.15", top, max_turns=None)
    assert night.summary.accepted > 300 and agreeing(night) >= 0.95


def test_the_promise_begins_again_with_another_top_of_the_same_name(night):
    night.scan(300).run("cheap", "simulated:top?base_url=http://one", max_turns=300)
    before = night.states["PASS"]
    night.run("cheap", "simulated:top?base_url=http://two", max_turns=None)
    assert f"of the {300 - before} PASSes made under --agree" in status_of(night.log).plan[1]


def test_the_promise_names_the_fields_that_it_is_about(night):
    model = create_model("Reasoned", word=(str, ...), colour=(str, ...))
    night.quest = Quest("words", answer=model, prompt="{{ text }}", compare=["word"])
    night.script = lambda asked: Reply(json.dumps({"word": "same", "colour": asked.model}))
    night.scan(100).run("cheap", "top")
    assert status_of(night.log).plan[1].endswith("are what top would have answered in word.")


def test_status_says_when_the_ladder_cost_more_than_its_top_alone(night):
    script = plausible(1)
    night.script = lambda asked: replace(script(asked), tokens_in=100_000)
    night.scan(100).run("cheap?price_in=1&price_out=1", "top?price_in=2&price_out=2")
    assert status_of(night.log).plan[-1].startswith(f"Lost: about ${night.calls['cheap'] / 10:.2f}")


def test_another_server_under_the_same_model_name_is_tested_again(night):
    night.scan(300).run("simulated:cheap?base_url=http://one", "top", max_turns=50)
    night.run("simulated:cheap?base_url=http://two", "top", max_turns=None)
    assert len({planned.plan.since for planned in night.records(Planned)}) == 2


@pytest.mark.parametrize("prose", [25, 400])
def test_a_few_answers_in_prose_do_not_end_the_comparing(night, prose):
    first = []

    def script(asked):
        first.extend({asked.number} - {*first})
        return (
            says("It is far from easy to say which word it is.")
            if asked.number in first[:prose]
            else right(asked)
        )

    night.script, night.quest = script, Quest("words", answer=Word, prompt="{{ text }}")
    night.scan(400).run("cheap", "top")
    assert night.summary.plan.uncompared == (prose == 400) and night.calls["top"] < 200


@pytest.mark.slow
def test_a_change_of_limits_keeps_the_plan(night):
    night.scan(300).run("cheap", "top", max_turns=50)
    night.run("cheap?concurrency=2", "top?rpm=9999", max_turns=None, max_errors=9)
    assert len({planned.plan.since for planned in night.records(Planned)}) == 1


@pytest.mark.parametrize(("escalate", "agree", "state"), [(0, 0, "REVIEW"), (1, 0, "PASS"), (0, 0.9, "PASS")])
def test_an_answer_for_review_climbs_if_its_rule_escalates_or_the_top_must_agree(
    night, escalate, agree, state
):
    @night.quest.review(escalate=bool(escalate))
    def odd(case):
        return Fact("word", "a w", case.answer.word) if case.answer.word[0] == "x" else None

    night.script = plausible(1)
    night.scan(100).run("cheap", "top", agree=agree)
    assert night.states == {state: 100} and night.calls["cheap"]


@pytest.mark.slow
def test_a_model_that_repairs_from_feedback_keeps_getting_it_under_agreement(night):
    night.scan(1000).run("weak", "strong")
    asked = Counter(asked.number for asked in night.asked if asked.model == "weak")
    assert night.summary.accepted > 500 and night.summary.plan.retries == {}
    assert {times for number, times in asked.items() if number % 10 >= 6} == {2}


def test_a_model_that_repairs_from_feedback_keeps_getting_it(night):
    night.scan(1000).run("weak", "strong", agree=0)
    assert (night.calls, night.summary.plan.retries) == ({"weak": 1400, "strong": 100}, {})


def stubborn(asked):
    return says("guess") if asked.model == "weak" and asked.number % 10 >= 6 else right(asked)


@pytest.mark.slow
def test_a_model_that_only_repeats_itself_stops_being_asked(night):
    night.script = stubborn
    night.scan(1000).run("weak?concurrency=8", "strong", agree=0)
    assert night.summary.plan.retries == {"weak": {"not-in-text": "move on"}}
    assert (night.states, night.calls["strong"]) == ({"PASS": 1000}, 400) and night.calls["weak"] < 1070


@pytest.mark.slow
def test_it_stops_being_asked_under_agreement_too(night):
    night.script = stubborn
    night.scan(1000).run("weak", "strong")
    assert night.summary.plan.retries == {"weak": {"not-in-text": "move on"}}
    assert night.summary.accepted > 400 and night.calls["weak"] < 1200


@pytest.mark.slow
def test_alone_it_stops_being_asked_too_unless_the_user_has_set_the_tries(night):
    night.script = stubborn
    night.scan(500).run("weak?concurrency=8")
    assert night.calls["weak"] < 600
    before = len(night.asked)
    night.scan(100).run(max_tries=3)
    assert len(night.asked) - before >= 100 + 2 * 40


def test_a_model_that_does_better_afresh_is_sampled_afresh(night):
    night.script = lambda a: right(a) if a.request.temperature and not a.coached else stubborn(a)
    night.scan(500).run("weak?concurrency=8", examples=False)
    assert night.summary.plan.retries == {"weak": {"not-in-text": "fresh"}}
    assert night.states["PASS"] > 480


def learner(helps):
    def script(asked):
        reply = right if helps and asked.has_examples else stubborn
        tokens = sum(len(message.text) for message in asked.request.messages)
        return replace(reply(asked), tokens_in=tokens)

    return script


def test_examples_are_one_fixed_set_of_chat_turns_and_stay_where_they_pay(night):
    night.script, night.quest = learner(helps=True), words_quest(proven=True)
    night.scan(400).run("weak?concurrency=4")
    shown = [asked.request.messages for asked in night.asked if asked.has_examples and not asked.coached]
    assert len({messages[:-1] for messages in shown}) == 1 and len(shown) > 300
    assert [message.role for message in shown[0]] == ["system", *["user", "assistant"] * 4, "user"]
    assert night.states["PASS"] > 360


@pytest.mark.parametrize("helps", [False, True])
@pytest.mark.slow
def test_examples_that_do_not_pay_for_their_tokens_are_dropped(night, helps):
    night.script, night.quest = learner(helps), words_quest(proven=True)
    night.scan(400, "Item {0} has w{0}. " + "Padding. " * 40).run("weak?price_in=1&price_out=1&concurrency=4")
    assert 30 <= sum(asked.has_examples and not asked.coached for asked in night.asked) < 60
    assert not night.asked[-1].has_examples


def struggling(confident):
    """Without examples, it fails on six items in ten, and half of its PASSes are wrong and unsure."""

    def script(asked):
        if not asked.has_examples and asked.number % 5 >= 2:
            return says("guess")
        wrong = not asked.has_examples and asked.number % 5
        is_asked = confident and asked.request.confidence_in is not None
        return says(
            f"{'x' if wrong else 'w'}{asked.number}", confidence=(0.3 if wrong else 0.9) if is_asked else None
        )

    return script


def test_a_lone_model_that_does_badly_is_shown_the_passes_that_it_was_surest_of(night):
    night.script = struggling(confident=True)
    night.scan(300).run("weak?concurrency=4")
    examples = night.summary.plan.examples["weak"]
    assert examples.standing == "kept" and {e.answer["word"][0] for e in examples.shown} == {"w"}
    assert night.asked[0].request.confidence_in is night.asked[-1].request.confidence_in is None


def test_it_gets_none_of_its_own_if_it_gives_no_confidence(night):
    night.script = struggling(confident=False)
    night.scan(200).run("weak?concurrency=4")
    assert not any(asked.has_examples for asked in night.asked)


def test_a_few_unlucky_calls_start_no_probation(night):
    night.script = lambda a: says("guess") if a.number in (1, 4, 7) and not a.coached else right(a)
    night.quest = words_quest(proven=True)
    night.scan(150).run("weak?concurrency=1")
    assert not any(asked.has_examples for asked in night.asked)


@pytest.mark.slow
def test_examples_on_probation_go_to_every_item_so_that_a_prefix_cache_hits(night):
    night.script, night.quest = learner(helps=False), words_quest(proven=True)
    night.scan(200).run("weak?concurrency=1")
    assert [shown for shown, _ in groupby(a.has_examples for a in night.asked)] == [False, True, False]


def test_an_example_that_a_person_rejects_is_replaced_and_the_rule_is_tested_again(night):
    night.script = learner(helps=True)
    night.scan(600).run("weak", "top", max_turns=450)
    before = night.summary.plan
    bad = before.examples["weak"].shown[0]
    with Run(night.folder) as other:
        other.record(Decision(1.0, bad.key, "reject", state=State.PASS))
    night.asked.clear()
    night.run(max_turns=None)
    assert night.summary.plan.since != before.since and any(asked.has_examples for asked in night.asked)
    assert not any(message.text == bad.reply for asked in night.asked for message in asked.request.messages)


def test_a_tier_that_seldom_fails_is_shown_no_examples(night):
    night.scan(300).run("good")
    assert not any(asked.has_examples for asked in night.asked)


def test_examples_are_settled_before_the_rule_is_tested_and_show_a_tier_only_what_it_has_seen(night):
    night.script = learner(helps=True)
    night.scan(1000).run("weak", "top")
    plans = [planned.plan for planned in night.records(Planned) if planned.plan.agreement.rule.rungs]
    assert len({repr((plan.examples, plan.retries)) for plan in plans}) == 1
    assert (night.calls["top"] < 300, plans[0].examples["weak"].standing) == (True, "kept")
    sent = [asked.number for asked in night.asked if asked.model == "weak" and not asked.has_examples]
    assert {int(example.key[4:]) for example in plans[0].examples["weak"].shown} <= set(sent)


def test_a_climb_starts_afresh_and_the_top_has_as_many_tries_as_alone(night):
    night.script = lambda asked: says(f"guess of {asked.model}")
    night.scan(1).run("weak", "top", agree=0)
    weak, top = ([a.request for a in night.asked if a.model == model] for model in ("weak", "top"))
    assert (len(weak), len(top), top[0]) == (2, 3, weak[0])
    assert not any("guess of weak" in request.prompt for request in top)


def test_status_says_what_was_learnt_promised_and_saved(night):
    script = plausible(0.3)
    night.script = lambda asked: replace(script(asked), tokens_in=1000)
    night.scan(500).run("cheap?price_in=1&price_out=1", "top?price_in=10&price_out=10")
    status = status_of(night.log)
    learnt, promise, saved = status.plan
    assert re.match(r"Learnt: accept cheap when it is about \d\d% sure \(tested on \d+ answers", learnt)
    assert promise.endswith("at least 95% of the PASSes are what top would have answered, free text aside.")
    assert status.promise.saved == pytest.approx(500 * 0.01 - status.cost)
    assert saved.startswith(f"Saved: about ${status.promise.saved:.2f}") and not status.warnings


def test_status_says_when_nearly_every_answer_is_the_same(night):
    night.script = lambda asked: says("has" if asked.number else "w0")
    night.scan(40).run("good")
    [warning] = status_of(night.log).warnings
    assert 'the same answer (38 or more of 40): {"word":"has"}' in warning


@pytest.mark.slow
def test_the_command_follows_the_plan_in_dry_run_next_and_audit(reins, standin):
    standin.reply = lambda call: answer(call._replace(model="good"))
    arguments = run_args(reins, 200, standin.spec("weak"), standin.spec("strong"))
    assert 30 < reins.json(*arguments, "--dry-run")["sample"] < 150
    reins(*arguments, "--max-turns", 5, exit=4)
    held = next(attempt["key"] for attempt in reins.records("attempt") if attempt.get("then") == "go up")
    task = reins.json("next", "--key", held)
    assert "Saved: " in reins("resume", "--max-turns", "none").stdout
    assert ("strong", task["system"], task["prompt"]) in [
        (c.model, c.system, c.prompt) for c in standin.requests
    ]
    reins("audit")

    log = reins.cwd / ".reins/emails/log.jsonl"
    lines = log.read_bytes().splitlines(keepends=True)
    first = next(n for n, line in enumerate(lines) if b'"then":"go up"' in line)
    forged = replace(decode(lines[first]), state=State.PASS, locks=True, then=None)
    log.write_bytes(b"".join(lines[:first]) + encode(forged, sum(map(len, lines[:first]))))
    assert "the plan in force did not accept this answer" in reins("audit", exit=1).stdout


@pytest.mark.slow
def test_lower_tiers_do_not_run_on_while_the_top_is_held_up(night):
    """The promise counts on the top's PASSes, which thin out the errors among those accepted."""

    def script(asked):
        luck = random.Random(asked.number)
        sureness = luck.random()
        wrong = asked.model == "cheap" and luck.random() > sureness
        return says(f"{'x' if wrong else 'w'}{asked.number}", confidence=sureness)

    night.script = script
    assert night.scan(1500).run("cheap", "top?max_calls=400", agree=0.85).reason == "max-calls"
    assert night.summary.accepted > 50 and agreeing(night) >= 0.85
    assert night.run("cheap", "top").reason == "finished"


@pytest.mark.slow
def test_the_promise_does_not_cover_passes_from_under_another_top_tier(night):
    night.scan(300).run("cheap", "top", max_turns=300)
    before = night.states["PASS"]
    night.run("cheap", "top", "higher", max_turns=None)
    assert status_of(night.log).promise.passes == 300 - before


def test_raising_the_share_late_promises_no_more_than_can_be_kept(night):
    night.script = plausible(0.15, confident=False)
    night.scan(500).run("cheap", "top", agree=0.7, max_turns=450)
    night.run(agree=0.99, max_turns=None)
    assert 0.7 <= status_of(night.log).promise.share <= agreeing(night) < 0.99


@pytest.mark.slow
def test_examples_stop_as_soon_as_they_are_turned_off(night):
    night.script = learner(helps=True)
    night.scan(1000).run("weak", "top", max_turns=600)
    assert any(asked.has_examples for asked in night.asked)
    night.asked.clear()
    night.run(examples=False, max_turns=None)
    assert not any(asked.has_examples for asked in night.asked)


def test_a_tier_that_becomes_the_top_of_a_ladder_loses_its_examples(night):
    night.script = learner(helps=True)
    night.scan(300).run("weak", "top", max_turns=250)
    assert night.summary.plan.examples["weak"].shown
    night.run("cheap", "weak", max_turns=260)
    assert "weak" not in night.summary.plan.examples


def test_a_new_top_tier_gives_the_examples_and_they_have_a_probation_of_their_own(night):
    night.script = learner(helps=True)
    night.scan(600).run("weak", "top", max_turns=250)
    assert night.summary.plan.examples["weak"].standing == "kept"
    night.script = lambda asked: says("guess") if asked.has_examples else stubborn(asked)
    night.run("weak", "other", max_turns=None)
    examples = night.summary.plan.examples["weak"]
    assert {night.log.story(night.log.progress(e.key)).last.backend for e in examples.chosen} == {"other"}
    assert examples.standing == "dropped"


def test_examples_that_do_harm_do_not_cost_a_tier_its_place(night):
    night.script = lambda asked: says("guess") if asked.has_examples or asked.coached else stubborn(asked)
    night.scan(600).run("weak", "top")
    assert night.summary.plan.examples["weak"].standing == "dropped"
    assert night.summary.accepted > 150


@pytest.mark.slow
def test_a_free_tier_keeps_examples_that_do_no_harm_so_that_the_sample_goes_on(night):
    turn = count()
    night.script = lambda a: says("guess") if a.model == "weak" and next(turn) % 2 else right(a)
    night.scan(600).run("weak?concurrency=1", "top", max_tries=1)
    assert night.summary.plan.examples["weak"].standing == "kept"
    assert len({planned.plan.since for planned in night.records(Planned)}) == 2


def test_a_tier_that_is_left_alone_keeps_the_examples_of_its_old_top(night):
    night.script = learner(helps=True)
    night.scan(300).run("weak", "top", max_turns=250)
    before = night.summary.plan.examples
    night.run("weak", max_turns=260)
    assert night.summary.plan.examples == before and before["weak"].shown


@pytest.mark.parametrize("afresh", [True, False])
@pytest.mark.slow
def test_the_top_goes_on_learning_its_retries_under_a_rule_but_never_gives_up(night, afresh):
    def script(asked):
        is_fresh = afresh and asked.model == "top" and asked.request.temperature and not asked.coached
        return right(asked) if asked.number % 10 or is_fresh else says("guess")

    night.script = script
    night.scan(500).run("cheap?concurrency=4", "top?concurrency=4", agree=0.8)
    assert night.summary.plan.agreement.rule.rungs
    assert "move on" not in night.summary.plan.retries.get("top", {}).values()
    assert night.states["PASS"] > 480 if afresh else night.states["PASS"] == 450


@pytest.mark.parametrize(("middle", "is_shown"), [("middle", True), ("middle?price_in=1&price_out=1", False)])
def test_a_free_tier_has_its_probation_of_examples_along_with_anothers(night, middle, is_shown):
    script = learner(helps=True)
    night.script = lambda asked: says("guess") if asked.model == "weak" else script(asked)
    night.scan(600).run("weak", middle, "top", max_turns=120)
    assert any(asked.has_examples for asked in night.asked if asked.model == "middle") == is_shown
