"""index.sqlite: each item's progress and the run's summary, as of some position in the Log.

It is a cache. Whatever looks wrong in it raises BadIndexError, and the caller builds another.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

from msgspec import Struct

from reins.core.codec import Decoder, dumps
from reins.core.progress import Progress
from reins.core.summary import Summary
from reins.core.verdict import State

T = TypeVar("T")

VERSION = 1  # raise it when Progress, Mark, Summary or Result changes shape
_SCHEMA = """
    BEGIN;
    CREATE TABLE items (offset INTEGER PRIMARY KEY, key BLOB UNIQUE, state TEXT, seen INTEGER, data BLOB);
    CREATE INDEX open_items ON items (offset) WHERE state = 'TODO';
    CREATE TABLE mark (id INTEGER PRIMARY KEY, data BLOB);
    COMMIT;
"""
# Another process may have stored the item as of a later record.
_STORE = """
    INSERT INTO items VALUES (?, ?, ?, ?, ?) ON CONFLICT (offset) DO UPDATE
    SET state = excluded.state, seen = excluded.seen, data = excluded.data WHERE excluded.seen > seen
"""


class BadIndexError(Exception):
    pass


class Mark(Struct):
    """How far the index has read, and what was true there."""

    position: int = 0
    checksum: bytes = b""
    summary: Summary | None = None
    results_size: int = 0
    results_tail: bytes = b""


_progress: Decoder[Progress] = Decoder(Progress)
_mark: Decoder[Mark] = Decoder(Mark)


def _seal(value: Progress | Mark) -> bytes:
    data = dumps(value)
    return crc32(data, VERSION).to_bytes(4) + data


def _unseal(blob: Any, decode: Decoder[T]) -> T:
    if not isinstance(blob, bytes) or blob[:4] != crc32(blob[4:], VERSION).to_bytes(4):
        raise BadIndexError
    return decode(blob[4:])


def _bytes(key: str) -> bytes:
    return key.encode(errors="surrogatepass")


class Index:
    """With no path it lives in memory, for a folder that is read-only or full."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._inode: int | None = None
        self._connection: sqlite3.Connection | None = None

    def mark(self) -> Mark:
        rows = self._query("SELECT data FROM mark")
        return _unseal(rows[0][0], _mark) if rows else Mark()

    def get(self, key: str) -> Progress | None:
        rows = self._query("SELECT data FROM items WHERE key = ?", _bytes(key))
        progress = _unseal(rows[0][0], _progress) if rows else None
        if progress and progress.key != key:
            raise BadIndexError
        return progress

    def page(self, after: int, size: int, only_open: bool) -> list[Progress]:
        """The next items in the order of the Log."""
        which = f"state = '{State.TODO}' AND" if only_open else ""
        sql = f"SELECT offset, data FROM items WHERE {which} offset > ? ORDER BY offset LIMIT ?"
        page = []
        for offset, data in self._query(sql, after, size):
            page.append(progress := _unseal(data, _progress))
            if not after < offset == progress.offset:
                raise BadIndexError
            after = offset
        return page

    def verify(self, items: int) -> None:
        """Slow, so asked for only where a missing row would change an answer."""
        whole = self._query("PRAGMA integrity_check(1)") == [("ok",)]
        if not whole or self._query("SELECT count(*) FROM items")[0][0] < items:
            raise BadIndexError

    def store(self, changed: Iterable[Progress]) -> None:
        with self._database() as database:
            database.executemany(
                _STORE, ((p.offset, _bytes(p.key), p.state, p.seen, _seal(p)) for p in changed)
            )

    def commit(self, mark: Mark | None) -> None:
        with self._database() as database:
            if mark:
                database.execute("REPLACE INTO mark VALUES (0, ?)", (_seal(mark),))
            database.commit()

    def discard(self) -> None:
        """Delete the file, unless another process has already put a new one in its place."""
        self.close()
        with suppress(OSError):
            if self._path and self._inode in (None, self._path.stat().st_ino):
                self._path.with_name(f"{self._path.name}-journal").unlink(missing_ok=True)
                self._path.unlink()

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        with self._database() as database:
            return database.execute(sql, parameters).fetchall()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self._connection:
                self._connection = sqlite3.connect(self._path or ":memory:", timeout=600)
                self._inode = self._path.stat().st_ino if self._path else None
                self._connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -65536")
                if not self._connection.execute("SELECT 1 FROM sqlite_master").fetchall():
                    self._connection.executescript(_SCHEMA)
            elif self._path and self._path.stat().st_ino != self._inode:
                raise BadIndexError
            yield self._connection
        except (sqlite3.Error, OSError, UnicodeDecodeError, MemoryError) as error:
            raise BadIndexError from error
