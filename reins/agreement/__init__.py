"""Decides when a lower tier's answer may stand for the top tier's.

The promise: with 95% confidence, at least `share` of a run's PASSes are what the top tier would have
answered. `promise.py` has the argument. Everything here is a plain function over frozen values.

Tiers are positions in the ladder, and the last is the top. What is `Known` of an item is a `Finish` for
each tier that has finished with it. A run goes like this:

1. `begin` makes the first `Agreement`. Each one is recorded in the Log, as part of the run's plan.
2. `route` says what happens to an item next, from its `draw` and what is known of it. Call it before an
   item's first turn, and whenever a tier finishes with it. Take items in the order of their draws, so that a
   run which stops early has done a random part of them.
3. Until the stage is `Stage.SETTLED`, the items with a draw below `edge` are the sample, and the others wait.
   When the whole sample has concluded or been set aside, `advance` makes the next agreement. A round may have
   no items. There are a few looks, each doubling the sample, and then one or two rounds of the test.
4. After a swap, a quest edit or a new scan, `renew` makes an agreement for the open items. An item that is
   already on its way up takes no part in it: leave it out of counts and samples, and route it with no draw.

For people, `terms` gives a rule's thresholds, `checked` says how many answers tested it,
`most_errors` says what holds of an unfinished run, and `sample_size` says beforehand about how many items the
rounds will send to the top tier.
"""

from reins.agreement.bounds import interval
from reins.agreement.promise import (
    Agreement,
    Fate,
    Stage,
    advance,
    begin,
    draw,
    most_errors,
    renew,
    route,
    sample_size,
)
from reins.agreement.rule import AcceptanceRule, Finish, Known, Terms, terms

__all__ = [
    "AcceptanceRule",
    "Agreement",
    "Fate",
    "Finish",
    "Known",
    "Stage",
    "Terms",
    "advance",
    "begin",
    "draw",
    "interval",
    "most_errors",
    "renew",
    "route",
    "sample_size",
    "terms",
]
