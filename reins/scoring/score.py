"""Scoring one run's latest results against labels, in one pass and with none of the quest's code."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from msgspec import Struct

from reins.actions.findings import found_wrong, record_findings
from reins.actions.lineage import Lineage
from reins.agreement import interval
from reins.core.result import Story
from reins.core.samples import passed_samples
from reins.core.verdict import State
from reins.errors import ReinsError
from reins.gate.data import leaves
from reins.log.run import Run
from reins.quest.comparing import normalised
from reins.scoring.exposure import Exposure
from reins.scoring.gold import WHOLE, Gold, is_right, names_in
from reins.scoring.labels import Labels
from reins.tables.table import brief

MOST_CONFUSIONS = 10
CONFUSIONS_HELD = 50_000  # kinds; past this the rarer half is forgotten, so that memory stays bounded


class Rate(Struct, frozen=True):
    """`right` of `scored`, with the 95% interval."""

    scored: int
    right: int
    accuracy: float | None
    interval: tuple[float, float]

    @classmethod
    def of(cls, marks: Counter[bool]) -> "Rate":
        right, scored = marks[True], marks.total()
        return cls(scored, right, right / scored if scored else None, interval(right, scored))


class Confusion(Struct, frozen=True):
    """How many PASSes gave one answer where the label was another."""

    field: str
    label: str
    answer: str
    count: int


class Score(Rate, frozen=True):
    """What `score` says of one run. docs/scoring.md describes its JSON."""

    dir: str
    leaks: list[str]
    passed: Rate
    not_passed: dict[State, int]
    unlabelled: int
    todo: int
    unmatched_labels: int
    retried_by_label: int
    fields: dict[str, Rate]
    tiers: dict[str, Rate]
    confusions: list[Confusion]
    cost: float
    calls: int
    flagged: int


def score(
    lineage: Lineage, golds: Sequence[Gold], labels: Labels | None, mark: Callable[[str, bool], None]
) -> Score:
    """`mark` hears whether each scored item is right. The wrong PASSes are recorded for `retry --flagged`."""
    scorer = _Scorer(lineage, golds, labels)
    for run, story in lineage.latest():
        if (right := scorer.see(run, story)) is not None:
            mark(story.item.key, right)
    scorer.check()
    return scorer.score(flagged=scorer.record())


class _Field:
    """How one field of the answers did."""

    def __init__(self, gold: Gold, choices: Collection[str]) -> None:
        self.gold = gold
        self._choices = choices
        self.marks: Counter[bool] = Counter()
        self.exposures: dict[tuple[Run, str | None], Exposure] = defaultdict(lambda: Exposure(gold.column))
        self.fits = False  # some answer has had this field
        self.misfit: Any = None  # the latest that did not
        self._confusions: Counter[tuple[str, str]] = Counter()
        self._spelt: dict[tuple[str, str], tuple[str, str]] = {}  # each confusion, as it was first written

    def judge(self, answer: Any, label: Any) -> bool:
        if not self.fits:
            self.fits, self.misfit = self.gold.fits(answer, label), answer
        value = self.gold.value(answer, label)
        # The choices 3.1 and 3.10 are not one number.
        are_choices = all(isinstance(each, str) and each in self._choices for each in (value, label))
        right = value.casefold() == label.casefold() if are_choices else is_right(value, label)
        if not right:
            self._confuse(label, value)
        return right

    def confusions(self) -> Iterable[Confusion]:
        for pair, times in self._confusions.most_common(MOST_CONFUSIONS):
            yield Confusion(self.gold.field, *self._spelt[pair], times)

    def _confuse(self, label: Any, value: Any) -> None:
        pair = (brief(normalised(label)), brief(normalised(value)))
        self._confusions[pair] += 1
        self._spelt.setdefault(pair, (brief(label), brief(value)))
        if len(self._confusions) > CONFUSIONS_HELD:
            self._confusions = Counter(dict(self._confusions.most_common(CONFUSIONS_HELD // 2)))
            self._spelt = {pair: self._spelt[pair] for pair in self._confusions}


class _Scorer:
    """Is shown each item's latest story in turn."""

    def __init__(self, lineage: Lineage, golds: Sequence[Gold], labels: Labels | None) -> None:
        self._lineage = lineage
        self._labels = labels
        schemas = [prefix.schema for run in lineage.runs for prefix in run.prefixes.values()]
        choices = {leaf for path, leaf in leaves(schemas) if path[-2:-1] == ("enum",)}
        self._fields = [_Field(gold, choices) for gold in golds]
        self._columns: dict[str, Any] = labels.columns if labels else {}
        self._marks: Counter[bool] = Counter()
        self._tiers: dict[str, Counter[bool]] = defaultdict(Counter)
        self._states: Counter[State] = Counter()  # of the items that have a label
        self._unlabelled = self._retried_by_label = 0
        self._recorded = {run: found_wrong(run, "score") for run in lineage.runs}
        self._wrong: dict[Run, set[str]] = {run: set() for run in lineage.runs}

    def see(self, run: Run, story: Story) -> bool | None:
        """Whether the item is right, or None if it is left out."""
        item, result = story.item, story.result
        row = self._labels.row(item.key) if self._labels else item.fields
        self._columns |= row
        labelled = [(field, label) for field in self._fields if (label := field.gold.label(row)) is not None]
        if not labelled:
            self._unlabelled += 1
            return None
        self._states[result.state] += 1
        if result.state is State.TODO:
            return None
        passed = right = result.state is State.PASS
        answered = passed_samples(story) or [story]  # one wrong sample makes the item wrong
        asked = next((child for child in story.children if child.item.sample), story)
        for field, label in labelled:
            marks = [passed and field.judge(each.result.answer, label) for each in answered]
            mark = all(marks)
            field.marks[mark] += 1
            right &= mark
            column = field.gold.column_in(item.fields)
            field.exposures[run, story.edit].see(asked, item.aliases.get(column or "", column), label)
        self._marks[right] += 1
        if passed:
            self._tiers[result.backend or ""][right] += 1
            if not right:
                self._wrong[run].add(item.key)
        self._retried_by_label += any(item.key in self._recorded[old] for old in self._older(run))
        return right

    def check(self) -> None:
        """Refuse a figure that comes of a slip in the flags."""
        run = self._lineage.runs[0]
        where = self._labels.name if self._labels else f"The input of {run.folder}"
        for field in self._fields:
            name, column = field.gold
            if not field.gold.column_in(self._columns):
                hint = "" if self._labels else " If the labels are in another file, add --labels FILE."
                raise ReinsError(f"{where} has no column {column!r}. It has {_listed(self._columns)}.{hint}")
            if field.misfit is not None and not field.fits and name not in run.summary.quest.fields:
                fields = _listed(names_in(field.misfit)) or f"none, so write --gold {WHOLE}={column}"
                raise ReinsError(f"--gold {name}={column}: name one of the answer's fields. It has {fields}.")
        if self._states[State.TODO] and not self._marks:
            raise ReinsError(
                f"No item of {run.folder} that has a label is finished yet. Type `reins resume`."
            )
        if self._labels and self._labels.count and not self._marks:
            raise ReinsError(
                f"No row of {where} has the key of an item of {run.folder}. "
                "Name the column that holds the keys with --key-column."
            )
        if not self._marks:
            raise ReinsError(f"{where} has no label in the column {self._fields[0].gold.column!r}.")

    def record(self) -> int:
        """Put the findings in the Log that holds each result. Returns how many of them are there.

        A finding on a result that a retry has replaced is left alone, as it was not looked at.
        """
        flagged = 0
        for run, wrong in self._wrong.items():
            recorded = self._recorded[run]
            lapsed = {key for key in recorded - wrong if not self._is_replaced(run, key)}
            flagged += len(wrong) if record_findings(run, "score", wrong - recorded, lapsed) else 0
        return flagged

    def score(self, flagged: int) -> Score:
        runs, overall = self._lineage.runs, Rate.of(self._marks)
        leaks = (leak for field in self._fields for each in field.exposures.values() for leak in each.leaks())
        confusions = [confusion for field in self._fields for confusion in field.confusions()]
        ladder = [name for run in reversed(runs) for name in run.summary.config.names]
        tiers = [name for name in dict.fromkeys([*ladder, *self._tiers]) if name in self._tiers]
        return Score(
            overall.scored,
            overall.right,
            overall.accuracy,
            overall.interval,
            dir=str(runs[0].folder),
            leaks=list(dict.fromkeys(leaks)),
            passed=Rate.of(sum(self._tiers.values(), Counter())),
            not_passed={
                state: n for state, n in self._states.items() if state not in (State.PASS, State.TODO)
            },
            unlabelled=self._unlabelled,
            todo=self._states[State.TODO],
            unmatched_labels=self._labels.count - self._states.total() if self._labels else 0,
            retried_by_label=self._retried_by_label,
            fields={field.gold.field: Rate.of(field.marks) for field in self._fields},
            tiers={name: Rate.of(self._tiers[name]) for name in tiers},
            confusions=sorted(confusions, key=lambda each: -each.count)[:MOST_CONFUSIONS],
            cost=round(sum(run.summary.cost for run in runs), 9),
            calls=sum(tally.calls for run in runs for tally in run.summary.backends.values()),
            flagged=flagged,
        )

    def _older(self, run: Run) -> list[Run]:
        return self._lineage.runs[self._lineage.runs.index(run) + 1 :]

    def _is_replaced(self, run: Run, key: str) -> bool:
        return any(newer.find(key) for newer in self._lineage.runs[: self._lineage.runs.index(run)])


def _listed(names: Iterable[str]) -> str:
    return brief(", ".join(map(repr, names)), 600)
