"""The daemon's batches: a dispatch for each batch tier, and a task for each batch that is out."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from reins import endings
from reins.calling.caller import Caller
from reins.calling.services import Services
from reins.calling.tiers import Tiers
from reins.core.batch import OpenBatch
from reins.core.generation import GenerationError
from reins.core.records import Attempt
from reins.core.turn_tables import DriverName
from reins.daemon.agenda import Agenda
from reins.daemon.collecting import Collector
from reins.daemon.dispatch import Dispatch, Moment
from reins.daemon.schedule import Standstill
from reins.daemon.tasks import Tasks
from reins.quest.definition import Quest
from reins.turn.values import Driver

if TYPE_CHECKING:
    from reins.repository.project import Project

PAUSE = 0.01  # seconds between looks at whether turns may be taken again


class Batches:
    """`in_force` gives the tiers whenever turns may be taken. `settle` follows each attempt."""

    def __init__(
        self,
        quest: Quest,
        services: Services,
        agenda: Agenda,
        tasks: Tasks,
        project: "Project | None",
        in_force: Callable[[], Tiers | None],
        settle: Callable[[Attempt, int, Caller | None], None],
    ) -> None:
        self._quest = quest
        self._services = services
        self._summary = services.commits.run.summary
        self._agenda = agenda
        self._tasks = tasks
        self._project = project
        self._in_force = in_force
        self._collector = Collector(quest, services, agenda, self._driver, settle, self._dispatch_of)
        self._tiers: Tiers | None = None
        self._dispatches: dict[int, Dispatch] = {}  # by lane
        self._sending: set[Dispatch] = set()  # those of earlier tiers too
        self._out_of_reach: dict[str, endings.Ending] = {}  # by the batch's name

    @property
    def is_expecting(self) -> bool:
        """Some batch will come back, so the run is not over."""
        return bool(self._summary.batches.keys() - self._out_of_reach.keys() or self._collector.at_work)

    @property
    def unfilled(self) -> int:
        """The turns that are set aside for batches that are being filled."""
        return sum(dispatch.unfilled for dispatch in self._sending)

    def added_to(self, run: Standstill, now: float) -> Standstill:
        """With the batches that are out, and the obstacle of each lane that has items for one."""
        obstacles = (each.obstacle(now) for each in self._dispatches.values() if each.lane.for_batch)
        lost = (why for name, why in self._out_of_reach.items() if name in self._summary.batches)
        return run._replace(
            tiers=[*run.tiers, *obstacles], expecting=self.is_expecting, out_of_reach=next(lost, None)
        )

    def advance(self, tiers: Tiers, turns_left: float, is_held_up: Callable[[int], bool]) -> None:
        """Follows every batch, and sends those that are due. A lane that `is_held_up` must wait."""
        if tiers is not self._tiers:
            self._tiers, self._dispatches = tiers, {}
        for number, caller in enumerate(tiers.ladder):
            if caller.tier.batch and number not in self._dispatches:
                self._dispatches[number] = Dispatch(number, caller, self._quest, self._agenda, self._services)
        unfollowed = {
            each.outgoing.name for each in self._sending if each.outgoing
        } | self._out_of_reach.keys()
        for batch in self._summary.batches.values():
            if batch.name not in unfollowed:
                self._tasks.start_chore(batch.name, partial(self._follow, batch), lasting=True)

        now, lanes = self._services.now(), self._agenda.queues.lanes
        is_quiet = self._is_quiet(tiers, now)
        is_last = is_quiet and not self.is_expecting
        for number, dispatch in sorted(self._dispatches.items()):
            queued = lanes[number].queued
            # While one is being filled, the turns that are left are not known.
            moment = Moment(now, is_quiet, is_last, 0 if self._sending else turns_left)
            if dispatch.lane.for_batch and (most := dispatch.due(moment)) and not is_held_up(number):
                dispatch.wanted = most
                self._sending.add(dispatch)
                self._tasks.start_turn(self._send(dispatch, tiers))
                is_last = False
            if lanes[number].queued > queued:
                self._tasks.wake_soon()
                is_quiet = is_last = False

    def _is_quiet(self, tiers: Tiers, now: float) -> bool:
        queues = self._agenda.queues
        if self._tasks.turns or self._collector.at_work or queues.wants_a_page or queues.lanes[-1].queued:
            return False
        return all(
            c.obstacle(now) for c, lane in zip(tiers.ladder, queues.lanes, strict=False) if lane.queued
        )

    async def _send(self, dispatch: Dispatch, tiers: Tiers) -> None:
        summary, closing = self._summary, self._services.closing
        agreement, halts, lane = summary.plan.agreement, summary.halts, dispatch.lane

        def is_current() -> bool:
            has_changed = summary.config != tiers.config or summary.plan.agreement != agreement
            is_stopping = closing.is_set() or summary.halts > halts
            return lane in self._agenda.queues.lanes and not (
                has_changed or summary.plan_is_stale or is_stopping
            )

        try:
            await dispatch.send(self._driver_of(tiers), is_current)
        finally:
            self._sending.remove(dispatch)

    async def _follow(self, batch: OpenBatch) -> None:
        try:
            await self._collector.bring_home(batch)
        except GenerationError as error:
            ending = endings.batch_out_of_reach(batch.handle or batch.name, batch.tier.name, error.message)
            self._out_of_reach[batch.name] = ending
            if dispatch := self._dispatch_of(batch):
                dispatch.out_of_reach = ending
            self._services.events.warning("batch out of reach", batch=batch.name, error=error.message)

    async def _driver(self) -> Driver:
        while not (tiers := self._in_force()):
            await asyncio.sleep(PAUSE)
        return self._driver_of(tiers)

    def _driver_of(self, tiers: Tiers) -> Driver:
        return Driver(DriverName.RUN, self._services.commits, tiers.judge, project=self._project)

    def _dispatch_of(self, batch: OpenBatch) -> Dispatch | None:
        return next((each for each in self._dispatches.values() if each.caller.tier == batch.tier), None)
