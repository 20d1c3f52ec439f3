"""Bringing one batch home: waiting for it, taking its results through the gate, and freeing what is left."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import IO, Any

from structlog.contextvars import bind_contextvars

from reins.backend.batches.api import BatchResult, BatchStatus
from reins.batching.following import Follower, api_of
from reins.batching.results import call_of, paired, unsettled
from reins.batching.sending import scratch_file
from reins.calling.caller import Caller
from reins.calling.services import Services
from reins.core.batch import OpenBatch, Stage
from reins.core.generation import Failure, GenerationError
from reins.core.records import Attempt, Pending
from reins.daemon.agenda import Agenda
from reins.daemon.dispatch import Dispatch
from reins.daemon.schedule import MOST_JUDGING
from reins.log.run import Run
from reins.quest.definition import Quest
from reins.turn.batched import finish_turn, request_of
from reins.turn.values import Driver, Judgement, Turn
from reins.words import count

PAGE = 512  # results that share a sync


@dataclass
class Collector:
    """`driver` waits until turns may be taken. `settle` finds an item its next place after an attempt."""

    quest: Quest
    services: Services
    agenda: Agenda
    driver: Callable[[], Awaitable[Driver]]
    settle: Callable[[Attempt, int, Caller | None], None]
    dispatch_of: Callable[[OpenBatch], Dispatch | None]  # None once its tier has been swapped out
    at_work: int = 0  # batches that have ended, and are not yet closed
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)
    _gate: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MOST_JUDGING))

    async def bring_home(self, batch: OpenBatch) -> None:
        """Raises GenerationError if its provider cannot be asked, and then leaves the batch as it is."""
        async with api_of(batch.tier) as api:
            follower, standing = Follower(batch, api, self.services), None
            if batch.stage is Stage.SENDING and not await follower.find():
                self._ended(batch, GenerationError(Failure.TRANSIENT, "it never arrived."))
            elif batch.stage is Stage.OUT:
                async for standing in follower.standings():
                    if not (standing.validating or standing.rejection) and (lane := self.dispatch_of(batch)):
                        lane.accepted(batch)
            self.at_work += 1
            try:
                await self._close(follower, standing and await self._collect(follower))
            finally:
                self.at_work -= 1

    @property
    def _run(self) -> Run:
        return self.services.commits.run

    async def _collect(self, follower: Follower) -> BatchStatus:
        batch, error = follower.batch, None
        with scratch_file(self._run) as file:
            async for standing in follower.downloads(file):
                error = await self._settle_all(follower, standing, file) or error
        if error and (dispatch := self.dispatch_of(batch)):
            dispatch.sender.doubt()
        if standing.answered or (error and error.failure is Failure.ITEM):
            self._ended(batch, None, standing)
        else:
            nothing = GenerationError(Failure.TRANSIENT, str(error or f"it is {standing.state}."))
            self._ended(batch, standing.rejection or nothing)
        return standing

    async def _settle_all(
        self, follower: Follower, standing: BatchStatus, file: IO[bytes]
    ) -> GenerationError | None:
        """Gives one of the errors among the results, if there are any."""
        error = None
        async with self._one_at_a_time:
            results = paired(follower.api, file, unsettled(follower.batch, self._run), self._run)
            while page := list(islice(results, PAGE)):
                finish = partial(self._finish, follower, self._patient(await self.driver()), standing)
                turns = [asyncio.create_task(finish(*pair)) for pair in page]
                try:
                    error = next(filter(None, await asyncio.gather(*turns)), error)
                finally:
                    for turn in turns:
                        turn.cancel()
        return error

    async def _finish(
        self, follower: Follower, driver: Driver, standing: BatchStatus, pending: Pending, result: BatchResult
    ) -> GenerationError | None:
        run, batch, queues, key = self._run, follower.batch, self.agenda.queues, pending.key
        bind_contextvars(item=key, tier=batch.tier.name)
        turn = Turn.read(run, self.quest, batch.tier, run.progress(key))
        suspect = turn.progress.troubled and standing.answered > 0
        call = call_of(batch, follower.api, pending, result, request_of(pending, turn.item, run), suspect)
        if call.error and call.error.instead and call.error.window is not None:
            self.agenda.direct[key] = batch.tier.name
        queues.hold(key)
        try:
            attempt, dispatch = await finish_turn(turn, driver, call), self.dispatch_of(batch)
            self.settle(attempt, *(dispatch.number, dispatch.caller) if dispatch else (-1, None))
        finally:
            queues.end(key)
        return call.error

    def _patient(self, driver: Driver) -> Driver:
        """A whole page of replies must not fall on a slow gate, or on its grounds, at once."""

        async def judge(*case: Any) -> Judgement:
            async with self._gate:
                return await driver.judge(*case)

        return Driver(driver.name, driver.commits, judge, project=driver.project)

    def _ended(
        self, batch: OpenBatch, error: GenerationError | None, standing: BatchStatus | None = None
    ) -> None:
        if dispatch := self.dispatch_of(batch):
            dispatch.ended(batch, error)
        note = f"A batch of {count(batch.requests, 'request')} to {batch.tier.name} "
        note += f"is back with {standing.answered:,} answered." if standing else f"gave nothing: {error}"
        if batch.unsettled:
            note += f" No try was spent on the {batch.unsettled:,} that did not run."
        self.services.events.info("batch ended", batch=batch.name, note=note)

    async def _close(self, follower: Follower, standing: BatchStatus | None) -> None:
        batch, run, queues = follower.batch, self._run, self.agenda.queues
        left = unsettled(batch, run).values() if batch.unsettled else ()
        keys = [run.read(at, Pending).key for at in left]
        await follower.close(standing)
        if dispatch := self.dispatch_of(batch):
            dispatch.untaken.discard(batch.name)
        for key in reversed(keys):
            if key not in queues.in_turn and key not in queues.waiting:
                queues.put(run.progress(key), first=True)
