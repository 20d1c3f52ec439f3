"""log.jsonl as bytes: one checksummed record to a line, appended and synced, or read back by position."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from reins.core.codec import Decoder, dumps, loads
from reins.core.events import FORMAT, Event, Header
from reins.errors import LogDamagedError, LogUnwritableError, ReinsError

NAME = "log.jsonl"
_SEAL = b',"crc":"%08x"}\n'
_SEAL_SIZE = len(_SEAL % 0)
_ITEM = b'{"type":"item"'
_BLOCK = 1 << 20

decode: Decoder[Event] = Decoder(Event)


def encode(event: Event) -> bytes:
    body = dumps(event)[:-1]
    return body + _SEAL % crc32(body)


def intact(line: bytes) -> bool:
    return line[-_SEAL_SIZE:] == _SEAL % crc32(line[:-_SEAL_SIZE])


def sync(descriptor: int) -> None:
    if hasattr(fcntl, "F_FULLFSYNC"):  # on macOS, fsync stops at the drive's cache
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fdatasync(descriptor)


def create(folder: Path, header: Header) -> None:
    """Make the Log appear with its header or not at all. Of two processes that race, the first wins."""
    draft = folder / f".{NAME}.{os.getpid()}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with draft.open("wb", buffering=0) as file:
            file.write(encode(header))
            sync(file.fileno())
        with suppress(FileExistsError):
            os.link(draft, folder / NAME)
        for parent in (folder, *folder.absolute().parents[:2]):
            descriptor = os.open(parent, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
    except OSError as error:
        raise LogUnwritableError(f"Cannot create {folder / NAME}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


class LogFile:
    """Whoever appends, cuts or reads to the end must hold the lock."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / NAME
        self.failure: LogUnwritableError | None = None
        mode = os.O_RDWR | os.O_APPEND if os.access(self.path, os.W_OK) else os.O_RDONLY
        self._check_format()
        self.descriptor = os.open(self.path, mode)

    def close(self) -> None:
        os.close(self.descriptor)

    @property
    def size(self) -> int:
        return os.fstat(self.descriptor).st_size

    def before(self, offset: int) -> bytes:
        """The checksum of the line that ends here, by which an index knows the Log that it was made from."""
        return os.pread(self.descriptor, _SEAL_SIZE, max(0, offset - _SEAL_SIZE))

    def line(self, offset: int) -> bytes:
        size = 4096
        while (end := (block := os.pread(self.descriptor, size, offset)).find(b"\n")) < 0:
            if len(block) < size:
                return block
            size *= 8
        return block[: end + 1]

    def read(self, offset: int) -> Event:
        return self.parse(self.line(offset), offset)

    def parse(self, line: bytes, offset: int) -> Event:
        if not intact(line):
            raise self.damaged(offset, "its checksum does not match")
        try:
            return decode(line)
        except ValueError as error:
            raise self.damaged(offset, str(error)) from None

    def lines(self, start: int = 0, end: int | None = None) -> Iterator[tuple[int, bytes]]:
        """Each line that counts, with its position. What a killed writer left at the end does not."""
        end = self.size if end is None else end
        closed = start  # items before this position are known to be followed by another record
        with self.path.open("rb", buffering=_BLOCK) as file:
            file.seek(start)
            for line in file:
                if start >= end or not line.endswith(b"\n"):
                    return
                if start >= closed and line.startswith(_ITEM) and not (closed := self._past_items(start)):
                    return
                yield start, line
                start += len(line)

    def events(self, start: int = 0, end: int | None = None) -> Iterator[tuple[int, Event]]:
        for offset, line in self.lines(start, end):
            yield offset, self.parse(line, offset)

    def append(self, data: bytes) -> None:
        self._refuse_after_failure()
        try:
            view = memoryview(data)
            while view:
                view = view[os.write(self.descriptor, view) :]
        except OSError as error:
            raise self._failed(error) from error

    def sync(self) -> None:
        self._refuse_after_failure()
        try:
            sync(self.descriptor)
        except OSError as error:
            raise self._failed(error) from error

    def cut(self, offset: int) -> None:
        """Drop what a killed writer left after this position, keeping its half-written line for a person."""
        self._refuse_after_failure()
        try:
            tail = os.pread(self.descriptor, _BLOCK, max(offset, self.size - _BLOCK))
            if torn := tail.rpartition(b"\n")[2]:
                with self.path.with_name("torn.txt").open("ab") as aside:
                    aside.write(torn + b"\n")
            os.ftruncate(self.descriptor, offset)
        except OSError as error:
            raise self._failed(error) from error
        self.sync()

    def take_back(self, offset: int) -> None:
        """After a failed write or sync nobody knows what reached the disk, so nobody may build on it."""
        with suppress(OSError):
            os.ftruncate(self.descriptor, offset)

    def damaged(self, offset: int, reason: str) -> LogDamagedError:
        return LogDamagedError(
            f"{self.path} is damaged at line {self.line_number(offset)}: {reason}. Nothing was changed. "
            f"`reins salvage --dir {self.path.parent} --out NEW` copies what is whole into a new folder."
        )

    def line_number(self, offset: int) -> int:
        blocks = (os.pread(self.descriptor, min(_BLOCK, offset - at), at) for at in range(0, offset, _BLOCK))
        return 1 + sum(block.count(b"\n") for block in blocks)

    def _past_items(self, offset: int) -> int:
        """Where the record after this run of items begins, or 0 if their scan was never closed."""
        with self.path.open("rb", buffering=_BLOCK) as file:
            file.seek(offset)
            for line in file:
                if not line.startswith(_ITEM):
                    return offset if line.endswith(b"\n") else 0
                offset += len(line)
        return 0

    def _check_format(self) -> None:
        """Comes before the checksum, which a newer format may write in another way."""
        with self.path.open("rb") as file:
            first = file.readline(_BLOCK)
        try:
            newer = (version := loads(first)["format"]) > FORMAT
        except (ValueError, LookupError, TypeError, RecursionError):
            newer = None
        if newer:
            raise ReinsError(
                f"{self.path} has format {version}, and this reins reads up to {FORMAT}. Upgrade reins."
            )
        if newer is None or not first.endswith(b"\n"):
            raise LogDamagedError(f"{self.path} is damaged at line 1: it is not the header of a reins Log.")

    def _failed(self, error: OSError) -> LogUnwritableError:
        self.failure = unwritable(self.path, error)
        return self.failure

    def _refuse_after_failure(self) -> None:
        if self.failure:
            raise self.failure


def unwritable(path: Path, error: OSError) -> LogUnwritableError:
    reason = error.strerror if os.access(path.parent, os.W_OK) else "it is read-only"
    return LogUnwritableError(
        f"Cannot write {path}: {reason}. Every verdict reported so far is safe. "
        "Mend that, then type `reins resume`."
    )
