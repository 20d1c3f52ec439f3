"""The `reins` command."""

import atexit
import gc
import os
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from reins.cli.options import ungrouped
from reins.cli.terminal import show, tell
from reins.errors import Exit, ReinsError

# Each command, in the order of --help, and the module that has a function of its name.
COMMANDS = {
    **dict.fromkeys(("run", "resume", "swap", "stop", "retry"), "running"),
    "status": "status",
    "show": "show",
    "review": "review",
    "report": "report",
    "export": "export",
    **dict.fromkeys(("scan", "next", "submit", "mcp"), "manual"),
    **dict.fromkeys(("new", "check", "rules"), "authoring"),
    "doctor": "doctor",
    **dict.fromkeys(("audit", "salvage"), "upkeep"),
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        show(f"reins {version('reins-quest')}")
        raise typer.Exit


def _reins(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Take thousands of items through language models, and let only a deterministic gate say done.

    Example: reins run --quest emails --input docs.csv --backend ollama
    """


def build(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_reins,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in names:
        app.command(name)(ungrouped(getattr(import_module(f"reins.cli.{COMMANDS[name]}"), name)))
    return app


def main() -> None:
    # Importing makes many objects and no garbage, and at exit the system takes it all back anyway.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    asked = [name for name in sys.argv[1:2] if name in COMMANDS]  # building just that one is quicker
    try:
        build(asked or COMMANDS)(prog_name="reins")
    except ReinsError as error:
        tell(f"reins: {error}")
        sys.exit(error.exit)
    except OSError as error:
        if error.filename is None:
            raise
        tell(f"reins: {os.fsdecode(error.filename)}: {error.strerror}.")
        sys.exit(Exit.REFUSED)
