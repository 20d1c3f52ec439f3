"""Pairing a batch's results with its pending calls, by id alone."""

from collections.abc import Iterator
from itertools import islice
from typing import IO

from msgspec.structs import replace

from reins.backend.batches.api import BatchApi, BatchResult
from reins.calling.budget import cost_of
from reins.core.batch import OpenBatch
from reins.core.generation import Failure, GenerationError, Reply, Request
from reins.core.records import Pending
from reins.log.run import Run
from reins.turn.values import Call


def unsettled(batch: OpenBatch, run: Run) -> dict[str, int]:
    """Where in the Log each of its pending calls is, by id. After a kill, some are settled already."""
    lines = run.file.lines(batch.offset, run.position)
    start = b'{"type":"pending"'
    named = ((at, line) for at, line in lines if line.startswith(start) and batch.name.encode() in line)
    records = ((at, run.file.parse(line, at)) for at, line in named)
    own = ((at, each) for at, each in records if isinstance(each, Pending) and each.batch == batch.name)
    is_begun = batch.unsettled < batch.requests
    return {
        batch.id_of(pending.number): at
        for at, pending in islice(own, batch.requests)
        if not is_begun or run.progress(pending.key).batch == batch.name
    }


def paired(
    api: BatchApi, file: IO[bytes], waiting: dict[str, int], run: Run
) -> Iterator[tuple[Pending, BatchResult]]:
    """Each result that settles a call, which thereby leaves `waiting`.

    Replies come first, in case a provider lists an error beside one. A request that was throttled never ran.
    """
    errors = False
    for wants_replies in (True, False):
        for result in filter(None, api.results_in(file)) if wants_replies or errors else ():
            if result.body is None or result.id not in waiting or result.status == 429:
                continue
            if (result.status == 200) is wants_replies:
                yield run.read(waiting.pop(result.id), Pending), result
            else:
                errors = True


def call_of(
    batch: OpenBatch, api: BatchApi, pending: Pending, result: BatchResult, request: Request, suspect: bool
) -> Call:
    """What a direct call would have given. An item is `suspect` if it erred before, where others did not."""
    asked = Call(batch.tier.name, batch.tier.model, request, None, pending.reserved, pending=pending)

    def priced(reply: Reply) -> Reply:
        is_counted = reply.cost is not None or reply.tokens_in or reply.tokens_out
        cost = cost_of(reply, request, api.price) if is_counted else pending.reserved
        if cost and reply.cost:
            return reply
        return replace(reply, cost=cost or None, unpriced=reply.cost is None and api.price is None)

    try:
        return replace(asked, reply=priced(api.reply_in(result, request)))
    except GenerationError as error:
        # Only a reply is billed. One that gives no count of its tokens is taken at its worst case.
        is_about_it = error.used is not None or result.status == 200
        error.used = priced(error.used or Reply("")) if result.status == 200 else None
        if error.instead:  # a direct call can find what the server would take
            error.failure = Failure.TRANSIENT
        to_blame = error.failure is Failure.ITEM or (suspect and is_about_it and not error.instead)
        return replace(asked, error=error, item_to_blame=to_blame)
