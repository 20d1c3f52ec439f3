"""results.jsonl: row n is the Log's nth lock, whatever was done to the file in the meantime."""

import os
from itertools import islice
from pathlib import Path

from reins.core.codec import dumps
from reins.core.events import Attempt
from reins.core.result import Result
from reins.log.file import LogFile, sync

NAME = "results.jsonl"
_TAIL = 256  # bytes before the end that must be as we left them


def _row(attempt: Attempt) -> bytes:
    return dumps(Result.of(attempt)) + b"\n"


class Results:
    """`size` and `tail` say what the file should be, whether or not it could be written."""

    def __init__(self, log: LogFile, size: int, tail: bytes) -> None:
        self.path: Path = log.path.with_name(NAME)
        self.size = size
        self.tail = tail
        self._log = log
        self._owed: list[bytes] = []

    def owe(self, attempt: Attempt) -> None:
        self._owed.append(_row(attempt))

    def write(self, position: int, last: bool = True, durably: bool = False) -> None:
        """Bring the file up to this position of the Log, which must be synced. `last` if the Log ends there."""
        start, expected = self.size - len(self.tail), b"".join([self.tail, *self._owed])
        anchor = self.tail
        self.size, self.tail, self._owed = start + len(expected), expected[-_TAIL:], []

        with open(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file:
            found = os.pread(file.fileno(), len(expected), start)
            if not found.startswith(anchor):
                locks = (e for _, e in self._log.events(0, position) if isinstance(e, Attempt) and e.locks)
                while rows := b"".join(map(_row, islice(locks, 1000))):
                    file.write(rows)
            elif found != expected:
                file.seek(start + len(anchor))
                file.write(expected[len(anchor) :])
            file.flush()
            if last and os.fstat(file.fileno()).st_size > self.size:
                file.truncate(self.size)
            if durably:
                sync(file.fileno())
