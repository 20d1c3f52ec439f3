"""Whole lines that are deleted, doubled or moved are found, and a lost line frees no money."""

import json
from pathlib import Path

import pytest
from log.logs import LINES, line_of, write_log
from night import seed

from reins.actions.audit import audit
from reins.actions.salvage import salvage
from reins.core.plan import Plan
from reins.core.records import Planned
from reins.log.run import Run

pytest_plugins = ["typed"]

RUN = Path("run")


@pytest.fixture
def lines(reins, standin, type_in):
    """The Log of a run of today's format, with FAILs, that its cost cap has stopped."""
    type_in("scan --quest emails --dir run", seed(reins, 40))
    paid = standin.spec("weak", price_in=10, price_out=10)
    type_in("resume --dir run --max-turns 2 --concurrency 1 --backend", paid, exit=4)
    type_in("resume --dir run --max-turns 99 --max-cost 0.1", exit=4)
    return (RUN / "log.jsonl").read_bytes().splitlines(keepends=True)


def numbers_of(lines, kind):
    return [number for number, line in enumerate(lines) if json.loads(line)["type"] == kind]


def money(folder):
    with Run(folder) as run:
        return run.summary.cost + run.summary.reserved


def spoil(lines, number, at=-30):
    write_log(
        RUN, [*lines[:number], lines[number][:at] + b"#" + lines[number][at + 1 :], *lines[number + 1 :]]
    )


def test_audit_finds_a_line_of_any_type_deleted_doubled_or_moved(lines):
    assert not audit(RUN).flaws
    kinds = {json.loads(line)["type"]: number for number, line in enumerate(lines[:-1]) if number}
    assert kinds.keys() >= {"item", "settings", "start", "reserve", "attempt", "stop"}
    for number in kinds.values():
        before, line, after = lines[:number], lines[number], lines[number + 1 :]
        for changed in ([*after], [line, line, *after], [after[0], line, *after[1:]]):
            write_log(RUN, [*before, *changed])
            assert audit(RUN).flaws[0].line in (number + 1, number + 2)


def test_audit_finds_the_end_cut_off_while_the_derived_files_know_better(lines):
    write_log(RUN, lines[:-1])
    assert "longer Log" in audit(RUN).flaws[0].problem
    (RUN / "index.sqlite").unlink()
    last_lock = max(number for number, line in enumerate(lines) if b'"locks":true' in line)
    write_log(RUN, lines[:last_lock])
    assert [flaw.key for flaw in audit(RUN).flaws] == [json.loads(lines[last_lock])["key"]]


FAIL, RESERVE = line_of("attempt", "hopeless", spent=True), numbers_of(LINES, "reserve")[-1]


@pytest.mark.parametrize(
    ("number", "copies", "problem"),
    [
        (FAIL, 2, "repeats an earlier line"),
        (FAIL, 0, "an attempt was deleted"),
        (RESERVE, 0, "the reserve that it settles was deleted"),
        (RESERVE, 2, "a reserve was doubled"),
        (line_of("text"), 0, "system text"),
        (line_of("attempt", "plain", locks=True), 0, "deleted"),
    ],
)
def test_audit_finds_what_does_not_add_up_in_format_1(folder, number, copies, problem):
    Run(folder).__exit__()
    write_log(folder, [*LINES[:number], *[LINES[number]] * copies, *LINES[number + 1 :]])
    assert any(problem in flaw.problem for flaw in audit(folder, trust=True).flaws)


@pytest.mark.parametrize("harm", ["its end", "its type", "deleted"])
@pytest.mark.slow
def test_a_cap_outlives_its_line(lines, standin, type_in, harm):
    number = numbers_of(lines, "settings")[-1]
    if harm == "deleted":
        write_log(RUN, lines[:number] + lines[number + 1 :])
    else:
        spoil(lines, number, -30 if harm == "its end" else 11)
    calls = standin.calls.total()
    said = type_in("salvage --dir run --out new")
    assert "both --max-cost and --max-turns" in said
    assert ("max_cost 0.1" in said) == (harm != "deleted")
    for resume in ("resume --dir new", "resume --dir new --max-turns none"):
        type_in(resume, exit=4)
    assert standin.calls.total() == calls
    type_in("resume --dir new --max-cost none")


def test_a_later_config_makes_up_for_a_lost_one(lines):
    spoil(lines, numbers_of(lines, "settings")[0])
    assert not salvage(RUN, Path("new")).notes
    with Run(Path("new")) as run:
        assert run.summary.config.max_cost == 0.1


def test_no_damaged_or_doubled_line_frees_money(lines, tmp_path):
    spent, attempts = money(RUN), numbers_of(lines, "attempt")
    reserve = numbers_of(lines, "reserve")[0]
    for number in (attempts[0], attempts[-1], reserve):  # the first attempt was made under no cost cap
        spoil(lines, number)
        salvage(RUN, new := tmp_path / str(number))
        assert spent - 1e-9 <= money(new) <= (spent + 1e-9 if number == reserve else spent + 0.05)
        assert not audit(new).flaws
    for number in (attempts[-1], reserve):
        write_log(RUN, lines[: number + 1] + lines[number:])
        [loss] = salvage(RUN, new := tmp_path / f"{number}-twice").dropped
        assert loss.line == number + 2
        assert money(new) == pytest.approx(spent)


def test_salvage_copies_no_plan(folder):
    with Run(folder) as run:
        run.record(Planned(1.0, Plan(since=run.position)))
    assert not salvage(folder, new := folder.with_name("new")).dropped
    assert b'"type":"plan"' not in (new / "log.jsonl").read_bytes()
