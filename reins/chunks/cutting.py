"""Where a long item is cut, and what each of its chunks holds."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from reins.chunks.headers import Headers
from reins.core.chunk import Chunk
from reins.core.document import TEXT, Document, Span
from reins.core.records import Item

BYTES_PER_TOKEN = 3  # on the low side, so that a chunk is seldom refused
LEAST_FILL = 0.3  # of a chunk, before a break is worth taking

# Best first, after a new page: a paragraph, a row, a line, a sentence, a word.
_BREAKS = tuple(
    map(
        re.compile,
        (r"\n\s*\n|\f", r"\n(?=[^\n]*\t)", r"\n", r"[.!?][\"')\]]*\s+|[。！？]", r"(?<!\d)\s+", r"\s+"),
    )
)


def size_of(text: str) -> int:
    """In bytes, which go with tokens more closely than characters do."""
    return len(text.encode(errors="replace"))


class Cutter(ABC):
    """Cuts one item. Positions run from 0 to `length`."""

    length: int

    def __init__(self, whole: Item, column: str | None) -> None:
        self.column = column
        self._whole = whole
        self._text: str = whole.values[column] if column else ""
        self._document = whole.document if column == TEXT else None
        self._pages = self._document.pages if self._document else ()

    @staticmethod
    def of(whole: Item, column: str | None) -> "Cutter":
        return (ByPages if whole.pictures else ByText)(whole, column)

    @abstractmethod
    def chunk(self, start: int, end: int) -> Chunk:
        """A stretch as the Log describes it."""

    @abstractmethod
    def _characters(self, start: int, end: int) -> Span:
        """Where a stretch is in the text."""

    @abstractmethod
    def _end(self, start: int, end: int, size: int) -> int:
        """Where the first chunk of a stretch ends."""

    def size(self, start: int, end: int) -> int:
        """What a stretch adds to a request, in bytes."""
        return size_of(self._text[slice(*self._characters(start, end))])

    def spans(self, start: int, end: int, size: int) -> Iterator[Span]:
        """Chunks of at most about this size, which cover the stretch with no gap and no overlap."""
        while start < end:
            yield start, (start := self._end(start, end, size))

    def is_in(self, child: Item) -> bool:
        """Whether a child has the text that it is said to."""
        assert child.chunk
        start, end = self._characters(child.chunk.start, child.chunk.end)
        return not self.column or str(child.values[self.column]).endswith(self._text[start:end])

    def text_and_header(self, child: Item) -> tuple[str, str]:
        """A child's own stretch of the text, and the header that was put before it."""
        assert child.chunk
        text = self._text[slice(*self._characters(child.chunk.start, child.chunk.end))]
        return text, child.values[self.column].removesuffix(text) if self.column else ""

    def child(self, start: int, end: int) -> Item:
        """An item, as yet with no key, that holds a stretch under the header of any table it begins in."""
        chunk, (start, end) = self.chunk(start, end), self._characters(start, end)
        whole, header = self._whole, self._headers.at(start)
        values = whole.values | ({self.column: header + self._text[start:end]} if self.column else {})
        document = self._document and self._excerpt(self._document, start, end, len(header) - start)
        place = ", ".join(filter(None, [whole.place, chunk.place]))
        return replace(whole, values=values, place=place, document=document, parent=whole.key, chunk=chunk)

    def _excerpt(self, document: Document, start: int, end: int, shift: int) -> Document:
        """What a check needs to find a value that is wrapped over several lines."""
        runs = self._wrapped[bisect_left(self._wrapped, ((start,),)) : bisect_left(self._wrapped, ((end,),))]
        wrapped = (tuple((a + shift, b + shift) for a, b in run if b <= end) for run in runs)
        return Document(document.name, document.kind, wrapped=tuple(filter(None, wrapped)))

    @cached_property
    def _headers(self) -> Headers:
        return Headers(self._text, printed=bool(self._document and self._document.kind in ("pdf", "image")))

    @cached_property
    def _wrapped(self) -> list[tuple[Span, ...]]:
        return sorted(self._document.wrapped) if self._document else []


class ByText(Cutter):
    """Cuts a column's text at the best break that leaves each chunk well filled."""

    def __init__(self, whole: Item, column: str | None) -> None:
        super().__init__(whole, column)
        self.length = len(self._text)

    def chunk(self, start: int, end: int) -> Chunk:
        first, last = (bisect_right(self._pages, at) for at in (start, end - 1))
        return Chunk(self.column, start, end, (first, last) if first else None)

    def _characters(self, start: int, end: int) -> Span:
        return start, end

    def _end(self, start: int, end: int, size: int) -> int:
        most = max(size - size_of(self._headers.at(start)), size // 2)
        fitting = self._text[start : start + most].encode(errors="replace")[:most].decode(errors="ignore")
        if (latest := start + len(fitting)) >= end:
            return end
        earliest = start + int(LEAST_FILL * len(fitting))
        if (page := bisect_right(self._pages, latest)) and self._pages[page - 1] > earliest:
            return self._pages[page - 1]
        for pattern in _BREAKS:
            if breaks := [found.end() for found in pattern.finditer(self._text, earliest, latest)]:
                return breaks[-1]
        return latest


class ByPages(Cutter):
    """Cuts an item that is shown as pictures. A page's picture and its text stay together."""

    def __init__(self, whole: Item, column: str | None) -> None:
        super().__init__(whole, TEXT if whole.document and whole.document.pages else None)
        self._pictures = sorted(whole.pictures or (), key=lambda picture: picture.page)
        self._numbers = [picture.page for picture in self._pictures]
        self.length = max(len(self._pages), *self._numbers)

    def size(self, start: int, end: int) -> int:
        tokens = sum(picture.tokens for picture in self._pictures[self._shown(start, end)])
        return super().size(start, end) + tokens * BYTES_PER_TOKEN

    def chunk(self, start: int, end: int) -> Chunk:
        return Chunk(self.column, start, end, (start + 1, end))

    def child(self, start: int, end: int) -> Item:
        return replace(super().child(start, end), pictures=tuple(self._pictures[self._shown(start, end)]))

    def _characters(self, start: int, end: int) -> Span:
        return self._offset(start), self._offset(end)

    def _end(self, start: int, end: int, size: int) -> int:
        last, filled = start + 1, self.size(start, start + 1)
        while last < end and (filled := filled + self.size(last, last + 1)) <= size:
            last += 1
        return last

    def _shown(self, start: int, end: int) -> slice:
        return slice(bisect_right(self._numbers, start), bisect_right(self._numbers, end))

    def _offset(self, pages: int) -> int:
        """Where the text is, after so many pages."""
        return 0 if not pages else self._pages[pages] if pages < len(self._pages) else len(self._text)
