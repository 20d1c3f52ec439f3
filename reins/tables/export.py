"""Results as a file."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from msgspec.structs import replace

from reins.core.codec import dumps
from reins.core.result import Story
from reins.core.samples import by_sample, passed_samples
from reins.core.verdict import State
from reins.errors import ReinsError
from reins.quest_timeout import blaming_the_quest
from reins.tables.output import Output
from reins.tables.parquet import require_pyarrow
from reins.tables.table import Layout, Table, names_for, own_values, reason, sample_cells
from reins.tables.training import Demonstrations, Distinct, History, chats, pairs
from reins.tables.write import Changes, write_csv, write_parquet, write_xlsx
from reins.words import count

FORMATS = ("jsonl", "csv", "tsv", "xlsx", "parquet", "json", "chat", "pairs", "quest")
TRAINING = ("chat", "pairs")
_BY_SUFFIX = {f".{name}": name for name in FORMATS[:-3]} | {".ndjson": "jsonl"}
_REJECTED = {"chat": "left out", "pairs": "left out", "quest": "not exported as passed"}

Exporter = Callable[[Iterator[Story], Path], None]


def export(
    stories: Callable[[], Iterator[Story]],
    out: Path | None,
    format: str | None = None,
    *,
    output: Output,
    states: Collection[State] = (),
    fields: Sequence[str] = (),
    layout: Layout = Layout(),  # noqa: B008 (it is frozen)
    exporter: Exporter | None = None,
    history: History | None = None,
    vetoes: Iterable[Story] = (),
    tell: Callable[[str], None] = lambda _: None,
) -> int:
    """Writes the items in `states`, or all of them, to `out` or else stdout, and returns how many.

    For a training set, that is how many rows. Its pairs take failed answers from each run in `history`, and
    it holds none of the answers that a person overruled in `vetoes`.
    `fields` are those of the quest's answer. `tell` hears of cells that the format could not hold exactly,
    and of what a person decided.
    """
    format = choose_format(out, format)
    if format in TRAINING and set(states) - {State.PASS, State.REVIEW}:
        raise ReinsError(f"--format {format} holds only PASSes and accepted items. Leave out --state.")
    if format in (*TRAINING, "quest") and layout != Layout():
        raise ReinsError(f"--format {format} has a shape of its own. Leave out --rows, --columns and --text.")
    written = overruled = approved = 0

    def chosen() -> Iterator[Story]:
        nonlocal written, overruled, approved
        for story in stories():
            if not states or story.result.state in states:
                for each in passed_samples(story) or (story,):
                    if each.decision:
                        given = each.approved_by == "person" and format != "quest"
                        approved, overruled = approved + given, overruled + (each.overruled and not given)
                written += 1
                yield story

    changes: Changes = Counter()

    if format == "quest":
        if exporter is None or out is None:
            raise ReinsError("This quest has no export of its own. Leave out --format quest.")
        with output.staging(out) as stand_in, blaming_the_quest():
            exporter(map(_for_exporter, chosen()), stand_in)
    elif format in TRAINING:
        distinct, examples = Distinct(), Demonstrations(vetoes)
        rows = chats(chosen(), examples) if format == "chat" else pairs(chosen(), examples, history)
        with output.replacing(out) as stream:
            _write_json(distinct(rows), stream, as_array=False)
        written = distinct.kept
        approved -= examples.unwritten
        if examples.unwritten:
            tell(f"Left out {count(examples.unwritten, 'correction')}: the quest asks for a whole reply.")
        if examples.vetoed:
            tell(f"Left out {count(examples.vetoed, 'answer')} that a person overruled for the same prompt.")
        if distinct.repeated:
            tell(f"Left out {count(distinct.repeated, 'row')} that repeated another item's.")
        if format == "pairs" and not written:
            tell("No item has both an answer that passed and one that failed. More --samples may give some.")
    else:
        with output.replacing(out) as stream:
            _write(by_sample(chosen()), stream, format, fields, layout, changes, bom=out is not None)
    if overruled:
        what = "rejected or corrected" if format == "quest" else "rejected"
        fate = _REJECTED.get(format, "given only as last_answer")
        tell(f"A person {what} {count(overruled, 'answer')} that had passed: {fate}.")
    if approved:
        tell(f"A person accepted or corrected {count(approved, 'answer')}: approved_by says which.")
    for change, cells in changes.items():
        tell(f"{count(cells, 'cell')} {change}.")
    return written


def choose_format(out: Path | None, format: str | None) -> str:
    if format is None and out is not None and out.suffix.lower() not in _BY_SUFFIX:
        raise ReinsError(
            f"{out}: the extension names no format. End it in {', '.join(_BY_SUFFIX)}, "
            "or add --format (`--format quest` is the quest's own)."
        )
    format = format or (_BY_SUFFIX[out.suffix.lower()] if out else "jsonl")
    if format not in FORMATS:
        raise ReinsError(f"--format {format}: choose from {', '.join(FORMATS)}.")
    if out is None and format in ("xlsx", "parquet", "quest"):
        raise ReinsError(f"--format {format} cannot go to stdout. Add --out FILE.")
    if format == "parquet":
        require_pyarrow()
    return format


def _write(
    stories: Iterator[Story],
    stream: IO[bytes],
    format: str,
    fields: Sequence[str],
    layout: Layout,
    changes: Changes,
    bom: bool,
) -> None:
    is_json = format in ("jsonl", "json")
    if is_json and not (layout.rows or layout.columns):
        _write_json((json_row(story, layout.with_text) for story in stories), stream, format == "json")
    else:
        with TemporaryFile(buffering=1 << 20) as spool:
            table = Table(stories, spool, fields, layout, structured=is_json)
            if is_json:
                rows = (dict(zip(table.header, row, strict=True)) for row in table.rows())
                _write_json(rows, stream, format == "json")
            elif format == "xlsx":
                write_xlsx(table, stream, changes)
            elif format == "parquet":
                write_parquet(table, stream, changes)
            else:
                write_csv(table, stream, changes, "," if format == "csv" else "\t", bom)


def _write_json(rows: Iterator[dict[str, Any]], stream: IO[bytes], as_array: bool) -> None:
    if as_array:
        stream.write(b"[")
        stream.writelines((b",\n" if n else b"\n") + dumps(row) for n, row in enumerate(rows))
        stream.write(b"\n]\n")
    else:
        stream.writelines(dumps(row) + b"\n" for row in rows)


def json_row(story: Story, with_text: bool = True) -> dict[str, Any]:
    """Programs rely on the names in results.jsonl, so an input column of the same name is the one renamed."""
    values, result, decided = own_values(story.item, with_text), story.settled, story.decision
    ours = {
        "state": result.state,
        "answer": result.answer,
        "reason": reason(story),
        "tries": result.tries,
        "backend": result.backend,
        "quest_edit": story.edit,
        "last_answer": result.last_answer,
        "cause": result.cause,
        "facts": result.facts,
        "evidence": result.evidence,
        "approved_by": story.approved_by,
        "decision": decided and decided.decision,
        "corrected_answer": decided and decided.answer,
        "note": decided and decided.note,
        "key": result.key,
    }
    if story.item.sample or story.children:
        ours |= sample_cells(story)
    if values.keys().isdisjoint(ours):
        return values | ours

    def aside(name: str) -> str:
        return next(each for each in names_for(name, "input") if each not in values)

    return {aside(name) if name in ours else name: value for name, value in values.items()} | ours


def _for_exporter(story: Story) -> Story:
    """An exporter takes any PASS for good, so it gets an overruled one as an item decided in REVIEW."""
    if samples := passed_samples(story):  # it writes one answer for an item, so the first that stands
        first = next((each for each in samples if not each.overruled), samples[0])
        story = replace(first, item=story.item, children=story.children)
    if not story.overruled:
        return story
    attempts = (replace(each, state=State.REVIEW) if each.locks else each for each in story.attempts)
    return replace(story, attempts=tuple(attempts))
