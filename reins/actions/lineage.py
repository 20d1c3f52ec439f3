"""A job: a run together with those that it retries, whose results lie under its own."""

import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec.structs import replace

from reins.core.checks import Checks, WrongPasses
from reins.core.progress import Progress
from reins.core.records import Decision
from reins.core.result import Story
from reins.core.verdict import State
from reins.errors import ReinsError
from reins.log.folder import holds_run
from reins.log.run import Run


class Lineage:
    """`runs` begins with the latest, and ends with the one that read the input, unless `gap` says why not."""

    def __init__(self, runs: list[Run], gap: str | None = None) -> None:
        self.runs, self.gap = runs, gap

    def refresh(self) -> None:
        for run in self.runs:
            run.refresh()

    def find(self, key: str) -> tuple[Run, Progress] | None:
        """The item in the latest run that has it. Unlike `holder`, it is quick for a key that none has."""
        return next(((run, progress) for run in self.runs if (progress := run.find(key))), None)

    def holder(self, key: str) -> Run:
        """The latest run that has this item. Raises if none has."""
        if found := self.find(key):
            return found[0]
        if self.gap:
            raise ReinsError(self.gap)
        self.runs[-1].progress(key)
        return self.runs[-1]

    def is_retried(self, run: Run, key: str) -> bool:
        """A later run has this item, so what `run` says of it no longer counts."""
        return any(later.find(key) for later in self.runs[: self.runs.index(run)])

    def story(self, key: str) -> Story:
        run = self.holder(key)
        return self._story(run, run.progress(key))

    def history(self, key: str) -> list[tuple[Run, Story]]:
        """The item's story in each run that has it, oldest first."""
        self.holder(key)
        return [(run, self._story(run, found)) for run in reversed(self.runs) if (found := run.find(key))]

    def stories(self, states: Iterable[State] = State) -> Iterator[Story]:
        return (story for _, story in self.latest(states))

    def latest(self, states: Iterable[State] = State) -> Iterator[tuple[Run, Story]]:
        """Each key's latest story and the run that holds it, in the order of the input."""
        for run in self.runs:
            run.verify_index()
        return ((run, self._story(run, progress)) for run, progress in self.progresses(states))

    def progresses(self, states: Iterable[State] = State) -> Iterator[tuple[Run, Progress]]:
        """As `latest`, from the indexes alone."""
        wanted = set(states)
        return ((run, progress) for run, progress in _latest(self.runs) if run.state(progress) in wanted)

    def states(self) -> dict[State, int]:
        """How many keys have their latest result in each state.

        An item that `retry` took says which result it lies over, so only one that was scanned is looked up.
        After a `gap` they all are, since that result may be in a run that is gone.
        """
        counts, all_taken = Counter(self.runs[-1].summary.states), not self.gap
        for at in reversed(range(len(self.runs) - 1)):
            summary = self.runs[at].summary
            all_taken &= sum(summary.retried.values()) == summary.total
            counts.update(summary.states)
            counts.subtract(summary.retried if all_taken else Counter(_covered(*self.runs[at:])))
        return {state: counts[state] for state in State}

    def decisions(self, state: State) -> dict[str, str]:
        """What a person decided, by key, of the latest results that are in REVIEW, or else PASSes."""
        retried = (
            key
            for run in self.runs[1:]
            for key in (*_decisions(run, State.PASS), *_decisions(run, State.REVIEW))
            if self.is_retried(run, key)
        )
        carried = {key: decided for key in retried if (decided := self.story(key).decision)}
        return {key: decided.decision for key, decided in carried.items() if decided.state is state} | {
            key: decision
            for run in self.runs
            for key, decision in _decisions(run, state).items()
            if not self.is_retried(run, key)
        }

    def overruled(self) -> Iterator[Story]:
        """Each item or sample whose answer a person rejected or corrected, even if a retry lies over it."""
        for run in self.runs:
            for state in (State.PASS, State.REVIEW):
                keys = [key for key, decision in _decisions(run, state).items() if decision != "accept"]
                yield from (run.story(run.progress(key)) for key in keys)

    def checks(self) -> Checks:
        """The latest run's sample, which is drawn from the whole job, with the decisions that bear on it."""
        latest = self.runs[0]
        if len(self.runs) == 1:
            return latest.summary.checks
        began = latest.file.header().at
        offered = {
            key: at for run in self.runs for key, at in run.summary.checks.offered.items() if at >= began
        }
        return Checks(latest.summary.checks.sample, self.decisions(State.PASS), offered)

    def wrong_passes(self) -> WrongPasses | None:
        """A sample speaks of the job as it was then. Leaving out what a retry mended would flatter it."""
        for at, run in enumerate(self.runs):
            if found := run.summary.checks.sample and Lineage(self.runs[at:]).checks().wrong_passes():
                return replace(found, before_retry=at > 0)
        return None

    def _story(self, run: Run, progress: Progress) -> Story:
        """An answer that a person overruled is still overruled when a retry passes with it."""
        story = _with_edit(run, progress)
        if run is self.runs[-1] or story.decision or story.result.state is not State.PASS:
            return story
        decided = next(_decisions_on(story, self.runs[self.runs.index(run) + 1 :]), None)
        if decided and decided.decision != "accept":
            return replace(story, decision=replace(decided, state=State.PASS))
        return story


@contextmanager
def lineage_of(run: Run, partial: bool = False) -> Iterator[Lineage]:
    """If an earlier run is gone or damaged, that raises, unless a `partial` job will do."""
    with ExitStack() as opened:
        runs, gap = [run], None
        try:
            while run.summary.parent:
                folder = parent_folder(run.folder, run.summary.parent, [each.folder for each in runs])
                runs.append(run := opened.enter_context(Run(folder)))
        except ReinsError as error:
            if not partial:
                raise
            gap = str(error)
        yield Lineage(runs, gap)


def parent_folder(folder: Path, parent: str, met: Collection[Path]) -> Path:
    """The folder of the run that this one retries. It must not be one that was `met` on the way here."""
    found = Path(os.path.normpath(folder / parent))
    if not holds_run(found) or any(map(found.samefile, met)):
        raise ReinsError(f"{folder} retries the run in {found}, which is gone. Put it back first.")
    return found


def _latest(runs: list[Run]) -> Iterator[tuple[Run, Progress]]:
    run, *older = runs
    inherited = 0
    for holder, progress in _latest(older) if older else ():
        if retried := run.find(progress.key):
            inherited += 1
        yield (run, retried) if retried else (holder, progress)
    if inherited < run.summary.total:
        for progress in run.progresses():
            if not (older and any(each.find(progress.key) for each in older)):
                yield run, progress


def _covered(run: Run, *older: Run) -> Iterator[State]:
    """The state of each earlier result that one of this run's items lies over."""
    for progress in run.progresses():
        for each in older:
            if found := each.find(progress.key):
                yield each.state(found)
                break


def _decisions(run: Run, state: State) -> dict[str, str]:
    return run.summary.decisions if state is State.REVIEW else run.summary.checks.decisions


def _decisions_on(story: Story, older: Iterable[Run]) -> Iterator[Decision]:
    """What a person decided in these runs of the very answer that the story ends with."""
    key = story.item.key
    for run in older:
        if key in _decisions(run, State.PASS) or key in _decisions(run, State.REVIEW):
            earlier = run.story(run.progress(key))
            if earlier.decision and earlier.last and earlier.last.answer == story.result.answer:
                yield earlier.decision


def _with_edit(run: Run, progress: Progress) -> Story:
    """With the edit of the quest that was in force when its result was recorded."""
    story, edits = run.story(progress), run.summary.edits
    if not (last := story.last):
        return story
    if len(edits) > 1:
        edits = edits[: bisect_left(edits, (progress.attempts[story.attempts.index(last)], ""))]
    return replace(story, edit=edits[-1][1])
