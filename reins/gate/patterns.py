r"""A JSON Schema's patterns are JavaScript's. Python's `$`, `\d` and `\w` accept more, and it lacks `\p`."""

import re
import sys
from functools import cache

_PIECE = re.compile(r"\\[pP]\{[^}]*\}|\\.|\(\?<(?=\w)|[\[\]$]", re.DOTALL)
_CLASSES = {r"\d": "0-9", r"\w": "0-9A-Za-z_"}
_OUTSIDE_A_CLASS = {"$": r"\Z", "(?<": "(?P<", r"\D": "[^0-9]", r"\W": "[^0-9A-Za-z_]"}


@cache
def for_python(pattern: str) -> str:
    """Raises re.error for a pattern that is not valid."""
    in_class = False

    def translated(found: re.Match[str]) -> str:
        nonlocal in_class
        piece = found[0]
        if piece in "[]":
            in_class = piece == "["
        if members := _property(piece) if piece.endswith("}") and len(piece) > 2 else _CLASSES.get(piece):
            return members if in_class else f"[{members}]"
        return piece if in_class else _OUTSIDE_A_CLASS.get(piece, piece)

    return re.compile(_PIECE.sub(translated, pattern)).pattern


@cache
def _property(escape: str) -> str:
    import regex

    try:
        runs = regex.finditer(f"{escape}+", "".join(map(chr, range(sys.maxunicode + 1))))
    except regex.error:
        raise re.error(f"there is no property {escape}") from None
    return "".join(rf"\U{run.start():08x}-\U{run.end() - 1:08x}" for run in runs)
