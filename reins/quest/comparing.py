"""When two answers agree: which of their values count, and in what spelling.

Free text is left out, since no two models word it alike. A label that was taken for free text would hide
a real disagreement, so a value is compared whenever there is a doubt.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import MAX_PREC, Context, Decimal
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from reins.core.codec import loads
from reins.gate.answer import Code
from reins.gate.data import Item, as_json, leaves, plain, text_of
from reins.gate.fields import described, is_under, joined, selected, types_of
from reins.matching.text import normalise

if TYPE_CHECKING:
    from reins.quest.definition import Quest


LABEL_WORDS = 8  # a text of more words is prose, unless it is copied from the item
LABEL_LENGTH = 80  # characters; a schema that asks for more asks for prose
SHORT = 60  # characters, above which a digest stands for the answer

_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:e[-+]\d{1,3})?", re.ASCII)
_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d)[t ]00:00(?::00(?:\.0+)?)?$")
_SAME = {"yes": "true", "no": "false"}
_WORD = re.compile(r"[\u0e00-\u0eff]{1,5}|[\u3040-\u9fff]{1,2}|[^\s\u0e00-\u0eff\u3040-\u9fff]+")
_CONCLUSION = re.compile(r"(?im)(?:^####|\banswer\**(?::| is:?)|\\boxed)[ *]*(.{1,80})\Z")
_PROSE_NAME = re.compile(
    r"(?i)^(?:reasons?|why)$|(?:reasoning|rationale|explanation|justification|summary|thoughts?|thinking)$"
    r"|^(?:analysis|comments?|critique)$"
)
_REASONING = re.compile(r"(?i)reason|^why$|rationale|explanation|justification|thought|thinking|analysis")
_LABEL_DESCRIPTION = re.compile(r"(?i)\b(?:one of|one word|label|category|copied|verbatim)\b|\w ?\| ?\w")
_ORDER = re.compile(
    r"(?i)(?<![a-z])(?:rank|sort|arrang|reorder|ordered|ordering|chronolog|sequence|steps|priorit|top.?\d"
    r"|in (?:\w+ )?order|order of|(?:most|least|best)\b.{0,30}\b(?:first|to)\b)"
)


def normalised(value: Any) -> str:
    """One spelling for values that agree, whether they come as JSON data or as the text of a CSV cell.

    Case, spacing and a final full stop do not count. 5, 5.0 and "5" agree, as do null, "" and [].
    """
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            value = loads(value)
    match value := plain(value):
        case dict():
            return _object({key: normalised(inner) for key, inner in value.items()})
        case list():
            return _list(value, [normalised(inner) for inner in value], ordered=None)
    return _scalar(value)


def digest(answer: Any) -> str:
    """The same for two whole answers, free text included, that differ only in their spelling."""
    return blake2b(normalised(answer).encode(errors="surrogatepass"), digest_size=12).hexdigest()


def _scalar(value: Any) -> str:
    text = "" if value is None else normalise(text_of(value)).casefold()
    text = text.rstrip(".。") or text
    if type(value) in (int, float, Decimal) or _NUMBER.fullmatch(text):
        number = Decimal(text if isinstance(value, str) else str(value)).normalize(Context(prec=MAX_PREC))
        return format(number or Decimal(0), "f" if abs(number.adjusted()) < SHORT else "e")
    return _SAME.get(text) or _MIDNIGHT.sub("", text)


def _object(parts: Mapping[str, str]) -> str:
    given = {key: parts[key] for key in sorted(parts) if parts[key]}
    return as_json(given) if given else ""


def _list(values: list[Any], parts: list[str], ordered: bool | None) -> str:
    if not parts:
        return ""
    if ordered is None:  # numbers, and labels that repeat, have a position: a box, or a tag for each word
        repeats = len(set(parts)) < len(parts) and isinstance(values[0], str)
        ordered = repeats or not all(isinstance(value, str | dict) for value in values)
    return as_json(parts if ordered else sorted(parts))


class Comparison:
    """What is compared in one quest's answers."""

    def __init__(self, quest: "Quest") -> None:
        self._quest = quest
        self._parts = described(quest.schema or {})
        self._exact = {*quest.exact_fields, *(quest.compare or ())}
        self.free = {name for name in self._parts if self._is_free_text(name)}
        self.fields = self._compared_fields()

    def comparable(self, item: Item, answer: Any) -> str:
        if self.fields is None:
            return ""
        if self.fields and isinstance(answer, dict):
            answer = {name: answer.get(name) for name in self.fields}
        if (text := self._canonical(answer, "", item)) is None:
            return ""
        text = text or "null"  # an empty answer does not agree with one that is all prose
        if len(text) <= SHORT and text.isprintable():
            return text
        return blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()

    @property
    def has_one_right_value(self) -> bool:
        """Whether two answers that disagree cannot both be right, unlike two slogans or two questions.

        It is so if the quest names what to compare, or the answer is all choices and copied values, or it
        gives its reasoning, which makes the rest a conclusion.
        """
        if self.fields is None or self._quest.compare:
            return self.fields is not None
        names = self._keys("") or [""]
        is_reasoned = any(_REASONING.search(name) for name in names if name in self.free)
        is_reasoned |= self._quest.asks_for_working
        return is_reasoned or all(self._is_exact(name) or self._is_flag(name) for name in names)

    @property
    def only(self) -> tuple[str, ...]:
        """The fields that are compared, if the answer has others too."""
        return self.fields if self.fields and {*self._keys("")} - {*self.fields} else ()

    @property
    def skips_prose(self) -> bool:
        """Whether a field that is compared may hold a text that is taken for free text."""
        names = (name for name in self._parts if not self.fields or name.partition(".")[0] in self.fields)
        texts = (name for name in names if any(map(_may_hold_text, self._parts[name])))
        return not all(map(self._is_exact, texts if self._quest.schema else [""]))

    def _is_flag(self, name: str) -> bool:
        return any("boolean" in types_of(part) for part in self._parts.get(name, []))

    def _compared_fields(self) -> tuple[str, ...] | None:
        quest = self._quest
        if quest.compare is not None or quest.proven:
            return quest.compare or None
        if isinstance(quest.form, Code) or "" in self.free:
            return None
        return tuple(name for name in self._keys("") if name not in self.free) or (
            None if self._keys("") else ()
        )

    def _keys(self, name: str) -> list[str]:
        """The keys of the object under a name. A whole answer that is a list has none of its own."""
        parts = self._parts.get(name, [])
        if not name and any("items" in part for part in parts):
            return []
        return list(dict.fromkeys(key for part in parts for key in part.get("properties", ())))

    def _is_exact(self, name: str) -> bool:
        parts = self._parts.get(name, [])
        return any(is_under(name, field) for field in self._exact) or any(
            part.keys() & {"enum", "const", "format"} for part in parts
        )

    def _is_free_text(self, name: str) -> bool:
        """Whether a field is known to hold prose. Where that is not known, each value is judged by itself."""
        parts = self._parts[name]
        kinds = {kind for part in parts for kind in types_of(part)} - {"null", "array"}
        if self._is_exact(name) or (kinds != {"string"} and self._quest.schema is not None):
            return False
        if any(part.get("minLength", 0) > LABEL_LENGTH for part in parts):
            return True
        known = list(self._examples(name))
        if known and all(_is_label(text, words=2) for _, text in known):
            return False
        if not _PROSE_NAME.search(name.rpartition(".")[2]):
            return bool(known) and all(
                self._text(text, item) is None and _is_long(text) for item, text in known
            )
        alone = self._keys("") == [name] == ["reason"]  # there is nothing that it could be the reason for
        return not alone and not any(
            "pattern" in part or _LABEL_DESCRIPTION.search(part.get("description", "")) for part in parts
        )

    def _examples(self, name: str) -> Iterator[tuple[Item, str]]:
        """The texts that the quest's examples give for a field. A decoder's examples are whole replies."""
        for example in () if self._quest.decoder else self._quest.examples:
            for _, field in selected(plain(example.answer), name):
                yield from (
                    (example.item, text) for _, text in leaves(field) if text and isinstance(text, str)
                )

    def _canonical(self, value: Any, name: str, item: Item) -> str | None:
        """None for free text."""
        if name in self.free:
            return None
        match value:
            case dict():
                inside = {
                    key: self._canonical(inner, joined(name, key), item) for key, inner in value.items()
                }
                if {*inside.values()} == {None}:
                    return None
                # That a text is given at all counts, where null was the other choice.
                return _object({key: self._or_prose(text, joined(name, key)) for key, text in inside.items()})
            case list():
                parts = [text for inner in value if (text := self._canonical(inner, name, item)) is not None]
                return None if value and not parts else _list(value, parts, self._is_ordered(name, item))
            case str() if not self._is_exact(name):
                return self._text(value, item)
            case str() if any("enum" in part for part in self._parts.get(name, [])):
                return normalise(value).casefold()  # the choices 3.1 and 3.10 are not one number
        return _scalar(value)

    def _or_prose(self, text: str | None, name: str) -> str:
        return text if text is not None else "" if name in self.free else "\N{HORIZONTAL ELLIPSIS}"

    def _text(self, text: str, item: Item) -> str | None:
        """A label or a span as it is; of a text that works towards "Answer: 42", the 42; else None."""
        if conclusion := _CONCLUSION.search(text := text.strip()):
            return _scalar(conclusion[1].strip("{}$* ."))
        spelt = _scalar(text)
        sources = (normalise(each).casefold() for _, each in leaves(dict(item)) if isinstance(each, str))
        is_value = _is_label(text) or _is_name(text) or any(spelt in source for source in sources)
        return spelt if is_value else None

    def _is_ordered(self, name: str, item: Item) -> bool | None:
        """Whether the order of a list counts. None if neither the schema nor the prompt says."""
        quest, parts = self._quest, self._parts.get(name, [])
        said = [name, *(part.get("description", "") for part in parts), quest.wording]
        if not quest.template:
            said.append(quest.task(item))
        fixed = any(
            "prefixItems" in part or part.get("minItems", 0) == part.get("maxItems") for part in parts
        )
        if fixed or any(map(_ORDER.search, said)):
            return True
        return False if any(part.get("uniqueItems") for part in parts) else None


def _may_hold_text(schema: dict[str, Any]) -> bool:
    """It may also be an object whose keys the schema does not list."""
    types = types_of(schema)
    return "string" in types or ("object" in types and not schema.get("properties"))


def _is_label(text: str, words: int = LABEL_WORDS) -> bool:
    count = len(_WORD.findall(text))
    is_sentence = count > LABEL_WORDS // 2 and text.rstrip().endswith((".", "!", "?", "。"))
    return count <= words and not is_sentence


def _is_name(text: str) -> bool:
    """As an address or a title is: short, and most of its words begin with a capital or a digit."""
    words = text.split()
    named = sum(word[0].isupper() or word[0].isdigit() for word in words)
    return 3 * named > 2 * len(words) > 2 and len(text) <= 2 * LABEL_LENGTH


def _is_long(text: str) -> bool:
    return len(_WORD.findall(text)) > LABEL_WORDS
