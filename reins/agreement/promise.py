"""The rounds of a run: look at the tiers, test one rule, then follow it.

Why the promise holds. An *error* is a PASS that is not what the top tier would have answered.

1. The rungs and the test's walks are chosen from the looks alone. Given those, each remaining item has a
   fixed reach above which it first goes wrong (`first_error`), whether or not it is sampled. Put the
   items that ever go wrong in a row by that. A rule errs only on those that stand before its reach.
2. Draws are hashes under a fresh salt, so each item of the row is in the test's sample by the toss of a coin.
   A sampled item gets the top's answer wherever the rule is not yet trusted, so it is no error.
3. A walk goes along the row until it has met a set number of sampled items, and the rule is trusted up to
   there. A second walk goes on from that place with a larger sample, for which the coins ahead are still
   unseen. That sample costs less: its surest answers are accepted, and many of the others would go up anyway.
4. So the errors are at most the unsampled items that the walks pass. The chance that those are more than B is
   exact (`overrun`), whatever the answers, the confidences and the order of the input. The last walk makes as
   many stops as keep that chance within the test's risk.
5. B is `1 - share` of the fewest PASSes that the run can end with, less what earlier agreements may have got
   wrong. An item passes at least when the top's answer would, and the test bounds how often it would not.

The risks of these bounds, over all the tests of a run, add up to less than 5%.
"""

from collections.abc import Sequence
from enum import Enum, StrEnum
from hashlib import blake2b
from math import floor, log, sqrt

from msgspec import Struct
from msgspec.structs import replace

from reins.agreement.bounds import Walk, most_stops, most_unseen
from reins.agreement.choosing import choices, costs_of
from reins.agreement.curve import usual_curve
from reins.agreement.design import Design, designs
from reins.agreement.looking import first_look, most_looked, rivals
from reins.agreement.rule import AcceptanceRule, Known

RISK = 0.05
FIRST_RISK = 0.047  # most runs have one test, so it gets nearly all of the risk
SIDE = 0.02  # the part of a test's risk for each of its lesser bounds: on PASSes, and on errors if cut short
FEWEST_ERRORS = 4  # with room for fewer, a test would take over half of the items

Sampled = Sequence[tuple[float, Known]]
"""The draw of each sampled item, and what is known of it."""


class Stage(StrEnum):
    """The round that a run is in."""

    LOOK = "look"
    """A few items are answered by the top, and by every tier that may yet be worth asking."""
    TEST = "test"
    """Fresh items are answered by one rule's tiers, and by the top wherever the rule is not yet trusted."""
    SETTLED = "settled"
    """The rule is in force for every other item."""


class Fate(Enum):
    """What happens to an item, when it is not sent to a tier."""

    WAIT = "wait"
    ACCEPT = "accept"
    """The answer of the highest tier that has finished with the item stands."""
    GIVE_UP = "give up"
    """The top tier gave no clean answer, so the item is no PASS."""


class Agreement(Struct, frozen=True):
    """What a run has learnt about agreement so far, and which items it samples now."""

    share: float
    top: int
    salt: str
    stage: Stage
    start: float = 0.0
    edge: float = 0.0
    """This round's items have draws from `start` up to `edge`. Earlier rounds' are below `start`."""
    looking: tuple[int, ...] = ()
    """The lower tiers that a look asks."""
    rule: AcceptanceRule = AcceptanceRule()
    """While it is under test, it has the longest reach that the test could give it."""
    opened: float = 0.0
    """The draw at which the test's items begin."""
    walks: tuple[Walk, ...] = ()
    """The test's plan, with a round for each walk."""
    walked: int = 0
    trusted: float = 0.0
    """So many of the walks have ended, and they took the rule to this reach."""
    sampled: int = 0
    """The items of all the rounds that have ended."""
    checked: int = 0
    """The number of the test's items that the rule would have accepted."""
    budget: int = 0
    """The most errors that the rule makes on the items that are left, if the promise holds."""
    tests: int = 0
    """The number of tests that the run has finished, under this agreement and those that it renews."""
    passes: int = 0
    owed: int = 0
    """The run had `passes` PASSes before this agreement, and at most `owed` of them were errors."""

    @property
    def in_force(self) -> AcceptanceRule:
        """The rule, as far as it is trusted."""
        return replace(self.rule, reach=self.trusted)

    @property
    def first_accepted(self) -> float:
        """The lowest draw at which a lower answer may be accepted: where the first walk's items end."""
        return _edge(self.opened, self.walks[0].rate) if self.walks else 1.0


def draw(key: str, salt: str) -> float:
    """An item's place in [0, 1), which has nothing to do with its content or its place in the input."""
    digest = blake2b(f"{salt}\0{key}".encode(errors="surrogatepass"), digest_size=8).digest()
    return (int.from_bytes(digest) >> 11) / 2**53


def begin(share: float, tiers: int, items: int, salt: str) -> Agreement:
    """The first agreement for `items` open items. With too few to test anything, all go to the top."""
    if not 0 < share <= 1:
        raise ValueError(f"the share that agrees must be above 0 and at most 1, such as 0.95, not {share}")
    if tiers < 2 or _errors_in(items, share) < FEWEST_ERRORS:
        return Agreement(share, tiers - 1, salt, Stage.SETTLED)
    edge = first_look(items) / items
    return Agreement(share, tiers - 1, salt, Stage.LOOK, edge=edge, looking=tuple(range(tiers - 1)))


def renew(
    agreement: Agreement,
    share: float,
    tiers: int,
    items: int,
    salt: str,
    *,
    passes: int,
    accepted: int,
    furthest: float,
) -> Agreement:
    """An agreement for the `items` still open, under a new salt, that keeps the promise for the whole run.

    `passes` counts all the run's PASSes so far. `agreement` took `accepted` of them from a lower tier, and
    `furthest` is the highest of their draws. Their errors are charged to the new agreement.
    """
    owed = most_errors(agreement, accepted, furthest)
    return replace(begin(share, tiers, items, salt), tests=agreement.tests, passes=passes, owed=owed)


def most_errors(agreement: Agreement, accepted: int, furthest: float) -> int:
    """The most errors that the run has made so far, if the promise holds.

    `agreement` has taken `accepted` answers from lower tiers, and `furthest` is the highest of their draws.
    Its errors have random draws, so the Dvoretzky-Kiefer-Wolfowitz inequality bounds how many of them have
    been reached, at every moment at once.
    """
    if not (accepted and agreement.walks):
        return agreement.owed + accepted
    first = agreement.first_accepted
    margin = sqrt(agreement.budget * -log(SIDE * _risk(agreement.tests - 1)) / 2)
    reached = floor((furthest - first) / (1 - first) * agreement.budget + margin)
    return agreement.owed + min(accepted, agreement.budget, reached)


def route(agreement: Agreement, draw: float | None, known: Known) -> int | Fate:
    """The tier to ask next about an item, or what to do instead. An item with no draw goes to the top."""
    latest = max(known, default=-1)
    if latest == agreement.top:
        return Fate.GIVE_UP if known[latest].answer is None else Fate.ACCEPT
    settled = agreement.stage is Stage.SETTLED
    if draw is None or draw < agreement.start:
        return agreement.top  # also for a sampled item that was set aside, and has come back after its round
    if not settled and draw >= agreement.edge:
        return Fate.WAIT
    if agreement.looking:
        return next((tier for tier in agreement.looking if tier > latest), agreement.top)
    for tier, reach in agreement.rule.path(known, _lot(draw)):
        if tier > latest:
            return tier
        if tier == latest and reach < agreement.trusted:
            return Fate.ACCEPT
    return agreement.top


def advance(agreement: Agreement, sample: Sampled, left: int) -> Agreement:
    """The agreement that follows a round.

    `sample` has every item with a draw below `agreement.edge`, including those of earlier rounds and those
    that were set aside. `left` counts the items that are waiting.
    """
    sample = sorted(sample, key=lambda item: item[0])  # sums of floats depend on their order
    ended = replace(agreement, stage=Stage.SETTLED, start=agreement.edge, looking=(), sampled=len(sample))
    if agreement.stage is Stage.TEST:
        return _after_walk(ended, sample, left)
    return _after_look(ended, agreement.looking, sample, left) if left else ended


def sample_size(share: float, tiers: int, items: int) -> int:
    """About how many items the rounds will send to the top tier, if a lower tier turns out to be of use."""
    agreement = begin(share, tiers, items, salt="")
    if agreement.stage is Stage.SETTLED:
        return 0
    looked = min(first_look(items) * (2 if tiers > 2 else 1), floor(most_looked(items)))
    usual = usual_curve(share)
    test = max(_designs(agreement, items, items - looked), key=usual.gain, default=None)
    return looked + (round(usual.sent_up(test) * (items - looked)) if test else 0)


def _after_look(agreement: Agreement, tiers: tuple[int, ...], sample: Sampled, left: int) -> Agreement:
    """Looks at as many items again, begins to test the best rule, or leaves the rest to the top."""
    items, top = len(sample) + left, agreement.top
    whole = [known for _, known in sample if all(tier in known for tier in (*tiers, top))]
    passing = (len(sample) - _failures(agreement, sample) + 1) / (len(sample) + 1)
    costs = costs_of(whole, tiers, top)
    found = choices(whole, costs, top, agreement.share, _designs(agreement, floor(passing * items), left))
    longer = rivals(found, costs, len(whole), left) if costs else tiers
    if longer and 2 * agreement.edge * items <= most_looked(items):
        return replace(agreement, stage=Stage.LOOK, edge=2 * agreement.edge, looking=longer)
    if not found[0].walks:
        return agreement
    return _next_walk(replace(agreement, rule=found[0].rule, opened=agreement.edge, walks=found[0].walks))


def _next_walk(agreement: Agreement) -> Agreement:
    edge = _edge(agreement.opened, agreement.walks[agreement.walked].rate)
    return replace(agreement, stage=Stage.TEST, edge=edge)


def _after_walk(agreement: Agreement, sample: Sampled, left: int) -> Agreement:
    """Trusts the rule as far as this round's walk goes. The module's docstring has the argument."""
    tests = agreement.tests + (not agreement.walked)
    risk = _risk(tests - 1)
    *before, walk = agreement.walks[: agreement.walked + 1]
    fresh = [(draw, known) for draw, known in sample if draw >= agreement.opened]
    unseen = most_unseen(_failures(agreement, fresh), walk.rate, SIDE * risk / len(agreement.walks))
    budget = _budget(agreement, passes=len(sample) - _failures(agreement, sample) + max(0, left - unseen))
    allowed = most_stops(before, walk.rate, budget, (1 - 2 * SIDE) * risk)
    has_more = agreement.walked + 1 < len(agreement.walks) and allowed >= walk.stops
    walked = replace(
        agreement,
        walked=agreement.walked + 1,
        trusted=_reach(agreement, fresh, walk.stops if has_more else allowed),
        budget=max(budget, agreement.budget),
        tests=tests,
    )
    rule = walked.in_force
    compared = [(draw, known) for draw, known in fresh if agreement.top in known]
    checked = sum(rule.accepts(known, _lot(draw)) is not None for draw, known in compared)
    if has_more and rule.reach < agreement.rule.reach:
        return _next_walk(replace(walked, checked=checked))
    fair = [(draw, known) for draw, known in compared if draw < agreement.first_accepted]
    if sum(rule.saving(known, _lot(draw), agreement.top) for draw, known in fair) <= 0:
        return replace(walked, rule=AcceptanceRule(), trusted=0.0)
    return replace(walked, rule=rule, checked=checked)


def _reach(agreement: Agreement, fresh: Sampled, stops: int) -> float:
    """Where a walk ends, if it begins at the trusted reach and makes so many stops."""
    if not stops:
        return agreement.trusted
    ahead = []
    for place, known in fresh:
        last = _last_word(agreement, place, known)
        reach = agreement.rule.first_error(known, _lot(place), last)
        if reach > agreement.trusted:
            ahead.append(reach)
        elif last not in known and place >= agreement.first_accepted:  # set aside, so it may stand anywhere
            ahead.append(agreement.trusted)
    ahead.sort()
    return min([agreement.rule.reach, *ahead[stops - 1 :]])


def _last_word(agreement: Agreement, draw: float, known: Known) -> int:
    """The tier that a sampled item ends on: the top, unless a trusted answer spared it that.

    Comparing with a trusted answer is safe. If it is wrong, an earlier walk has passed the item already.
    """
    may_be_spared = draw >= agreement.first_accepted and agreement.top not in known
    spared = agreement.in_force.accepts(known, _lot(draw)) if may_be_spared else None
    return agreement.top if spared is None else spared


def _edge(start: float, rate: float) -> float:
    """The draw up to which a round goes, if it is to take this part of the items from `start` on."""
    return start + (1 - start) * rate


def _designs(agreement: Agreement, passes: int, items: int) -> list[Design]:
    """The tests that could be made of `items` items, if the run is expected to end with `passes`."""
    budget = _budget(agreement, passes - 1)  # no test can show that every item will pass
    return designs(items, budget, (1 - 2 * SIDE) * _risk(agreement.tests))


def _failures(agreement: Agreement, sample: Sampled) -> int:
    """The number of sampled items that ended with no clean answer."""
    ends = (known.get(_last_word(agreement, draw, known)) for draw, known in sample)
    return sum(end is None or end.answer is None for end in ends)


def _budget(agreement: Agreement, passes: int) -> int:
    """The errors that an agreement may make, if it ends with so many PASSes."""
    return _errors_in(agreement.passes + passes, agreement.share) - agreement.owed


def _errors_in(passes: int, share: float) -> int:
    return floor(round((1 - share) * passes, 6))  # 1 - 0.9 is a little under 0.1


def _risk(tests: int) -> float:
    """The chance of breaking the promise that a test may take after so many others, `RISK` in all."""
    return (RISK - FIRST_RISK) / (tests * (tests + 1)) if tests else FIRST_RISK


def _lot(draw: float) -> float:
    """A second random number for an item, from digits of its draw that are too fine to decide its round."""
    return draw * 2**26 % 1
