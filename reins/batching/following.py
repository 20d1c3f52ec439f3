"""Following one batch at its provider, from wherever the Log left it until its results are at hand."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import IO, NamedTuple, TypeVar

from reins.backend.batches.api import SURPRISES, BatchApi, BatchStatus, UndecidedError
from reins.backend.batches.transfers import LONGEST
from reins.backend.call import check, presentable
from reins.backend.registry import make
from reins.calling.services import Services
from reins.core.batch import OpenBatch, Stage
from reins.core.config import Tier
from reins.core.generation import Failure, GenerationError
from reins.core.records import Batch
from reins.core.summary import Summary

T = TypeVar("T")

FIRST_PAUSE = 0.25  # seconds between the first looks. It doubles, up to the tier's `batch_poll`
PATIENCE = 3600.0  # seconds for which a provider may be out of reach, unless the run has more
MOST_FATAL = 3  # errors in a row
OVERDUE = 3 * 24 * 3600.0  # seconds, after which a batch is cancelled. Every provider's window is shorter
UNPROVEN = "unproven"


@asynccontextmanager
async def api_of(tier: Tier) -> AsyncIterator[BatchApi]:
    """The batch API of a tier that need no longer be in the ladder. Raises GenerationError."""
    backend = make(tier, next(iter(tier.base_url), None))
    try:
        try:
            await check(backend)
        except GenerationError as error:
            if error.failure is Failure.FATAL:  # an outage is for the batch's own exchanges to outlast
                raise
        if not (api := backend.batch_api()):
            raise GenerationError(Failure.FATAL, f"{tier.name} has no batch API.")
        yield api
    finally:
        await backend.close()


class Download(NamedTuple):
    """What a batch's results hold. Its standing's `answered` are the replies that are there."""

    standing: BatchStatus
    missing: int  # replies that were paid for, and cannot be read or matched


async def download(api: BatchApi, batch: OpenBatch, into: IO[bytes]) -> Download:
    """A provider may count a reply before its file has it, and closing the batch then would lose that."""
    standing = await api.poll(batch.handle, batch.requests)
    into.seek(0)
    into.truncate()
    for file in standing.files:
        await api.download(file, into)
    listed, answered, strays = set[int](), set[int](), 0
    for line, result in enumerate(api.results_in(into)):
        is_reply = not result or (result.status == 200 and result.body is not None)
        if result and (number := batch.number_of(result.id)) is not None:
            listed.add(number)
            answered.update([number] * is_reply)
        else:
            strays += is_reply
        if not line % 1024:
            await asyncio.sleep(0)
    missing = min(max(standing.answered - len(answered), strays), batch.requests - len(listed))
    rejection = standing.rejection and presentable(standing.rejection, api.account.backend)
    return Download(standing._replace(answered=len(answered), rejection=rejection), missing)


def should_end(batch: OpenBatch, summary: Summary) -> bool:
    """Whether a batch that is running is overdue, or no item needs it any more."""
    return time.time() - batch.since > OVERDUE or not summary.remaining


class Follower:
    """Its methods outlast an outage, and raise GenerationError once waiting is no use."""

    def __init__(self, batch: OpenBatch, api: BatchApi, services: Services) -> None:
        self.batch = batch
        self.api = api
        self._commits, self._events, self._now = services.commits, services.events, services.now
        self._pause = 0.0

    async def find(self) -> bool:
        """Whether a batch that is at SENDING was created. No is the answer only after the tier's grace."""
        batch, summary = self.batch, self._commits.run.summary
        is_old = time.time() - batch.since > LONGEST + batch.tier.batch_grace  # so no creation is under way
        deadline = self._now() + (0 if is_old else batch.tier.batch_grace)
        while True:
            is_last, others = self._now() >= deadline, [each.handle for each in summary.batches.values()]
            try:
                handle = await self._persist(self.api.find, batch.name, batch.mark, batch.requests, others)
            except UndecidedError:
                await self._note(UNPROVEN, 0)
            else:
                if handle:
                    await self._commits.record(Batch(time.time(), batch.name, Stage.OUT, handle=handle))
                if handle or is_last:
                    return bool(handle)
            await self._wait()

    async def standings(self) -> AsyncIterator[BatchStatus]:
        """Each look at a batch that is out, until it has ended. One that should end is cancelled."""
        batch, is_cancelled, unsure_since, give_up = self.batch, False, None, None
        while True:
            standing = await self._persist(self.api.poll, batch.handle, batch.requests)
            unsure_since = (unsure_since or self._now()) if standing.unsure else None
            if unsure_since is not None and self._now() - unsure_since < batch.tier.batch_grace:
                standing = standing._replace(ended=False)
            await self._note(standing.state, standing.answered)
            yield standing
            if standing.ended:
                return
            if give_up is None and should_end(batch, self._commits.run.summary):
                give_up = self._now() + self._patience
            elif give_up is not None and self._now() >= give_up:
                stuck = f"it is still {standing.state}, long after it was to be cancelled."
                raise GenerationError(Failure.TRANSIENT, stuck)
            if give_up is not None and not is_cancelled:
                with suppress(GenerationError):
                    await self.api.cancel(batch.handle)
                    is_cancelled = True
            await self._wait()

    async def downloads(self, into: IO[bytes]) -> AsyncIterator[BatchStatus]:
        """Fills the file with the results of a batch that has ended, and again while some are missing."""
        give_up = None
        while True:
            standing, missing = await self._persist(download, self.api, self.batch, into)
            yield standing
            if not missing:
                return
            if give_up is not None and self._now() >= give_up:
                short = f"{missing:,} of its replies are missing from its results, or cannot be read."
                raise GenerationError(Failure.TRANSIENT, short)
            give_up = give_up or self._now() + self.batch.tier.batch_grace
            await self._wait()

    async def close(self, standing: BatchStatus | None = None) -> None:
        """Deletes its files, and frees the items that it did not answer."""
        batch, lost = self.batch, standing.withheld if standing else 0
        try:
            await self._persist(
                self.api.delete_upload, batch.name, batch.mark, patience=batch.tier.batch_grace
            )
        except GenerationError as error:
            note = f"The file {batch.name} could not be deleted at {batch.tier.name}: {error}"
            self._events.warning("batch file left", note=note)
        await self._commits.record(Batch(time.time(), batch.name, Stage.CLOSED, lost=lost))
        if standing:  # only now, since a batch that is not closed would be downloaded again
            with suppress(*SURPRISES):
                await self.api.delete_results(standing)

    @property
    def _patience(self) -> float:
        return max(PATIENCE, self._commits.run.summary.config.patience)

    async def _note(self, state: str, answered: int) -> None:
        """For `status`, which asks no provider."""
        batch = self.batch
        if state != batch.state or answered - batch.answered > batch.requests / 20:
            await self._commits.record(Batch(time.time(), batch.name, state=state, answered=answered))

    async def _persist(self, step: Callable[..., Awaitable[T]], *args: object, patience: float = 0) -> T:
        give_up = self._now() + (patience or self._patience)
        batch, fatal = self.batch, 0
        for errors in itertools.count():
            try:
                return await step(*args)
            except SURPRISES as raised:
                error = presentable(raised, self.api.account.backend)
            is_new = time.time() - batch.since < batch.tier.batch_grace  # so it may not be known there yet
            fatal = fatal + 1 if error.failure is Failure.FATAL else 0
            if (fatal >= MOST_FATAL and not is_new) or self._now() >= give_up:
                break
            note = f"Still asking {batch.tier.name} about a batch: {error}" if errors == 1 else None
            self._events.warning("batch down", batch=batch.name, error=error.message, note=note)
            await self._wait(error.retry_after or 0)
        raise error

    async def _wait(self, at_least: float = 0) -> None:
        self._pause = min(2 * self._pause or FIRST_PAUSE, self.batch.tier.batch_poll)
        await asyncio.sleep(max(self._pause, min(at_least, PATIENCE)))
