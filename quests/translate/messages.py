"""A message to translate, whichever kind of catalog it came from."""

from dataclasses import dataclass, field
from pathlib import Path

from babel import Locale

from reins import ReinsError

from .languages import locale_of


@dataclass(frozen=True)
class Message:
    entry: str  # finds it in its catalog
    text: str
    plural: str = ""
    counts: list[list[int]] = field(default_factory=list)  # for each plural form, some counts that take it
    note: str = ""
    formatted: bool = False  # the catalog says that a formatter will read it


@dataclass(frozen=True)
class Translation:
    """With the source that it translates, so that it is dropped if the catalog has moved on since."""

    text: str
    plural: str
    forms: list[str]
    finished: bool

    def fits(self, message: Message) -> bool:
        same_source = (self.text, self.plural) == (message.text, message.plural)
        return same_source and len(self.forms) == max(len(message.counts), 1)


def language_of(path: Path, *tags: str) -> Locale:
    """The first of these that names a language."""
    if locale := next(filter(None, map(locale_of, tags)), None):
        return locale
    raise ReinsError(f"{path} does not say what language it is in. Name it for one, such as de{path.suffix}.")
