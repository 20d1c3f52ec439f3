"""The open items that the daemon knows of, by key: in a lane, in a turn, or waiting."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from reins.core.progress import Progress
from reins.daemon.order import PAGE
from reins.daemon.schedule import Waiting, Why

MOST_FOR_BATCH = 100_000  # items that wait for a batch, beyond which no more are read. No batch is larger


@dataclass(eq=False)
class Lane:
    """One tier's work. Retries go before fresh items, and items that erred go last."""

    server: tuple[str, ...] | None = None  # set if that server holds one model at a time
    retries: deque[str] = field(default_factory=deque)
    fresh: deque[str] = field(default_factory=deque)
    troubled: deque[str] = field(default_factory=deque)
    for_batch: deque[str] = field(default_factory=deque)  # these are not `queued`
    is_blocked: bool = False  # those cannot be sent for now
    turns: int = 0
    judging: int = 0
    streak: int = 0
    is_ahead: bool = False  # of a higher tier, so it takes no fresh item for now

    @property
    def queued(self) -> int:
        return len(self.retries) + (0 if self.is_ahead else len(self.fresh)) + len(self.troubled)


def _is_begun(progress: Progress) -> bool:
    """A child counts as begun, so that its parent is finished before others are started."""
    return bool(progress.attempts) or progress.parent is not None


class Queues:
    """A lane for each tier, and a last one for kept replies. Open items are read a page at a time."""

    def __init__(
        self, route: Callable[[Progress], int | None], awaits_batch: Callable[[Progress, int], bool]
    ) -> None:
        """`route` gives an item's lane, or None if it is to have no turn for now.

        `awaits_batch` says whether it waits in that lane for a batch.
        """
        self.lanes: list[Lane] = []
        self.waiting: dict[str, Waiting] = {}
        self.counts: Counter[Why] = Counter()  # of the waiting items
        self.in_turn: dict[str, Lane] = {}
        self.unread: Iterator[Progress] | None = None  # None once the last page has been read
        self.swept = False  # fresh items have been passed over since it last started over
        self.had_another_go: set[str] = set()  # items that were set aside for errors, and then let back in
        self._throttled: set[str] = set()
        self._queued: set[str] = set()
        self._halves = Lane()
        self._route = route
        self._awaits_batch = awaits_batch

    def renew(self, servers: Iterable[tuple[str, ...] | None]) -> None:
        """Empty lanes, for a new config. Items that were set aside stop waiting."""
        self.lanes = [Lane(server) for server in servers]
        self.had_another_go.clear()
        for why in (Why.ERRED, Why.SET_ASIDE, Why.SKEPTICS):
            self.release(why)

    def start_over(self, items: Iterable[Progress]) -> None:
        """Forget what is queued, and take these instead. Items that wait go on waiting."""
        self.unread, self._queued, self.swept = iter(items), set(), False
        for lane in self.lanes:
            lane.retries, lane.fresh, lane.troubled, lane.for_batch = deque(), deque(), deque(), deque()
            lane.is_ahead = False

    @property
    def wants_a_page(self) -> bool:
        if not self.unread or self.swept:
            return bool(self.unread)
        is_low = sum(len(lane.fresh) for lane in self.lanes) < PAGE // 2
        return is_low and all(len(lane.for_batch) < MOST_FOR_BATCH for lane in self.lanes)

    def sweep(self) -> None:
        """Read on to the end, passing over fresh items: those that are queued already cannot start."""
        self.unread, self.swept = (progress for progress in self.unread or () if _is_begun(progress)), True

    def read_a_page(self) -> None:
        page = list(islice(self.unread or (), PAGE))
        for progress in page:
            if progress.key not in self.waiting and progress.key not in self.in_turn:
                self.put(progress)
        if len(page) < PAGE:
            self.unread = None

    def put(self, progress: Progress, first: bool = False, last: bool = False) -> None:
        if progress.key not in self._queued and (number := self._route(progress)) is not None:
            self._queued.add(progress.key)
            lane = self.lanes[number]
            queue = lane.retries if _is_begun(progress) else lane.fresh
            queue = lane.troubled if progress.troubled or last else queue
            queue = lane.for_batch if self._awaits_batch(progress, number) else queue
            (queue.appendleft if first else queue.append)(progress.key)

    def put_back(self, progress: Progress, throttled: bool) -> None:
        """Its call was put off, so it keeps its place, unless it is the one that is throttled each time."""
        again = throttled and progress.key in self._throttled
        self._throttled.update([progress.key] if throttled else [])
        self.put(progress, first=not again, last=again)

    def take(self, number: int) -> str:
        lane = self.lanes[number]
        fresh = None if lane.is_ahead else lane.fresh
        self._queued.remove(key := (lane.retries or fresh or lane.troubled).popleft())
        return key

    def take_for_batch(self, number: int) -> str:
        self._queued.remove(key := self.lanes[number].for_batch.popleft())
        return key

    def hold(self, key: str) -> None:
        """Count half a turn, on either side of a batch. It takes none of a lane's slots."""
        self._halves.turns += 1
        self.in_turn[key] = self._halves

    def begin(self, number: int, key: str) -> None:
        """Count a turn in its lane, which thereby takes over a server that it shares."""
        lane = self.lanes[number]
        for rival in self.lanes:
            if rival is not lane and rival.server == lane.server:
                rival.streak = 0
        lane.turns, lane.streak = lane.turns + 1, lane.streak + 1
        self.in_turn[key] = lane

    def end(self, key: str) -> None:
        self.in_turn.pop(key).turns -= 1

    def wait(self, key: str, waiting: Waiting) -> None:
        self.waiting[key] = waiting
        self.counts[waiting.why] += 1

    def release(self, why: Why, grounds: Iterable[str] = ("",)) -> list[str]:
        """The items that waited for this reason, and now do not. The caller puts them back."""
        if not self.counts[why]:
            return []
        keys = [key for key, wait in self.waiting.items() if wait.why is why and wait.ground in grounds]
        for key in keys:
            del self.waiting[key]
        self.counts[why] -= len(keys)
        return keys
