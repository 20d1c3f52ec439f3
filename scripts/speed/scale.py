"""Whether anything grows with the size of the run, or of its items."""

import json
import shutil
import subprocess
import sys
import time
from itertools import count as numbers

from speed.bench import REINS, Timing, standin, table

IMPORTS = [sys.executable, "-c", "import typer, pydantic, structlog, orjson, jinja2"]
PARSE = [sys.executable, "-c", "import orjson, sys\nfor line in open(sys.argv[1], 'rb'): orjson.loads(line)"]
LOG = ".reins/emails/log.jsonl"
LEFT_OPEN = 40  # items, for `next`, `submit` and `resume` to work on


def nearly_finished(bench, server, count):
    folder = bench.folder()
    run = [REINS, "run", "--quest", "emails", "--input", bench.documents(count), "--concurrency", 64]
    flags = ["--backend", f"openai:good?base_url={server.url}", "--limit", count - LEFT_OPEN]
    return folder, bench.time([*run, *flags], folder, exits=[4])


def to_first_call(bench, server, folder):
    """The call hangs and the daemon is killed, so each of these also starts from a crash."""
    server.ask("/control", {"fault": "hang"})
    calls, began = server.ask("/stats")["calls"], time.perf_counter()
    with bench.start([REINS, "resume"], folder, stderr=subprocess.DEVNULL) as daemon:
        while server.ask("/stats")["calls"] == calls:
            time.sleep(0.005)
        seconds = time.perf_counter() - began
        daemon.kill()
    server.ask("/control", {"fault": ""})
    return Timing(seconds, 0, 0, "")


def commands(bench, server, folder, count):
    reply = bench.scratch / "reply.json"
    reply.write_text('{"email": "nobody@acme.com"}')
    keys = (f"doc-{number}" for number in numbers(count - LEFT_OPEN))
    measures = {
        "--help": lambda: bench.time([REINS, "--help"], folder),
        "status": lambda: bench.time([REINS, "status"], folder),
        "next": lambda: bench.time([REINS, "next"], folder),
        "submit": lambda: bench.time([REINS, "submit", "--key", next(keys), reply], folder, exits=[1]),
        "show": lambda: bench.time([REINS, "show", f"doc-{count // 2}"], folder),
        "resume, to its first call": lambda: to_first_call(bench, server, folder),
    }
    return {name: bench.median(measure, 11).seconds for name, measure in measures.items()}


def whole_log(bench, folder, count):
    def rebuild():
        (folder / LOG).with_name("index.sqlite").unlink()
        return bench.time([REINS, "status"], folder)

    scanned = bench.folder()
    timings = {
        "parsing the Log with orjson": bench.time([*PARSE, LOG], folder),
        "rebuilding the index": rebuild(),
        "scan": bench.time([REINS, "scan", "--quest", "emails", bench.documents(count)], scanned),
        "export to JSONL": bench.time([REINS, "export", "--out", scanned / "out.jsonl"], folder),
        "export to CSV": bench.time([REINS, "export", "--out", scanned / "out.csv"], folder),
        "audit": bench.time([REINS, "audit"], folder),
    }
    shutil.rmtree(scanned)
    return timings


def startup(bench):
    """The quick commands at 100 items, beside importing the libraries."""
    with standin() as server:
        folder, _ = nearly_finished(bench, server, 100)
        floor = bench.median(lambda: bench.time(IMPORTS), 11).seconds
        timings = commands(bench, server, folder, 100)
    rows = [(name, f"{seconds * 1000:.0f}", f"{seconds / floor:.2f}x") for name, seconds in timings.items()]
    table(f"At 100 items; the imports take {floor * 1000:.0f} ms", ("Command", "ms", "Of the imports"), rows)


def million(bench, large=1_000_000):
    """A million items of 1 KB beside smaller runs. It takes ten minutes, and 8 GB of disk."""
    sizes = (100, 10_000, large // 10, large)
    with standin() as server:
        folders, runs = zip(*(nearly_finished(bench, server, count) for count in sizes), strict=True)
        # The run of 100 is nearly all start-up, which is taken off the others.
        cpu = [
            (run.cpu - runs[0].cpu) / (count - 100) for run, count in zip(runs[1:], sizes[1:], strict=True)
        ]
        rows = [
            (
                f"{count:,}",
                f"{count / run.seconds:,.0f}",
                f"{each * 1e6:.0f}",
                f"{each / cpu[0]:.2f}x",
                f"{run.megabytes:.0f}",
            )
            for count, run, each in zip(sizes[1:], runs[1:], cpu, strict=True)
        ]
        table("A whole run", ("Items", "Items/s", "CPU per turn, µs", "Of that at 10,000", "Peak MB"), rows)

        few, many = (commands(bench, server, folders[n], sizes[n]) for n in (0, -1))
        rows = [
            (name, f"{few[name] * 1e3:.0f}", f"{many[name] * 1e3:.0f}", f"{many[name] / few[name]:.2f}x")
            for name in few
        ]
        table("The quick commands", ("Command", "ms at 100", f"ms at {large:,}", "Ratio"), rows)

    tenth, whole = (whole_log(bench, folders[n], sizes[n]) for n in (-2, -1))
    floor = next(iter(whole.values())).seconds
    rows = [
        (
            name,
            f"{tenth[name].seconds:.1f}",
            f"{t.seconds:.1f}",
            f"{t.seconds / floor:.1f}x",
            f"{t.megabytes:.0f}",
        )
        for name, t in whole.items()
    ]
    table(
        "Reading everything",
        ("Job", f"s at {large // 10:,}", f"s at {large:,}", "Of parsing", "Peak MB"),
        rows,
    )


def payload(bench, count=2000):
    """Peak memory as the documents grow."""
    rows = []
    with standin() as server:
        for kilobytes in (1, 10, 100):
            items = bench.scratch / "padded.jsonl"
            with items.open("w") as padded, bench.documents(count).open() as lines:
                for row in map(json.loads, lines):
                    print(json.dumps(row | {"text": row["text"] * kilobytes}), file=padded)
            timing = bench.reins(
                count, f"openai:good?base_url={server.url}", "--concurrency", 64, items=items
            )
            rows.append((kilobytes, f"{count / timing.seconds:,.0f}", f"{timing.megabytes:.0f}"))
    table(f"{count:,} items", ("KB each", "Items/s", "Peak MB"), rows)
