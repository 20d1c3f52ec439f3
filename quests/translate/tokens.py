"""The parts of a message that a translation must carry over unchanged, and the prose that is left."""

from collections import Counter
from decimal import Decimal

import regex
from babel import Locale
from babel.numbers import NumberFormatError, parse_decimal

# No space flag, or "100% sure" would hold the placeholder "% s".
_PRINTF = r"%(?:\([^()]+\)|\d+\$)?[-+#0']*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh?|ll?|[zjtL])?[a-zA-Z@]"
_PLACEHOLDER = regex.compile(
    rf"%%|{_PRINTF}|%\d+|\{{\{{[^{{}}]*\}}\}}|[$%]?\{{[^{{}}]*\}}|\$t\([^()]*\)|\$[A-Za-z_]\w*\$?"
)
_TAG = regex.compile(r"""<(/?)([\w:-]+)(?:"[^"<>]*"|'[^'<>]*'|[^<>"'])*?(/?)>""")
_ADDRESS = r"""https?://[^\s<>"')\P{ASCII}]*[^\s<>"').,;:!?\P{ASCII}]|(?a:(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+)"""
_MARKUP = regex.compile(rf"{_TAG.pattern}|&[lg]t;|`[^`]+`|\*\*|\]\([^()\s]*\)|{_ADDRESS}")
_SHOWN_ATTRIBUTE = regex.compile(r"""\b(alt|title|placeholder|aria-label)=(?:"[^"]*"|'[^']*')""")
_NUMBER = regex.compile(r"(?:(?<![\w)%.])[-−])?\d+(?:[.,'’٫٬]\d+|[ \u00a0\u202f]\d{3}(?!\d))*")
_WORD = regex.compile(r"\p{Latin}[\p{Latin}\p{M}]*|[\p{L}--\p{Latin}][[\p{L}\p{M}]--\p{Latin}]*", regex.V1)


def placeholders(text: str) -> list[str]:
    """In an order that only the ones which are filled by position can change."""
    found = [token for token in _PLACEHOLDER.findall(text) if token != "%%"]
    by_position = [token for token in found if regex.fullmatch(r"%[^($]*[a-zA-Z@]|\{(?:[:!].*)?\}", token)]
    return by_position + sorted(set(found) - set(by_position))


def strays(text: str) -> Counter[str]:
    """Characters outside any placeholder or tag that would break a formatter or a page."""
    return Counter(regex.findall(r"[%{}<>]", _PLACEHOLDER.sub("", _TAG.sub("", text))))


def markup(text: str) -> list[str]:
    """Tags, links, addresses and code. Attributes that people read may be translated."""
    return sorted(_SHOWN_ATTRIBUTE.sub(r'\1="…"', match[0]) for match in _MARKUP.finditer(text))


def nests(text: str) -> bool:
    """Whether every closing tag closes the tag that was opened last."""
    tags = _TAG.findall(text)
    closed = {name for closing, name, _ in tags if closing}
    opened: list[str] = []
    for closing, name, empty in tags:
        if closing and (not opened or opened.pop() != name):
            return False
        if not closing and not empty and name in closed:
            opened.append(name)
    return not opened


def prose(text: str) -> str:
    return _PLACEHOLDER.sub(" ", _MARKUP.sub(" ", text))


def words(text: str) -> list[str]:
    return _WORD.findall(prose(text))


def numbers(text: str, locale: Locale) -> Counter[Decimal | str]:
    """By value where the locale can read them, so that 1,500.5 equals the German 1.500,5."""
    return Counter(_value(number, locale) for number in _NUMBER.findall(prose(text)))


def _value(number: str, locale: Locale) -> Decimal | str:
    written = regex.sub(r"\d", lambda digit: str(int(digit[0])), number).translate(
        str.maketrans("٫٬−", ".,-")
    )
    try:
        value = parse_decimal(regex.sub(r"[\s'’]", "", written), locale, strict=True)
    except NumberFormatError:
        # No quantity in this locale: a version, or a decimal left as the source has it.
        return Decimal(written) if regex.fullmatch(r"-?\d+\.\d*[1-9]", written) else written
    # Version 2.10 is not version 2.1.
    return str(value) if regex.fullmatch(r"\d+\.\d*0", str(value)) else value
