"""Whether a text states a number, however it groups the digits."""

import re
from decimal import Decimal
from functools import lru_cache

from reins.gate.text import normalise

# Digits inside a code, a date or a time, such as INV-204, 2026-03-01 or 14:30, are not a quantity.
_NUMBER = re.compile(
    r"(?<![\d.,])(?<![A-Za-z\d][-/])(?<!\d:)(?:(?<![\w)%])(-)[$€£¥₩]?)?"
    r"(\d{1,3}(?: \d{3})++(?:[.,]\d++)?(?!\d)|\d++(?:[.,']\d++)*+)(?![-/:]\d)"
)
_POINT = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?")
_COMMA = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?")


def states_number(text: str, number: int | float | Decimal) -> bool:
    """1250.5 is in "$1,250.50" and in "1.250,50 €", and 250 is in neither."""
    return Decimal(str(number)) in _numbers(text)


@lru_cache(maxsize=8)
def _numbers(text: str) -> frozenset[Decimal]:
    """1.250 can be read two ways. It is read as the text's other numbers are, and failing that with a point."""
    readings = [
        (_read(_POINT, ".", sign, digits), _read(_COMMA, ",", sign, digits))
        for sign, digits in _NUMBER.findall(normalise(text))
    ]
    commas = sum((point is None) - (comma is None) for point, comma in readings) > 0
    chosen = (
        comma if point is None or (commas and comma is not None) else point for point, comma in readings
    )
    return frozenset(number for number in chosen if number is not None)


def _read(style: re.Pattern[str], mark: str, sign: str, digits: str) -> Decimal | None:
    if not style.fullmatch(digits):
        return None
    return Decimal(sign + re.sub(rf"[^\d{mark}]", "", digits).replace(mark, "."))
