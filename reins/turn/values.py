"""What the steps of a turn are given, and what they hand on."""

from collections.abc import Awaitable, Callable
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Self

from msgspec import Struct
from msgspec.structs import replace

from reins.chunks.asking import chunk_quest
from reins.core.chunk import Excess
from reins.core.config import Config, Tier
from reins.core.generation import GenerationError, Reply, Request
from reins.core.landing import Landing
from reins.core.plan import Plan
from reins.core.progress import Progress
from reins.core.records import Attempt, Item, Pending
from reins.core.result import Story
from reins.core.turn_tables import DriverName, TurnTables
from reins.core.verdict import Ground, Outcome, Verdict
from reins.log.commits import Commits
from reins.log.run import Run
from reins.quest.definition import Quest

if TYPE_CHECKING:
    from reins.repository.project import Project


@cache
def turn_tables() -> TurnTables:
    return TurnTables.parse(files("reins").joinpath("turn.md").read_text("utf-8"))


class Turn(Struct, frozen=True, gc=False):
    """All that a turn starts from: the quest, and what the Log says of the run and of one item."""

    quest: Quest
    config: Config
    plan: Plan
    tier: Tier
    room: int  # output tokens that the tier's replies have been seen to need
    progress: Progress
    item: Item
    earlier: tuple[Attempt, ...]  # its attempts that left a trace
    kept: Attempt | None  # one whose reply awaits a verdict
    children: tuple[Story, ...] = ()
    too_long: int = 0  # bytes in the shortest request that the tier has refused for its length
    parent: Item | None = None  # only if the quest has been edited since this chunk was cut from it

    @classmethod
    def read(cls, run: Run, quest: Quest, tier: Tier, progress: Progress) -> Self:
        summary, item = run.summary, run.item(progress)
        room = lessons.room if (lessons := summary.lessons.get(tier.name)) else 0
        earlier = tuple([run.read(trace.offset, Attempt) for trace in progress.traces])
        kept = run.read(progress.kept, Attempt) if progress.kept else None
        turn = cls(quest, summary.config, summary.plan, tier, room, progress, item, earlier, kept)
        if earlier and lessons and any(attempt.excess for attempt in earlier):
            turn = replace(turn, too_long=lessons.too_long)
        if progress.splits:
            return replace(turn, children=run.children(progress))
        if item.parent is None or item.sample:
            return turn
        is_edited = summary.edits[-1][0] > progress.offset
        return replace(turn, parent=run.read(run.progress(item.parent).offset, Item) if is_edited else None)

    @property
    def asked(self) -> Quest:
        """The quest as it is put to this item."""
        return chunk_quest(self.quest) if self.item.chunk else self.quest

    def on_tier(self, *outcomes: Outcome) -> list[Attempt]:
        """Its earlier attempts on this tier that ended so."""
        if not self.earlier:
            return []
        return [a for a in self.earlier if a.backend == self.tier.name and a.outcome in outcomes]


class Composed(Struct, frozen=True, gc=False):
    """What compose gives: the request, and what went into it."""

    request: Request
    repairs: Attempt | None = None  # the failed attempt that it quotes
    resamples: str | None = None  # the root cause that it retries without quoting anything
    examples: int = 0

    @property
    def repaired(self) -> tuple[str, str] | None:
        """The backend and the root cause of the attempt that it quotes."""
        return (self.repairs.backend or "", self.repairs.cause or "") if self.repairs else None


class Call(Struct, frozen=True, gc=False):
    """What generate gives: who was asked, the request as it was last sent, and the reply or the error."""

    backend: str | None
    model: str | None
    request: Request
    reply: Reply | None
    reserved: float | None = None  # the cost of the Reserve that this call settles
    seconds: float = 0.0
    error: GenerationError | None = None
    item_to_blame: bool = False  # for the error, since the backend answers other calls
    kept: Attempt | None = None  # where the reply came from, if no call was made
    merged: bool = False  # no call was made, and the reply comes from the item's children
    pending: Pending | None = None  # the turn's first half, if the call went in a batch


class Gathered(Struct, frozen=True, gc=False):
    """What an item's samples came to: the number of the best, the answers that passed, and their tries."""

    best: int
    answers: tuple[Any, ...]
    tries: int


class Judgement(Struct, frozen=True, gc=False):
    """What judge gives: the verdict and its grounds. `error` says why the gate could give none."""

    verdict: Verdict
    grounds: tuple[Ground, ...] = ()
    error: str | None = None
    comparable: str | None = None  # a clean answer, as tiers compare it
    excess: Excess | None = None  # for a refusal that cutting the item can mend
    landing: Landing | None = None
    gathered: Gathered | None = None

    @classmethod
    def of_fault(cls, fault: Exception) -> Self:
        """The quest's own code raised or hung."""
        return cls(Verdict(Outcome.FAULT, ""), error=str(fault))


class Driver(Struct, frozen=True):
    """How a driver reaches the Log, the gate and a model. The daemon, `next` and `submit` each make one."""

    name: DriverName
    commits: Commits
    judge: Callable[..., Awaitable[Judgement]]  # as `Tiers.judge`
    call: Callable[[Request], Awaitable[Call]] | None = None
    submitted: str = ""  # the reply that `submit` was given, in place of a call
    project: "Project | None" = None  # for a repository quest
