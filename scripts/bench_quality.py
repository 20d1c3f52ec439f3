"""Correct answers per model call, for reins and for other ways to retry. docs/quality.md has the method.

python scripts/bench_quality.py --instructor /path/to/venv/bin/python
python scripts/bench_quality.py --mbpp sanitized-mbpp.json
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from quality.meter import Meter
from quality.policies import Passed, Policies
from quality.sets import HALVES, extraction, mbpp

COLUMNS = (
    "Policy", "Model", "PASS", "Correct", "Wrongly passed", "Calls", "Correct per call",
    "Tokens in", "Tokens out", "Seconds",
)  # fmt: skip


def table(policies: Policies) -> dict[str, Callable[[], Passed]]:
    small, *_, top = ladder = policies.items.models
    schema = policies.items.quest.schema
    rows = {
        "one try": lambda: policies.one_try(small),
        "blind retries": lambda: policies.blind_retries(small),
        "Go reference": lambda: policies.go_reference(small),
        "Go reference, schema": lambda: policies.go_reference(small, format=schema),
        "instructor": lambda: policies.instructor(small),
        "reins": lambda: policies.reins(small),
        "reins, ladder": lambda: policies.reins(*ladder),
        "reins, top model": lambda: policies.reins(top),
    }
    if not schema:
        del rows["Go reference, schema"]
    if not (schema and policies.instructor_python):
        del rows["instructor"]
    return rows


def measure(name: str, policy: Callable[[], Passed], policies: Policies) -> list[object]:
    meter = policies.meter
    meter.reset()
    passed = policy()
    correct = sum(policies.items.correct(key, answer) for key, answer in passed.items())
    models = [model for model in policies.items.models if meter.calls[model]]
    return [
        name,
        " + ".join(model.partition(":")[2] for model in models),
        len(passed),
        correct,
        len(passed) - correct,
        " + ".join(str(meter.calls[model]) for model in models),
        f"{correct / meter.calls.total():.2f}",
        f"{meter.tokens_in:,}",
        f"{meter.tokens_out:,}",
        round(meter.seconds),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--mbpp", type=Path, help="sanitized-mbpp.json, to use instead of the extraction set")
    parser.add_argument("--half", choices=HALVES, default="held-out")
    parser.add_argument(
        "--only", action="append", metavar="POLICY", help="this policy alone; may be repeated"
    )
    parser.add_argument(
        "--instructor", type=Path, metavar="PYTHON", help="an interpreter that has instructor"
    )
    parser.add_argument("--ollama", default="http://127.0.0.1:11434", metavar="URL")
    parser.add_argument(
        "--saved", type=Path, default=Path("quality-calls.jsonl"), help="where replies are kept"
    )
    parser.add_argument("--threads", type=int, help="for each model; 1 is quickest on a busy machine")
    args = parser.parse_args()

    items = mbpp(args.half, args.mbpp) if args.mbpp else extraction(args.half)
    policies = Policies(items, Meter(args.ollama, args.saved, args.threads), args.instructor)
    rows = table(policies)
    if unknown := set(args.only or ()) - rows.keys():
        parser.error(f"--only {unknown.pop()}: choose from {'; '.join(rows)}")
    print("|", " | ".join(COLUMNS), "|\n|" + "---|" * len(COLUMNS))
    for name in args.only or rows:
        print("|", " | ".join(map(str, measure(name, rows[name], policies))), "|", flush=True)


if __name__ == "__main__":
    main()
