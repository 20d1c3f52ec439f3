"""Copying what is whole in a damaged Log into a new folder."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reins.core.events import Attempt, Decision, Edit, Event, Header, Item, Lease, Scanned
from reins.core.verdict import State
from reins.errors import LogDamagedError, ReinsError
from reins.log.file import LogFile, create, encode
from reins.log.run import Run
from reins.runs.binding import placed
from reins.runs.folder import holds_run


class Salvage(Struct):
    records: int = 0
    dropped: list[tuple[int, str]] = []


def salvage(old: Path, new: Path) -> Salvage:
    if holds_run(new):
        raise ReinsError(f"{new} holds a run already. Choose another folder with --out.")
    result = Salvage()
    with closing(LogFile(old)) as file:
        header = file.read(0)
        assert isinstance(header, Header)
        parent = header.parent and os.path.relpath(old / header.parent, new)
        create(new, replace(header, quest=placed(header.quest, new), parent=parent))
        with Run(new) as run:
            run.record_lines(map(encode, _whole(file, new, result)))
    return result


def _whole(file: LogFile, new: Path, result: Salvage) -> Iterator[Event]:
    states: dict[str, State] = {}
    unclosed = 0  # items since the last record of another kind
    for number, (offset, line) in enumerate(file.lines(), 1):
        try:
            event = file.parse(line, offset)
        except LogDamagedError:
            result.dropped.append((number, "it is damaged"))
            continue
        if objection := _objection(event, states):
            result.dropped.append((number, objection))
            continue
        result.records += 1
        if unclosed and not isinstance(event, Item | Scanned):
            yield Scanned(unclosed)
        unclosed = unclosed + 1 if isinstance(event, Item) else 0
        if isinstance(event, Item | Attempt):
            states[event.key] = event.state if isinstance(event, Attempt) else State.TODO
        if not isinstance(event, Header):
            yield replace(event, quest=placed(event.quest, new)) if isinstance(event, Edit) else event
    if unclosed:
        yield Scanned(unclosed)


def _objection(event: Event, states: dict[str, State]) -> str | None:
    if isinstance(event, Item) and event.key in states:
        return f"it repeats the item {event.key!r}"
    if not isinstance(event, Attempt | Lease | Decision):
        return None
    if not (state := states.get(event.key)):
        return f"its item, {event.key!r}, was lost"
    if isinstance(event, Attempt):
        before = State.TODO if event.locks else event.state
        return None if state is before else f"it does not follow from what is left of {event.key!r}"
    return (
        f"the verdict on {event.key!r} was lost"
        if isinstance(event, Decision) and state is State.TODO
        else None
    )
