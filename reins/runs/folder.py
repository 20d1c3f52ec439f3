"""Finding the run that a command is about."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from reins.core.result import Story
from reins.core.verdict import State
from reins.errors import LogDamagedError, ReinsError
from reins.log.file import NAME
from reins.log.run import Run

HOME = ".reins"


def holds_run(folder: Path) -> bool:
    return (folder / NAME).is_file()


def runs_nearby() -> list[Path]:
    """The runs in the nearest .reins/ that has any, from here upward."""
    for place in (Path.cwd(), *Path.cwd().parents):
        if found := sorted(log.parent for log in (place / HOME).glob(f"*/{NAME}")):
            return [Path(os.path.relpath(folder)) for folder in found]
    return []


def find_folder(given: Path | None) -> Path:
    """The given folder, else the only run nearby, else the only unfinished one."""
    if given:
        if not holds_run(given):
            raise ReinsError(f"{given} is not a run's folder: it has no {NAME}.")
        return given
    found = runs_nearby()
    if not found:
        raise ReinsError(
            f"There is no run here: no {HOME}/ in this folder or above. "
            "Start one with `reins run --quest NAME --input FILE --backend ollama`, or name one with --dir."
        )
    if len(found) == 1:
        return found[0]
    left = {folder: _work_left(folder) for folder in found}
    unfinished = [folder for folder in found if left[folder]]
    if len(unfinished) == 1:
        return unfinished[0]
    choices = "".join(f"\n  --dir {folder}  ({left[folder] or 'finished'})" for folder in found)
    raise ReinsError(f"There are {len(found)} runs here. Choose one:{choices}")


def open_run(given: Path | None) -> Run:
    return Run(find_folder(given))


def folder_for(name: str) -> Path:
    """Where `run` and `scan` keep a quest's run when no folder is given."""
    return next((folder for folder in runs_nearby() if folder.name == name), Path(HOME, name))


def latest_stories(run: Run, states: Iterable[State] = State) -> Iterator[Story]:
    """Each key's latest story: for a run made by `retry`, its parent's table with this run's items put in."""
    if not run.summary.parent:
        yield from run.stories(states)
        return
    wanted = set(states)
    parent_folder = Path(os.path.normpath(run.folder / run.summary.parent))
    if not holds_run(parent_folder):
        raise ReinsError(
            f"{run.folder} retries the run in {parent_folder}, which is gone. Put it back first."
        )
    run.verify_index()
    inherited = set()
    with Run(parent_folder) as parent:
        for story in latest_stories(parent):
            if retried := run.find(story.item.key):
                inherited.add(retried.key)
                story = run.story(retried)
            if story.result.state in wanted:
                yield story
    if len(inherited) < run.summary.total:
        yield from (story for story in run.stories(wanted) if story.item.key not in inherited)


def _work_left(folder: Path) -> str:
    try:
        with Run(folder) as run:
            if run.summary.unfinished_scan:
                return "its scan did not finish"
            return f"{run.summary.remaining:,} left" if run.summary.remaining else ""
    except LogDamagedError:
        return "damaged"
