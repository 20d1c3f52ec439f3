"""A turn in two halves, with a batch between. The first leaves a pending call, and the second settles it."""

from msgspec.structs import replace

from reins.core.generation import Request
from reins.core.records import Attempt, Item, Pending, Prefix
from reins.core.stored import restored
from reins.log.run import Run
from reins.turn.compose import compose
from reins.turn.judge import judge
from reins.turn.record import as_stored, record
from reins.turn.turn import on_branch_for
from reins.turn.values import Call, Composed, Driver, Turn


async def begin_turn(turn: Turn, driver: Driver) -> tuple[Composed, str | None] | None:
    """The request, and the commit that it shows. None for an item that needs no call after all."""
    on_branch = on_branch_for(turn, driver)
    composed = await on_branch.compose() if on_branch else compose(turn)
    return (composed, on_branch.base if on_branch else None) if isinstance(composed, Composed) else None


def pending_of(turn: Turn, run: Run, composed: Composed, tip: str | None) -> tuple[Prefix, Pending]:
    """All that the second half needs of the first. It is for the sender to name the batch."""
    prefix, request = as_stored(composed.request, turn, run)
    about = (composed.repaired, composed.resamples, composed.examples, tip)
    return prefix, Pending(turn.item.key, "", 0, 0.0, request, turn.progress.tries, *about)


def request_of(pending: Pending, item: Item, run: Run) -> Request:
    """As it was sent, whatever has been edited or learnt since."""
    sent = pending.request
    prefix = run.prefixes.get(sent.prefix or "") or Prefix("", ())  # a salvaged Log may have lost it
    own = (restored(message, item.values, run.blobs.fetch) for message in sent.messages)
    how = (sent.temperature, sent.seed, prefix.schema, sent.confidence_in, sent.without)
    return Request((*prefix.messages, *own), sent.max_tokens or 0, *how)


async def finish_turn(turn: Turn, driver: Driver, call: Call) -> Attempt:
    """Judges and records what a batch gave for a pending call."""
    assert call.pending
    turn = replace(turn, progress=replace(turn.progress, tries=call.pending.tries))  # as when it began
    composed = Composed(call.request)
    if on_branch := on_branch_for(turn, driver, call):
        return await on_branch.settle(composed, call)
    return await record(turn, driver, await judge(turn, driver, call), composed, call)
