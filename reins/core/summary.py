"""Where the whole run stands: the fold of every record.

Its size does not grow with the items, but only with those that a person is asked about.
"""

from collections.abc import Collection
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from reins.agreement import Agreement, draw
from reins.core import records
from reins.core.batch import OpenBatch, Stage
from reins.core.checks import Checks
from reins.core.config import Config, Tier
from reins.core.generation import Reply
from reins.core.landing import History
from reins.core.lessons import Lessons, Yield
from reins.core.plan import Plan
from reins.core.records import MANUAL, Attempt, Charge, Record, Source
from reins.core.turn_tables import Then
from reins.core.verdict import Outcome, State

RECENT = 24  # PASSes that are kept at hand, as examples and to test the set-up with

_JUDGED = (Outcome.PASS, Outcome.REVIEW, Outcome.FAIL)
_NO_REPLY = (Outcome.ERROR, Outcome.REFUSED)


class CauseTally(Struct):
    """What became of one root cause on one backend."""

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
    saved: float = 0.0  # by batches, flex and caches
    unpriced: int = 0  # replies whose cost is not known, and so is not in `cost`
    reserved: float = 0.0  # the worst case of its calls in flight, and of those that a crash left unsettled
    unsettled: int = 0  # how many calls that is
    overrun: float = 0.0  # the cost of its dearest call that cost more than was reserved for it
    seconds: float = 0.0
    causes: dict[str, CauseTally] = {}

    def reserve(self, calls: int, cost: float) -> None:
        """Negative numbers give a reserve back."""
        self.calls, self.unsettled = self.calls + calls, self.unsettled + calls
        self.reserved = round(self.reserved + cost, 12) if self.unsettled else 0.0

    def cause(self, name: str) -> CauseTally:
        return self.causes.get(name) or self.causes.setdefault(name, CauseTally())


class Summary(Struct):
    """The run's quest, config and totals."""

    quest: Source = Source("", "")
    edits: list[tuple[int, str]] = []  # each edit of the quest, after the position where it came into force
    parent: str | None = None
    config: Config = Config()
    states: dict[State, int] = field(default_factory=lambda: dict.fromkeys(State, 0))
    children: dict[State, int] = field(default_factory=lambda: dict.fromkeys(State, 0))  # not in `states`
    parents: int = 0  # items that have chunks
    samples: dict[State, int] = field(default_factory=lambda: dict.fromkeys(State, 0))  # among `children`
    sampled: int = 0  # items that have passed with their samples
    repeats: int = 0  # answers that another sample had given
    retried: dict[State, int] = {}  # the items that `retry` took, by the state that they had
    turns: int = 0
    generation_errors: int = 0
    cost: float = 0.0
    backends: dict[str, Tally] = {}
    prefixes: dict[str, int] = {}  # where each prefix is in the Log
    inputs: list[str] = []
    input_digests: list[str] = []
    unfinished_scan: str | None = None
    start: records.Start | None = None
    stop: records.Stop | None = None
    halts: int = 0
    waits: dict[str, records.Wait] = {}
    last_turn_at: float | None = None
    worked: float = 0.0  # seconds, by the daemons that have ended
    locked_since_start: int = 0
    recent_passes: list[str] = []  # keys, oldest first
    commonest: Any = None  # the PASS answer that is in the majority, if any is
    commonest_lead: int = 0  # it was given at least this often
    lessons: dict[str, Lessons] = {}  # by the tier's name
    plan: Plan = Plan()
    plan_is_stale: bool = True  # a swap, a quest edit, a scan or a bad example has come since it was made
    last_agreement: Agreement | None = None  # the latest that any plan had
    promised: int = 0  # PASSes that were locked under agreement with the present top tier
    accepted: int = 0  # those of them that a lower tier gave
    accepted_since_plan: int = 0  # those of them under `last_agreement`, and the highest of their draws
    furthest_accepted: float = 0.0
    decisions: dict[str, str] = {}  # on items in REVIEW, by key
    checks: Checks = field(default_factory=Checks)
    findings: list[int] = []  # where each such record is in the Log
    history: History | None = None  # of a repository quest's branch
    batches: dict[str, OpenBatch] = {}  # those that are not closed, by name

    @property
    def total(self) -> int:
        return sum(self.states.values())

    @property
    def remaining(self) -> int:
        return self.states[State.TODO]

    def chunks(self, state: State) -> int:
        return self.children[state] - self.samples[state]

    @property
    def is_finished(self) -> bool:
        """No item is open, and no batch is still to be accounted for."""
        return not (self.remaining or self.batches)

    @property
    def in_batches(self) -> int:
        """The calls that are pending."""
        return sum(batch.unsettled for batch in self.batches.values())

    @property
    def reserved(self) -> float:
        """The most that unsettled calls may have cost, going also by what others turned out to cost."""
        return sum(max(t.reserved, t.unsettled * t.overrun) for t in self.backends.values())

    @property
    def saved(self) -> float:
        """What the same tokens would have cost more, at standard rates and with no cache."""
        return sum(tally.saved for tally in self.backends.values())

    @property
    def seconds(self) -> float:
        """From each daemon's start to its last turn, so that one with nothing to do adds nothing."""
        if not self.start or self.stop or not self.last_turn_at:
            return self.worked
        return self.worked + max(self.last_turn_at - self.start.at, 0.0)

    def tally(self, backend: str) -> Tally:
        return self.backends.get(backend) or self.backends.setdefault(backend, Tally())

    def apply(self, record: Record, offset: int) -> None:
        match record:
            case Attempt(sample=0):
                self._count(record)
            case Attempt(parent=None):
                self._gather(record)
            case Attempt():
                self._count_sample(record)
            case records.Item():
                (self.states if record.parent is None else self.children)[State.TODO] += 1
                self.samples[State.TODO] += record.sample > 0
                if record.was and record.parent is None:
                    self.retried[record.was] = self.retried.get(record.was, 0) + 1
            case records.Split():
                self.parents += record.first
            case records.Reserve():
                self.tally(record.backend).reserve(1, record.cost)
            case records.Pending() if batch := self.batches.get(record.batch):
                batch.requests, batch.unsettled = batch.requests + 1, batch.unsettled + 1
                batch.reserved += record.reserved
                self.tally(batch.tier.name).reserve(1, record.reserved)
            case records.Batch(tier=Tier() as tier):
                self.batches[record.name] = OpenBatch(record.name, tier, offset, record.at)
            case records.Batch() if batch := self.batches.get(record.name):
                self._move(batch, record)
            case Charge():
                self._settle(self.tally(record.backend), record.reserved, record, record.served)
            case records.Prefix():
                self.prefixes[record.id] = offset
            case records.Header():
                self.quest, self.parent = record.quest, record.parent
                self.edits = [(offset, record.quest.edit)]
            case records.Edit():
                if (record.quest.hash, record.quest.settings) != (self.quest.hash, self.quest.settings):
                    self._unlearn(keep=())
                    self.edits.append((offset, record.quest.edit))
                self.quest = record.quest
            case records.Settings():
                if record.config.answering != self.config.answering:
                    before = [tier.answering for tier in self.config.ladder]
                    self._unlearn(keep=[t.name for t in record.config.ladder if t.answering in before])
                old, new = ([t.answering for t in c.ladder[-1:]] for c in (self.config, record.config))
                if new != old:  # the promise was about the old top
                    self.promised, self.accepted, self.last_agreement = 0, 0, None
                self.config = record.config
            case records.Planned():
                if record.plan.agreement and record.plan.since != self.plan.since:
                    self.accepted_since_plan, self.furthest_accepted = 0, 0.0
                self._adopt(record.plan)
                self.plan_is_stale = False
                self.last_agreement = record.plan.agreement or self.last_agreement
            case records.Scan():
                self.unfinished_scan = record.command
                self.inputs = list(dict.fromkeys([*self.inputs, *record.inputs]))
                self.input_digests = list(dict.fromkeys([*self.input_digests, *record.digests]))
            case records.Scanned():
                self.unfinished_scan = None
                self.plan_is_stale |= record.items > 0
            case records.Start():
                self.worked = self.seconds
                self.start, self.stop, self.waits = record, None, {}
                self.locked_since_start = 0
            case records.Stop():
                self.worked = self.seconds
                self.stop, self.waits = record, {}
            case records.Halt():
                self.halts += 1
            case records.Wait(reason=None):
                self.waits.pop(record.backend, None)
            case records.Wait():
                self.waits[record.backend] = replace(record, at=self.waits.get(record.backend, record).at)
            case records.Decision(state=State.PASS):
                self.checks.note(record)
                if record.decision != "accept":
                    self._disown(record.key)
            case records.Decision():
                self.decisions[record.key] = record.decision
            case records.Branched(site=site):
                begun = self.history or History(site, site.base)
                self.history = replace(begun, site=site, expected=[])
            case records.Published() if self.history:
                self.history.expected = [record.commit]
            case records.ReviewSample():
                self.checks.sample = record
            case records.Findings():
                self.findings.append(offset)

    def _gather(self, attempt: Attempt) -> None:
        """An item takes the verdict on one of its samples, whose turn has been counted."""
        if attempt.locks:
            _lock(self.states, attempt)
            self.locked_since_start += 1
        if attempt.locks and attempt.answers:
            self.sampled += 1
            self._vote(attempt.answer)

    def _count_sample(self, attempt: Attempt) -> None:
        self._count(attempt)
        if attempt.locks:
            _lock(self.samples, attempt)
        self.repeats += attempt.outcome is Outcome.REPEAT
        if attempt.locks and attempt.state is State.PASS and attempt.backend:
            self.tally(attempt.backend).passed += 1

    def _count(self, attempt: Attempt) -> None:
        self.turns += 1
        self.last_turn_at = attempt.at
        is_child = attempt.parent is not None
        if attempt.locks:
            _lock(self.children if is_child else self.states, attempt)
            self.locked_since_start += not is_child
            if self.history and attempt.landing and attempt.landing.commit:
                self.history.land(attempt.landing.commit)
        if attempt.backend is None:
            return
        tally = self.tally(attempt.backend)
        tally.turns += 1
        tally.seconds += attempt.seconds
        if attempt.reply or attempt.excess:
            lessons = self.lessons.get(attempt.backend) or self.lessons.setdefault(attempt.backend, Lessons())
            lessons.learn(attempt, self.plan.examples.get(attempt.backend))
        if attempt.batch:
            self._settle_pending(tally, attempt)
        if not attempt.reply:
            is_error = attempt.outcome in _NO_REPLY and not (attempt.then == Then.CUT or attempt.locks)
            tally.errors += is_error
            self.generation_errors += is_error
            return
        if not (attempt.batch or (attempt.reply.work and attempt.reply.work.charged)):
            self._settle(tally, attempt.reserved, attempt.reply, served=not attempt.again)
        passed = attempt.locks and attempt.state is State.PASS and not is_child
        tally.unpriced += attempt.reply.unpriced
        tally.passed += passed
        tally.failed += attempt.spent and attempt.outcome is not Outcome.REPEAT
        if passed and attempt.backend != MANUAL:
            self._count_pass(attempt)
        if attempt.cause and (attempt.spent or attempt.locks):
            tally.cause(attempt.cause).fired += 1
        if attempt.repairs and attempt.repairs[0] == attempt.backend and attempt.outcome in _JUDGED:
            cause = tally.cause(attempt.repairs[1])
            cause.retried += 1
            cause.repaired += attempt.outcome is Outcome.PASS

    def _count_pass(self, attempt: Attempt) -> None:
        if not attempt.merged:  # no model can be shown it whole
            self.recent_passes.append(attempt.key)
            del self.recent_passes[:-RECENT]
        self._vote(attempt.answer)
        if self.plan.agreement and self.config.agrees:
            self.promised += 1
            if attempt.backend != self.config.ladder[-1].name:
                self.accepted, self.accepted_since_plan = self.accepted + 1, self.accepted_since_plan + 1
                place = draw(attempt.key, self.plan.agreement.salt)
                self.furthest_accepted = max(self.furthest_accepted, place)

    def _vote(self, answer: Any) -> None:
        """Boyer and Moore's majority vote, which needs only one counter."""
        if not self.commonest_lead:
            self.commonest = answer
        self.commonest_lead += 1 if answer == self.commonest else -1

    def _disown(self, key: str) -> None:
        """A PASS that a person has overruled must not become an example, or stay one."""
        if key in self.recent_passes:
            self.recent_passes.remove(key)
        plan = self.plan.without_example(key)
        # A rule that was tested with those examples says nothing without them.
        self.plan_is_stale |= plan.examples != self.plan.examples
        self._adopt(plan)

    def _adopt(self, plan: Plan) -> None:
        """What was counted with one set of examples does not speak for the next."""
        for tier, old in self.plan.examples.items():
            new = plan.examples.get(tier)
            if tier in self.lessons and not (new and new.chosen == old.chosen):
                self.lessons[tier].with_examples = Yield()
        self.plan = plan

    def _unlearn(self, keep: Collection[str]) -> None:
        """What was learnt of a tier no longer holds once it, or the quest, has changed."""
        self.lessons = {tier: lessons for tier, lessons in self.lessons.items() if tier in keep}
        self.plan_is_stale = True
        self.plan = replace(
            self.plan,
            retries={tier: own for tier, own in self.plan.retries.items() if tier in keep},
            examples={tier: own for tier, own in self.plan.examples.items() if tier in keep},
        )

    def _move(self, batch: OpenBatch, record: records.Batch) -> None:
        if not record.stage:
            batch.state, batch.answered = record.state, record.answered
            return
        batch.stage, batch.since = record.stage, record.at
        batch.mark, batch.handle = record.mark or batch.mark, record.handle or batch.handle
        if record.stage is Stage.CLOSED:
            del self.batches[batch.name]
            if (unbilled := batch.unsettled - record.lost) > 0:
                self.tally(batch.tier.name).reserve(-unbilled, -batch.reserved * unbilled / batch.unsettled)

    def _settle_pending(self, tally: Tally, attempt: Attempt) -> None:
        """Its Pending or its batch can be missing from a Log that was salvaged."""
        used, reserved = attempt.reply or attempt.billed, attempt.reserved or 0.0
        if (batch := self.batches.get(attempt.batch or "")) and batch.unsettled:
            batch.unsettled, batch.reserved = batch.unsettled - 1, batch.reserved - reserved
        else:
            tally.reserve(1, reserved)
        self._settle(tally, reserved, used or Reply(""), served=bool(used))

    def _settle(self, tally: Tally, reserved: float | None, used: Reply | Charge, served: bool) -> None:
        if reserved is not None:
            tally.reserve(-1, -reserved)
        if (used.cost or 0.0) > (reserved or 0.0):
            tally.overrun = max(tally.overrun, used.cost or 0.0)
        tally.calls += served
        tally.tokens_in += used.tokens_in
        tally.tokens_out += used.tokens_out
        tally.cost += used.cost or 0.0
        tally.saved += used.saved
        self.cost += used.cost or 0.0


def _lock(states: dict[State, int], attempt: Attempt) -> None:
    states[State.TODO] -= 1
    states[attempt.state] += 1
