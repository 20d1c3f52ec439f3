"""Chooses the rule to test and the size of its test, for the least expected cost of the whole run.

A poor choice costs money and never breaks the promise, which rests on the test alone.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import combinations
from math import sqrt
from sys import float_info

from msgspec import Struct
from msgspec.structs import replace

from reins.agreement.bounds import Walk
from reins.agreement.curve import Curve, curve_of, usual_curve
from reins.agreement.design import Design
from reins.agreement.fitting import fit
from reins.agreement.rule import AcceptanceRule, Known, Rung

MOST_RUNGS = 3
ANY_REACH = float_info.max  # JSON has no infinity
HOPELESS = 1 / 3  # the part of the items, the hardest for a chain's first rung, that may skip its other rungs
CARRY = 1 / 4  # accepting an answer saves the next rung's cost, and about this part of what lies beyond it

# Of many chains, one will look good by luck. So after a look at n items, a chain must beat a single rung by
# this over sqrt(n) for each further rung, or by twice what those rungs cost if that is less.
CAUTION = 0.35


class Choice(Struct, frozen=True):
    """A rule at the longest reach to test, and the walks of that test."""

    rule: AcceptanceRule
    walks: tuple[Walk, ...]
    gain: float
    """The part of the top's bill that it is expected to save."""

    @property
    def tiers(self) -> set[int]:
        return {rung.tier for rung in self.rule.rungs}


NO_RULE = Choice(AcceptanceRule(), (), 0.0)


def costs_of(sample: Sequence[Known], tiers: Sequence[int], top: int) -> dict[int, float]:
    """What each tier costs, as a part of the top's bill. There are none if the sample has no bill."""
    bill = sum(known[top].cost for known in sample)
    return {tier: sum(known[tier].cost for known in sample) / bill for tier in tiers if bill}


def choices(
    sample: Sequence[Known], costs: dict[int, float], top: int, share: float, tests: Sequence[Design]
) -> list[Choice]:
    """The ways to do the items that are left, the best first. One of them is to send all to the top."""
    if not tests:
        return [NO_RULE]
    usual = {test: usual_curve(share).gain(test) for test in tests}

    def choice(rungs: list[Rung], curve: Curve) -> Choice:
        # A curve's slope is too noisy to size a test by itself, so the usual curve has an equal say.
        test = max(tests, key=lambda test: curve.gain(test) + usual[test])
        extra = sum(sorted(costs[rung.tier] for rung in rungs)[:-1])
        gain = curve.gain(test) - min(CAUTION * (len(rungs) - 1) / sqrt(len(sample)), 2 * extra)
        price = curve.price * (1 + 1e-9)  # so that rounding cannot put that very price above 1
        scaled = tuple(replace(rung, worth=rung.worth * price) for rung in rungs)
        reach = curve.tried(test) if curve.tried(test) < 1 else ANY_REACH
        return Choice(AcceptanceRule(scaled, reach), test.walks, gain)

    chains = _chains(sample, costs, top)
    found = [choice(rungs, curve) for rungs in chains if (curve := curve_of(sample, rungs, top))]
    best_first = sorted([NO_RULE, *found], key=lambda choice: -choice.gain)
    return [c for n, c in enumerate(best_first) if all(c.tiers != better.tiers for better in best_first[:n])]


def _chains(sample: Sequence[Known], costs: dict[int, float], top: int) -> Iterator[list[Rung]]:
    """Every short chain of rungs, both as it is and with the first rung's hardest items skipping the rest."""
    fitted = cache(partial(fit, sample, top=top))
    for length in range(1, MOST_RUNGS + 1):
        for chain in combinations(costs, length):
            rungs: list[Rung] = []
            worth = 1.0
            for witness, tier in reversed(list(zip((None, *chain), chain, strict=False))):
                rungs.insert(0, replace(fitted(tier, witness), worth=worth))
                worth = min(1.0, costs[tier] + worth * CARRY)
            yield rungs
            if length > 1:
                doubts = sorted(rungs[0].doubt(known) for known in sample)
                hopeless = doubts[int((1 - HOPELESS) * len(doubts))]
                yield [replace(rungs[0], hopeless=hopeless), *rungs[1:]]
