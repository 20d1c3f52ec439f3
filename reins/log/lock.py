"""The two locks of a run. The kernel drops both when their holder dies, so neither can go stale."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

from reins.errors import ReinsError

POLL = 0.002
PATIENCE = 120.0  # seconds; a scan of a million items holds the lock for well under this


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class WriteLock:
    """Held on the Log itself while catching up and appending. One holder may take it again.

    A busy daemon wants the lock back the moment that it lets go. So whoever waits stands in a turnstile
    that everyone must pass, and is next.
    """

    def __init__(self, folder: Path, log: int) -> None:
        self._folder = folder
        self._log = log
        self._depth = 0
        self._turnstile: int | None = None
        with suppress(OSError):  # a read-only folder has no writer to be fair to
            self._turnstile = os.open(folder / "turnstile.lock", os.O_RDONLY | os.O_CREAT, 0o666)

    def try_acquire(self) -> bool:
        if not self._depth:
            if not (self._turnstile is None or _take(self._turnstile)) or not _take(self._log):
                return False
            self._leave_turnstile()
        self._depth += 1
        return True

    def release(self) -> None:
        self._depth -= 1
        if not self._depth:
            fcntl.flock(self._log, fcntl.LOCK_UN)

    def __enter__(self) -> None:
        for _ in range(int(PATIENCE / POLL)):
            if self.try_acquire():
                return
            time.sleep(POLL)
        self._leave_turnstile()
        raise ReinsError(f"{self._folder} is busy: another reins holds its Log. Is that process suspended?")

    def __exit__(self, *_: object) -> None:
        self.release()

    def close(self) -> None:
        if self._turnstile is not None:
            os.close(self._turnstile)

    def _leave_turnstile(self) -> None:
        if self._turnstile is not None:
            fcntl.flock(self._turnstile, fcntl.LOCK_UN)


class DaemonLock:
    """Held on the folder for as long as a daemon lives. Touch it only under the write lock."""

    def __init__(self, folder: Path) -> None:
        self._descriptor = os.open(folder, os.O_RDONLY)
        self.mine = False

    def claim(self) -> bool:
        self.mine = _take(self._descriptor)
        return self.mine

    def taken(self) -> bool:
        if self.mine or not _take(self._descriptor):
            return True
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)
        return False

    def close(self) -> None:
        os.close(self._descriptor)
