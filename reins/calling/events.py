"""daemon.log: each decision of the daemon, as a JSON line. Failing to write it stops nothing."""

import io
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import structlog
from structlog.contextvars import merge_contextvars

from reins.core.codec import dumps
from reins.log.folder import open_own

Events = structlog.typing.FilteringBoundLogger


class EventLog:
    """`logger` takes the events. One that has a `note` is also told to the user.

    Lines gather in memory until `flush`, so that a turn makes no system call for its event.
    """

    def __init__(self, folder: Path, tell: Callable[[str], None] | None = None) -> None:
        self._path = folder.absolute() / "daemon.log"
        self._tell = tell
        self._lines = io.BytesIO()
        lines, leveled = structlog.BytesLogger(self._lines), structlog.make_filtering_bound_logger(0)
        self.logger: Events = structlog.wrap_logger(lines, [merge_contextvars, self._render], leveled).bind()

    def flush(self) -> None:
        if self._lines.tell():
            with suppress(OSError), open_own(self._path, "ab") as file:
                file.write(self._lines.getvalue())
            self._lines.seek(0)
            self._lines.truncate()

    def _render(self, _logger: object, _level: str, event: Any) -> bytes:
        if self._tell and (note := event.get("note")):
            self._tell(note)
        event["at"] = time.time()
        return dumps(event)
