"""Printing: results to stdout, everything else to stderr, and never a control code from a model or a file."""

import re
import sys
from contextlib import suppress
from typing import Any

from reins.core.codec import dumps

_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """The text with control codes, direction overrides and lone surrogates spelled out as escapes."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def show(text: str) -> None:
    print(safe(text))


def show_json(value: Any) -> None:
    show(dumps(value).decode())


def tell(text: str) -> None:
    with suppress(OSError):  # a daemon may outlive its terminal
        print(safe(text), file=sys.stderr)
