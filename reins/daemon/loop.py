"""The daemon's loop: follow the Log, start every turn that may start, and know when to end."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from structlog.contextvars import bind_contextvars

from reins import endings
from reins.calling.caller import PROBE, Caller
from reins.calling.services import NotCalledError, Services, ThrottledError
from reins.calling.tiers import Tiers
from reins.core.generation import FREE
from reins.core.progress import Progress
from reins.core.records import Attempt, Split
from reins.core.turn_tables import DriverName
from reins.daemon import schedule
from reins.daemon.agenda import Agenda
from reins.daemon.canary import still_works
from reins.daemon.reload import Reloader
from reins.daemon.replanning import Replanner
from reins.daemon.schedule import MOST_JUDGING, MOST_UNREACHABLE, Load, Next, Waiting, Why
from reins.daemon.tasks import Tasks
from reins.endings import Ending
from reins.quest.definition import Quest
from reins.turn.turn import take_turn
from reins.turn.values import Driver, Judgement, Turn

if TYPE_CHECKING:
    from reins.daemon.batches import Batches
    from reins.repository.project import Project

TICK = 0.25  # seconds between looks at what other processes have appended
MOST_TOLD = 5  # items set aside, or read in chunks, that the user hears of one by one


class Daemon:
    """Works through a run unattended: it starts what schedule.py allows, of the items on its agenda."""

    def __init__(self, quest: Quest, services: Services, pilot: int | None = None) -> None:
        self.tasks = Tasks()
        self._quest = quest
        self._services = services
        self._run = run = services.commits.run
        self._agenda = Agenda(run, pilot)
        self._reloader = Reloader(quest, services)
        self._replanner = Replanner(services)
        self._project = _project(quest, services) if quest.patch else None
        self._batches: Batches | None = None  # only a run that has any pays for them
        self._ending: Ending | None = None
        self._halts = run.summary.halts  # those that were meant for earlier daemons

    def stop(self, ending: Ending, at_once: bool = False) -> None:
        """Turns in flight finish, unless `at_once`. The first reason given is the one that stands."""
        self._ending = self._ending or ending
        self._services.closing.set()
        for task in self.tasks.turns if at_once else ():
            task.cancel()
        self.tasks.wake_soon()

    async def work(self, on_tick: Callable[[], None]) -> Ending:
        tasks = self.tasks
        tasks.start_chore("tick", partial(self._tick, on_tick), lasting=True)
        try:
            while True:
                if tiers := self._tiers_in_force():
                    for number, progress in self._due(tiers):
                        tasks.start_turn(self._turn(tiers, number, progress))
                    if batches := self._batches_under(tiers):
                        batches.advance(tiers, self._turns_left(), partial(self._is_held_up, tiers))
                    if tasks.are_idle:
                        self._ending = self._conclusion(tiers)
                if self._ending and not tasks.turns:
                    if self._project:  # the run has not succeeded while its branch is behind
                        await self._project.publish()
                    return self._ending
                await tasks.woken()
        finally:
            await tasks.cancel_all()
            await self._reloader.close()
            if self._project:
                await self._project.aclose()

    async def _turn(self, tiers: Tiers, number: int, progress: Progress) -> None:
        """One item's turn in that lane, and what follows from it."""
        agenda, key = self._agenda, progress.key
        lane = agenda.queues.in_turn[key]
        caller = tiers.ladder[min(number, len(tiers.ladder) - 1)]
        bind_contextvars(item=key, tier=caller.tier.name)  # for every event of this task

        async def judge(*case: Any) -> Judgement:
            """While a slow gate works, the backend may have this turn's slot back."""
            lane.judging += 1
            self.tasks.wake.set()
            try:
                return await tiers.judge(*case)
            finally:
                lane.judging -= 1

        driver = Driver(DriverName.RUN, self._services.commits, judge, caller.call, project=self._project)
        try:
            attempt = await take_turn(Turn.read(self._run, self._quest, caller.tier, progress), driver)
        except NotCalledError as error:
            self._services.events.info("put off")
            agenda.queues.put_back(self._run.progress(key), isinstance(error, ThrottledError))
        else:
            if isinstance(attempt, Split):
                self._tell_of_split(attempt, caller.tier.name)
                agenda.take_up(key)
                return
            assert isinstance(attempt, Attempt), "turn.md must have the daemon record its turns"
            self._settle(attempt, number, caller if tiers is self._reloader.tiers else None)
        finally:
            agenda.queues.end(key)

    def _settle(self, attempt: Attempt, number: int, caller: Caller | None) -> None:
        """What follows an attempt in that lane. It has no `caller` if its tier has been swapped since."""
        self._tell(attempt, self._agenda.settle(attempt, number, swapped=not caller))
        if caller and self._agenda.suspects(attempt, caller.tier.name) and (tiers := self._reloader.tiers):
            self.tasks.start_chore("guard", partial(self._test, tiers, caller))

    def _batches_under(self, tiers: Tiers) -> "Batches | None":
        if not self._batches and (tiers.has_batches or self._run.summary.batches):
            from reins.daemon.batches import Batches

            parts = (self._quest, self._services, self._agenda, self.tasks, self._project)
            self._batches = Batches(*parts, self._tiers_in_force, self._settle)
        return self._batches

    def _is_held_up(self, tiers: Tiers, number: int) -> bool:
        """Whether a lane's batch must wait for a check, for the gate's grounds, or for the guard's test."""
        caller, first = tiers.ladder[number], self._agenda.queues.lanes[number].for_batch[0]
        if not caller.ready:
            if caller.slots(self._services.now()):
                self.tasks.start_chore("reload", self._reload)
        elif not self._cannot_judge(tiers, self._services.now()):
            if not self._agenda.needs_test(self._run.progress(first), number):
                return "guard" in self.tasks.chores
            self.tasks.start_chore("guard", partial(self._test, tiers, caller))
        return True

    def _tiers_in_force(self) -> Tiers | None:
        """None while no turn may start: the daemon is stopping, or taking up a new config or plan."""
        summary, tiers = self._run.summary, self._reloader.tiers
        if self._ending:
            return None
        if summary.halts > self._halts:
            self.stop(endings.asked("`reins stop`"))
        elif summary.config.until and time.time() >= summary.config.until:
            self.stop(endings.until(summary.config.until))
        elif not (tiers and (summary.config is tiers.config or summary.config == tiers.config)):
            self.tasks.start_chore("reload", self._reload)
        else:
            if self._replanner.due:
                self.tasks.start_chore("plan", partial(self._replan, tiers))
            return None if summary.plan_is_stale or "guard" in self.tasks.chores else tiers
        return None

    def _due(self, tiers: Tiers) -> Iterator[tuple[int, Progress]]:
        """The turns that may start now, each with its lane and counted as begun."""
        queues, now = self._agenda.queues, self._services.now()
        if queues.wants_a_page:
            queues.read_a_page()
            self.tasks.wake_soon()
        self._agenda.keep_abreast()
        if self._cannot_judge(tiers, now):
            return
        slots = [*(caller.slots(now) for caller in tiers.ladder), MOST_JUDGING]
        loads = [
            Load(lane.queued, count, lane.turns, lane.judging, lane.server, lane.streak)
            for lane, count in zip(queues.lanes, slots, strict=True)
        ]
        for number, starts in enumerate(schedule.may_start(loads, self._turns_left())):
            if starts and number < len(tiers.ladder) and not tiers.ladder[number].ready:
                self.tasks.start_chore("reload", self._reload)  # it must pass its check first
                continue
            for _ in range(starts):
                progress = self._run.progress(queues.take(number))
                if not self._agenda.is_still_for(progress, number, batch=False):
                    self.tasks.wake_soon()  # its slot is still free
                elif self._agenda.needs_test(progress, number):
                    queues.put(progress, first=True)
                    self.tasks.start_chore("guard", partial(self._test, tiers, tiers.ladder[number]))
                    return
                else:
                    queues.begin(number, progress.key)
                    yield number, progress

    def _turns_left(self) -> float:
        summary = self._run.summary
        if not summary.config.max_turns:
            return math.inf
        batched = summary.in_batches + (self._batches.unfilled if self._batches else 0)
        return summary.config.max_turns - summary.turns - len(self.tasks.turns) - batched

    def _cannot_judge(self, tiers: Tiers, now: float) -> bool:
        """New replies are no use while skeptics are down, or grounds are out of reach."""
        down = [skeptic.caller for skeptic in tiers.skeptics if skeptic.caller.down(now)]
        for caller in filter(lambda caller: caller.slots(now), down):
            name, work = (
                (caller.tier.name, partial(_probe, caller)) if caller.ready else ("reload", self._reload)
            )
            self.tasks.start_chore(name, work)
        if not down:
            self._agenda.release(Why.SKEPTICS)
        return bool(down) or self._agenda.queues.counts[Why.GROUNDS] >= MOST_UNREACHABLE

    def _conclusion(self, tiers: Tiers) -> Ending | None:
        """With nothing in flight: why the run is over, or None if there is more to do or to wait for."""
        queues, now = self._agenda.queues, self._services.now()
        self._agenda.keep_abreast()
        standstill = schedule.Standstill(
            self._run.summary.remaining,
            self._run.summary.turns if self._turns_left() <= 0 else None,
            [skeptic.caller.obstacle(now) for skeptic in tiers.skeptics if skeptic.caller.down(now)],
            [c.obstacle(now) for c, lane in zip(tiers.ladder, queues.lanes, strict=False) if lane.queued],
            queues.waiting,
            reading=queues.wants_a_page or bool(queues.lanes[-1].queued),
            unread=bool(queues.unread),
        )
        standstill = self._batches.added_to(standstill, now) if self._batches else standstill
        match schedule.what_next(standstill):
            case Ending() as ending:
                return ending
            case Next.WAIT:
                return None
            case Next.SWEEP:
                queues.sweep()
            case Next.ANOTHER_GO:
                queues.had_another_go.update(self._agenda.release(Why.ERRED))
            case Next.MORE_WORK if self._agenda.round_is_over:
                self.tasks.start_chore("plan", partial(self._replan, tiers, round_is_over=True))
            case Next.MORE_WORK if last := self._agenda.move_on():
                return last
        self.tasks.wake_soon()
        return None

    def _tell(self, attempt: Attempt, waiting: Waiting | None) -> None:
        queues = self._agenda.queues
        more = {"then": attempt.then, "error": attempt.error} if attempt.then or attempt.error else {}
        is_news = len(queues.waiting) <= MOST_TOLD and attempt.key not in queues.had_another_go
        if waiting and waiting.why in (Why.ERRED, Why.SET_ASIDE) and is_news:
            more["note"] = f"{attempt.key} is set aside: {waiting.detail}"
        self._services.events.info(attempt.outcome, state=attempt.state, **more)

    def _tell_of_split(self, split: Split, tier: str) -> None:
        note = f"{split.key} is too long for {tier}, so it is read in chunks."
        is_news = split.first and self._run.summary.parents <= MOST_TOLD
        self._services.events.info("split", chunks=split.items, **{"note": note} if is_news else {})

    async def _test(self, tiers: Tiers, caller: Caller) -> None:
        """Clear a tier that the guard suspects, or else begin a spot check of it."""
        driver = Driver(DriverName.RUN, self._services.commits, tiers.judge)
        works = await still_works(self._run, self._quest, caller, driver)
        self._services.events.warning("suspected", tier=caller.tier.name, still_works=works)
        if self._agenda.guard.suspect == caller.tier.name:
            (self._agenda.guard.clear if works else self._agenda.begin_spot_check)(caller.tier.name)

    async def _replan(self, tiers: Tiers, round_is_over: bool = False) -> None:
        priced = tiers.ladder[-1].replicas.price not in (None, FREE)
        if await self._replanner.replan(self._quest, priced, round_is_over):
            self._agenda.start_over()

    async def _reload(self) -> None:
        before = self._reloader.tiers
        if ending := await self._reloader.reload(in_flight=set(self.tasks.turns)):
            self.stop(ending)
        elif (tiers := self._reloader.tiers) and tiers is not before:
            self._agenda.renew([*(caller.replicas.shared_server for caller in tiers.ladder), None])

    async def _tick(self, on_tick: Callable[[], None]) -> None:
        while True:
            await asyncio.sleep(TICK)
            await self._services.commits.commit(lambda: None)  # which reads what others have appended
            await self._reloader.watch_file()
            self._agenda.release(Why.LEASED)
            on_tick()
            self.tasks.wake.set()


def _project(quest: Quest, services: Services) -> "Project":
    from reins.repository.project import Project

    return Project(
        services.commits, quest.settings, lambda note: services.events.warning("branch", note=note)
    )


async def _probe(caller: Caller) -> None:
    with suppress(NotCalledError):
        await caller.ask(PROBE)
