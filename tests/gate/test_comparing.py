"""Which values of two answers are compared, and when they agree."""

import datetime
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel, Field, create_model

from reins import Code, Quest, ReinsError
from reins.quest.comparing import normalised
from reins.quest.loading import load_quest

CLAUSE = "the tenant shall give two months of notice in writing before leaving the flat"
ITEM = {"text": f"Noor met Ivo and Pia. It says that {CLAUSE}."}
PROSE = "The customer is clearly unhappy with how long the parcel took to arrive."
OTHER_PROSE = "They complain about a slow delivery, and say that they will not order again."


def quest_of(prompt="{{ text }}", options=None, **fields):
    model = create_model(
        "Answer", **{name: f if isinstance(f, tuple) else (f, ...) for name, f in fields.items()}
    )
    return Quest("test", prompt=prompt, answer=model, **(options or {}))


def agree(quest, first, second):
    return quest.comparable(ITEM, first) == quest.comparable(ITEM, second)


@pytest.mark.parametrize(
    "spellings",
    [
        (5, 5.0, "5", " 5.00 ", Decimal("5.000"), "+5"),
        (0, -0.0, "0.0"),
        (1e-7, "0.0000001", "1e-07"),
        (True, "TRUE", "Yes"),
        (None, "", "  ", [], "[]"),
        ("New  York", "new york.", "ＮＥＷ YORK"),
        ("Straße", "STRASSE"),
        (datetime.date(2026, 3, 4), "2026-03-04", "2026-03-04 00:00:00"),
        (["b", "A"], '["a", "b"]'),
        ({"x": 1, "y": None}, '{"x": 1.0}'),
    ],
)
def test_spellings_of_one_value(spellings):
    assert len({normalised(value) for value in spellings}) == 1


@pytest.mark.parametrize(
    ("first", "second"),
    [("007", 7), (10**30, 10**30 + 1), (True, 1), (0, None), ([1, 2], [2, 1]), ("C", "C++"), ("12E3", 12000)],
)
def test_values_that_differ(first, second):
    assert normalised(first) != normalised(second)


def test_a_reason_is_not_compared_however_short():
    quest = quest_of(label=Literal["late", "broken"], reason=str, total=float)
    answer = {"label": "late", "reason": "Slow", "total": 5}
    assert quest.compared == ("label", "total")
    assert agree(quest, answer, answer | {"reason": PROSE, "total": 5.0})
    assert not agree(quest, answer, answer | {"label": "broken"})
    assert not agree(quest, answer, answer | {"total": 6})


@pytest.mark.parametrize(
    "fields",
    [
        {"reason": str},
        {"order": int, "reason": Literal["late", "broken"]},
        {"order": int, "reason": (str, Field(description="one of late, broken"))},
        {"order": int, "return_reason": str},
    ],
)
def test_a_reason_that_is_a_label_is_compared(fields):
    name = list(fields)[-1]
    assert not agree(quest_of(**fields), {name: "late"}, {name: "broken"})


def test_examples_show_what_a_text_field_holds():
    quest = quest_of(order=int, reason=str, reply=str)
    assert quest.compared == ("order", "reply")
    quest.example(ITEM, {"order": 1, "reason": "late", "reply": PROSE})
    assert quest.compared == ("order", "reason")


def test_a_long_address_is_no_free_text():
    leeds, york = (f"Flat 3, 22 Old Mill Road, {town} LS1 4AB" for town in ("Leeds", "York"))
    assert not agree(quest_of(address=str), {"address": leeds}, {"address": york})


@pytest.mark.parametrize(
    ("kind", "skips"), [(int, False), (Literal["a"], False), (str, True), (dict[str, str], True)]
)
def test_whether_an_answer_may_hold_free_text(kind, skips):
    assert quest_of(value=kind).comparison.skips_prose is skips


def test_choices_that_look_like_one_number_differ():
    assert not agree(quest_of(version=Literal["3.1", "3.10"]), {"version": "3.1"}, {"version": "3.10"})


def test_a_plain_text_is_judged_by_its_value():
    quest = Quest("test", prompt="{{ text }}")
    assert quest.compared == ()
    assert agree(quest, "Very positive.", "very  positive")
    assert agree(quest, PROSE, OTHER_PROSE)
    assert agree(quest, "顾客对包裹送达所花的时间显然非常不满意。", PROSE)
    assert quest.comparable(ITEM, PROSE) == ""
    assert not agree(quest, "positive", "negative")
    assert not agree(quest, "positive", PROSE)
    assert not agree(quest, CLAUSE, CLAUSE.removeprefix("the tenant "))
    assert agree(quest, f"{PROSE}\nAnswer: 42", f"{OTHER_PROSE} So $\\boxed{{42}}$.")
    assert not agree(quest, f"{PROSE}\n#### 42", f"{PROSE}\n#### 41")
    assert len(quest.comparable(ITEM, CLAUSE)) < 30


def test_free_text_inside_a_list_of_objects():
    class Person(BaseModel):
        name: str
        explanation: str

    quest = quest_of(people=list[Person])

    def people(*names, why="seen"):
        return {"people": [{"name": name, "explanation": why} for name in names]}

    assert agree(quest, people("Noor", "Ivo"), people("ivo", "Noor", why=PROSE))
    assert not agree(quest, people("Noor", "Ivo"), people("Noor", "Pia"))
    assert not agree(quest, people("Noor"), people())


def test_order_counts_where_it_may_mean_something():
    forth, back = {"names": ["Noor", "Ivo"]}, {"names": ["Ivo", "Noor"]}
    assert agree(quest_of(names=list[str]), forth, back)
    assert not agree(quest_of("Rank them by age: {{ text }}", names=list[str]), forth, back)
    assert not agree(quest_of(lambda item: f"Sort: {item['text']}", names=list[str]), forth, back)
    assert not agree(quest_of(names=tuple[str, str]), forth, back)
    assert not agree(quest_of(tags=list[str]), {"tags": ["B", "O", "O"]}, {"tags": ["O", "B", "O"]})
    assert agree(quest_of(years=set[int]), {"years": [1, 2]}, {"years": [2, 1]})


def test_nothing_to_compare():
    assert Quest("test", prompt="{{ text }}", answer=Code()).compared is None
    assert quest_of(summary=str).compared is None
    assert quest_of(options={"proven": True}, total=int).compared is None
    assert quest_of(options={"compare": []}, total=int).compared is None


def test_a_quest_names_the_fields():
    quest = quest_of(options={"compare": ["summary"]}, summary=str, total=int)
    assert quest.compared == ("summary",)
    assert agree(quest, {"summary": PROSE, "total": 1}, {"summary": PROSE.upper(), "total": 2})
    assert not agree(quest, {"summary": PROSE}, {"summary": OTHER_PROSE})
    with pytest.raises(ReinsError, match="Its fields are: total"):
        quest_of(options={"compare": "totl"}, total=int)


@pytest.mark.parametrize(
    ("more", "compared"),
    [
        ("", ("total",)),
        ("## Rules\n|id|level|check|\n|r|fail|in-source summary|", ("total", "summary")),
        ("## Settings\n|setting|value|\n|compare|summary|", ("summary",)),
        ("## Settings\n|setting|value|\n|proven|yes|", None),
    ],
)
def test_in_a_quest_md(tmp_path, more, compared):
    answer = "|field|type|\n|total|number|\n|summary|string|"
    (tmp_path / "quest.md").write_text(f"## Prompt\n{{{{ text }}}}\n## Answer\n{answer}\n{more}")
    assert load_quest(str(tmp_path)).quest.compared == compared
