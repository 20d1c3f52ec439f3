"""Writing a file for the user: whole or not at all, and never over an input or a run's own files."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import IO

from reins.errors import ReinsError
from reins.tables.files import find_files

_A_RUNS_OWN = ("log.jsonl*", "results.jsonl", "index.sqlite*", "daemon.*", "*.lock")


def protect(out: Path, inputs: Iterable[str]) -> None:
    """Refuses an `out` whose replacement would lose something."""
    target = out.resolve()
    if (target.parent / "log.jsonl").exists() and any(
        fnmatch(target.name.lower(), own) for own in _A_RUNS_OWN
    ):
        raise ReinsError(f"{out}: that name belongs to the run in {target.parent}. Choose another --out.")
    if not target.is_file():
        return
    for typed in inputs:
        if _means(typed, target):
            raise ReinsError(f"{out}: that is among this run's inputs ({typed}). Choose another --out.")


def _means(typed: str, target: Path) -> bool:
    try:
        return any(file.path and file.path.samefile(target) for file in find_files([typed], None))
    except (ReinsError, OSError):  # the input is gone
        return False


@contextmanager
def replacing(out: Path | None) -> Iterator[IO[bytes]]:
    """A stream that becomes `out` once it is complete. None is stdout."""
    if out is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    target = out.resolve()
    draft = target.with_name(f".reins-{secrets.token_hex(6)}.part")
    try:
        if out.exists() and not out.is_file():  # a pipe or a device cannot be replaced
            with out.open("wb") as stream:
                yield stream
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ReinsError(f"{out}: this cannot be written ({error.strerror}). Choose another --out.") from None
