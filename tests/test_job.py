"""A run and its retries are one job, whose status and decisions the terminal and the page share."""

import json
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace
from records import T0, ladder, turn, write_run

from reins.actions.audit import audit
from reins.actions.deciding import decide, sample, waiting
from reins.actions.lineage import lineage_of
from reins.actions.quest_source import start_run
from reins.actions.retry import Choice, retry_intake
from reins.actions.status import job_status, status_of
from reins.actions.status_words import in_words
from reins.core.generation import Reply
from reins.core.records import Attempt, Findings, Item, Scan, Scanned, Source, Start, Stop, Wait
from reins.core.verdict import Evidence, Outcome, State
from reins.errors import ReinsError
from reins.log.run import Run
from reins.tables.table import reason
from reins.words import clock

QUEST = """# bills

## Prompt

{{ text }}

## Answer

| field | type |
|---|---|
| topic | string |
| total | number |

## Rules

| id | level | check |
|---|---|---|
| unknown | fail | `one-of topic: billing, refund` |
"""
BILL = {"topic": "billing", "total": 1.0}
FIRST, RETRY = Path(".reins/bills"), Path(".reins/bills-retry")


def answered(key, state, answer=BILL, **more):
    return turn(key, state, answer, reply=json.dumps(answer), **more)


@pytest.fixture
def first(reins, monkeypatch):
    """a and b passed, c and d wait for a person, and e and f gave up."""
    monkeypatch.chdir(reins.cwd)
    states = zip("abcdef", [State.PASS] * 2 + [State.REVIEW] * 2 + [State.DONE] * 2, strict=True)
    found = {name: Evidence("text", 0, 1, "x", name) for name in BILL}
    turns = [answered(key, state, cost=0.25, evidence=found) for key, state in states]
    source = Source("bills", "0", path=str(reins.write("quest.md", QUEST)))
    return write_run(FIRST, [Item(key, {"text": key}) for key in "abcdef"], turns, quest=source)


def retried(folder, choice, *events):
    with Run(folder) as old:
        intake = retry_intake(old, choice, None)
        items = list(intake.items)
    with start_run(intake.folder, intake.loaded.source, folder) as run:
        run.record(*items, Scanned(len(items)), *events)
    return intake.folder


@pytest.fixture
def job(first):
    retried(first, Choice([State.DONE]), answered("e", State.PASS, cost=1.0), answered("f", State.REVIEW))
    with Run(RETRY) as run, lineage_of(run) as job:
        yield job


def test_status_counts_each_keys_latest_result_and_all_that_was_spent(job):
    status = job_status(job)
    assert {state: n for state, n in status.states.items() if n} == {State.PASS: 3, State.REVIEW: 3}
    assert (status.total, status.turns, status.cost, status.undecided) == (6, 8, 2.5, 3)
    assert status.backends["small"].causes["freemail"].fired == 3
    assert [(run.dir, run.total) for run in status.runs] == [(str(RETRY), 2), (str(FIRST), 6)]
    assert status.next == ["reins export --out results.csv", "reins review"]


def test_counts_hold_for_items_that_were_scanned_into_a_retry(job):
    job.runs[0].record(Item("a", {"text": "a"}), Item("new", {}), Scanned(2))
    again = retried(RETRY, Choice(keys=["b", "e"]), answered("b", State.DONE))
    with Run(again) as run, lineage_of(run) as whole:
        states = [story.result.state for story in whole.stories()]
        assert states == ["TODO", "DONE", "REVIEW", "REVIEW", "TODO", "REVIEW", "TODO"]
        assert whole.states() == {state: states.count(state) for state in State}
        assert [story.result.state for _, story in whole.history("e")] == ["DONE", "PASS", "TODO"]


def test_no_command_needs_dir_after_a_retry(job, reins):
    assert [row["key"] for row in reins.json("review")] == ["c", "d", "f"]
    reins("review", "--accept", "c", "--reject", "d", "--correct", "f", "--answer", json.dumps(BILL))
    status = reins.json("status")
    assert (status["undecided"], status["next"][1:]) == (0, ["reins retry --flagged --backend STRONGER"])
    assert [reins.json("show", key)["decision"]["decision"] for key in "cf"] == ["accept", "correct"]
    assert reins.json("audit")["passes"] == 3


def test_an_earlier_run_with_work_left_is_the_one_to_resume(job):
    job.runs[1].record(Item("late", {}), Scanned(1), ladder(T0, "small"), Start(T0, 1))
    status = job_status(job)
    assert (status.condition, status.remaining) == ("crashed", 1)
    assert status.next == [f"reins resume --dir {FIRST}"]


def test_a_retry_whose_first_run_is_gone_says_so(job):
    shutil.rmtree(FIRST)
    status = status_of(job.runs[0])
    assert (status.total, "is gone" in status.warnings[0]) == (2, True)
    assert "is gone" in audit(RETRY).flaws[0].problem


def test_counts_hold_for_two_retries_whose_first_run_is_gone(job):
    again = retried(RETRY, Choice(keys=["a", "f"]), answered("a", State.DONE), answered("f", State.PASS))
    shutil.rmtree(FIRST)
    with Run(again) as run:
        assert {state: n for state, n in status_of(run).states.items() if n} == {State.PASS: 2, State.DONE: 1}


def test_a_wrong_pass_that_was_retried_is_no_longer_held_against_the_job(first, reins):
    reins.write("quest.md", QUEST.replace("billing,", "other,"))
    assert [flaw.key for flaw in audit(first).flaws] == ["a", "b"]
    retried(first, Choice(keys=["a"]), answered("a", State.PASS, BILL | {"topic": "refund"}))
    assert [(flaw.key, flaw.dir) for flaw in audit(RETRY).flaws] == [("b", str(FIRST))]
    with Run(RETRY) as run:
        assert status_of(run).found_wrong == {"audit": 1}
    log = first / "log.jsonl"
    log.write_bytes(log.read_bytes().replace(b"Task a", b"Task z"))
    assert [flaw.key for flaw in audit(RETRY).flaws] == ["a", "b"]


def test_a_decision_is_on_disk_in_the_run_that_holds_the_item(job):
    decide(job, "c", "accept")
    decide(job, "f", "reject")
    with Run(FIRST) as first, Run(RETRY) as retry:
        assert (first.summary.decisions, retry.summary.decisions) == ({"c": "accept"}, {"f": "reject"})
    assert list(waiting(job)) == ["d"]


def test_a_correction_keeps_only_the_evidence_of_what_it_left(job):
    decide(job, "a", "correct", BILL | {"total": 12.5})
    story = job.story("a")
    assert (story.settled.state, story.approved_by) == (State.PASS, "person")
    assert (story.settled.answer["total"], list(story.settled.evidence)) == (12.5, ["topic"])


@pytest.mark.parametrize(
    ("decision", "answer", "message"),
    [
        ("correct", BILL | {"total": "a lot"}, "shape. total: expected"),
        ("correct", {"topic": "billing"}, "shape. total"),
        ("correct", None, "shape"),
        ("pass", None, "not a decision"),
    ],
)
def test_a_bad_decision_is_refused(job, decision, answer, message):
    with pytest.raises(ReinsError, match=message):
        decide(job, "c", decision, answer)
    assert not job.story("c").decision


def test_a_retry_of_what_a_sample_found_does_not_flatter_the_rate(first):
    keys = [f"k{n}" for n in range(100)]
    with Run(first) as run, lineage_of(run) as job:
        run.record(*(Item(key, {}) for key in keys), Scanned(100), *(answered(k, State.PASS) for k in keys))
        wrong, *right = drawn = sample(job, 10)
        for key in drawn:
            decide(job, key, "accept" if key in right else "reject", drawn=True)
    mended = answered(wrong, State.PASS, BILL | {"total": 2.0})
    with (
        Run(retried(first, Choice(flagged=True), mended)) as run,
        lineage_of(run) as job,
    ):
        status = job_status(job)
        assert "1 wrong in 10 drawn at random before the retry." in in_words(status).notes[0]
        assert not status.found_wrong
        assert len(set(sample(job, 10)) & set(drawn)) < 5
        assert job.wrong_passes().wrong == 0 and not job.wrong_passes().before_retry


def test_the_latest_decision_on_an_answer_stands_when_a_retry_passes_with_it(first):
    with Run(first) as run, lineage_of(run) as job:
        decide(job, "c", "reject")
    second = retried(first, Choice(states=(State.REVIEW,)), answered("c", State.PASS))
    with Run(second) as run, lineage_of(run) as job:
        assert job.story("c").settled.answer is None
        assert (job.decisions(State.PASS), job.decisions(State.REVIEW)) == ({"c": "reject"}, {})
        decide(job, "c", "accept")
    with Run(retried(second, Choice(keys=("c",)), answered("c", State.PASS))) as run, lineage_of(run) as job:
        assert job.story("c").settled.answer == BILL


def test_a_finding_that_a_person_corrected_needs_no_retry(job):
    job.runs[1].record(Findings(T0, "score", ("a",)))
    assert "--flagged" in job_status(job).next[-1]
    decide(job, "a", "correct", BILL)
    assert "--flagged" not in job_status(job).next[-1]


def words_after(tmp_path, *events):
    with Run(
        write_run(tmp_path / "run", [Item("a", {}), Item("b", {})], [ladder(T0, "small"), *events])
    ) as run:
        return in_words(status_of(run))


@pytest.mark.parametrize(
    ("events", "condition", "command"),
    [
        ([Start(T0, 1)], "crashed", "reins resume --dir"),
        (
            [Start(T0, 1), Stop(T0, "max-cost", "", 4)],
            "stopped at a cap",
            "reins resume --max-cost MORE --dir",
        ),
        ([Scan(T0, (), "reins scan big.csv")], "scan unfinished", "reins scan big.csv"),
        ([turn(key, State.PASS, 1) for key in "ab"], "finished", "reins export --out results.csv --dir"),
    ],
)
def test_each_condition_is_named_with_its_own_next_command(tmp_path, events, condition, command):
    words = words_after(tmp_path, *events)
    assert (words.condition, words.next[0][: len(command)]) == (condition, command)


def test_a_wait_says_since_when_and_until_when(first):
    with Run(first) as run:
        with run.lock:
            run.daemon.claim()
        run.record(Start(T0, 1), Wait(T0, "small", "503", T0 + 5), Wait(T0 + 5, "small", "quota", T0 + 7200))
        assert (
            f"Waiting for small since {clock(T0)}, until {clock(T0 + 7200)}: quota"
            in in_words(status_of(run)).why
        )


def test_time_in_which_nothing_was_done_is_not_counted(tmp_path):
    night = [Start(T0, 1), turn("a", State.PASS, 1, at=T0 + 10)]  # and then it crashed
    night += [Start(T0 + 500, 2), turn("b", State.PASS, 1, at=T0 + 505), Stop(T0 + 506, "finished", "", 0)]
    idle = [Start(T0 + 9000, 3), Stop(T0 + 9001, "finished", "", 0)]
    with Run(write_run(tmp_path / "run", [Item("a", {}), Item("b", {})], night)) as run:
        before = status_of(run).seconds
        run.record(*idle)
        assert before == status_of(run).seconds == 15


def test_a_backend_with_no_price_does_not_look_free(tmp_path):
    unpriced = replace(turn("a", State.PASS, 1, backend="gateway"), reply=Reply("1", unpriced=True))
    words = words_after(tmp_path, unpriced, turn("b", State.PASS, 1, cost=0.5))
    assert (words.cost, words.costs) == ("$0.50 + unpriced", {"gateway": "unpriced", "small": "$0.50"})


@pytest.mark.slow
def test_a_run_records_which_replies_have_no_price(reins, standin):
    """A nearby server that wants a key may be a gateway to a paid one. One that wants none is free."""
    for folder, option in (("free", ""), ("gateway", "&api_key_env=KEY")):
        spec = standin.spec() + option
        screen = reins(
            "run", "--quest", "emails", "--backend", spec, "--dir", folder, env={"KEY": "x"}
        ).stdout
        assert ("unpriced" in screen, "$0.00" in screen) == (folder == "gateway", False)


def test_an_item_that_was_set_aside_after_a_failed_try_gives_that_reason(tmp_path):
    aside = Attempt(
        "a", T0, Outcome.REFUSED, tries=1, then="set aside", backend="small", error="400: too odd"
    )
    with Run(write_run(tmp_path / "run", [Item("a", {})], [turn("a", State.TODO, 1, 1), aside])) as run:
        assert reason(next(run.stories())) == "400: too odd"
