"""Where the whole run stands: the fold of every record, in a size that does not grow with the items."""

from msgspec import Struct, field

from reins.core import events
from reins.core.config import Config
from reins.core.events import Attempt, Charge, Event, Source
from reins.core.verdict import Outcome, State

_JUDGED = (Outcome.PASS, Outcome.REVIEW, Outcome.FAIL)
_NO_REPLY = (Outcome.ERROR, Outcome.REFUSED)


class CauseTally(Struct):
    fired: int = 0
    retried: int = 0  # next tries on the same backend
    repaired: int = 0  # those of them that passed


class Tally(Struct):
    """What one backend did."""

    turns: int = 0
    passed: int = 0
    failed: int = 0
    errors: int = 0
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float = 0.0
    seconds: float = 0.0
    causes: dict[str, CauseTally] = {}

    def cause(self, name: str) -> CauseTally:
        return self.causes.get(name) or self.causes.setdefault(name, CauseTally())


class Summary(Struct):
    quest: Source = Source("", "")
    parent: str | None = None
    config: Config = Config()
    states: dict[State, int] = field(default_factory=lambda: dict.fromkeys(State, 0))
    turns: int = 0
    generation_errors: int = 0
    cost: float = 0.0
    reserved: float = 0.0  # the worst case of calls in flight, and of those that a crash left unsettled
    backends: dict[str, Tally] = {}
    texts: dict[str, int] = {}  # where each system text is in the Log
    inputs: list[str] = []
    unfinished_scan: str | None = None
    start: events.Start | None = None
    stop: events.Stop | None = None
    halts: int = 0
    waits: dict[str, events.Wait] = {}
    last_turn_at: float | None = None
    locked_since_start: int = 0

    @property
    def total(self) -> int:
        return sum(self.states.values())

    @property
    def remaining(self) -> int:
        return self.states[State.TODO]

    def tally(self, backend: str) -> Tally:
        return self.backends.get(backend) or self.backends.setdefault(backend, Tally())

    def apply(self, event: Event, offset: int) -> None:
        match event:
            case Attempt():
                self._count(event)
            case events.Item():
                self.states[State.TODO] += 1
            case events.Reserve():
                self.reserved += event.cost
                self.tally(event.backend).calls += 1
            case Charge():
                self._settle(self.tally(event.backend), event, event.served)
            case events.Text():
                self.texts[event.id] = offset
            case events.Header():
                self.quest, self.parent = event.quest, event.parent
            case events.Edit():
                self.quest = event.quest
            case events.Settings():
                self.config = event.config
            case events.Scan():
                self.unfinished_scan = event.command
                self.inputs = list(dict.fromkeys([*self.inputs, *event.inputs]))
            case events.Scanned():
                self.unfinished_scan = None
            case events.Start():
                self.start, self.stop, self.waits = event, None, {}
                self.locked_since_start = 0
            case events.Stop():
                self.stop, self.waits = event, {}
            case events.Halt():
                self.halts += 1
            case events.Wait(reason=None):
                self.waits.pop(event.backend, None)
            case events.Wait():
                self.waits[event.backend] = event

    def _count(self, attempt: Attempt) -> None:
        self.turns += 1
        self.last_turn_at = attempt.at
        if attempt.locks:
            self.states[State.TODO] -= 1
            self.states[attempt.state] += 1
            self.locked_since_start += 1
        if attempt.backend is None:
            return
        tally = self.tally(attempt.backend)
        tally.turns += 1
        tally.seconds += attempt.seconds
        if attempt.outcome in _NO_REPLY:
            tally.errors += 1
            self.generation_errors += 1
            return
        self._settle(tally, attempt, served=not attempt.again)
        passed = attempt.locks and attempt.state is State.PASS
        tally.passed += passed
        tally.failed += attempt.spent
        if attempt.cause and (attempt.spent or attempt.locks):
            tally.cause(attempt.cause).fired += 1
        if attempt.repairs and attempt.repairs[0] == attempt.backend and attempt.outcome in _JUDGED:
            cause = tally.cause(attempt.repairs[1])
            cause.retried += 1
            cause.repaired += passed

    def _settle(self, tally: Tally, call: Attempt | Charge, served: bool) -> None:
        if call.reserved is not None:
            self.reserved = round(self.reserved - call.reserved, 12)
            tally.calls -= 1
        tally.calls += served
        tally.tokens_in += call.tokens_in
        tally.tokens_out += call.tokens_out
        tally.cost += call.cost
        self.cost += call.cost
