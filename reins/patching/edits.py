"""What a reply asks to have changed, in whichever form it was written."""

from dataclasses import dataclass, field
from typing import Any, Literal

from reins.core.verdict import Fact

Sign = Literal[" ", "-", "+"]


class PatchError(Exception):
    """A patch cannot be read or applied. Its facts say where."""

    def __init__(self, where: str, expected: Any, actual: Any) -> None:
        super().__init__(f"{where}: expected {expected}")
        self.fact = Fact(where, expected, actual)


@dataclass
class Hunk:
    """Lines to keep, remove and add, each with its line break. `start` is where it claims to begin."""

    lines: list[tuple[Sign, str]]
    start: int | None = None

    @property
    def old(self) -> list[str]:
        return [text for sign, text in self.lines if sign != "+"]


@dataclass
class FileEdit:
    """What is to happen to one file. With no `path`, it is the item's own."""

    path: str | None
    hunks: list[Hunk] = field(default_factory=list)
    moved_from: str | None = None
    creates: bool = False
    deletes: bool = False
    mode: str | None = None
    whole: str | None = None  # all of its new text, in place of hunks


def lines_of(text: str) -> list[str]:
    """Lines as git counts them, each with its break. `str.splitlines` would also break at a form feed."""
    *lines, last = text.split("\n")
    return [f"{line}\n" for line in lines] + ([last] if last else [])
