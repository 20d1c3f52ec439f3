"""Items as data inside the page: compressed blocks, which the browser unpacks only when they are opened.

Base64 has no character that means anything in HTML, so no text in a block can become markup.
"""

import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import Any

from reins.core.codec import dumps
from reins.core.result import Story
from reins.core.verdict import State
from reins.report.story import chapters
from reins.tables.table import as_text, brief

BLOCK = 200  # items
LONGEST_TEXT = 20_000
# A page must stay small enough to open. Past this many bytes, only items that did not pass keep their turns;
# past twice as many, none does.
ROOM_FOR_TURNS = 20_000_000


def packed(stories: Iterable[Story], room: int = ROOM_FOR_TURNS) -> Iterator[tuple[str, str]]:
    """For each block of items, their rows in the table and their turns."""
    rows: list[Any] = []
    turns: list[Any] = []
    used = 0
    for story in stories:
        rows.append(_row(story))
        kept = used < (room if rows[-1][1] is State.PASS else 2 * room)
        turns.append(_turns(story) if kept else None)
        if len(rows) == BLOCK:
            block = _pack(turns)
            yield _pack(rows), block
            rows, turns, used = [], [], used + len(block)
    if rows:
        yield _pack(rows), _pack(turns)


def _row(story: Story) -> tuple[Any, ...]:
    item, result = story.item, story.result
    texts = [as_text(value)[:200] for value in item.values.values() if value not in (item.key, "", None)]
    answer = result.answer
    if isinstance(answer, dict) and len(answer) == 1:
        [answer] = answer.values()
    outcome = brief(answer) if result.state is State.PASS else result.cause or ""
    decided = f"{story.decision.decision}ed" if story.decision else ""
    return (
        item.key,
        result.state,
        brief(" · ".join(texts)),
        outcome,
        len(story.attempts),
        result.backend or "",
        decided,
    )


def _turns(story: Story) -> list[Any]:
    return [
        (title, detail, tone, [(label, _clipped(text)) for label, text in blocks])
        for title, detail, tone, blocks in chapters(story)
    ]


def _clipped(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    return (
        f"{text[:LONGEST_TEXT]}\n[{len(text) - LONGEST_TEXT:,} more characters: `reins show` prints them all]"
    )


def _pack(value: Any) -> str:
    return b64encode(zlib.compress(dumps(value), 3)).decode()
