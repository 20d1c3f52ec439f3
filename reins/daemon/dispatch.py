"""When a batch tier's items go out: as a batch once no more are coming, or directly if they are few."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from reins import endings
from reins.batching.choosing import fewest
from reins.batching.flow import Flow
from reins.batching.sending import BatchRequest, OutgoingBatch, Sender, scratch_file
from reins.calling.caller import Caller
from reins.calling.services import NotCalledError, Services
from reins.core.batch import OpenBatch, Stage
from reins.core.generation import GenerationError
from reins.daemon.agenda import Agenda
from reins.daemon.queues import Lane
from reins.quest.definition import Quest
from reins.turn.values import Driver, Turn
from reins.words import count, dollars

LINGER = 600.0  # seconds for which enough items wait for more, while other tiers are at work
LARGE = 500  # so many requests are not sent until the tier has given a clean answer...
PROOFS = 10  # ...or has been asked directly about so many items
PAGE, PAGE_BYTES = 512, 8 << 20  # of requests that are recorded together


@dataclass
class Moment:
    """What else the daemon has to do."""

    now: float
    is_quiet: bool  # nothing that could add to a lane, but for batches that are out
    is_last: bool  # not those either, nor any lower lane
    turns_left: float


class Dispatch:
    """One batch tier's lane, under one config."""

    def __init__(self, number: int, caller: Caller, quest: Quest, agenda: Agenda, services: Services) -> None:
        self.caller = caller
        self.sender = sender = Sender(caller, services)
        most = min(sender.api.most_requests, caller.tier.batch_size or sender.api.most_requests)
        patience = max(caller.tier.batch_grace, services.commits.run.summary.config.patience)
        self.flow = Flow(most, min(caller.tier.batch_poll, 5.0), patience)
        self.outgoing: OutgoingBatch | None = None  # while one is being sent
        self.wanted = 0  # requests, while one is being filled
        self.out_of_reach: endings.Ending | None = None  # for one of its batches, so no more are bought
        self.untaken: set[str] = set()  # batches that the provider may yet turn away
        self.number = number
        self._quest = quest
        self._agenda = agenda
        self._services = services
        self._run = services.commits.run
        self._sent_at: dict[str, float] = {}
        self._enough_since: float | None = None
        self._proofs = 0
        self._worst = 0.0  # of the last request
        self._told: set[str] = set()

    @property
    def lane(self) -> Lane:
        return self._agenda.queues.lanes[self.number]

    @property
    def unfilled(self) -> int:
        """The requests that the batch which is being filled may yet take."""
        batch = self.outgoing.batch if self.outgoing else None
        return self.wanted and self.wanted - (batch.requests if batch else 0)

    def obstacle(self, now: float) -> endings.Ending | None:
        """Why waiting for this lane is no use."""
        if why := self.flow.gave_up:
            return endings.breaker(self.caller.tier.name, f"its batches come to nothing: {why}")
        return self.out_of_reach or self.caller.obstacle(now)

    def due(self, moment: Moment) -> int:
        """How many requests should go as a batch now. Items that are to go directly are moved to the lane."""
        lane, flow, tier, now = self.lane, self.flow, self.caller.tier, moment.now
        waiting, least = len(lane.for_batch), fewest(tier, self._run.summary)
        self._enough_since = (self._enough_since or now) if waiting >= least else None
        allowed = min(self.caller.budget.requests_allowed(self._worst), moment.turns_left)
        is_resting = now < flow.free_at or self.caller.health.resting(now)
        lane.is_blocked = bool(is_resting or self.obstacle(now) or allowed < min(waiting, least))
        if is_resting or self.obstacle(now) or (flow.is_crowded and self.untaken):
            return 0
        is_idle = not (lane.queued or lane.turns)
        if min(waiting, allowed) < least:
            if moment.is_last and is_idle and moment.turns_left > 0:
                if waiting >= least > allowed > 0 and allowed < moment.turns_left:
                    self._tell_of_cap(
                        "batch too dear",
                        f"The cap has room for only {allowed:,.0f} requests at their worst, too few for "
                        f"a batch. So {tier.name} is called directly, at its full price.",
                    )
                self._send_directly(least)
            return 0
        has_lingered = now - (self._enough_since or now) > LINGER
        if not (moment.is_quiet or has_lingered or waiting >= flow.size):
            return 0
        if least > 1 and waiting >= LARGE and not self._has_worked and (self._proofs < PROOFS or not is_idle):
            self._proofs += is_idle
            self._send_directly(is_idle)
            return 0
        return int(min(flow.size, moment.turns_left))

    async def send(self, driver: Driver, is_current: Callable[[], bool]) -> None:
        """Fills a batch of up to `wanted` from the lane, while its tier and the plan stay as they are."""
        try:
            with scratch_file(self._run) as rows:
                self.outgoing = outgoing = OutgoingBatch(self.sender, rows)
                with suppress(NotCalledError):
                    while is_current() and self._has_more(outgoing):
                        await self._add_a_page(outgoing, driver, is_current)
                self.wanted = 0
                if not (batch := outgoing.batch):
                    self.flow.free_at = self._services.now() + 0.1
                    return
                await self._hand_over(outgoing, batch, is_current)
                if not outgoing.batch:  # it was not wanted after all
                    self._agenda.start_over()
        finally:
            self.wanted, self.outgoing, self._enough_since = 0, None, None

    def accepted(self, batch: OpenBatch) -> None:
        if batch.name in self.untaken:
            self.untaken.remove(batch.name)
            self.flow.accepted()

    def ended(self, batch: OpenBatch, error: GenerationError | None) -> None:
        """With an `error`, it gave no reply at all."""
        now = self._services.now()
        sent = self._sent_at.pop(batch.name, now)
        self.untaken.discard(batch.name)
        if not error:
            return self.flow.fruitful()
        out = (each for each in self._run.summary.batches.values() if each.stage is Stage.OUT)
        alone = all(each is batch or each.tier.name != batch.tier.name for each in out)
        self.sender.doubt()
        return self.flow.failed(error, batch.requests, sent, now, alone)

    @property
    def _has_worked(self) -> bool:
        """Until then a broken quest could waste a whole batch, which the guard would hear of too late."""
        name = self.caller.tier.name
        streak = self._agenda.guard.streaks.get(name)
        return bool(self._run.summary.tally(name).passed or (streak and streak.limit))

    def _has_more(self, outgoing: OutgoingBatch) -> bool:
        return bool(self.lane.for_batch and self.unfilled) and not outgoing.is_full

    async def _add_a_page(
        self, outgoing: OutgoingBatch, driver: Driver, is_current: Callable[[], bool]
    ) -> None:
        run, agenda, tier, queues = self._run, self._agenda, self.caller.tier, self._agenda.queues
        entries: list[BatchRequest] = []
        taken: list[str] = []
        lane = self.lane
        size, wanted = 0, min(PAGE, self.unfilled)
        try:
            while len(taken) < wanted and size < PAGE_BYTES and lane.for_batch and lane in queues.lanes:
                progress = run.progress(queues.take_for_batch(self.number))
                if not agenda.is_still_for(progress, self.number, batch=True):
                    continue
                queues.hold(progress.key)
                taken.append(progress.key)
                if entry := await self.sender.entry_for(Turn.read(run, self._quest, tier, progress), driver):
                    entries.append(entry)
                    size, self._worst = size + len(entry.body), entry.pending.reserved
                else:
                    agenda.direct[progress.key] = tier.name
            if is_current() and (outgoing.batch or self._is_worth_a_batch(len(entries))):
                await outgoing.add(entries)
            else:
                outgoing.is_full = True
        finally:
            for key in reversed(taken):
                queues.end(key)
                queues.put(run.progress(key), first=True)  # unless it is in the batch

    def _is_worth_a_batch(self, requests: int) -> bool:
        """Only now is it known what a request may cost, and so how many a cap allows."""
        least = min(requests, fewest(self.caller.tier, self._run.summary))
        return self.caller.budget.requests_allowed(self._worst) >= least

    async def _hand_over(
        self, outgoing: OutgoingBatch, batch: OpenBatch, is_current: Callable[[], bool]
    ) -> None:
        events, name = self._services.events, self.caller.tier.name
        self._sent_at[batch.name] = self._services.now()
        self.untaken.add(batch.name)
        if error := await outgoing.hand_over(is_current):
            events.warning("batch refused", note=f"{name} did not take a batch: {error}")
            self.ended(batch, error)
        elif batch.stage is Stage.OUT:
            note = f"{count(batch.requests, 'request')} went to {name} as the batch {batch.handle}."
            events.info("batch sent", batch=batch.name, note=note)
            if not self.caller.budget.requests_allowed(self._worst):
                self._tell_of_cap(
                    "batch capped",
                    f"That batch could cost {dollars(batch.reserved)}, so no more go until it is back.",
                )
        elif batch.stage is Stage.CLOSED:
            self.untaken.remove(batch.name)

    def _tell_of_cap(self, event: str, note: str) -> None:
        """Once for each kind of event."""
        if self._run.summary.config.max_cost is not None and event not in self._told:
            self._told.add(event)
            advice = "A lower max_tokens or a higher --max-cost makes for larger batches."
            self._services.events.info(event, note=f"{note} {advice}")

    def _send_directly(self, most: int) -> None:
        queues = self._agenda.queues
        for _ in range(min(most, len(self.lane.for_batch))):
            self._agenda.direct[key := queues.take_for_batch(self.number)] = self.caller.tier.name
            queues.put(self._run.progress(key))
