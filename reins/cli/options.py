"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

INPUT = "Input"
LIMITS = "Limits"

Dir = Annotated[
    Path | None, Option("--dir", help="The run's folder. Default: the only one, or the only unfinished one.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
QuestName = Annotated[str | None, Option("--quest", help="A bundled or installed quest, or a path.")]
Backends = Annotated[
    list[str] | None,
    Option("--backend", help="name:model?option=value. Repeat it for a ladder, cheapest first."),
]
Skeptics = Annotated[
    list[str] | None, Option("--skeptic", help="A model that may send answers to REVIEW. Give at least two.")
]
ConfigFile = Annotated[str | None, Option("--config", help="A TOML file, or the name of a ready ladder.")]


def _input(name: str, help: str) -> object:
    return Option(name, help=help, rich_help_panel=INPUT)


KeyColumn = Annotated[str | None, _input("--key-column", "The column that names an item. Default: id.")]
Encoding = Annotated[str | None, _input("--encoding", "The files' encoding. Default: UTF-8.")]
Sheet = Annotated[str | None, _input("--sheet", "The sheet of a workbook.")]
Columns = Annotated[list[str] | None, _input("--col", "Read only this column, by name or letter.")]
Mapping = Annotated[list[str] | None, _input("--map", "Fit a column to the quest's: text=Body.")]
InputFormat = Annotated[str | None, _input("--format", "The format, where the extension does not say.")]


def _limit(name: str, help: str) -> object:
    return Option(name, help=help, rich_help_panel=LIMITS)


Concurrency = Annotated[int | None, _limit("--concurrency", "Calls in flight per tier. Default: adapts.")]
MaxTries = Annotated[int | None, _limit("--max-tries", "FAILs before an item is DONE. Default: tiers + 2.")]
MaxErrors = Annotated[int | None, _limit("--max-errors", "Errors in a row that open a breaker. Default: 5.")]
MaxTurns = Annotated[int | None, _limit("--max-turns", "Turns in the whole run.")]
MaxCost = Annotated[float | None, _limit("--max-cost", "Dollars in the whole run.")]
Until = Annotated[str | None, _limit("--until", "When to stop, such as 07:00.")]
Patience = Annotated[str | None, _limit("--patience", "How long to keep probing a dead backend, such as 2h.")]
Pilot = Annotated[
    int | None, Option("--limit", min=1, help="Pilot N items and project the rest.", rich_help_panel=LIMITS)
]
KeepGoing = Annotated[bool | None, _limit("--keep-going", "Go on even when item after item ends DONE.")]
OnEnd = Annotated[str | None, Option("--on-end", help="A shell command to run when the run ends.")]
Engine = Annotated[str | None, Option("--engine", help="Where to generate and judge: local or ray.")]
Detach = Annotated[bool, Option("--detach", help="Run in the background, so that the terminal can close.")]
