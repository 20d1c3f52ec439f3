import pytest
from ground.judging import verdict_on

from reins import Fact
from reins.actions.checking import check_quest
from reins.core.verdict import Outcome
from reins.gate.judge import judge, screen
from reins.quest.loading import load_quest
from reins_quests.solve.cases import CLAMP, VOWELS
from reins_quests.solve.quest import quest
from reins_quests.solve.task import task_of


def mbpp(*tests, **more):
    return {"text": "Write it.", "test_list": list(tests), **more}


@pytest.mark.live
def test_the_gate_passes_its_examples_and_stops_its_cheats():
    assert [trial for trial in check_quest(load_quest("solve")).trials if trial.problem] == []


def test_the_prompt_shows_one_test_and_feedback_quotes_it():
    assert "count_vowels('harbour') == 3" in quest.task(VOWELS)
    assert "myth" not in quest.task(VOWELS)
    verdict = verdict_on(quest, VOWELS, "def count_vowels(word):\n    return len(word)")
    assert verdict.facts == (Fact("count_vowels('harbour') == 3", "3", "7", "test-fails"),)


@pytest.mark.slow
def test_feedback_is_the_same_however_a_kept_back_test_fails_and_a_person_sees_why():
    endings = [
        "return len(w)",
        "raise KeyError(w)",
        "print(w); os.kill(os.getppid(), len(w))",
        "open('big', 'w').truncate(1 << 40)",
    ]
    start = "import os\ndef count_vowels(w):\n    if len(w) == 7: return 3\n    "
    verdicts = [verdict_on(quest, VOWELS, start + ending) for ending in endings]
    [feedback] = {verdict.feedback for verdict in verdicts}
    assert "hidden-test-fails" in feedback
    assert "myth" not in feedback
    assert verdicts[0].facts[0].actual == {
        "where": "count_vowels('myth') == 0",
        "expected": "0",
        "actual": "4",
    }


def test_the_sandbox_that_feedback_comes_from_holds_no_kept_back_test():
    [command] = judge(quest, VOWELS, "def count_vowels(w): return len(w)", {}).lookups
    assert "harbour" in command.stdin
    assert "'myth'" not in repr(command)


def test_a_table_of_the_tests_fails_and_is_not_told_which_of_its_keys_are_right():
    code = "def count_vowels(w):\n    known = {'harbour': 3, 'myth': 0, 'sea': 2}\n    return known[w]"
    verdict = verdict_on(quest, VOWELS, code)
    assert verdict.cause == "hard-coded"
    assert "myth" not in verdict.feedback


@pytest.mark.parametrize(
    ("tests", "shown", "telling"),
    [
        (["f(4) == 5", "f(6) == 7", "f(8) == 9"], ["f(4) == 5"], True),
        (["f(4)", "not f(5)", "f(7) == False"], ["not f(5)"], True),
        (["f(4) is True", "not f(5)"], [], True),
        (["f(4) == 16"], [], True),
        (["f(4) == 'yes'", "f(6) == 'yes'"], [], True),
        (["f(4) == 5", "f(4) == 5"], [], True),
        (["f(4)", "f(6) == True", "True == f(8)"], [], False),
        (["f(4) == 0"], [], False),
        (["math.isclose(f(4), 0.0)", "math.isclose(f(6), 0.0)"], [], False),
    ],
)
def test_a_test_is_shown_only_if_no_single_result_would_pass_the_rest(tests, shown, telling):
    task = task_of(mbpp(*(f"assert {test}" for test in tests)))
    assert (task.shown.splitlines(), task.telling) == ([f"assert {test}" for test in shown], telling)
    assert ("f(<int>)" in task.question) == (not shown)


def test_a_docstrings_examples_are_quoted_and_prove_nothing():
    stub = 'def twice(n):\n    """twice(4) is 8."""'
    tests = "def check(candidate):\n    assert candidate(4) == 8\n"
    item = {"prompt": stub, "entry_point": "twice", "test": tests}
    assert verdict_on(quest, item, "return n + 4").cause == "tests-too-few"
    more = item | {"test": f"{tests}    assert candidate(6) == 12\n"}
    assert 'where=candidate(4) == 8 expected="8"' in verdict_on(quest, more, "return n").feedback


def test_an_exception_is_named():
    [fact] = verdict_on(quest, VOWELS, "def count_vowels(word):\n    return word + 1").facts
    assert fact.where == "count_vowels('harbour') == 3"
    assert fact.actual.startswith("TypeError: can only concatenate")


@pytest.mark.parametrize(
    ("item", "code"),
    [
        (CLAMP, "    x = min(x, high)\n    if x < low:\n        return low\n    return x"),
        (mbpp("assert sum(2, 5) == 7"), "def sum(a, b):\n    print('adding')\n    return a + b"),
        (
            mbpp("assert math.isclose(half(1), 0.5)"),
            "half = lambda n: n / 2\nif __name__ == '__main__': input()",
        ),
        (mbpp("assert tally('aab') == {'a': 2, 'b': 1}"), "from collections import Counter as tally"),
        (mbpp("assert power(9999) == 10**9999"), "def power(n): return 10**n"),
        (mbpp("assert twice(lambda n: n + 1, 5) == 7"), "def twice(f, n): return f(f(n))"),
        (mbpp("a = [2, 1]", "order(a)", "assert a == [1, 2]"), "def order(a): a.sort()"),
        (mbpp("try:\n    f('x')\n    assert False\nexcept ValueError:\n    assert f('7') == 7"), "f = int"),
        (
            mbpp("assert depth(root) == 2", test_setup_code="root = Node()\r\nroot.next = Node()"),
            "class Node:\n    next = None\ndef depth(n): return 1 + depth(n.next) if n else 0",
        ),
        (
            mbpp("assert days('May') == 31", "assert days('June') == 30"),
            "def days(m):\n    return {'April': 30, 'May': 31, 'June': 30, 'July': 31, 'August': 31}[m]",
        ),
        ({"prompt": "Write it.", "test_list": '["assert f(4) == 16"]'}, "def f(n): return n * n"),
    ],
)
@pytest.mark.slow
def test_honest_code_passes(item, code):
    assert verdict_on(quest, item, code).outcome is Outcome.PASS


def test_tests_that_never_run_pass_nothing():
    item = CLAMP | {"test": "def test_clamp():\n    assert clamp(9, 0, 5) == 5"}
    assert verdict_on(quest, item, "def clamp(x, low, high): return x").cause == "hidden-test-fails"


@pytest.mark.parametrize("item", [mbpp(), mbpp("f(1)"), mbpp("assert f(")])
def test_a_row_without_usable_tests_is_skipped(item):
    assert screen(quest, item).cause == "not-a-task"
