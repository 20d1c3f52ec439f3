"""Where one item stands: the fold of its records, with the bulky parts left in the Log."""

from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from reins.core.events import MANUAL, Attempt, Decision, Lease
from reins.core.playbook import Then
from reins.core.verdict import Outcome, State

_BACK_OF_THE_QUEUE = (Then.GO_LAST, Then.SET_ASIDE)


class Miss(Struct, frozen=True, array_like=True, gc=False):
    """An attempt that spent a try, as far as routing and sampling care."""

    backend: str | None
    cause: str | None
    escalate: bool
    request: int


class Progress(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """`offset`, `seen`, `attempts`, `judged`, `kept` and `decision` are positions of records in the Log."""

    key: str
    offset: int
    seen: int
    state: State = State.TODO
    tries: int = 0
    attempts: tuple[int, ...] = ()
    misses: tuple[Miss, ...] = ()
    judged: int | None = None  # the last attempt that spent a try
    kept: int | None = None  # an attempt whose reply still awaits a verdict
    cut_on: tuple[str | None, ...] = ()
    refused_by: tuple[str | None, ...] = ()
    troubled: bool = False  # its last turn ended in an error or a fault
    leased_until: float = 0.0
    decision: int | None = None


def fingerprint(system: str | None, prompt: str | None) -> int:
    """Tells a request from an item's earlier ones. `system` is the id of the text."""
    return crc32(f"{system}{prompt}".encode(errors="surrogatepass"))


def advance(progress: Progress, event: Attempt | Lease | Decision, offset: int) -> Progress:
    """The item after one more of its records. Raises ValueError for a record that breaks the ratchet."""
    if isinstance(event, Lease):
        return replace(progress, seen=offset, leased_until=event.until)
    if isinstance(event, Decision):
        return replace(progress, seen=offset, decision=offset)

    attempts = (*progress.attempts, offset)
    if progress.state is not State.TODO:
        if event.locks or event.state is not progress.state:
            raise ValueError(f"it moves {event.key!r}, which was already locked {progress.state}")
        return replace(progress, seen=offset, attempts=attempts)
    if event.locks:
        return Progress(progress.key, progress.offset, offset, event.state, event.tries, attempts)

    if event.spent:
        miss = Miss(event.backend, event.cause, event.escalate, fingerprint(event.system, event.prompt))
        progress = replace(progress, misses=(*progress.misses, miss), judged=offset)
    if event.then == Then.MORE_ROOM:
        progress = replace(progress, cut_on=(*progress.cut_on, event.backend))
    if event.outcome is Outcome.REFUSED and event.backend not in progress.refused_by:
        progress = replace(progress, refused_by=(*progress.refused_by, event.backend))
    unjudged = event.reply is not None and event.outcome in (Outcome.FAULT, Outcome.UNCHECKED)
    return replace(
        progress,
        seen=offset,
        attempts=attempts,
        tries=event.tries,
        kept=offset if unjudged else progress.kept if event.reply is None else None,
        troubled=event.then in _BACK_OF_THE_QUEUE,
        leased_until=0.0 if event.backend == MANUAL else progress.leased_until,
    )
