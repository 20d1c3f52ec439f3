import shutil
from pathlib import Path

import pytest
from night import run_args

import reins as package
from reins.core.ratchet import move
from reins.core.turn_tables import TurnTables
from reins.core.verdict import Outcome, State
from reins.errors import ReinsError

SOURCE = Path(package.__file__).parent
PAGE = (SOURCE / "turn.md").read_text()
REVIEW = "| TODO   | review    | always                     | REVIEW "
PASS = "| TODO   | pass      | always                     | PASS "


def edited(old, new):
    assert old in PAGE
    return PAGE.replace(old, new)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (REVIEW, "| TODO | review | always | PASS ", "exactly one row must lock PASS"),
        (PASS, "| TODO | pass | always | REVIEW ", "exactly one row must lock PASS"),
        (REVIEW, "| DONE | review | always | TODO ", "no row may leave a locked state"),
        ("| unchanged ", "| TODO ", "no row may leave a locked state"),
        (REVIEW, "| TODO | review | it is late | REVIEW ", "must end with one that applies always"),
        (REVIEW, "| TODO | review | on Tuesdays | REVIEW ", "on Tuesdays"),
        ("| stay  |", "| fall |", "neither 'climb' nor 'stay'"),
        ("| always                                  | stay  |\n", "", "routing table must end"),
        ("generate, judge, record", "generate, record", "end by judging"),
        ("compose, judge, record ", "compose, judge ", "end by judging"),
        ("compose, generate, judge, record", "record, generate, judge, record", "must compose"),
        ("| next   | compose                          |\n", "", "next has no row"),
    ],
)
def test_an_unsafe_page_does_not_load(old, new, complaint):
    with pytest.raises(ReinsError, match=complaint):
        TurnTables.parse(edited(old, new))


def with_page(tmp_path, page):
    copy = tmp_path / "edited" / "reins"
    shutil.copytree(SOURCE, copy)
    (copy / "turn.md").write_text(page)
    return {"PYTHONPATH": str(copy.parent)}


@pytest.mark.slow
def test_changing_a_row_changes_what_the_command_does(reins, standin, tmp_path):
    page = edited(
        "| its root cause there repeated           | climb |", "| its root cause there repeated | stay |"
    )
    arguments = run_args(reins, 10, standin.spec("weak"), standin.spec("strong"))
    reins(*arguments, "--agree", "off", env=with_page(tmp_path, page))
    assert standin.calls == {"weak": 6 + 3 * 2 + 3, "strong": 1}  # the unedited page climbs a try sooner


def test_the_command_refuses_a_second_row_that_locks_pass(reins, standin, tmp_path):
    env = with_page(tmp_path, edited(REVIEW, "| TODO | review | always | PASS "))
    result = reins(*run_args(reins, 1, standin.spec()), env=env, exit=2)
    assert "exactly one row must lock PASS" in result.stderr
    assert not standin.calls


def test_the_first_row_that_fits_is_the_one_that_applies():
    page = TurnTables.parse(
        edited("| fail      | it is late                 | TODO ", "| fail | always | REVIEW ")
    )
    assert move(page, Outcome.FAIL, State.TODO, lambda when: True).state is State.REVIEW
