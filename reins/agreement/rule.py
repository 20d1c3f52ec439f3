"""A rule for accepting lower tiers' answers, which one number makes stricter or looser."""

from collections.abc import Iterator, Mapping
from math import exp, expm1, inf, log, log1p

from msgspec import Struct

MOST_DOUBT = 0.5  # an answer that is likelier to differ from the top's than to match is never accepted
SUREST = 1 - 1e-7  # confidences above this differ only by rounding


class Finish(Struct, frozen=True):
    """How one tier finished with one item."""

    answer: str | None
    """The answer in its comparable form, or None if the tier gave none that passed the gate."""
    confidence: float | None
    cost: float
    """The cost of all the tier's calls on the item, in one unit for the whole ladder."""
    size: float = 0.0
    """The tokens of those calls. A rule goes by this, since a price or a cache may change after its test."""


Known = Mapping[int, Finish]
"""How each tier that has finished with an item did so."""


class Rung(Struct, frozen=True):
    """A lower tier that a rule asks, and an estimate of how often its answers differ from the top's."""

    tier: int
    witness: int | None
    """The tier of the rung before this one, which backs an answer by giving it too."""
    base: float
    """The log-odds that an answer differs, before its sureness and its backing are counted."""
    per_sureness: float
    per_backing: float
    usual_backing: float
    """The mean backing of the answers that had any."""
    usual_size: float = 0.0
    stretch: float = 0.0
    """The top's cost on an item grows as this power of its size on this tier."""
    worth: float = 1.0
    """The doubt at which an answer of the usual size has a price of 1."""
    hopeless: float | None = None
    """Above this doubt, the item is too hard for the rungs that follow, and skips them."""
    witness_is_scored: bool = False
    """The witness gave its confidence in the sample."""

    def doubt(self, known: Known) -> float:
        """The estimated chance that this tier's answer is not the top's."""
        finish = known[self.tier]
        if finish.answer is None:
            return 1.0
        sure = sureness(finish.confidence)
        backed = backing(known, self.tier, self.witness, self.witness_is_scored)
        return logistic(self.base + self.per_sureness * sure + self.per_backing * backed)

    def price(self, doubt: float, size: float) -> float:
        """The doubt in an answer for each unit that accepting it would save."""
        dearer: float = (size / self.usual_size) ** self.stretch if size and self.usual_size else 1.0
        return doubt / (self.worth * dearer) if doubt <= MOST_DOUBT else inf

    def is_last(self, doubt: float) -> bool:
        return self.hopeless is not None and doubt > self.hopeless


class AcceptanceRule(Struct, frozen=True):
    """The lower tiers to ask, and how far to trust them. With no rungs, every item goes straight to the top.

    Each item has a lot, a random number in [0, 1). Up to 1, `reach` is the part of the items that try the
    rungs at all, and an answer is accepted at a price of 1 or less. Above 1, every item tries them, and
    `reach` is the price. So a longer reach accepts every item that a shorter one does.
    """

    rungs: tuple[Rung, ...] = ()
    reach: float = 0.0

    def path(self, known: Known, lot: float) -> Iterator[tuple[int, float]]:
        """Each tier that an item may try in turn, with the reach above which its answer is accepted.

        The path ends at a tier that has not finished with the item, which is given the least reach that it
        could have. Routing and the test both follow this path, so the rule that is tested is the rule in use.
        """
        if lot >= self.reach:
            return
        for rung in self.rungs:
            if rung.tier not in known:
                yield rung.tier, lot
                return
            doubt = rung.doubt(known)
            price = rung.price(doubt, known[rung.tier].size)
            yield rung.tier, lot if price <= 1 else price * (1 + lot / 1000)  # the lot splits equal prices
            if price <= 1 or rung.is_last(doubt):
                return

    def first_error(self, known: Known, lot: float, top: int) -> float:
        """The reach above which a sampled item would first be given an answer that is not the top's.

        An answer that is missing, because the item was set aside, is taken to differ.
        """
        error = taken = inf  # above the reach `taken`, an earlier rung has accepted the item
        for tier, reach in self.path(known, lot):
            if reach < taken:
                taken = reach
                if not matches(known, tier, top):
                    error = reach
        return error

    def accepts(self, known: Known, lot: float) -> int | None:
        """The tier whose answer this rule accepts, among those that have finished with an item."""
        return next((t for t, reach in self.path(known, lot) if t in known and reach < self.reach), None)

    def saving(self, known: Known, lot: float, top: int) -> float:
        """What following this rule would have saved on a sampled item, against asking only the top."""
        spent = 0.0
        for tier, reach in self.path(known, lot):
            spent += known[tier].cost if tier in known else 0
            if reach < self.reach:
                return known[top].cost - spent
        return -spent


class Terms(Struct, frozen=True):
    """The least confidence at which a tier's answer is accepted: 0 for any answer, and None for no answer."""

    tier: int
    alone: float | None
    witness: int | None
    seconded: float | None
    """The same, when the tier `witness` gave that answer too."""


def terms(rule: AcceptanceRule) -> list[Terms]:
    """A rule's thresholds for a usual item. They are lower for a dearer item, or with a surer witness.

    Lower tiers that are not listed are skipped. If `rule.reach` is below 1, only that part of the items try.
    """

    def least_confidence(rung: Rung, backed: float) -> float | None:
        doubt = min(rung.worth * max(rule.reach, 1), MOST_DOUBT)
        excess = rung.base + rung.per_backing * backed - log(doubt / (1 - doubt))
        if excess <= 0:
            return 0.0
        if excess + rung.per_sureness * sureness(1) > 0:
            return None
        return -expm1(-expm1(excess / -rung.per_sureness))

    return [
        Terms(
            rung.tier,
            least_confidence(rung, 0),
            rung.witness,
            None if rung.witness is None else least_confidence(rung, rung.usual_backing),
        )
        for rung in rule.rungs
    ]


def matches(known: Known, tier: int, other: int) -> bool:
    """Whether two tiers gave an item the same clean answer."""
    return tier in known and other in known and known[tier].answer == known[other].answer is not None


def sureness(confidence: float | None) -> float:
    """A confidence on a scale from 0 to about 3, which spreads out the many that are close to 1.

    None counts as the least, so that a tier which stops giving any has no more accepted than was tested.
    """
    return log1p(-log1p(-min(confidence or 0.0, SUREST)))


def backing(known: Known, tier: int, witness: int | None, is_scored: bool) -> float:
    """How firmly the witness gave a tier's answer too: 0 if it did not, and otherwise about 1."""
    if witness is None or not matches(known, tier, witness):
        return 0.0
    return (1 + sureness(known[witness].confidence)) / 2 if is_scored else 1.0


def logistic(log_odds: float) -> float:
    return 1 / (1 + exp(-log_odds))
