"""Filling one batch and handing it over. Each request is in the Log before the provider can have it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from secrets import token_hex
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from msgspec.structs import replace

from reins.backend.batches.api import SURPRISES
from reins.backend.call import presentable
from reins.calling.budget import AT_STAKE, worst_case
from reins.calling.caller import Caller, without_item
from reins.calling.services import NotCalledError, Services
from reins.core.batch import OpenBatch, Stage
from reins.core.generation import GenerationError, Request
from reins.core.records import Batch, Pending, Prefix
from reins.log.file import unwritable
from reins.log.run import Run
from reins.turn.batched import begin_turn, pending_of
from reins.turn.values import Call, Driver, Turn

ROW_BYTES = 200  # covers what a batch's file has around a request's body


class BatchRequest(NamedTuple):
    """One item's request, ready for a batch. `seen` is the item's latest record when it was composed."""

    prefix: Prefix
    pending: Pending
    body: bytes
    seen: int


@contextmanager
def scratch_file(run: Run) -> Iterator[IO[bytes]]:
    """It has no name, so that no kill can leave the items lying about."""
    try:
        with TemporaryFile(dir=run.folder) as file:
            yield file
    except OSError as error:
        raise unwritable(run.folder, error) from error


class Sender:
    """Makes one tier's requests ready for its batches."""

    def __init__(self, caller: Caller, services: Services) -> None:
        self.caller = caller
        self.backend = caller.replicas.first
        api = self.backend.batch_api()
        assert api, "a tier is refused batch=true unless its backend has a batch API"
        self.api = api
        self.services = services
        self._left_out: dict[tuple[bool, ...], tuple[str, ...]] = {}  # by the parameters that a request has

    async def entry_for(self, turn: Turn, driver: Driver) -> BatchRequest | None:
        """None if an ordinary turn must take the item. Raises NotCalledError while the tier is down."""
        if not (begun := await begin_turn(turn, driver)):
            return None
        composed, tip = begun
        request = composed.request
        if request.pictures:
            if (call := await self.caller.showing.show(request, _unsent)).error:
                return None
            request = call.request
        shape = (request.seed is None, request.confidence_in is None, request.schema is None)
        if shape not in self._left_out:
            self._left_out[shape] = await self._refused_parameters(request)
        sent, body = self.api.body_of(replace(request, without=self._left_out[shape]))
        if len(body) + ROW_BYTES > self.api.largest_request:
            return None
        prefix, pending = pending_of(turn, self.services.commits.run, replace(composed, request=sent), tip)
        return BatchRequest(prefix, replace(pending, reserved=self._worst(sent)), body, turn.progress.seen)

    def doubt(self) -> None:
        """Requests have failed in a batch, so what the server takes is tried again before the next."""
        self._left_out.clear()

    async def _refused_parameters(self, request: Request) -> tuple[str, ...]:
        """One direct call with the item left out, so that no day is lost to a parameter that is refused."""
        await self.backend.warm_up()
        if self.caller.tier.batch_min == 1:
            return ()
        call = await self.caller.ask_of_no_item(without_item(request))
        if call.error and not call.item_to_blame:
            raise NotCalledError
        return call.request.without

    def _worst(self, request: Request) -> float:
        price, is_capped = self.api.price, self.services.commits.run.summary.config.max_cost is not None
        worst = worst_case(request, price) * price.share if price else 0.0
        return round(worst / AT_STAKE if self.api.may_overrun and is_capped else worst, 12)


class OutgoingBatch:
    """One batch, from its first request until its provider has it."""

    def __init__(self, sender: Sender, rows: IO[bytes]) -> None:
        self.name = f"reins-{token_hex(10)}"
        self.is_full = False  # of bytes, or as far as the caps allow
        self._sender = sender
        self._commits = sender.services.commits
        self._rows = rows
        self._bytes = 0

    @property
    def batch(self) -> OpenBatch | None:
        """None while it is empty, and once it is closed."""
        return self._commits.run.summary.batches.get(self.name)

    async def add(self, entries: list[BatchRequest]) -> None:
        """Records as many as fit. The others, and any item that has moved meanwhile, are left free."""
        self._rows.writelines(await self._commits.commit(partial(self._record, entries)))

    async def hand_over(self, is_wanted: Callable[[], bool]) -> GenerationError | None:
        """Gives the error if it is certain that there is no such batch.

        After any other, the batch stays at SENDING, and is looked for as it would be after a crash.
        One that is no longer wanted when it could be created is closed instead.
        """
        api, services, mark = self._sender.api, self._sender.services, None
        try:
            if is_wanted():
                mark = await api.prepare(self.name, self._rows)
            if mark is not None and await self._commits.commit(partial(self._commit_to, mark, is_wanted)):
                handle = await api.create(self.name, mark, self._rows)
                await self._commits.record(Batch(time.time(), self.name, Stage.OUT, handle=handle))
            else:
                if mark:
                    await api.delete_upload(self.name, mark)
                await self._commits.record(Batch(time.time(), self.name, Stage.CLOSED))
        except SURPRISES as raised:
            error = presentable(raised, self._sender.backend)
            services.events.warning("batch not sent", batch=self.name, error=error.message)
            if mark is None or not error.charged:
                await self._commits.record(Batch(time.time(), self.name, Stage.OPEN, mark=mark or ""))
                return error
        return None

    def _commit_to(self, mark: str, is_wanted: Callable[[], bool]) -> bool:
        """Runs under the Log's lock, so that a cap that was lowered during the upload is not missed."""
        if wanted := is_wanted():
            self._commits.run.append(Batch(time.time(), self.name, Stage.SENDING, mark=mark))
        return wanted

    def _record(self, entries: list[BatchRequest]) -> list[bytes]:
        """Runs under the Log's lock, so that nothing else can take the items, or what is left of a cap."""
        run, api, caller, rows = self._commits.run, self._sender.api, self._sender.caller, []
        for prefix, pending, body, seen in entries:
            if run.progress(pending.key).seen != seen:
                continue
            fits = self._bytes + len(body) + ROW_BYTES <= api.most_bytes
            if not (fits and caller.budget.requests_allowed(pending.reserved)):
                self.is_full = True
                break
            if not self.batch:
                run.append(Batch(time.time(), self.name, Stage.OPEN, caller.tier))
            if prefix.id not in run.summary.prefixes:
                run.append(prefix)
            batch, reserved = run.summary.batches[self.name], caller.budget.bound_of(pending.reserved)
            run.append(pending := replace(pending, batch=self.name, number=batch.requests, reserved=reserved))
            rows.append(api.row(batch.id_of(pending.number), body))
            self._bytes += len(rows[-1])
        return rows


async def _unsent(request: Request) -> Call:
    return Call(None, None, request, None)
