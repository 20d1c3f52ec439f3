"""What the daemon is working on: the items that the plan, the guard and a pilot let it take."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice

from reins import endings
from reins.agreement import draw
from reins.batching.choosing import holds_up_the_sample
from reins.core.grounds import kind_of
from reins.core.progress import Progress
from reins.core.records import Attempt
from reins.core.routing import is_read_in_chunks, is_sampled, route
from reins.core.verdict import Finding, Outcome, State
from reins.daemon import schedule
from reins.daemon.guard import SPOT_CHECK, Guard
from reins.daemon.order import at_random, in_order
from reins.daemon.queues import Queues
from reins.daemon.schedule import Waiting, Why
from reins.endings import Ending
from reins.log.run import Run
from reins.planning.planner import is_sampling
from reins.turn.values import turn_tables


class Agenda:
    """Keeps the queues filled from the Log, and finds each item its next place. It starts nothing itself."""

    def __init__(self, run: Run, pilot: int | None) -> None:
        """A `pilot` takes only that many items."""
        self.queues = Queues(self.lane_for, self.awaits_batch)
        self.guard = Guard()
        self.direct: dict[str, str] = {}  # by key, the batch tier that is to be called directly about it
        self._run = run
        self._pilot = pilot
        self._admitted: dict[str, None] = {}  # the pilot's items so far
        self._began = (time.monotonic(), run.summary.cost)

    def lane_for(self, progress: Progress) -> int | None:
        """Its tier's lane, or the last for a kept reply or a merge, which need no call. None for no turn."""
        whole = progress if progress.parent is None else self._run.progress(progress.parent)
        if progress.state is not State.TODO or progress.waits_for or whole.state is not State.TODO:
            return None
        if self.guard.picked and whole.key not in self.guard.picked:
            return None
        summary, last = self._run.summary, len(self.queues.lanes) - 1
        if progress.batch in summary.batches:
            return None
        needs_no_call = progress.kept or progress.unmerged
        tier = last if needs_no_call else route(turn_tables(), progress, summary.config, summary.plan)
        # Between a swap's record and its taking effect, the ladder may be longer than the lanes.
        return None if tier is None else min(tier, last)

    def awaits_batch(self, progress: Progress, lane: int) -> bool:
        """Whether the item waits in that lane for a batch."""
        summary = self._run.summary
        ladder = summary.config.ladder
        if lane >= min(len(ladder), len(self.queues.lanes) - 1) or not (tier := ladder[lane]).batch:
            return False
        case = (progress, tier.name, summary.config)
        if self.direct.get(progress.key) == tier.name or is_read_in_chunks(*case) or is_sampled(*case):
            return False
        return tier.batch_min == 1 or not (self.guard.picked or holds_up_the_sample(progress, tier, summary))

    def is_still_for(self, progress: Progress, lane: int, batch: bool) -> bool:
        """For an item just taken from that lane, for a `batch` or a turn.

        One that a claim, a submit or the plan has moved meanwhile is put where it now belongs.
        """
        if progress.leased_until > time.time():
            self.queues.wait(progress.key, Waiting(Why.LEASED, parent=progress.parent))
        elif self.lane_for(progress) == lane and (not batch or self.awaits_batch(progress, lane)):
            return True
        else:
            self.queues.put(progress)
        return False

    def renew(self, servers: list[tuple[str, ...] | None]) -> None:
        """For new tiers: a lane for each of these servers, and a guard that has seen nothing."""
        self.guard = Guard()
        self.queues.renew(servers)
        self.start_over()

    def start_over(self) -> None:
        """Queue the items anew, since what may be taken, or in which order, has changed."""
        stale = self._run.summary.plan_is_stale  # then a new plan is on its way, and with it a new order
        picked = self.guard.picked
        items = () if stale else map(self._run.progress, picked) if picked else self._items()
        self.queues.start_over(self._or_children(items))

    def take_up(self, key: str) -> None:
        """Queue an item that has just been split, or whose last child has locked."""
        for progress in self._or_children([self._run.progress(key)]):
            if progress.key not in self.queues.waiting and progress.key not in self.queues.in_turn:
                self.queues.put(progress)

    def keep_abreast(self) -> None:
        """Under an agreement's rule, stop each tier from getting far ahead of those above it.

        The promise counts on the top tier's PASSes. If a lower tier ran on while the top was slow or capped,
        a run that stopped early would hold all of the errors and too few of the PASSes.
        """
        agreement = self._run.summary.plan.agreement
        if not (agreement and agreement.budget):
            return
        items, earliest = agreement.sampled / agreement.start, 1.0
        for lane in reversed(self.queues.lanes[:-1]):
            fresh, *begun = (
                draw(self._run.progress(keys[0]).parent or keys[0], agreement.salt) if keys else 1.0
                for keys in (lane.fresh, lane.retries, lane.for_batch if lane.is_blocked else ())
            )
            lane.is_ahead = schedule.is_ahead(fresh * items, earliest * items, bool(lane.server))
            earliest = min(earliest, fresh, *begun)

    def begin_spot_check(self, tier: str) -> None:
        """The guard suspects this tier, so items picked at random go ahead of all others."""
        free = (
            item for item in self._items() if item.state is State.TODO and item.key not in self.queues.waiting
        )
        self.guard.picked = at_random(free, self.guard.spot_check_size)
        if not self.guard.picked:
            self.guard.clear(tier)
        self.start_over()

    def release(self, why: Why, *grounds: str) -> list[str]:
        """Put the items that waited for this reason back in their queues."""
        for key in (keys := self.queues.release(why, grounds or ("",))):
            self.queues.put(self._run.progress(key))
        return keys

    def settle(self, attempt: Attempt, lane: int, swapped: bool) -> Waiting | None:
        """Find the item its next place. After a swap, what the old tiers made of it holds nothing up."""
        key, queues = attempt.key, self.queues
        if reached := {kind_of(g) for g in attempt.grounds if g.finding is not Finding.UNCHECKED}:
            self.release(Why.GROUNDS, *reached)  # so the fault is not on our side
        if attempt.state is not State.TODO:
            self.direct.pop(key, None)
            if attempt.parent is not None and not self._run.progress(attempt.parent).waits_for:
                self.take_up(attempt.parent)
            return None
        if waiting := None if swapped else schedule.why_it_waits(attempt, key in queues.had_another_go):
            queues.wait(key, waiting)
        else:  # retry at once, so that the guard soon learns how items end
            progress = self._run.progress(key)
            queues.put(progress, first=not progress.troubled and self.lane_for(progress) == lane)
        return waiting

    def needs_test(self, progress: Progress, lane: int) -> bool:
        """Whether the guard wants the lane's tier tested before this turn, which could lock the item DONE."""
        summary = self._run.summary
        config, top = summary.config, len(summary.config.ladder) - 1
        if lane != top or progress.tries + 1 < config.tries_allowed or config.keep_going:
            return False
        is_last = progress.tries_on(config.names[top]) + 1 >= config.tries_allowed
        return is_last and summary.remaining > SPOT_CHECK and self.guard.before_last_try(config.names[top])

    def suspects(self, attempt: Attempt, tier: str) -> bool:
        """Whether the guard, having seen this attempt, wants the tier tested."""
        config, was_checking = self._run.summary.config, bool(self.guard.picked)
        if config.keep_going and (attempt.spent or attempt.error) and attempt.outcome is not Outcome.FAULT:
            return False
        suspects = self.guard.see(attempt, tier)
        if was_checking and not self.guard.picked:
            self.start_over()
        return suspects

    @property
    def round_is_over(self) -> bool:
        """Once the queues are empty: whether they held a whole round of the plan's sample."""
        partial = self.guard.picked or self.queues.swept or len(self._admitted) == self._pilot
        return is_sampling(self._run.summary.plan) and not partial

    def move_on(self) -> Ending | None:
        """The queues are empty. Take the other open items, unless the guard or a pilot ends the run."""
        summary = self._run.summary
        if self.guard.picked:
            if ending := self.guard.end_spot_check():
                return ending
        elif len(self._admitted) == self._pilot and not self.queues.swept:
            seconds, cost = time.monotonic() - self._began[0], summary.cost - self._began[1]
            left = schedule.left_waiting(self.queues.waiting)
            return left or endings.pilot(len(self._admitted), summary.remaining, seconds, cost)
        elif not self.queues.swept:
            self._run.verify_index()  # only an index that has lost rows can hide an open item
        self.start_over()
        return None

    def _or_children(self, items: Iterable[Progress]) -> Iterator[Progress]:
        """Each item, or in its place the children that it waits for."""
        for progress in items:
            if progress.waits_for:
                yield from self._run.open_children(progress)
            else:
                yield progress

    def _items(self) -> Iterator[Progress]:
        items = in_order(self._run)
        if self._pilot is None:
            return items
        new = (item.key for item in items if item.key not in self._admitted)
        self._admitted |= dict.fromkeys(list(islice(new, self._pilot - len(self._admitted))))
        return map(self._run.progress, list(self._admitted))
