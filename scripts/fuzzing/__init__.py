"""What scripts/fuzz.py fuzzes. A target takes some bytes and a scratch folder, and raises on a fault."""

from collections.abc import Callable, Iterable
from pathlib import Path

ROOT = Path(__file__).parents[2]

Target = Callable[[bytes, Path], None]
Seeds = Callable[[], Iterable[str]]
TARGETS: dict[str, tuple[Target, Seeds]] = {}


def target(seeds: Seeds | list[str]) -> Callable[[Target], Target]:
    """`seeds` are the well-formed inputs that fuzzing starts from."""

    def add(function: Target) -> Target:
        TARGETS[function.__name__] = function, seeds if callable(seeds) else lambda: seeds
        return function

    return add
