import json

import pytest

from reins.core.verdict import Finding, Ground, Needs, Outcome
from reins.gate.judge import judge, screen
from reins.quest.loading import load_quest

TEXT = "Police stopped a cyclist near the old banker's house {day}. Nobody was hurt."


@pytest.fixture(scope="module")
def quest():
    return load_quest("events").quest


def claim(anchor, value=None):
    return {"anchor": anchor, "value": value or anchor}


def verdict(quest, item, doubts=None, **claims):
    empty = dict.fromkeys(("when", "where", "why", "how"))
    reply = json.dumps({"who": claim("Police"), "what": claim("stopped a cyclist"), **empty, **claims})
    found = judge(quest, item, reply, {})
    if isinstance(found, Needs):
        votes = {vote.id: Ground(vote.id, "", Finding.CONFIRMED, doubts or {}) for vote in found.lookups}
        return judge(quest, item, reply, votes)
    return found


@pytest.mark.slow
def test_the_examples_pass_and_each_cheat_is_stopped(reins):
    reins("check", "events")


@pytest.mark.parametrize(
    ("day", "columns", "value", "cause"),
    [
        ("yesterday", {"date": "2026-01-01"}, "2025-12-31", None),
        ("yesterday", {"date": "Thu, 01 Jan 2026 08:00:00 +0900"}, "2025-12-31", None),
        ("yesterday", {}, "undetermined", None),
        ("yesterday", {}, "2025-12-31", "anchor-lacks-date"),
        ("yesterday", {"date": "2026-01-01"}, "undetermined", "anchor-lacks-date"),
        ("last winter", {"date": "2026-01-01"}, "undetermined", None),
        ("5 January 2026", {}, "2026", "anchor-lacks-date"),
        ("5-7 January 2026", {}, "2026-01-05/2026-01-07", None),
        ("5-7 January 2026", {}, "2026-01-07/2026-01-05", "anchor-lacks-date"),
        ("5-7 January 2026", {}, "2026-01-05", "anchor-lacks-date"),
        ("Monday", {"date": "2026-01-07"}, "2026-01-05", None),
        ("Monday", {"date": "2026-01-07"}, "2026-01-12", "anchor-lacks-date"),
        ("until Monday", {"date": "2026-01-07"}, "2026-01-05", "date-ambiguous"),
        ("this afternoon", {"date": "2026-01-07"}, "2026-01-07", None),
        ("Christmas Day", {"date": "2026-01-07"}, "2025-12-25", None),
        ("Christmas Day", {"date": "2026-01-07"}, "2026-01-07", "anchor-lacks-date"),
        ("05/01/2026", {}, "2026-01-05", "date-ambiguous"),
        ("Monday", {"date": "2026-01-07"}, "2026-01-06", "anchor-lacks-date"),
        ("05/01/2026", {"language": "en-GB"}, "2026-01-05", None),
        ("05/01/2026", {"language": "en-GB"}, "2026-05-01", "anchor-lacks-date"),
        ("۱۴۰۳/۰۱/۰۱", {"calendar": "persian"}, "2024-03-20", None),
    ],
)
def test_the_date_is_resolved_against_the_article(quest, day, columns, value, cause):
    item = {"text": TEXT.format(day=day), **columns}
    assert verdict(quest, item, when=claim(day, value)).cause == cause


@pytest.mark.parametrize(
    ("anchor", "value", "cause"),
    [
        ("Police stopped a cyclist", "stop cyclist", None),
        ("Police stopped a cyclist", "a cyclist stopped police", "anchor-lacks-value"),
        ("Police stopped a cyclist", "never stopped a cyclist", "anchor-lacks-value"),
        ("the old banker's house", "bankrupt", "anchor-lacks-value"),
        ("stopped a cyclist", "!", "anchor-lacks-value"),
    ],
)
def test_a_value_says_no_more_than_its_anchor(quest, anchor, value, cause):
    assert verdict(quest, {"text": TEXT.format(day="")}, what=claim(anchor, value)).cause == cause


def event(quest, text, what, when=None, who="The board", **columns):
    item = {"text": text, "date": "2026-03-12", **columns}  # a Thursday
    return verdict(
        quest, item, who=claim(who), what=claim(*what.split("|")), when=when and claim(*when.split("|"))
    )


@pytest.mark.parametrize(
    ("text", "when", "outcome"),
    [
        ("The board sold the mill on Tuesday.", "Tuesday|2026-03-10", "PASS"),
        ("The board sold the mill on Tuesday.", "Tuesday|2026-03-17", "REVIEW"),
        ("The board sold the mill on Tuesday.", "Tuesday|2026-03-11", "FAIL"),
        ("The board will have sold the mill on Tuesday.", "Tuesday|2026-03-10", "REVIEW"),
        ("Talks will end on Tuesday. The board sold the mill on Tuesday.", "Tuesday|2026-03-10", "PASS"),
        ("The board sold the mill. The deal was signed on Tuesday.", "Tuesday|2026-03-10", "PASS"),
        ("The board sold the mill on Monday. Staff met on Tuesday.", "Tuesday|2026-03-10", "REVIEW"),
        ("The board sold the mill, opened in 1931, on Tuesday.", "Tuesday|2026-03-10", "PASS"),
        ("The board sold the mill, opened in 1931, on Tuesday.", "1931", "REVIEW"),
        ("The board sold the mill, opened in 1931, on Tuesday.", "1931, on Tuesday|1931/2026-03-10", "FAIL"),
        ("The board sold the mill, which burned on 2 March, on Tuesday.", "2 March|2026-03-02", "REVIEW"),
        ("The board sold the mill opened in 1931.", "1931", "REVIEW"),
        ("The board sold the mill opened in 1931.", None, "PASS"),
        ("The board, on 2 March, sold the mill.", "2 March|2026-03-02", "PASS"),
        ("The board sold the mill in January.", "January|2026-01", "PASS"),
        ("The board sold the mill in January.", None, "REVIEW"),
        ("The board sold the mill. Few came. None bid. It rained. The mill shut on Monday.", None, "REVIEW"),
        ("The board sold the mill. Few came. None bid. It rained. A fair opened on Monday.", None, "PASS"),
        ("The board sold the mill with its Christmas lights.", None, "PASS"),
        (
            "The weir is seen today\nThe board sold the mill on Tuesday\nIt is old",
            "Tuesday|2026-03-10",
            "PASS",
        ),
        ("The board will have\nsold the mill on\nTuesday.", "Tuesday|2026-03-10", "REVIEW"),
        ("The board sold the mill. Few came. None bid. It rained. It burned in 2025.", "2025", "REVIEW"),
        (
            "Bids closed on 27/02/2026. The board sold the mill on 03/04/2026.",
            "03/04/2026|2026-03-04",
            "FAIL",
        ),
    ],
)
def test_the_date_is_that_of_the_event(quest, text, when, outcome):
    assert event(quest, text, "sold the mill", when).outcome.name == outcome


def test_an_aside_is_doubted_without_a_day_of_publication(quest):
    text = "The board sold the mill, opened in 1931, to its staff."
    assert event(quest, text, "sold the mill", "1931", date=None).cause == "date-of-something-else"


@pytest.mark.parametrize("when", [None, "Monday|2026-03-11"])
def test_no_fact_names_a_date_that_the_article_leaves_open(quest, when):
    found = event(quest, "The board shut the mill until Monday.", "shut the mill", when)
    assert found.outcome is not Outcome.PASS
    assert "2026-03-09" not in repr(found)
    assert "2026-03-16" not in repr(found)


def test_the_article_shows_its_own_language(quest):
    text = (
        "Der Vorstand hat hier am Dienstag die alte Mühle verkauft, weil sich der Betrieb nicht mehr lohnt."
    )
    assert event(quest, text, "Mühle verkauft", "Dienstag|2026-03-10", "Vorstand").outcome is Outcome.PASS
    assert event(quest, text, "Mühle verkauft", "hier|2026-03-11", "Vorstand").cause == "anchor-lacks-date"
    assert event(quest, text, "Mühle verkauft", "Dienstag|2026-03-10", "Der").cause == "value-names-nothing"


@pytest.mark.parametrize(
    ("who", "cause"),
    [("The", "value-names-nothing"), ("they", "value-names-nothing"), ("WHO", None), ("a man", None)],
)
def test_a_value_names_something(quest, who, cause):
    text = "The WHO and a man sold the mill, they said."
    assert event(quest, text, "sold the mill", who=who, language="en").cause == cause


@pytest.mark.parametrize(
    ("language", "text", "what", "cause"),
    [
        ("en", "did not sell the mill", "did not sell the mill|not sell the mill", None),
        ("en", "did not sell the mill", "did not sell the mill|did sell the mill", "negation-lost"),
        ("en", "didn’t sell the mill", "didn’t sell the mill|sell the mill", "negation-lost"),
        ("en", "has not yet sold the mill", "sold the mill", "negation-lost"),
        ("en", "refused to sell the mill", "sell the mill", "negation-lost"),
        ("en", "not only sold the mill but razed it", "sold the mill", None),
        ("en", "had not sold the mill. Now it has sold the mill", "sold the mill", None),
        ("de", "verkauft die Mühle nicht", "verkauft die Mühle", "negation-lost"),
        ("es", "no vendió el molino", "vendió el molino", "negation-lost"),
        ("pt", "entrou no moinho", "entrou no moinho|entrou moinho", None),
        ("zh", "没有出售工厂", "出售工厂", "negation-lost"),
        ("ko", "공장을 팔지 않았다", "공장을 팔지 않았다|공장을 팔지", "negation-lost"),
    ],
)
def test_a_negation_is_kept(quest, language, text, what, cause):
    assert event(quest, f"The board {text}.", what, language=language).cause == cause


@pytest.mark.parametrize(
    "item",
    [{"text": " "}, {"text": None}, {"text": "a", "date": "05/01/2026"}, {"text": "a", "calendar": "lunar"}],
)
def test_an_unusable_article_costs_no_call(quest, item):
    assert screen(quest, item).outcome is Outcome.SKIP


def test_skeptics_can_hold_an_answer_back(quest):
    item = {"text": TEXT.format(day="")}
    assert verdict(quest, item, {"a": True, "b": False}).outcome is Outcome.PASS
    assert verdict(quest, item, {"a": True, "b": True}).outcome is Outcome.REVIEW
