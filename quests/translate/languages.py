"""What the gate knows about a language: its name, its script, its plural forms, and how it looks."""

from functools import cache
from typing import Any

import regex
from babel import Locale, UnknownLocaleError
from babel.core import get_global, parse_locale

COUNTS = (*range(200), 1000, 1_000_000)  # enough to meet each plural form of any language
_SCRIPTS = {"Hans": "Han", "Hant": "Han", "Jpan": "Han Hiragana Katakana", "Kore": "Hangul"}
_IDENTIFIER_NAMES = {"nb": "no", "fil": "tl"}
_UNLIKELY = 0.1  # of the likeliest language's probability


@cache
def locale_of(tag: str) -> Locale | None:
    try:
        return Locale.parse(tag.strip().replace("-", "_").replace("@latin", "_Latn"))
    except (ValueError, UnknownLocaleError):
        return None


def plural_categories(locale: Locale) -> dict[str, list[int]]:
    """CLDR's categories in their usual order, each with the counts that take it."""
    counts: dict[str, list[int]] = {name: [] for name in ("zero", "one", "two", "few", "many", "other")}
    for count in COUNTS:
        counts[locale.plural_form(count)].append(count)
    return {name: taken for name, taken in counts.items() if taken or name == "other"}


def in_script(word: str, locale: Locale) -> bool:
    likely = get_global("likely_subtags").get(locale.language, "en_Latn_US")
    script = locale.script or parse_locale(likely)[2] or "Latn"
    letters = "".join(rf"\p{{scx={name}}}" for name in _SCRIPTS.get(script, script).split())
    return bool(regex.search(f"[{letters}]", word))


def likelier_language(text: str, locale: Locale) -> str | None:
    """The code of a language that the text resembles far more than this one, if there is one."""
    ranked = _identifier().rank(text)
    likeliest, probability = ranked[0]
    own = dict(ranked).get(_IDENTIFIER_NAMES.get(locale.language, locale.language))
    return str(likeliest) if own is not None and own < _UNLIKELY * probability else None


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
