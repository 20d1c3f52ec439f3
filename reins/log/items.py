"""Every item's progress: the index, plus what has changed since it was last saved."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from reins.core.events import Attempt, Decision, Event, Item, Lease
from reins.core.progress import Progress, advance
from reins.core.verdict import State
from reins.log.file import LogFile
from reins.log.index import BadIndexError, Index, Mark
from reins.log.lock import WriteLock

T = TypeVar("T")

CACHED = 50_000  # items held in memory, at most


class Items:
    """The index may be ahead of this process, so applying a record twice changes nothing."""

    def __init__(self, file: LogFile, index: Index) -> None:
        self.index = index
        self._file = file
        self._known: dict[str, Progress] = {}
        self._changed: dict[str, Progress] = {}

    def get(self, key: str) -> Progress | None:
        return self._changed.get(key) or self._known.get(key) or self._ask(lambda index: index.get(key))

    def apply(self, event: Event, offset: int) -> None:
        if isinstance(event, Item):
            self._changed[event.key] = Progress(event.key, offset, offset)
        elif isinstance(event, Attempt | Lease | Decision):
            progress = self.get(event.key) or self._missing(event.key, offset)
            try:
                if offset > progress.seen:
                    self._changed[event.key] = advance(progress, event, offset)
            except ValueError as error:
                raise self._file.damaged(offset, str(error)) from None

    def spill(self) -> None:
        """Keep memory bounded during a long replay. Nothing is committed until `save`."""
        if len(self._changed) >= CACHED:
            self._store()

    def save(self, mark: Mark | None) -> None:
        def store_and_commit(index: Index) -> None:
            index.store(self._changed.values())
            index.commit(mark)

        self._ask(store_and_commit)
        self._stored()

    def _store(self) -> None:
        self._ask(lambda index: index.store(self._changed.values()))
        self._stored()

    def _stored(self) -> None:
        for key in self._changed:
            self._known.pop(key, None)
        self._changed.clear()

    def _missing(self, key: str, offset: int) -> Progress:
        raise self._file.damaged(offset, f"it is about {key!r}, and there is no such item")

    def _ask(self, question: Callable[[Index], T]) -> T:
        return question(self.index)


class HealingItems(Items):
    """Items whose index is built again, from the Log, whenever it turns out to be missing or wrong."""

    def __init__(self, file: LogFile, lock: WriteLock, path: Path, position: Callable[[], int]) -> None:
        super().__init__(file, Index(path))
        self._lock = lock
        self._path = path
        self._position = position

    def mark(self) -> Mark:
        return self._ask(self._trusted_mark)

    def verify(self, items: int) -> None:
        self._ask(lambda index: index.verify(items))

    def pages(self, after: int, size: int, only_open: bool) -> Iterator[Progress]:
        while page := self._ask(lambda index: index.page(after, size, only_open)):  # noqa: B023
            after = page[-1].offset
            if only_open:  # these are about to be asked for by key
                if len(self._known) >= CACHED:
                    self._known.clear()
                self._known.update((progress.key, progress) for progress in page)
            for stored in page:
                progress = self._changed.get(stored.key, stored)
                if progress.offset < self._position() and (progress.state is State.TODO or not only_open):
                    yield progress

    def _missing(self, key: str, offset: int) -> Progress:
        self._rebuild(self._path)
        return self.get(key) or super()._missing(key, offset)

    def _trusted_mark(self, index: Index) -> Mark:
        mark = index.mark()
        if mark.position and self._file.before(mark.position) != mark.checksum:
            raise BadIndexError
        return mark

    def _ask(self, question: Callable[[Index], T]) -> T:
        try:
            return question(self.index)
        except BadIndexError:
            pass
        try:
            self._rebuild(self._path)
            return question(self.index)
        except BadIndexError:
            self._rebuild(None)
            return question(self.index)

    def _rebuild(self, path: Path | None) -> None:
        with self._lock:
            self.index.discard()
            self.index = Index(path)
            replay = Items(self._file, self.index)
            for offset, event in self._file.events(self._trusted_mark(self.index).position, self._position()):
                replay.apply(event, offset)
                replay.spill()
            replay.save(None)
