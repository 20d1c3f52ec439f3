import json
import os

import pytest
import typer
from records import T0, turn, write_run

from reins.actions.findings import found_wrong
from reins.agreement import interval
from reins.cli.score import score as score_command
from reins.core.records import Item, Source
from reins.core.verdict import Fact, Mask, State
from reins.errors import ReinsError
from reins.log.run import Run
from reins.scoring.comparison import p_value, score_runs
from reins.scoring.gold import Gold, is_right, parse_golds
from reins.tables.read import Reading, read_items

GONE = Source("topics", "0", path="/nowhere/quest.py")  # scoring must not need it
TOPICS = ["billing", "refund", "other"]


def night(folder, rows, answers, prompt="{text}", **more):
    """A run in which each row passed with its answer."""
    items = [row if isinstance(row, Item) else Item(str(n), row) for n, row in enumerate(rows)]
    turns = [
        turn(item.key, State.PASS, answer, prompt=prompt.format(**item.values), **more)
        for item, answer in zip(items, answers, strict=True)
    ]
    return write_run(folder, items, turns, quest=GONE)


def scored(folder, *golds, labels=None, **reading):
    return score_runs([folder], parse_golds(golds), labels and str(labels), Reading(**reading))[0][0]


def flagged(folder):
    with Run(folder) as run:
        return found_wrong(run, "score")


@pytest.fixture
def mixed(tmp_path):
    labels = {
        "a": "Billing",
        "b": "refund",
        "c": "refund",
        "d": "other",
        "e": " ",
        "f": "other",
        "g": "other",
    }
    items = [Item(key, {"text": key, "Gold": label, "second": "billing"}) for key, label in labels.items()]
    turns = [
        turn("a", State.PASS, {"topic": "billing"}, cost=0.5),
        turn("b", State.PASS, {"topic": "billing"}),
        turn("c", State.PASS, {"topic": "refund"}, backend="large"),
        turn("d", State.DONE, {"topic": "other"}),
        turn("e", State.PASS, {"topic": "billing"}),
        turn("f", State.REVIEW, {"topic": "other"}),
    ]
    return write_run(tmp_path / "work/run", items, turns, quest=GONE)


def test_what_is_counted(mixed):
    score = scored(mixed, "topic=gold")
    assert (score.right, score.scored, score.interval) == (2, 5, interval(2, 5))
    assert (score.not_passed, score.unlabelled, score.todo) == ({State.DONE: 1, State.REVIEW: 1}, 1, 1)
    assert {tier: (rate.right, rate.scored) for tier, rate in score.tiers.items()} == {
        "small": (1, 2),
        "large": (1, 1),
    }
    assert [(each.label, each.answer, each.count) for each in score.confusions] == [("refund", "billing", 1)]
    assert (score.cost, score.leaks) == (0.5, [])


def test_the_command_needs_neither_the_quest_nor_trust(reins, mixed):
    said = reins.json("score", "--gold", "topic=gold", "--dir", "run")
    assert (said["scored"], said["right"]) == (5, 2)
    text = reins("score", "--gold", "topic=gold", "run").stdout
    assert "2 of 5 right, 40.0% (95% interval 11.8% to 76.9%)" in text
    assert "Counted as not right: 2 items that did not pass (1 DONE, 1 REVIEW)" in text
    assert "Left out: 1 item with no label, 1 item still to do" in text


@pytest.mark.parametrize(
    ("value", "label", "right"),
    [
        (5, "5.0", True),
        (1200.5, "1,200.50", True),
        (12, "1,2", False),
        (123, "00123", False),
        (True, "TRUE", True),
        (False, "0", True),
        (True, 0, False),
        (None, "null", True),
        (None, "Kim", False),
        ([], [], True),
        (["b", "a"], "a; b", True),
        (["b", "a"], "['a', 'b']", True),
        (["a", "b"], '["b", "a"]', True),
        (["Smith, Kim"], "Smith, Kim", True),
        (["Smith, Kim", "Lee"], "Lee|Smith, Kim", True),
        (["a"], "a, b", False),
        ([2, 1], "2, 1", True),
        ([2, 1], "1, 2", False),
        ("a, b", "b, a", False),
    ],
)
def test_a_label_is_read_as_the_type_that_the_answer_has(value, label, right):
    assert is_right(value, label) is right


def test_nested_and_list_fields_are_scored_apart_and_an_item_is_right_if_all_are(tmp_path):
    answer = {"to": {"city": "Oslo"}, "lines": [{"name": "ink"}, {"name": "pens"}]}
    rows = [
        {"text": "", "truth": {"city": "oslo"}, "names": "pens; ink"},
        {"text": "", "truth": {"city": "Oslo"}, "names": "ink"},
        {"text": "", "truth": {"city": None}, "names": "ink, pens"},
    ]
    score = scored(night(tmp_path / "run", rows, [answer] * 3), "to.city=truth.city", "lines.name=names")
    assert (score.right, score.scored) == (2, 3)
    assert [(rate.right, rate.scored) for rate in score.fields.values()] == [(2, 2), (2, 3)]


@pytest.mark.parametrize("answer", ["Paris.", {"city": "Paris"}, {"answer": "paris", "reason": "It is."}])
@pytest.mark.parametrize("gold", ["gold", "answer=gold"])
def test_a_whole_answer(tmp_path, answer, gold):
    assert scored(night(tmp_path / "run", [{"text": "", "gold": "Paris"}], [answer]), gold).right == 1


@pytest.mark.parametrize(
    ("golds", "message"),
    [
        ([], "Say which column"),
        (["topic="], "write the answer's field"),
        (["topic=gold", "topic=second"], "twice"),
        (["topic=glod"], "no column 'glod'. It has 'text', 'Gold'.*--labels"),
        (["gold=gold"], "name one of the answer's fields. It has 'topic'"),
    ],
)
def test_a_slip_gives_no_figure_and_flags_nothing(mixed, golds, message):
    with pytest.raises(ReinsError, match=message):
        scored(mixed, *golds)
    assert not flagged(mixed)


def test_a_labels_file_is_joined_by_key(mixed, tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("ref,truth\ne,billing\nb,other\nc,\nzz,other\n")
    score = scored(mixed, "topic=truth", labels=labels, key_column="ref")
    assert (score.right, score.scored, score.unmatched_labels) == (1, 2, 1)
    with pytest.raises(ReinsError, match="--key-column"):
        scored(mixed, "topic=truth", labels=labels)
    labels.write_text("key,truth\ne,billing\ne,other\n")
    with pytest.raises(ReinsError, match="line 3: the key 'e' has another label"):
        scored(mixed, "topic=truth", labels=labels)


@pytest.mark.parametrize("column", ["truth", "key"])
def test_rows_with_no_id_are_joined_by_their_content(tmp_path, column):
    (tmp_path / "in.csv").write_text("text,shop\nfirst,x\nsecond,y\n")
    (tmp_path / "labels.csv").write_text(f"text,shop,{column}\nsecond,y,2\nfirst,x,3\n")
    run = night(tmp_path / "run", read_items([str(tmp_path / "in.csv")], Reading()), [1, 2])
    score = scored(run, column, labels=tmp_path / "labels.csv")
    assert (score.right, score.scored) == (1, 2)


def test_findings_are_recorded_once_hold_no_label_and_lapse(mixed):
    scored(mixed, "topic=gold")
    log = (mixed / "log.jsonl").read_bytes()
    scored(mixed, "topic=gold")
    assert (mixed / "log.jsonl").read_bytes() == log
    assert json.loads(log.splitlines()[-1]).keys() == {"type", "at", "by", "wrong", "byte", "crc"}
    assert flagged(mixed) == {"b"}
    scored(mixed, "topic=second")
    assert flagged(mixed) == {"c"}


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_run_is_scored(mixed, capsys):
    for path in (*mixed.iterdir(), mixed):
        path.chmod(0o500)
    try:
        score = scored(mixed, "topic=gold")
    finally:
        mixed.chmod(0o700)
    assert (score.right, score.flagged) == (2, 0)
    assert "read-only" in capsys.readouterr().err


def test_runs_are_compared_on_the_items_that_they_share(tmp_path, capsys):
    rows = [{"text": "", "gold": "x"}] * 20
    first = night(tmp_path / "first", rows, "x" * 12 + "y" * 8, cost=0.1)
    second = night(tmp_path / "second", rows[:15], "x" * 2 + "y" * 10 + "xyy")
    with pytest.raises(typer.Exit):
        score_command([second], ["gold"], dir=[first], json=True)
    said = json.loads(capsys.readouterr().out)
    assert [(run["right"], run["cost"]) for run in said["runs"]] == [(12, 2.0), (3, 0)]
    [pair] = said["pairs"]
    assert [pair[name] for name in ("both_right", "only_first", "only_second", "both_wrong")] == [2, 10, 1, 2]
    assert (pair["p_value"], pair["could_be_chance"]) == (pytest.approx(2 * 12 / 2**11), False)


def test_the_chance_of_a_split():
    assert (p_value(0, 0), p_value(4, 4)) == (1, 1)
    assert p_value(0, 5) == pytest.approx(2 / 32)
    assert p_value(50_310, 49_690) == pytest.approx(0.05, abs=0.001)


def tickets():
    for n in range(30):
        topic = TOPICS[n // 10]
        options = {"first": TOPICS[n % 3], "second": TOPICS[(n + 1) % 3], "third": TOPICS[(n + 2) % 3]}
        yield {"text": f"Ticket {n} asks about {topic} again today.", "gold": topic, **options}


@pytest.mark.parametrize(
    ("prompt", "leaks"),
    [
        ("{text}", False),
        ("{text} Once more: {text}", False),
        ("{text:.33}", False),
        ("{text} Choose billing, refund or other.", False),
        ("{text} 1. {first} 2. {second} 3. {third}", False),
        ("{first}? {second}? {third}? Again: {first}? {second}? {third}?", False),
        ("{text} ({gold})", True),
        ("Choose billing, refund or other. {gold}", True),
        ("{text} 1. {first} 2. {second} 3. {third} Filed under: {gold}", True),
    ],
)
def test_a_label_in_the_prompt_is_a_leak_only_if_its_column_put_it_there(tmp_path, prompt, leaks):
    score = scored(night(tmp_path / "run", tickets(), ["other"] * 30, prompt), "gold")
    assert score.leaks == ["the prompts showed the model the column 'gold'"] * leaks


def test_a_leak_through_a_copy_of_the_column_withholds_the_figure(tmp_path, capsys):
    rows = [row | {"queue": row["gold"].upper()} for row in tickets()]
    assert not scored(night(tmp_path / "unseen", rows, ["other"] * 30), "gold").leaks
    run = night(tmp_path / "run", rows, [row["gold"] for row in rows], "{queue}: {text}")
    with pytest.raises(typer.Exit) as ended:
        score_command([run], ["gold"])
    out = capsys.readouterr().out
    assert ended.value.exit_code == 1
    assert "NOT SOUND: the prompts showed the model 'queue', a copy of the column 'gold'" in out
    assert "%" not in out


@pytest.mark.parametrize(
    ("expected", "mask", "leaks"),
    [
        ("{gold}", None, True),
        ("the topic {gold}", None, True),
        ("one of billing, refund, other", None, False),
        ("{gold}", Mask({"expected": "(hidden)"}), False),
    ],
)
def test_a_label_in_feedback(tmp_path, expected, mask, leaks):
    items = [Item(str(n), {"gold": TOPICS[n % 3]}) for n in range(9)]
    turns = []
    for item in items:
        fact = Fact("topic", expected.format(**item.values), "x", "wrong-topic", mask)
        turns.append(turn(item.key, State.TODO, "x", 1, facts=(fact,), feedback=f"Expected {fact.expected}"))
        turns.append(turn(item.key, State.PASS, item.values["gold"], 1, T0, repairs=("small", "wrong-topic")))
    assert bool(scored(write_run(tmp_path / "run", items, turns), "gold").leaks) is leaks


def test_a_column_alone_is_for_the_whole_answer():
    assert Gold.parse(" label ") == Gold("answer", "label")


VERSIONS = """# versions
## Prompt
{{ text }}
## Answer
| field | type |
|---|---|
| version | string |
## Rules
| id | level | check |
|---|---|---|
| unknown | fail | `one-of version: 3.1, 3.10` |
"""


def versions(reins, *arguments, exit=0):
    rows = "".join(f"Item {'abcdefghij'[n]},{('3.1', '3.10')[n % 2]}\n" for n in range(10))
    reins.write("in.csv", f"text,label\n{rows}")
    reins("run", "--quest", reins.write("quest.md", VERSIONS), "--input", "in.csv", *arguments, exit=exit)


def test_choices_that_look_like_one_number_are_told_apart(reins, standin):
    standin.reply = '{"version": "3.1"}'
    versions(reins, "--backend", standin.spec())
    assert reins.json("score", "--gold", "version=label")["right"] == 5


def test_a_label_that_an_edit_put_in_the_prompt_of_a_retry_is_a_leak(reins, standin):
    standin.reply = '{"version": "none"}'
    ladder = ("--backend", standin.spec("weak"), "--backend", standin.spec("top", max_calls=1))
    versions(reins, *ladder, "--agree", "off", exit=4)
    reins.write("quest.md", VERSIONS.replace("{{ text }}", "{{ text }} Hint: {{ label }}"))
    standin.reply = '{"version": "3.1"}'
    reins("resume", "--backend", standin.spec("top", max_calls="none"))
    assert "NOT SOUND" in reins("score", "--gold", "version=label", exit=1).stdout
