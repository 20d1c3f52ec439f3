"""Running a quest from Python, in a script or a notebook."""

import asyncio
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from reins.core.events import Source
from reins.core.result import Result
from reins.core.verdict import State
from reins.daemon.life import serve
from reins.errors import Exit, ReinsError
from reins.gate.load import Loaded
from reins.gate.quest import Quest
from reins.runs import binding, settings
from reins.runs.folder import folder_for
from reins.runs.starting import Plan, prepared
from reins.tables.read import Reading, items_from


class RunStoppedError(ReinsError):
    """The run ended with items left. `results` has every item as it stands; the same call goes on from there."""

    def __init__(self, message: str, exit: Exit, results: list[Result]) -> None:
        super().__init__(message)
        self.exit = exit
        self.results = results


def run_quest(
    quest: Quest | str | PathLike[str],
    items: Iterable[Mapping[str, Any]],
    backend: str | Sequence[str] | None = None,
    *,
    dir: str | PathLike[str] | None = None,
    key_column: str | None = None,
    **flags: Any,
) -> list[Result]:
    """One result for each item, in order. A PASS has an `answer` of the quest's answer type.

    `flags` are those of `reins run`, such as `config`, `concurrency` and `max_cost`. The run is kept in `dir`
    like any other, so an item that is already locked there costs nothing.
    """
    loaded = _in_python(quest) if isinstance(quest, Quest) else binding.load(str(quest))
    fields = settings.given(backends=[backend] if isinstance(backend, str) else backend, **flags)
    wanted = loaded.quest
    seeded = list(items_from(items, "the", Reading(key_column), wanted.columns, wanted.optional_columns))
    if not seeded:
        return []
    plan = Plan(loaded, Path(dir) if dir else folder_for(wanted.name), seeded)
    interrupted = threading.Event()

    def work() -> list[Result]:
        with prepared(plan, fields, "the same run_quest call", _Notes().tell) as run:
            stop = serve(run, loaded, _Notes(), interrupted=interrupted)
            results = [_typed(run.story(run.progress(item.key)).result, wanted) for item in seeded]
        if any(result.state is State.TODO for result in results):
            raise RunStoppedError(stop.message, Exit(stop.exit), results)
        return results

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # a notebook's loop has this thread, so the daemon's needs another
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(work).result()
            finally:
                interrupted.set()
    return work()


def _in_python(quest: Quest) -> Loaded:
    _ = quest.graph  # refuses a quest that anything would pass
    return Loaded(quest, Source(quest.name, hash=""), None, Path.cwd())


def _typed(result: Result, quest: Quest) -> Result:
    if result.state is not State.PASS:
        return result
    try:
        return replace(result, answer=quest.typed(result.answer))
    except ValueError as error:
        raise ReinsError(
            f"{result.key!r} passed with an earlier answer type ({error}). Give this quest another `dir`."
        ) from None


class _Notes:
    def tell(self, note: str) -> None:
        print(note, file=sys.stderr)

    def tick(self) -> None:
        pass
