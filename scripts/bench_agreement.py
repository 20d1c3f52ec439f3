"""Measures what `--agree` saves, and how often it breaks its promise, by running its planning code.

    bench_agreement.py                                   made-up ladders, each awkward in its own way
    bench_agreement.py --table answers.csv --ladder small=0.15/0.6,large=2.5/10

A table has a row for each question, with its `tokens`, and for each model the columns `MODEL` (its answer)
and `MODEL logprob`. A ladder names models from the cheapest up, with their prices for a token in and out.
Each item of a run is a random row. Savings are of the top tier's bill, and count every call.
"""

import argparse
import csv
import math
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from msgspec.structs import replace

from reins.agreement import Agreement, Fate, Finish, Stage, advance, begin, draw, route

Row = Sequence[Finish]
"""What each tier would do with one item."""


class Run(NamedTuple):
    """How one simulated run went."""

    plan: Agreement
    passes: int
    errors: int
    saving: float
    top_calls: float
    sample_calls: int  # those of them that the rounds made, as a count


def climb(plan: Agreement, place: float, row: Row) -> tuple[dict[int, Finish], Fate]:
    """Takes one item as far as the plan lets it go."""
    known: dict[int, Finish] = {}
    while isinstance(fate := route(plan, place, known), int):
        known[fate] = row[fate]
    return known, fate


def simulate(rows: Sequence[Row], plan: Agreement) -> Run:
    """Takes one item for each row through the rounds of a plan, and then through its rule."""
    waiting = sorted((draw(str(key), plan.salt), key) for key in range(len(rows)))
    sample = []
    passes = errors = top_calls = 0
    bill = 0.0
    for done, (place, key) in enumerate(waiting):
        while (climbed := climb(plan, place, rows[key]))[1] is Fate.WAIT:
            plan = advance(plan, sample, len(rows) - done)
        known, fate = climbed
        if plan.stage is not Stage.SETTLED:
            sample.append((place, known))
        bill += sum(outcome.cost for outcome in known.values())
        top_calls += plan.top in known
        if fate is Fate.ACCEPT:
            passes += 1
            errors += known[max(known)].answer != rows[key][-1].answer
    saving, sample_calls = 1 - bill / sum(row[-1].cost for row in rows), sum(plan.top in k for _, k in sample)
    return Run(plan, passes, errors, saving, top_calls / len(rows), sample_calls)


def runs(
    table: Sequence[Row], items: int, share: float, seeds: int, *, by_difficulty: bool = False
) -> list[Run]:
    """Seeded runs over random rows of a table."""
    found = []
    for seed in range(seeds):
        picked = random.Random(seed).choices(range(len(table)), k=items)
        if by_difficulty:
            picked.sort(key=[sum(o.answer != row[-1].answer for o in row) for row in table].__getitem__)
        plan = begin(share, len(table[0]), items, salt=str(seed))
        found.append(simulate([table[index] for index in picked], plan))
    return found


def broke(run: Run) -> bool:
    return run.passes - run.errors < round(run.plan.share * run.passes, 6)


def recorded(path: Path, ladder: str) -> list[Row]:
    """The rows of a table of recorded answers, for the models of a ladder. An answer is one token long."""
    prices = {
        model: [float(price) for price in both.split("/")]
        for model, both in (tier.split("=") for tier in ladder.split(","))
    }
    with path.open(newline="") as file:
        return [
            [
                Finish(
                    row[model],
                    math.exp(float(row[f"{model} logprob"])),
                    int(row["tokens"]) * read + wrote,
                    int(row["tokens"]) + 1,
                )
                for model, (read, wrote) in prices.items()
            ]
            for row in csv.DictReader(file)
        ]


def withheld(table: Sequence[Row]) -> list[Row]:
    return [[replace(outcome, confidence=None) for outcome in row] for row in table]


class Tier(NamedTuple):
    """A made-up model. It knows the answer to an item whose difficulty, give or take, is below its skill."""

    cost: float
    skill: float
    report: Callable[[float], float | None] = lambda confidence: confidence
    fails: float = 0.0


def made_up(tiers: Sequence[Tier], answers: int = 4, rows: int = 4000) -> list[Row]:
    """A table of made-up answers to items that differ in difficulty and in length."""
    rng = random.Random(0)

    def outcome(tier: Tier, difficulty: float, length: float) -> Finish:
        chance = (1 + math.tanh(tier.skill - difficulty + rng.gauss(0, 0.7))) / 2
        answer = 0 if rng.random() < chance else rng.randrange(1, answers)
        confidence = tier.report(chance ** rng.lognormvariate(0, 0.7))
        return Finish(
            None if rng.random() < tier.fails else str(answer), confidence, tier.cost * length, length
        )

    items = [(rng.gauss(0, 1.5), rng.lognormvariate(0, 0.3)) for _ in range(rows)]
    return [[outcome(tier, *item) for tier in tiers] for item in items]


TOP = Tier(1, skill=99)
MADE_UP: dict[str, Callable[[], list[Row]]] = {
    "three fair tiers": lambda: made_up([Tier(0.03, 0), Tier(0.1, 1), Tier(0.3, 2.5), Tier(1, 4)]),
    "useless tiers": lambda: made_up([Tier(0.1, -99), Tier(0.3, -99), TOP]),
    "a perfect tier": lambda: made_up([Tier(0.05, 0), Tier(0.1, 99), Tier(0.4, 2), TOP]),
    "a tier too dear": lambda: made_up([Tier(0.95, 2.5), TOP]),
    "tied confidences": lambda: made_up([Tier(0.1, 1.5, lambda c: round(c * 2) / 2), TOP]),
    "always sure": lambda: made_up([Tier(0.1, 1.5, lambda c: 1.0), TOP]),
    "misleading confidence": lambda: made_up([Tier(0.1, 1.5, lambda c: 1 - c), TOP]),
    "many answers, no confidence": lambda: withheld(made_up([Tier(0.03, 0.5), Tier(0.1, 1), TOP], 1000)),
    "tiers that fail the gate": lambda: made_up([Tier(0.05, 1.5, fails=0.5), Tier(0.2, 2, fails=0.3), TOP]),
    "a top that fails the gate": lambda: made_up([Tier(0.1, 1.5), Tier(1, 99, fails=0.15)]),
}


def cases(options: argparse.Namespace) -> Iterator[tuple[str, list[Row], bool]]:
    """Each case's name, its table, and whether its input is sorted by difficulty."""
    if not options.table:
        yield from ((name, make(), False) for name, make in MADE_UP.items())
    for ladder in options.ladder:
        table, top = recorded(options.table, ladder), ladder.split(",")[-1].split("=")[0]
        yield top, table, False
        yield f"{top}, sorted", table, True
        yield f"{top}, no confidence", withheld(table), False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--table", type=Path)
    parser.add_argument("--ladder", action="append", default=[])
    parser.add_argument("--items", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--agree", type=float, default=0.95)
    parser.add_argument("--seeds", type=int, default=200)
    options = parser.parse_args()
    if bool(options.table) != bool(options.ladder):
        parser.error("give --table and --ladder together, or neither")

    print("| Ladder | Items | Saving | Sent to the top | By the sample | Agreement | Runs below the share |")
    print("|---|---|---|---|---|---|---|")
    for name, table, by_difficulty in cases(options):
        for items in options.items:
            found = runs(table, items, options.agree, options.seeds, by_difficulty=by_difficulty)
            print(
                f"| {name} | {items:,} | {mean(run.saving for run in found):.1%}",
                f"| {mean(run.top_calls for run in found):.0%}",
                f"| {mean(run.sample_calls for run in found):.0f}",
                f"| {1 - sum(run.errors for run in found) / sum(run.passes for run in found):.1%}",
                f"| {sum(map(broke, found))} of {len(found)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
