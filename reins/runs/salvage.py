"""Copying what is whole in a damaged Log into a new folder."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reins.core.events import (
    FORMAT,
    Attempt,
    Charge,
    Decision,
    Edit,
    Event,
    Header,
    Item,
    Lease,
    Scanned,
    Source,
    Text,
)
from reins.core.verdict import State
from reins.errors import ReinsError
from reins.log.file import LogFile, create, decode, encode, intact
from reins.log.run import Run
from reins.runs.binding import load, placed
from reins.runs.folder import holds_run, require_room

_OPENING = re.compile(rb'\{"type":"([a-z]{1,20})"(?:,"key":"([^"\\]{1,200})")?')


class Loss(Struct, frozen=True):
    line: int
    reason: str


class Salvage(Struct):
    records: int = 0
    dropped: list[Loss] = []


def salvage(old: Path, new: Path, quest: str | None = None) -> Salvage:
    """`quest` is needed only when the header is lost."""
    if holds_run(new):
        raise ReinsError(f"{new} holds a run already. Choose another folder with --out.")
    require_room(new)
    result = Salvage()
    with closing(LogFile(old)) as file:
        header = _header(file, new, quest)
        events = (
            replace(event, quest=_moved(event.quest, old, new)) if isinstance(event, Edit) else event
            for event in _whole(file, result)
        )
        create(new, header, _with_scans_closed(events))
    with Run(new):  # which builds the derived files
        return result


def _header(file: LogFile, new: Path, quest: str | None) -> Header:
    old = file.path.parent
    try:
        encode(header := file.header())
    except ReinsError:
        if not quest:
            raise ReinsError(
                f"The header of {file.path} is lost. Name the run's quest with --quest."
            ) from None
        return Header(FORMAT, time.time(), placed(load(quest).source, new))
    parent = header.parent and os.path.relpath(old / header.parent, new)
    return replace(header, quest=_moved(header.quest, old, new), parent=parent)


def _moved(source: Source, old: Path, new: Path) -> Source:
    relative = source.relative and os.path.relpath(old.resolve() / source.relative, new.resolve())
    return replace(source, relative=relative)


def _whole(file: LogFile, result: Salvage) -> Iterator[Event]:
    states: dict[str, State] = {}
    texts: set[str | None] = {None}
    for number, (_, line) in enumerate(file.lines(), 1):
        event = _parsed(line)
        if objection := _objection(event, states) if event else _guess(line):
            result.dropped.append(Loss(number, objection))
            if isinstance(event, Attempt) and event.backend and (event.cost or event.reserved):
                yield Charge(event.at, event.backend, event.cost, event.reserved)  # it was paid for
            continue
        result.records += 1
        if isinstance(event, Item | Attempt):
            states[event.key] = event.state if isinstance(event, Attempt) else State.TODO
        if isinstance(event, Text):
            texts.add(event.id)
        if isinstance(event, Attempt) and event.system not in texts:
            yield replace(event, system=None)
        elif event and not isinstance(event, Header):
            yield event


def _parsed(line: bytes) -> Event | None:
    """None also for a record that the new Log could not hold."""
    try:
        encode(event := decode(line))
    except (ValueError, RecursionError, ReinsError):
        return None
    return event if intact(line) else None


def _guess(line: bytes) -> str:
    if not (opening := _OPENING.match(line)):
        return "it is damaged"
    kind, key = (part.decode(errors="replace") for part in opening.groups(b""))
    return f"it is damaged; its type was {kind}" + (f", and its key {key!r}" if key else "")


def _objection(event: Event, states: dict[str, State]) -> str | None:
    if isinstance(event, Item) and event.key in states:
        return f"it repeats the item {event.key!r}"
    if not isinstance(event, Attempt | Lease | Decision):
        return None
    if not (state := states.get(event.key)):
        return f"its item, {event.key!r}, was lost"
    if isinstance(event, Attempt) and state is not (State.TODO if event.locks else event.state):
        return f"it does not follow from what is left of {event.key!r}"
    if isinstance(event, Decision) and state is State.TODO:
        return f"the verdict on {event.key!r} was lost"
    return None


def _with_scans_closed(events: Iterable[Event]) -> Iterator[Event]:
    """A scan may have lost items, or its closing record."""
    items = 0
    for event in events:
        if isinstance(event, Scanned) or (items and not isinstance(event, Item)):
            yield Scanned(items)
        items = items + 1 if isinstance(event, Item) else 0
        if not isinstance(event, Scanned):
            yield event
    if items:
        yield Scanned(items)
