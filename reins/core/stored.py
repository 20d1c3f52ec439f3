"""A request as the Log holds it: whole, yet with nothing large written twice."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from reins.core.generation import Message
from reins.core.picture import Picture

LONG_VALUE = 200  # characters; a shorter value of an item is simply written again
LONG_TEXT = 8192  # characters; any other text this long is kept beside the Log


class Reference(Struct, frozen=True, omit_defaults=True, gc=False):
    """Stands for what is stored elsewhere: a text in a column of the item or in a blob, or a picture."""

    column: str | None = None
    blob: str | None = None
    picture: Picture | None = None


class StoredMessage(Struct, frozen=True, gc=False):
    """A Message whose long texts are references."""

    role: Literal["system", "user", "assistant", "tool"]
    parts: tuple[str | Reference, ...]


class StoredRequest(Struct, frozen=True, omit_defaults=True, gc=False):
    """A Request. Its schema and opening messages are in the Prefix record that `prefix` names."""

    prefix: str | None
    messages: tuple[StoredMessage, ...]
    max_tokens: int | None = None
    temperature: float = 0.0
    seed: int | None = None
    confidence_in: tuple[str, ...] | None = None
    without: tuple[str, ...] = ()


def stored(message: Message, values: Mapping[str, Any], keep: Callable[[str], str]) -> StoredMessage:
    """`values` are the item's. `keep` stores a blob, and gives its hash."""
    parts: list[str | Reference] = []
    for part in message.parts:  # an agent's steps are left out, since they are in its reply
        if isinstance(part, str):
            parts += _pieces(part, values, keep)
        elif isinstance(part, Picture):
            parts.append(Reference(picture=replace(part, data=b"")))
    return StoredMessage(message.role, tuple(parts))


def _pieces(text: str, values: Mapping[str, Any], keep: Callable[[str], str]) -> list[str | Reference]:
    if len(text) < LONG_VALUE:
        return [text] if text else []
    for column, value in values.items():
        if isinstance(value, str) and len(value) >= LONG_VALUE and len(around := text.split(value)) > 1:
            pieces = _pieces(around[0], values, keep)
            for rest in around[1:]:
                pieces += Reference(column), *_pieces(rest, values, keep)
            return pieces
    return [text] if len(text) < LONG_TEXT else [Reference(blob=keep(text))]


def restored(message: StoredMessage, values: Mapping[str, Any], fetch: Callable[[str], str]) -> Message:
    """The message as it was sent, but for its pictures' data. `fetch` gives the blob of a hash."""

    def whole(part: str | Reference) -> str | Picture:
        if isinstance(part, str):
            return part
        return part.picture or (fetch(part.blob) if part.blob else values[part.column or ""])

    return Message(message.role, tuple(map(whole, message.parts)))
