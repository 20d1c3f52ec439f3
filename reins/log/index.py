"""index.sqlite: each item's progress and the run's summary, exactly as of one position in the Log.

It is a cache. Whatever looks wrong in it raises BadIndexError, and the caller builds another.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

from msgspec import Struct, field

from reins.core.codec import Decoder, dumps
from reins.core.progress import Progress
from reins.core.summary import Summary
from reins.core.verdict import State
from reins.log.folder import INDEX, descriptor_of, move_aside, open_own, stamp_of
from reins.log.lock import PATIENCE
from reins.log.results import Extent

T = TypeVar("T")

VERSION = 15  # raise it when Progress, Mark, Summary or Result changes shape
_SCHEMA = [
    "CREATE TABLE items (offset INTEGER PRIMARY KEY, key BLOB UNIQUE, open INTEGER, data BLOB)",
    "CREATE INDEX open_items ON items (offset) WHERE open",
    "CREATE TABLE mark (id INTEGER PRIMARY KEY, data BLOB)",
]
_STORE = """
    INSERT INTO items VALUES (?, ?, ?, ?)
    ON CONFLICT (offset) DO UPDATE SET open = excluded.open, data = excluded.data
"""
# What SQLite raises, or provokes, when it reads a file that is damaged.
_TROUBLE = (sqlite3.Error, OSError, UnicodeDecodeError, MemoryError)


class BadIndexError(Exception):
    """The index cannot be believed, or cannot be used."""


class Mark(Struct):
    """How far the index has read, and what was true there."""

    position: int = 0
    crc_of_ends: int = 0  # of the Log up to that position
    summary: Summary = field(default_factory=Summary)
    results: Extent = field(default_factory=Extent)
    scanning: int = 0  # items since the last record of another type


_progress: Decoder[Progress] = Decoder(Progress)
_mark: Decoder[Mark] = Decoder(Mark)


def _seal(value: Progress | Mark) -> bytes:
    data = dumps(value)
    return crc32(data, VERSION).to_bytes(4) + data


def _unseal(blob: Any, decode: Decoder[T]) -> T:
    if isinstance(blob, bytes) and blob[:4] == crc32(blob[4:], VERSION).to_bytes(4):
        try:
            return decode(blob[4:])
        except ValueError:
            pass
    raise BadIndexError


def _bytes(key: str) -> bytes:
    return key.encode(errors="surrogatepass")


@contextmanager
def _suspicious() -> Iterator[None]:
    try:
        yield
    except _TROUBLE as error:
        raise BadIndexError from error


def delete(path: Path) -> None:
    with suppress(OSError):
        _claim(path)
        _journal(path).unlink(missing_ok=True)
        path.unlink()


def reached(folder: Path) -> int:
    """How much of the Log the folder's index has read, or 0. It changes nothing."""
    with suppress(BadIndexError, IndexError), _suspicious():
        open_own(path := folder.absolute() / INDEX, "rb").close()
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as database:
            return _unseal(database.execute("SELECT data FROM mark").fetchall()[0][0], _mark).position
    return 0


def _journal(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")


def _claim(path: Path) -> None:
    """Make the file if need be. Raises OSError if it is a link, or a database that is not an index."""
    with suppress(FileNotFoundError):
        os.close(descriptor_of(_journal(path), os.O_RDWR))
    with suppress(FileNotFoundError), open_own(path, "r+b") as file:
        first_page = file.read(4096)
        if b"CREATE TABLE items (offset" in first_page or not first_page.strip(b"\0"):
            return
        if first_page.startswith(b"SQLite format 3") and len(first_page) == 4096:
            raise FileExistsError(path)
        move_aside(path)
    open_own(path, "xb").close()


class Index:
    """Open and write it under the Log's lock. With no path it is in memory."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        with _suspicious():
            if path:
                _claim(path)
            self._database = sqlite3.connect(path or ":memory:", timeout=PATIENCE)
        try:
            self._prepare()
        except BadIndexError:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    @property
    def touched(self) -> bool:
        """Someone else has written, replaced or deleted the file since we last did."""
        return stamp_of(self._path) != self._left

    def mark(self) -> Mark:
        rows = self._query("SELECT data FROM mark")
        if not rows and self._query("SELECT 1 FROM items LIMIT 1"):
            raise BadIndexError
        return _unseal(rows[0][0], _mark) if rows else Mark()

    def get(self, key: str) -> Progress | None:
        rows = self._query("SELECT data FROM items WHERE key = ?", _bytes(key))
        progress = _unseal(rows[0][0], _progress) if rows else None
        if progress and progress.key != key:
            raise BadIndexError
        return progress

    def page(self, after: int, size: int, only_open: bool) -> list[Progress]:
        """The next items in the order of the Log."""
        which = "open AND" if only_open else ""
        sql = f"SELECT offset, data FROM items WHERE {which} offset > ? ORDER BY offset LIMIT ?"
        page = []
        for offset, data in self._query(sql, after, size):
            page.append(progress := _unseal(data, _progress))
            if (
                offset != progress.offset
                or offset <= after
                or (only_open and progress.state is not State.TODO)
            ):
                raise BadIndexError
            after = offset
        return page

    def verify(self) -> None:
        """Slow, so asked for only where a missing row would change an answer."""
        with _suspicious():
            self._database.execute("BEGIN")  # so that the mark and the rows are of one moment
            try:
                summary = self.mark().summary
                whole = self._query("PRAGMA integrity_check(1)") == [("ok",)]
                counts = self._query("SELECT count(*), total(open) FROM items")
            finally:
                self._database.rollback()
        children = summary.children
        expected = (summary.total + sum(children.values()), summary.remaining + children[State.TODO])
        if not whole or counts != [expected]:
            raise BadIndexError

    def store(self, changed: Iterable[Progress]) -> None:
        """Nobody else sees these until the `commit`."""
        rows = ((p.offset, _bytes(p.key), p.state is State.TODO, _seal(p)) for p in changed)
        with _suspicious():
            self._database.executemany(_STORE, rows)

    def commit(self, mark: Mark) -> None:
        with _suspicious():
            self._database.execute("REPLACE INTO mark VALUES (0, ?)", (_seal(mark),))
            self._database.commit()
        self._left = stamp_of(self._path)

    def _prepare(self) -> None:
        self._query("PRAGMA synchronous = NORMAL")
        self._query("PRAGMA cache_size = -65536")
        schema = [sql for (sql,) in self._query("SELECT sql FROM sqlite_master") if sql]
        if not schema:
            for statement in ("BEGIN", *_SCHEMA, "COMMIT"):
                self._query(statement)
        elif schema != _SCHEMA:
            raise BadIndexError
        self._left = stamp_of(self._path)

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        try:
            return self._database.execute(sql, parameters).fetchall()
        except _TROUBLE as error:
            raise BadIndexError from error
