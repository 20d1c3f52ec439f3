"""Who did what, when, where, why and how: each value with the words of the article that it rests on."""

from collections.abc import Iterator, Mapping
from typing import Any

import regex
from pydantic import BaseModel

from reins import (
    CALENDARS,
    UNDETERMINED,
    Case,
    Fact,
    Quest,
    contains,
    dates_in,
    is_placeholder,
    iso_date,
    normalise,
)

from .cases import add_cases

LONGEST_ANCHOR = 200  # characters; a longer one would support almost any value
# A number, one character of a script that has no spaces, or a word.
_WORD = regex.compile(r"\d+(?:[.,]\d+)*|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\p{L}\p{M}]+")


class Claim(BaseModel):
    anchor: str  # first, so that a model quotes before it concludes
    value: str


class Event(BaseModel):
    who: Claim
    what: Claim
    when: Claim | None
    where: Claim | None
    why: Claim | None
    how: Claim | None


quest = Quest(
    "events",
    answer=Event,
    system=(
        "Report the main event of a news article: who, what, when, where, why and how. For each, the "
        "anchor is a short phrase copied exactly from the article, and the value is the answer in the "
        'anchor\'s own words. The value of "when" is a date such as 2026-01-05, 2026-01 or '
        '2026-01-05/2026-01-07, or "undetermined". Give null for what the article does not say.'
    ),
    prompt="{% if date %}\nPublished: {{ date }}\n{% endif %}\nArticle:\n{{ text }}",
    optional_columns=("date", "language", "calendar"),
    max_tokens=600,
)


@quest.skip
def unusable_article(item: Mapping[str, Any]) -> Iterator[Fact]:
    """An article needs a text, and its date and calendar, if given, must be readable."""
    if not str(item["text"] or "").strip():
        yield Fact("text", "an article", item["text"])
    if item.get("calendar") and item["calendar"] not in CALENDARS:
        yield Fact("calendar", " or ".join(CALENDARS), item["calendar"])
    elif item.get("date") and not _published(item):
        yield Fact("date", "one day, such as 2026-01-05", item["date"])


@quest.fail(
    coach="Name who and what from the article. Give null for any other part that it does not state.",
    supersedes=("source-lacks-anchor", "anchor-lacks-value", "value-repeated"),
)
def placeholder(case: Case[Event]) -> Iterator[Fact]:
    """No value may be blank or a filler such as "N/A"."""
    for name, claim in _claims(case):
        if is_placeholder(claim.value):
            yield Fact(f"{name}.value", "something that the article states", claim.value)


@quest.fail(
    coach="Copy each anchor from the article letter for letter, in the article's language.",
    supersedes=("anchor-lacks-value", "anchor-lacks-date"),
)
def source_lacks_anchor(case: Case[Event]) -> Iterator[Fact]:
    """Every anchor must be in the article, word for word."""
    for name, claim in _claims(case):
        if not contains(str(case.item["text"]), claim.anchor):
            yield Fact(f"{name}.anchor", "words copied from the article", claim.anchor)


@quest.fail(coach="Quote only the few words that answer each question.")
def anchor_too_long(case: Case[Event]) -> Iterator[Fact]:
    """An anchor is a phrase, and only that of "what" may be the whole of a short article."""
    article = _words(str(case.item["text"]))
    for name, claim in _claims(case):
        if len(claim.anchor) > LONGEST_ANCHOR or (name != "what" and _words(claim.anchor) == article):
            yield Fact(f"{name}.anchor", "a short phrase of the article", claim.anchor)


@quest.fail(coach="Build each value from the words of its anchor, and add nothing.")
def anchor_lacks_value(case: Case[Event]) -> Iterator[Fact]:
    """A value may shorten its anchor or change a word's ending, but adds no word and no number."""
    for name, claim in _claims(case):
        if name != "when" and not _follows(_words(claim.value), _words(claim.anchor)):
            yield Fact(f"{name}.value", "words of its anchor, in their order", claim.value)


@quest.fail(coach="Each question has its own answer. Give null where the article has none.")
def value_repeated(case: Case[Event]) -> Iterator[Fact]:
    """No two questions may get the same answer."""
    first: dict[tuple[str, ...], str] = {}
    for name, claim in _claims(case):
        if (earlier := first.setdefault(tuple(_words(claim.value)), name)) != name:
            yield Fact(f"{name}.value", f"something other than the answer to {earlier}", claim.value)


@quest.fail(coach='Quote the whole date as the anchor of "when", and give it as YYYY-MM-DD.')
def anchor_lacks_date(case: Case[Event]) -> Fact | None:
    """The date must be the one that its anchor states, or "undetermined" if that states none."""
    if not (when := case.answer.when):
        return None
    stated = _dates(when.anchor, case.item)
    if not stated:
        return None if when.value == UNDETERMINED else Fact("when.value", UNDETERMINED, when.value)
    # "5 January" is in an article that says "5 January 2019", and would be read as this year's.
    in_article = {day for readings in _dates(str(case.item["text"]), case.item) for day in readings}
    if not all(map(in_article.intersection, stated)):
        return Fact("when.anchor", "the whole date as the article writes it", when.anchor)
    if len(stated) > 2 and len(set(stated)) > 2:
        return Fact("when.anchor", "one date, or one range", when.anchor)
    meanings = {iso_date(start, end) for start in stated[0] for end in stated[-1]} - {UNDETERMINED}
    if when.value in meanings:
        return None
    return Fact("when.value", " or ".join(sorted(meanings)) or "an anchor with one date", when.value)


@quest.review
def date_ambiguous(case: Case[Event]) -> Iterator[Fact]:
    """A person settles a date that can be read in two ways, such as "05/01/2026" or "on Monday"."""
    if when := case.answer.when:
        for readings in _dates(when.anchor, case.item):
            if len(readings) > 1:
                yield Fact("when.anchor", "one reading", list(readings))


@quest.review
def date_left_out(case: Case[Event]) -> Fact | None:
    """A person looks at an undated event when the article states a date."""
    if case.answer.when and case.answer.when.value != UNDETERMINED:
        return None
    stated = _dates(str(case.item["text"]), case.item)
    return Fact("when", f"a date, since the article states {stated[0][0]}", None) if stated else None


quest.doubt(
    "event-doubted",
    "Article:\n{{ text }}\n\nA summary of it:\n"
    "{% for question in answer if answer[question] %}\n"
    "{{ question }}: {{ answer[question].value }}\n{% endfor %}\n"
    "\nIs any line of the summary wrong about the article's main event?",
)
add_cases(quest)


def _claims(case: Case[Event]) -> Iterator[tuple[str, Claim]]:
    return ((name, claim) for name, claim in case.answer if claim)


def _words(text: str) -> list[str]:
    return _WORD.findall(normalise(text).casefold())


def _follows(value: list[str], anchor: list[str]) -> bool:
    """In order, or "police hit a cyclist" would support "a cyclist hit police"."""
    rest = iter(anchor)
    return bool(value) and all(any(_same_word(word, other) for other in rest) for word in value)


def _same_word(one: str, other: str) -> bool:
    """But for an ending: Москва and Москве, or 서울 and 서울에서."""
    if one == other or one[0].isdigit():
        return one == other
    stem = 2 if regex.match(r"\p{Hangul}", one) else 4
    stem = max(stem, len(one) - 2, len(other) - 3)
    return one[:stem] == other[:stem]


def _published(item: Mapping[str, Any]) -> str | None:
    written = str(item.get("date") or "")
    match dates_in(written, language=item.get("language")):
        case [(day,)] if day.count("-") == 2:
            return day
    return None


def _dates(text: str, item: Mapping[str, Any]) -> list[tuple[str, ...]]:
    calendar = item.get("calendar") or "gregorian"
    return dates_in(text, _published(item), language=item.get("language"), calendar=calendar)
