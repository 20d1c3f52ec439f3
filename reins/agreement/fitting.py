"""Estimates from a sample how often a tier's answers differ from the top's.

A poor estimate costs money and never breaks the promise, which rests on the test alone.
"""

from collections.abc import Sequence
from math import log
from operator import mul

from reins.agreement.rule import Known, Rung, backing, logistic, matches, sureness

# What is believed before any sample, in log-odds of differing: a tier may be good or bad, and both
# confidence and a second tier's agreement probably help. Each is a mean and a standard deviation.
BASE = (-1.0, 2.5)
PER_SURENESS = (-2.0, 0.8)
PER_BACKING = (-2.5, 1.5)

# An item's size says exactly what accepting it saves, but its doubt is a rough estimate. Were both to count
# in full, a doubt that is too flat would let size decide, and long doubtful answers would be accepted.
SIZE_COUNTS = 0.6


def fit(sample: Sequence[Known], tier: int, witness: int | None, top: int) -> Rung:
    """The rung for a tier, by logistic regression on its confidence and on the backing of `witness`."""
    clean = [known for known in sample if known[tier].answer is not None]
    sure = [sureness(known[tier].confidence) for known in clean]
    is_scored = witness is not None and any(known[witness].confidence is not None for known in sample)
    backed = [backing(known, tier, witness, is_scored) for known in clean]
    mean_sureness, mean_backing = mean(sure), mean(backed)
    columns = [
        [1.0] * len(clean),
        [value - mean_sureness for value in sure],
        [value - mean_backing for value in backed],
    ]
    base, per_sureness, per_backing = _regress(columns, [not matches(known, tier, top) for known in clean])
    return Rung(
        tier,
        witness,
        base=base - per_sureness * mean_sureness - per_backing * mean_backing,
        per_sureness=per_sureness if any(sure) else 0.0,
        per_backing=per_backing,
        usual_backing=mean([value for value in backed if value]),
        usual_size=mean([known[tier].size for known in clean]),
        stretch=SIZE_COUNTS * _stretch([(known[tier].size, known[top].cost) for known in clean]),
        witness_is_scored=is_scored,
    )


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else 0.0


def _regress(columns: list[list[float]], differs: list[bool]) -> list[float]:
    """The likeliest weight of each column, found one at a time. Only the first may be above 0."""
    weights = [0.0] * len(columns)
    log_odds = [0.0] * len(differs)
    for _ in range(12):
        for index, (prior, deviation) in enumerate((BASE, PER_SURENESS, PER_BACKING)):
            column, doubts = columns[index], [logistic(value) for value in log_odds]
            slope = sum(map(mul, column, differs)) - sum(map(mul, column, doubts))
            curve = sum(x * x * doubt * (1 - doubt) for x, doubt in zip(column, doubts, strict=True))
            step = (slope + (prior - weights[index]) / deviation**2) / (curve + 1 / deviation**2)
            step = max(-1.0, min(step, 1.0, -weights[index] if index else 1.0))
            weights[index] += step
            log_odds = [value + step * x for value, x in zip(log_odds, column, strict=True)]
    return weights


def _stretch(pairs: list[tuple[float, float]]) -> float:
    """The slope of the top's cost against the size on a lower tier, on log scales, kept between 0 and 1."""
    logs = [(log(lower), log(top)) for lower, top in pairs if lower > 0 and top > 0]
    centre = mean([lower for lower, _ in logs])
    variance = sum((lower - centre) ** 2 for lower, _ in logs)
    covariance = sum((lower - centre) * top for lower, top in logs)
    return max(0.0, min(covariance / variance, 1.0)) if variance > 1e-9 else 0.0
