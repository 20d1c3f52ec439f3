"""The tables of turn.md: their closed vocabulary, and the checks that make a page safe to dispatch from."""

from dataclasses import dataclass
from enum import StrEnum

from reins.core.verdict import Outcome, State
from reins.errors import ReinsError


class Step(StrEnum):
    """One of the four steps of a turn."""

    COMPOSE = "compose"
    GENERATE = "generate"
    JUDGE = "judge"
    RECORD = "record"


class DriverName(StrEnum):
    """Who takes a turn: one of the two manual commands, or the daemon."""

    NEXT = "next"
    SUBMIT = "submit"
    RUN = "run"


class When(StrEnum):
    """A condition in the ratchet table."""

    ALWAYS = "always"
    LATE = "it is late"
    LAST_TRY = "it is the last try"
    LAST_WITH_HELD = "only a held answer is left"
    MUST_GO_UP = "it must go up"
    MAY_WAIT = "it may wait"
    TO_BLAME = "the item is to blame"
    TOP_TIER = "it is on the top tier"
    SAMPLE_ON_TOP = "it is a sample on the top"
    CAN_BE_CUT = "it can be cut"
    CHUNK_TOO_LONG = "it is a chunk to cut again"


class Then(StrEnum):
    """What follows for an item that stays open."""

    NOTHING = ""
    WAIT = "wait"
    GO_UP = "go up"
    FALL_BACK = "fall back"
    MORE_ROOM = "more room"
    CUT = "cut"
    GO_LAST = "go last"
    SET_ASIDE = "set aside"


class Sign(StrEnum):
    """What an item's attempts on its present tier can show."""

    ALWAYS = "always"
    HELD = "its answer there is held"
    REFUSED = "the tier refused it"
    ESCALATES = "its root cause there is marked escalate"
    REPEATED = "its root cause there repeated"
    OUT_OF_TRIES = "it has no try left there"
    MOVE_ON = "the plan says that retries do not pay"


@dataclass(frozen=True, slots=True)
class Move:
    """A row of the ratchet table, for an item that is TODO."""

    when: When
    state: State
    spends: bool
    then: Then


@dataclass(frozen=True, slots=True)
class TurnTables:
    """The three tables of turn.md, parsed."""

    steps: dict[DriverName, tuple[Step, ...]]
    moves: dict[Outcome, tuple[Move, ...]]
    climbs: tuple[tuple[Sign, bool], ...]

    @classmethod
    def parse(cls, page: str) -> "TurnTables":
        try:
            return cls(_steps(page), _moves(page), _climbs(page))
        except ValueError as error:
            raise ReinsError(f"turn.md does not load: {error}.") from None


def _rows(page: str, heading: str) -> list[list[str]]:
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    lines = [line.strip() for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines[2:]]


def _either(word: str, true: str, false: str) -> bool:
    if word not in (true, false):
        raise ValueError(f"{word!r} is neither {true!r} nor {false!r}")
    return word == true


def _steps(page: str) -> dict[DriverName, tuple[Step, ...]]:
    steps = {DriverName(name): tuple(map(Step, row.split(", "))) for name, row in _rows(page, "Drivers")}
    for driver in DriverName:
        if driver not in steps:
            raise ValueError(f"the driver {driver} has no row")
        first, *rest = steps[driver]
        judging = [Step.JUDGE, Step.RECORD]
        if first is not Step.COMPOSE or rest not in ([], judging, [Step.GENERATE, *judging]):
            raise ValueError(f"{driver} must compose, and then stop or end by judging and recording")
    return steps


def _moves(page: str) -> dict[Outcome, tuple[Move, ...]]:
    moves: dict[Outcome, tuple[Move, ...]] = dict.fromkeys(Outcome, ())
    for origin, outcome, when, state, spends, then in _rows(page, "Ratchet"):
        if origin == State.TODO:
            move = Move(When(when), State(state), _either(spends, "yes", "no"), Then(then))
            moves[Outcome(outcome)] += (move,)
        elif (origin, state, spends) != ("locked", "unchanged", "no"):
            raise ValueError(f"a row goes from {origin} to {state}, and no row may leave a locked state")
    passing = [outcome for outcome, rows in moves.items() for move in rows if move.state is State.PASS]
    if passing != [Outcome.PASS]:
        raise ValueError("exactly one row must lock PASS, and its outcome must be the gate's pass")
    for outcome, rows in moves.items():
        if not rows or rows[-1].when is not When.ALWAYS:
            raise ValueError(f"the rows for {outcome} must end with one that applies always")
    return moves


def _climbs(page: str) -> tuple[tuple[Sign, bool], ...]:
    climbs = tuple((Sign(sign), _either(then, "climb", "stay")) for sign, then in _rows(page, "Routing"))
    if not climbs or climbs[-1][0] is not Sign.ALWAYS:
        raise ValueError("the routing table must end with a row that applies always")
    return climbs
