"""Fuzz one of the parsers with atheris (`uv pip install atheris`).

    python scripts/fuzz.py TARGET [SECONDS] [libFuzzer flags, or a crash file to replay]

Bad input may be refused only in the parser's own way, and what is accepted must survive the Log.
An input that breaks this is saved as crash-* in the working directory.
"""

import pkgutil
import random
import re
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["reins", "reins_quests"]):
    from fuzzing import TARGETS, inputs, replies, runs  # noqa: F401

    for package in (
        "reins.documents",
        "reins.matching",
        "reins.backend.batches",
    ):  # these load only when used
        for module in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
            with suppress(ImportError):  # of an extra
                import_module(module.name)

ODDITIES = rb'null true "" [] {} -1 0 1e999 nan 99999999999999999999 "\ud800" "TODO" ( | {{ %00'.split()


def mutated(data: bytes, most: int, seed: int) -> bytes:
    """Changing bytes seldom keeps a text well formed, so this also moves whole lines and tokens about."""
    chance = random.Random(seed)
    pattern = chance.choice([None, rb".*\n", rb'"[^"\n]*"|[\w.-]+|(?s:.)'])
    if not pattern or not (parts := re.findall(pattern, data)):
        return atheris.Mutate(data, most)
    at = chance.randrange(len(parts))
    parts[at : at + chance.randrange(2)] = chance.choice(
        [[], [chance.choice(parts)], [chance.choice(ODDITIES)]]
    )
    return b"".join(parts)[:most]


def main() -> None:
    name, *flags = sys.argv[1:] or [""]
    if name not in TARGETS:
        sys.exit(f"{__doc__}\nThe targets: {', '.join(TARGETS)}.")
    target, seeds = TARGETS[name]
    seconds = flags.pop(0) if flags and flags[0].isdigit() else 60

    def one(data: bytes) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            target(data, Path(scratch))

    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds()):
            Path(corpus, str(number)).write_text(seed)
        folders = [] if any(not flag.startswith("-") for flag in flags) else [corpus]
        limits = [f"-max_total_time={seconds}", "-timeout=20", "-len_control=0"]
        atheris.Setup([sys.argv[0], *limits, *flags, *folders], one, custom_mutator=mutated)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
