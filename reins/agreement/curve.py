"""Predicts what some rungs would save for the errors that they make, and what testing them would cost."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import inf

from msgspec import Struct

from reins.agreement.design import Design
from reins.agreement.fitting import mean
from reins.agreement.rule import Known, Rung

HEADROOM = 2  # a test covers this many times the part of the items that is expected to pass it
NEARLY = 0.8  # a price is as good as the best if it saves this part as much for each error


class Curve(Struct, frozen=True):
    """What some rungs save at each rate of errors, as a part of the top's bill.

    It starts at (0, 0). Its next point is where every item tries the rungs, at the price that saves most for
    each error. To make fewer errors than that, it is cheaper to let fewer items try than to be stricter.
    """

    errors: Sequence[float]
    savings: Sequence[float]
    cost: float
    """The cost of asking the rungs."""
    price: float = 1.0

    def saving(self, rate: float) -> float:
        after = bisect_right(self.errors, rate)
        if after == len(self.errors):
            return self.savings[-1]
        part = (rate - self.errors[after - 1]) / (self.errors[after] - self.errors[after - 1])
        return self.savings[after - 1] + part * (self.savings[after] - self.savings[after - 1])

    def tried(self, design: Design) -> float:
        """The part of a test's items that need to try the rungs."""
        return min(1.0, HEADROOM * mean(design.errors[-1]) / self.errors[1])

    def gain(self, design: Design) -> float:
        """The expected saving on all the items, those of the test included."""
        tried = self.tried(design)
        gain = -design.walks[0].rate * tried * self.cost
        edges = [*(walk.rate for walk in design.walks), 1.0]
        for (start, end), errors in zip(pairwise(edges), design.errors, strict=True):
            # While the test goes on, more items try the rungs than the rule so far would send to them.
            spare = max(0.0, tried - mean(errors) / self.errors[1]) if end < 1 else 0.0
            gain += (end - start) * (mean([self.saving(rate) for rate in errors]) - spare * self.cost)
        return gain

    def sent_up(self, design: Design) -> float:
        """The part of all the items that a test sends to the top. A trusted answer spares an item that."""
        spared = sum(
            (following.rate - walk.rate) * (self.saving(mean(errors)) + self.cost)
            for (walk, following), errors in zip(pairwise(design.walks), design.errors, strict=False)
        )
        return design.walks[-1].rate - spared


def usual_curve(share: float) -> Curve:
    """The curve to expect before any call: a tier at a fifth of the top's price, which can save half."""
    slack = 1 - share
    return Curve([0, slack / 5, slack / 2, slack, 2 * slack], [0, 0.25, 0.4, 0.5, 0.6], cost=0.2)


def curve_of(sample: Sequence[Known], rungs: Sequence[Rung], top: int) -> Curve | None:
    """The curve of some rungs on a sample, or None if they save at no price.

    Errors are counted by their estimated chance, which varies far less in a small sample than their number.
    """
    changes = []  # a price at which an item is accepted sooner, and what that adds to errors and to savings
    cost = 0.0
    for known in sample:
        exits: list[tuple[float, float, float]] = []
        spent, cheapest = 0.0, inf
        for rung in rungs:
            doubt = rung.doubt(known)
            spent += known[rung.tier].cost
            if (price := rung.price(doubt, known[rung.tier].size)) < cheapest:
                exits.append((cheapest := price, doubt, spent))
            if rung.is_last(doubt):
                break
        cost += spent
        exits.append((0.0, 0.0, spent + known[top].cost))
        for (price, doubt, paid), (_, later_doubt, later_paid) in pairwise(exits):
            changes.append((price, doubt - later_doubt, later_paid - paid))

    bill = sum(known[top].cost for known in sample)
    points, errors, saving = {}, 0.0, -cost
    for price, more_errors, more_saving in sorted(changes):
        errors, saving = errors + more_errors, saving + more_saving
        points[price] = (errors / len(sample), saving / bill)
    yields = {price: saving / errors for price, (errors, saving) in points.items()}
    if (most := max(yields.values(), default=0)) <= 0:
        return None
    # The top of this hill is hard to place, and a price that is too strict costs less than one too loose.
    best = min(price for price in yields if yields[price] >= NEARLY * most)
    rates, savings = zip(
        (0.0, 0.0), *(point for price, point in points.items() if price >= best), strict=True
    )
    return Curve(list(accumulate(rates, max)), savings, cost / bill, best)
