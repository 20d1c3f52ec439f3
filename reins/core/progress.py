"""Where one item stands: the fold of its records, with the bulky parts left in the Log."""

from msgspec import Struct
from msgspec.structs import replace

from reins.core.records import MANUAL, Attempt, Decision, Item, Lease, Pending, Split
from reins.core.turn_tables import Then
from reins.core.verdict import Outcome, State

_BACK_OF_THE_QUEUE = (Then.GO_LAST, Then.SET_ASIDE)
ANSWERS = (Outcome.PASS, Outcome.REVIEW, Outcome.UNCHECKED)  # no fail rule fired
_TELLING = (Outcome.PASS, Outcome.REVIEW, Outcome.OVERTAKEN, Outcome.CUT_OFF, Outcome.REFUSED)


class Trace(Struct, frozen=True, array_like=True, gc=False):
    """What routing needs to know of an attempt: how a tier did with the item."""

    backend: str | None
    outcome: Outcome
    offset: int = 0
    spent: bool = False
    cause: str | None = None
    escalate: bool = False
    comparable: str | None = None
    confidence: float | None = None
    cost: float = 0.0
    tokens: int = 0

    @property
    def is_answer(self) -> bool:
        """No fail rule fired. While the item is open, this is an answer that is held."""
        return self.outcome in ANSWERS


def trace_of(attempt: Attempt, offset: int = 0) -> Trace:
    verdict = (attempt.spent, attempt.cause, attempt.escalate, attempt.comparable)
    reply = attempt.reply
    used = (reply.confidence, reply.cost or 0.0, reply.tokens_in + reply.tokens_out) if reply else ()
    return Trace(attempt.backend, attempt.outcome, offset, *verdict, *used)


def leaves_trace(attempt: Attempt) -> bool:
    """False for an attempt that says nothing of how its tier does with the item, such as an error."""
    return attempt.spent or attempt.outcome in _TELLING or attempt.then == Then.GO_UP


class Progress(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One item's state. `offset`, `seen`, `attempts`, `kept`, `decision` and `splits` are Log positions."""

    key: str
    offset: int
    seen: int  # its latest record
    state: State = State.TODO
    tries: int = 0
    attempts: tuple[int, ...] = ()
    traces: tuple[Trace, ...] = ()  # only while it is open
    kept: int | None = None  # an attempt whose reply awaits a verdict
    fell_back: bool = False  # that reply is a lower tier's, and nothing above it passed
    troubled: bool = False  # its last turn ended in an error or a fault
    leased_until: float = 0.0
    decision: int | None = None
    parent: str | None = None
    splits: tuple[int, ...] = ()
    waits_for: int = 0  # children that are still open
    unmerged: bool = False  # it has had no verdict since it was last split
    sample: int = 0  # its number, if it is a sample
    sampled: bool = False  # its latest children are samples
    given: tuple[str, ...] = ()  # the digests of the answers with which they have passed
    repeats: tuple[str | None, ...] = ()  # the tier of each repeat since that tier's last new answer
    batch: str | None = None  # the one that its call went into. It is out only until that is closed

    @classmethod
    def of(cls, item: Item, offset: int) -> "Progress":
        return cls(item.key, offset, offset, parent=item.parent, sample=item.sample)

    @property
    def is_chunk(self) -> bool:
        return self.parent is not None and not self.sample

    @property
    def gathers(self) -> bool:
        """Its next verdict is that of its samples."""
        return self.sampled and self.unmerged

    @property
    def held(self) -> Trace | None:
        """The best answer that went up unlocked: the last that passed, or else the last for review."""
        answers = [trace for trace in self.traces if trace.is_answer and not self.fell_back]
        return max(reversed(answers), key=lambda trace: trace.outcome is Outcome.PASS, default=None)

    def tries_on(self, backend: str) -> int:
        """The tries that count against this tier. Those that were spent by hand count against each."""
        return sum(trace.spent and trace.backend in (backend, MANUAL) for trace in self.traces)


AboutItem = Attempt | Lease | Pending | Decision | Split


def advance(progress: Progress, record: AboutItem, offset: int) -> Progress:
    """The item after one more of its records. Raises ValueError for a record that breaks the ratchet."""
    if not isinstance(record, Attempt):
        return _noted(progress, record, offset)
    attempts = (*progress.attempts, offset)
    if record.batch:
        progress = replace(progress, batch=None)
    if progress.state is not State.TODO:
        if record.locks or record.state is not progress.state:
            raise ValueError(f"it moves {record.key!r}, which was already locked {progress.state}")
        return replace(progress, seen=offset, attempts=attempts)
    if record.locks == (record.state is State.TODO):
        raise ValueError(f"its state, {record.state}, does not follow from the ratchet")
    if record.locks:
        locked = Progress(progress.key, progress.offset, offset, record.state, record.tries, attempts)
        if progress.parent is None and not (progress.splits or progress.batch):
            return locked
        locked = replace(locked, parent=progress.parent, splits=progress.splits, sample=progress.sample)
        return replace(locked, batch=progress.batch)

    if record.then == Then.FALL_BACK and progress.held:
        progress = replace(progress, kept=progress.held.offset, fell_back=True)
    elif record.reply:
        unjudged = record.outcome in (Outcome.FAULT, Outcome.UNCHECKED) and record.then != Then.GO_UP
        progress = replace(progress, kept=offset if unjudged else None)
    if leaves_trace(record):
        traces = (*progress.traces, trace_of(record, offset))
        progress = replace(progress, traces=traces, unmerged=progress.waits_for > 0)
    return replace(
        progress,
        seen=offset,
        attempts=attempts,
        tries=record.tries,
        troubled=record.then in _BACK_OF_THE_QUEUE,
        leased_until=0.0 if record.backend in (MANUAL, None) else progress.leased_until,
    )


def after_child(parent: Progress, attempt: Attempt, offset: int) -> Progress:
    """The parent, once one of its children has locked or given a repeat."""
    if attempt.outcome is Outcome.REPEAT:
        parent = replace(parent, repeats=(*parent.repeats, attempt.backend))
    elif attempt.digest and attempt.state is State.PASS:
        repeats = tuple([tier for tier in parent.repeats if tier != attempt.backend])
        parent = replace(parent, given=(*parent.given, attempt.digest), repeats=repeats)
    return replace(parent, seen=offset, waits_for=max(parent.waits_for - attempt.locks, 0))


def _noted(progress: Progress, record: Lease | Pending | Decision | Split, offset: int) -> Progress:
    if isinstance(record, Pending):
        return replace(progress, seen=offset, batch=record.batch)
    if isinstance(record, Lease):
        return replace(progress, seen=offset, leased_until=record.until)
    if isinstance(record, Decision):
        return replace(progress, seen=offset, decision=offset)
    if progress.state is not State.TODO:
        raise ValueError(f"it splits {record.key!r}, which was already locked {progress.state}")
    split = replace(progress, seen=offset, splits=(*progress.splits, offset), troubled=False)
    return replace(split, waits_for=record.items, unmerged=True, sampled=record.samples, given=(), repeats=())
