"""Numbers that are made of several parts: "two hundred and five", "3 mil millones", "1억 2천만"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from reins.matching.number_words import Lexicon, alternatives, east_asian, key_of
from reins.matching.text import joined

_MOST_PARTS = 40
_BETWEEN = re.compile(r"[ \n-]?")
_FIGURE = re.compile(r"(?:[0-9]{1,3}(?:[,.][0-9]{3})+|[0-9]{1,8})(?![0-9]|[.,:/-][0-9])")


@dataclass(frozen=True)
class Phrase:
    """A number, and where its text ends."""

    value: Decimal
    end: int
    parts: int = 1


@dataclass(frozen=True)
class _Sum:
    """A number being read: terms that are complete, each with its unit, and then what awaits a scale."""

    terms: tuple[tuple[Decimal, int], ...] = ()
    waiting: Decimal | None = None
    ceiling: Decimal = Decimal("Infinity")  # what is added next must be less than this

    @property
    def value(self) -> Decimal:
        return sum((term for term, _ in self.terms), self.waiting or Decimal(0))

    def plus(self, number: Decimal) -> "_Sum | None":
        if number >= self.ceiling or (not number and self.value):
            return None
        if number == Decimal("0.5") and self.terms and self.waiting is None:  # "a million and a half"
            return _Sum(self.terms, number * self.ceiling, Decimal(0))
        # Only a round number leaves room for another: "two hundred" for "five", and "five" for a half.
        unit = 10 ** (len(str(int(number))) - len(str(int(number)).rstrip("0"))) if number >= 1 else 0
        return _Sum(self.terms, (self.waiting or 0) + number, Decimal(unit))

    def times(self, scale: int) -> "_Sum | None":
        """A scale takes in the smaller terms before it, as in "two thousand five hundred million"."""
        kept = tuple(term for term in self.terms if term[1] > scale)
        taken = self.terms[len(kept) :]
        if self.waiting is not None and any(unit == scale for _, unit in taken):
            return None
        amount = _Sum(taken, self.waiting).value if taken or self.waiting is not None else Decimal(1)
        if kept and amount * scale >= kept[-1][1]:
            return None
        return _Sum((*kept, (amount * scale, scale)), None, Decimal(scale))


def scaled(text: str, amount: Decimal, scale: int, end: int, lexicon: Lexicon) -> Phrase:
    """The phrase that begins with an amount and its scale, which end at `end`."""
    so_far = _Sum(((amount * scale, scale),), None, Decimal(scale))
    return _read(text, end, lexicon, so_far, Phrase(so_far.value, end, 2)) or Phrase(so_far.value, end)


def scale_at(text: str, position: int, lexicon: Lexicon) -> tuple[int, int] | None:
    """The power of ten that a whole word here stands for, and where the word ends."""
    word = _words(lexicon).match(text, position)
    power = _keys(lexicon)[1].get(key_of(word[0])) if word else None
    return (power, word.end()) if word and power and _ends_a_word(text, word.end()) else None


def spelt(text: str, lexicon: Lexicon) -> Iterator[tuple[int, Phrase]]:
    """Each number that is written in words, with its start. The text is in lower case."""
    words, position = _words(lexicon), 0
    while found := words.search(text, position):
        start = found.start()
        begins = start == 0 or not joined(text[start - 1], text[start]) or _is_unspaced(text[start])
        phrase = _read(text, start, lexicon, _Sum(), None) if begins else None
        if phrase:
            yield start, phrase
        position = phrase.end if phrase else start + 1


def _read(text: str, position: int, lexicon: Lexicon, so_far: _Sum, best: Phrase | None) -> Phrase | None:
    """The longest phrase that ends where a word does."""
    settled = best  # the phrase without the numbers that await a scale
    for parts in range(best.parts + 1 if best else 1, _MOST_PARTS):
        part = _part(text, position, lexicon, so_far)
        if part is None:
            break
        position, number, scale = part
        grown = so_far.times(scale) if number is None else so_far.plus(number)
        if grown is None:
            # In "two million three million", the three is the start of the next number.
            return settled if number is None and so_far.waiting is not None and settled else best
        so_far = grown
        if _ends_a_word(text, position):
            best = Phrase(so_far.value, position, parts)
            settled = best if number is None else settled
    if best and (decimals := _decimals(text, best.end, lexicon)):
        with_decimals = _Sum(so_far.terms, (so_far.waiting or 0) + decimals.value, Decimal(0))
        longer = Phrase(with_decimals.value, decimals.end, best.parts + 1)
        return _read(text, decimals.end, lexicon, with_decimals, longer)
    return best


def _part(text: str, position: int, lexicon: Lexicon, so_far: _Sum) -> tuple[int, Decimal | None, int] | None:
    """The next part's end, and either its number or its scale."""
    begun = so_far != _Sum()
    start = _past(_BETWEEN, text, position) if begun else position
    if start > position and lexicon is east_asian() and not "가" <= text[position - 1] <= "힣":
        return None  # only Korean puts spaces inside a number
    for at in (_past(_joiner(lexicon), text, start), start) if begun else (start,):
        if word := _words(lexicon).match(text, at):
            key, (numbers, scales) = key_of(word[0]), _keys(lexicon)
            if key not in scales:
                return word.end(), numbers[key], 1
            if at == start or key in lexicon.alone:
                return word.end(), None, 10 ** scales[key]
        elif so_far.terms and so_far.waiting is None and (figure := _FIGURE.match(text, at)):
            number = Decimal(re.sub("[,.]", "", figure[0]))
            if _continues(text, figure.end(), number, lexicon, so_far):
                return figure.end(), number, 1
    return None


def _continues(text: str, end: int, number: Decimal, lexicon: Lexicon, so_far: _Sum) -> bool:
    """Whether a figure is more of the number, as in "3 bin 500", and not as in "3 million 5 years ago"."""
    word = _words(lexicon).match(text, _past(_BETWEEN, text, end))
    has_scale = word is not None and key_of(word[0]) in _keys(lexicon)[1]
    return has_scale or lexicon is east_asian() or number * 100 >= so_far.ceiling


def _decimals(text: str, position: int, lexicon: Lexicon) -> Phrase | None:
    """The fraction in "two point five" or "zwei Komma fünfundzwanzig"."""
    point = _point(lexicon).match(text, position)
    digits, end, numbers = "", point.end() if point else 0, _keys(lexicon)[0]
    while (
        point
        and len(digits) < _MOST_PARTS
        and (word := _words(lexicon).match(text, _past(_BETWEEN, text, end)))
    ):
        number = numbers.get(key_of(word[0]))
        if number is None or number % 1 or number > 99:
            break
        digits, end = digits + str(number), word.end()
    return Phrase(Decimal(f"0.{digits}"), end) if digits else None


def _ends_a_word(text: str, end: int) -> bool:
    if end == len(text) or _is_unspaced(text[end - 1]):
        return True
    if "가" <= text[end - 1] <= "힣":  # a counter or a particle follows a scale without a space
        return text[end - 1] in east_asian().scales or not "가" <= text[end] <= "힣" or text[end] == "원"
    return not joined(text[end - 1], text[end])


def _is_unspaced(character: str) -> bool:
    return character >= "\u3005" and not "가" <= character <= "힣"


def _past(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


@cache
def _words(lexicon: Lexicon) -> re.Pattern[str]:
    return re.compile(alternatives([*lexicon.numbers, *lexicon.scales]))


@cache
def _joiner(lexicon: Lexicon) -> re.Pattern[str]:
    return re.compile(rf"(?:{alternatives(lexicon.joiners)})[ \n-]?")


@cache
def _point(lexicon: Lexicon) -> re.Pattern[str]:
    return re.compile(rf" ?(?:{alternatives(lexicon.points)})")


@cache
def _keys(lexicon: Lexicon) -> tuple[dict[str, Decimal], dict[str, int]]:
    numbers = {key_of(word): number for word, number in lexicon.numbers.items()}
    return numbers, {key_of(word): power for word, power in lexicon.scales.items()}
