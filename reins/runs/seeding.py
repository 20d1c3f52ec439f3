"""Adding items to a run: all of them or none, and none until the whole input has been read and found good."""

import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from reins.core.events import Item, Scan, Scanned
from reins.errors import ReinsError
from reins.gate.quest import Quest
from reins.leash import fault
from reins.log.file import decode, encode, unwritable
from reins.log.run import Run
from reins.tables.read import Reading, fingerprint, items_from, read_items

_BLOCK = 1 << 20


class Added(NamedTuple):
    new: int
    known: int


def items_for(quest: Quest, inputs: Sequence[str], reading: Reading) -> Iterator[Item] | None:
    """From the quest's own seeding, else from the inputs as tables. None when there is neither."""
    try:
        rows = quest.seeder(list(inputs)) if quest.seeder else None
    except Exception as error:
        raise fault(error) from error
    if rows is not None:
        return items_from(_guarded(rows), "the quest's", reading, quest.columns, quest.optional_columns)
    return read_items(inputs, reading, quest.columns, quest.optional_columns) if inputs else None


def _guarded(rows: Iterable[object]) -> Iterator[object]:
    try:
        yield from rows
    except Exception as error:
        raise fault(error) from error


class Staged:
    """Items that are known to be good, as the lines that the Log will get, in a file with no name."""

    def __init__(self, items: Iterable[Item]) -> None:
        self.known: set[int] = set()
        self._compared_with = 0
        offsets: dict[str, int] = {}
        size = 0
        try:
            self._spool = tempfile.TemporaryFile(buffering=_BLOCK)  # noqa: SIM115
            for item in items:
                if item.key in offsets:
                    _require_same(self._read(offsets[item.key]), item)
                    self._spool.seek(size)
                else:
                    offsets[item.key] = size
                    size += self._spool.write(encode(item))
            self._spool.flush()
        except OSError as error:
            raise unwritable(Path(tempfile.gettempdir(), "a scratch file"), error) from error
        self.count = len(offsets)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def compare(self, run: Run) -> None:
        """Note which items the run has already. Raises if it has another row under one of their keys."""
        if self._compared_with == run.summary.total:
            return
        run.verify_index()
        for number, item in enumerate(self._items()):
            if progress := run.find(item.key):
                _require_same(run.read(progress.offset, Item), item)
                self.known.add(number)
        self._compared_with = run.summary.total

    def add_to(self, run: Run, inputs: Sequence[str], command: str) -> Added:
        added_from = tuple(str(Path(name).absolute()) for name in inputs if name != "-")
        with run.lock:
            run.refresh()
            self.compare(run)  # again, if another scan got in first
            added = Added(self.count - len(self.known), len(self.known))
            if added.new or run.summary.unfinished_scan or not set(added_from) <= set(run.summary.inputs):
                run.record(Scan(time.time(), added_from, command))
                run.record_lines(self._blocks(added.new))
        self._spool.close()
        return added

    def new_items(self) -> Iterator[Item]:
        return (item for number, item in enumerate(self._items()) if number not in self.known)

    def _items(self) -> Iterator[Item]:
        self._spool.seek(0)
        return map(_item, self._spool)

    def _blocks(self, count: int) -> Iterator[bytes]:
        self._spool.seek(0)
        number = 0
        while lines := self._spool.readlines(_BLOCK):
            yield b"".join([line for n, line in enumerate(lines, number) if n not in self.known])
            number += len(lines)
        yield encode(Scanned(count))

    def _read(self, offset: int) -> Item:
        self._spool.seek(offset)
        return _item(self._spool.readline())


def _item(line: bytes) -> Item:
    item = decode(line)
    assert isinstance(item, Item)
    return item


def _require_same(first: Item, second: Item) -> None:
    if first.values != second.values and fingerprint(first.values) != fingerprint(second.values):
        earlier = f"{first.place} as it was scanned before" if first.place == second.place else first.place
        raise ReinsError(
            f"The key {second.key!r} is used for two different rows: {earlier}, and {second.place}. "
            "Give one of them another key, name another column with --key-column, or start afresh with --dir."
        )
