import json
import shutil
from pathlib import Path

import pytest
from records import T0, turn, write_run

from reins.actions.audit import audit
from reins.actions.findings import found_wrong
from reins.actions.lineage import lineage_of
from reins.actions.retry import Choice, retry_intake
from reins.cli.review import review
from reins.core.records import Edit, Findings, Item, Source
from reins.core.verdict import State
from reins.errors import ReinsError
from reins.log.run import Run

QUEST = """# topics

## Prompt

{{ text }}

## Answer

| field | type |
|---|---|
| topic | string |

## Rules

| id | level | check |
|---|---|---|
| unknown | fail | `one-of topic: billing, refund` |
"""


@pytest.fixture
def night(tmp_path):
    states = dict.fromkeys("abcde", State.PASS) | {"f": State.DONE, "g": State.REVIEW}
    turns = [turn(key, state, {"email": key}) for key, state in states.items()]
    findings = [Findings(T0, "score", ("a", "b", "d")), Findings(T0, "score", lapsed=("b",))]
    return write_run(tmp_path / "run", [Item(key, {}) for key in "abcdefgh"], [*turns, *findings])


def taken(folder, **choice):
    with Run(folder) as run:
        return "".join(item.key for item in retry_intake(run, Choice(**choice), None).items)


def test_which_items_are_taken(night):
    review(reject=["c", "g"], correct="d", answer='{"email": null}', dir=night)
    assert taken(night, flagged=True) == "acg"
    assert taken(night, keys=["e", "d", "e"]) == "ed"
    assert taken(night, states=[State.DONE], keys=["b"], flagged=True) == "abcfg"


def test_a_state_leaves_the_items_to_which_a_person_gave_an_answer(tmp_path):
    turns = [turn(key, State.REVIEW, {"email": key}) for key in "abcd"]
    folder = write_run(tmp_path / "run", [Item(key, {}) for key in "abcd"], turns)
    review(accept=["a"], reject=["b"], correct="c", answer='{"email": null}', dir=folder)
    assert taken(folder, states=[State.REVIEW]) == "bd"
    assert taken(folder, states=[State.REVIEW], keys=["c"]) == "bcd"
    review(accept=["b", "d"], dir=folder)
    with pytest.raises(ReinsError, match="no REVIEW item that a person has not accepted or corrected"):
        taken(folder, states=[State.REVIEW])


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"keys": ["a", "nobody"]}, "no item with the key 'nobody'"),
        ({"keys": ["h"]}, "still TODO"),
        ({"states": [State.PASS]}, "--key or --flagged"),
        ({"states": [State.BLOCKED]}, "no BLOCKED item"),
    ],
)
def test_a_bad_choice_is_refused(night, choice, message):
    with pytest.raises(ReinsError, match=message):
        taken(night, **choice)


def test_each_result_has_the_edit_that_made_it(tmp_path):
    edited, set_anew = Source("emails", "1"), Source("emails", "1", settings={"language": "de"})
    a, b, c = (turn(key, State.PASS, key) for key in "abc")
    events = [a, Edit(T0, edited), b, Edit(T0, set_anew), c]
    folder = write_run(tmp_path / "run", [Item(key, {}) for key in "abcd"], events)
    with Run(folder) as run, lineage_of(run) as lineage:
        assert [story.edit for story in lineage.stories()] == ["0", "1", set_anew.edit, None]
    assert set_anew.edit != edited.edit


def test_from_findings_to_one_export(reins, standin):
    def answering(topic):
        standin.reply = json.dumps({"topic": topic})
        return standin.spec(topic)

    quest = reins.write("quest.md", QUEST)
    reins.write("in.csv", "id,text,gold\n1,One,billing\n2,Two,secret-label\n3,Three,\n4,Four,\n")
    reins("run", "--quest", quest, "--input", "in.csv", "--backend", answering("billing"))
    first = reins.cwd / ".reins/topics"
    reins("score", "--gold", "topic=gold")
    review(reject=["3"], note="secret-note", dir=first)
    quest.write_text(QUEST.replace("{{ text }}", "Ticket: {{ text }}"))
    reins("retry", "--flagged", "--backend", answering("refund"))

    rows = [json.loads(line) for line in reins("export").stdout.splitlines()]
    assert [row["answer"]["topic"] for row in rows] == ["billing", "refund", "refund", "billing"]
    old, new, _, _ = edits = [row["quest_edit"] for row in rows]
    assert (edits, old == new) == ([old, new, new, old], False)
    with Run(reins.cwd / ".reins/topics-retry") as run:
        assert [s.sent(a)[-1].text for s in run.stories() for a in s.attempts] == [
            "Ticket: Two",
            "Ticket: Three",
        ]
        assert "secret" not in str([s.sent(a) for s in run.stories() for a in s.attempts])
    with pytest.raises(ReinsError, match="nothing to retry"):
        taken(run.folder, flagged=True)
    assert reins.json("score", "--gold", "topic=gold")["retried_by_label"] == 1


def test_what_audit_finds_is_flagged_once_and_lapses(tmp_path):
    quest = tmp_path / "quest.md"
    answers = {"a": {"topic": "billing"}, "b": {"topic": "refund"}}
    turns = [turn(key, State.PASS, answer, reply=json.dumps(answer)) for key, answer in answers.items()]
    items = [Item(key, {"text": key}) for key in answers]
    folder = write_run(tmp_path / "run", items, turns, quest=Source("topics", "0", path=str(quest)))

    def audited(text):
        quest.write_text(text)
        audit(folder, trust=True)
        with Run(folder) as run:
            return found_wrong(run, "audit"), run.position

    stricter = QUEST.replace("refund", "other")
    found, size = audited(stricter)
    assert (found, taken(folder, flagged=True)) == ({"b"}, "b")
    assert audited(stricter) == (found, size)
    assert audited(QUEST)[0] == set()


def test_auditing_a_sound_run_of_format_1_changes_nothing(tmp_path):
    old = shutil.copytree(Path(__file__).parent / "fixtures/format-1", tmp_path / "old") / "run"
    before = (old / "log.jsonl").read_bytes()
    assert not audit(old, trust=True).flaws
    assert (old / "log.jsonl").read_bytes() == before


def test_a_rejected_answer_stays_rejected_when_a_retry_gives_it_again(reins, standin):
    standin.reply = json.dumps({"topic": "billing"})
    reins.write("in.csv", "id,text\n1,One\n2,Two\n")
    reins("run", "--quest", reins.write("quest.md", QUEST), "--input", "in.csv", "--backend", standin.spec())
    reins("review", "--reject", "1")
    reins("retry", "--flagged")
    rows = [json.loads(line) for line in reins("export").stdout.splitlines()]
    assert [(row["answer"], row["decision"]) for row in rows] == [
        (None, "reject"),
        ({"topic": "billing"}, None),
    ]
    standin.reply = json.dumps({"topic": "refund"})
    reins("retry", "--flagged")
    assert json.loads(reins("export").stdout.splitlines()[0])["answer"] == {"topic": "refund"}
