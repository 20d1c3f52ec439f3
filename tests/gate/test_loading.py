"""A quest.py, its prompt, and finding it."""

import subprocess
import sys
from pathlib import Path

import cloudpickle
import jinja2
import pytest

import reins
from reins import Quest, ReinsError
from reins.gate.judge import judge
from reins.quest.loading import load_quest
from reins.quest.prompt import system_text, task

QUEST = """\
from pydantic import BaseModel
from reins import Fact, Quest
import limits
from . import wording

class Count(BaseModel):
    n: int

quest = Quest("counts", prompt=wording.PROMPT, answer=Count)

@quest.fail
def too_many(case):
    return None if limits.allows(case.answer.n) else Fact("n", "fewer", case.answer.n)
"""


def write_quest(folder, most):
    folder.mkdir(exist_ok=True)
    (folder / "quest.py").write_text("\ufeff" + QUEST, newline="\r\n")
    (folder / "limits.py").write_text(f"def allows(n):\n    return n <= {most}\n")
    (folder / "wording.py").write_text('PROMPT = "Count {{ text }}"')
    return load_quest(str(folder))


def test_each_quest_gets_its_own_siblings_as_they_are_now(tmp_path):
    loaded = [write_quest(tmp_path / "a", 1), write_quest(tmp_path / "b", 9), write_quest(tmp_path / "b", 2)]
    assert [judge(one.quest, {}, '{"n": 5}', {}).cause for one in loaded] == ["too-many", None, "too-many"]
    assert len({one.source.hash for one in loaded}) == 3


def test_the_hash_is_of_the_code_and_not_of_its_place_or_data(tmp_path):
    first = write_quest(tmp_path / "a", 1)
    (tmp_path / "b").mkdir()
    (tmp_path / "b/sample.csv").write_text("text\nhello\n")
    second = write_quest(tmp_path / "b", 1)
    assert first.source.hash == second.source.hash
    assert (first.sample, second.sample) == (None, tmp_path / "b/sample.csv")
    assert second.source.path == str(tmp_path / "b/quest.py")


@pytest.mark.slow
def test_a_pickled_quest_judges_in_a_process_that_lacks_its_files(tmp_path):
    quests = [write_quest(tmp_path / "a", 1).quest, load_quest("extract").quest, load_quest("emails").quest]
    worker = (
        "import pickle, sys; from reins.gate.judge import judge\n"
        "print([judge(q, {}, '{\"n\": 5}', {}).cause for q in pickle.load(sys.stdin.buffer)])"
    )
    said = subprocess.check_output([sys.executable, "-c", worker], input=cloudpickle.dumps(quests))
    assert said == b"['too-many', 'answer-shape', 'answer-shape']\n"


def test_importing_reins_and_loading_emails_import_nothing_heavy():
    script = (
        "import sys, reins; assert 'pydantic' not in sys.modules and 'msgspec' not in sys.modules\n"
        "from reins.quest.loading import load_quest; load_quest('emails')\n"
        "print({'jsonschema', 'email_validator', 'regex', 'aiohttp', 'dateparser'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b"set()\n"


def test_the_names_for_type_checkers_are_the_names_that_load():
    lines = Path(reins.__file__).read_text().splitlines()
    declared = [line.split()[-1] for line in lines if line.startswith("    from reins.")]
    assert sorted(declared) == dir(reins)
    assert all(getattr(reins, name) for name in declared)
    assert not hasattr(reins, "Qwest")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = (\n", "quest.py line 2: SyntaxError"),
        ("import not_installed", "quest.py line 2: ModuleNotFoundError"),
        ("raise SystemExit(0)", "quest.py line 2: SystemExit"),
        ("x = 1", "defines 0 quests"),
        ("q = Quest('q', prompt='{{ text }}')", "any reply would pass"),
        ("q = Quest('q', prompt='Add {text}.', answer=int)", "same for every item"),
        ("q = Quest('../q', prompt='')", "line 2: '../q' cannot be the name"),
        ("q = Quest('q', prompt='{{ text')", "line 2: the template is not valid"),
        ("q = Quest('q', prompt='', max_tokens=0)", "above 0"),
        ("q = Quest('q', prompt='{{ a }}', answer=int)\nq.example({'b': 1}, 1)", "example 1 has no 'a'"),
        ("q = Quest('q', prompt='')\n@q.fail\nasync def r(case): ...", "line 3: a rule is a plain function"),
        ("q = Quest('q', prompt='')\nq.doubt('d', '?', 0)", "give 1 or more"),
    ],
)
def test_a_quest_that_does_not_load_says_where(tmp_path, source, message):
    (tmp_path / "quest.py").write_text(f"from reins import Quest\n{source}")
    with pytest.raises(ReinsError, match=message):
        load_quest(str(tmp_path))


def test_what_is_not_a_quest(tmp_path):
    (tmp_path / "docs.csv").touch()
    for given, message in [
        ("emials", "one of: .*emails"),
        (tmp_path, "holds no"),
        (tmp_path / "docs.csv", "--input"),
    ]:
        with pytest.raises(ReinsError, match=message):
            load_quest(str(given))


def test_the_template_names_the_columns_and_leaves_text_alone():
    prompt = (
        '{{ item["Full name"] }}|{% for t in tags %}{{ t }}{% endfor %}|{{ range }}|{{ note }}|{{ d.items }}'
    )
    quest = Quest("q", prompt=prompt, columns="date", optional_columns="note")
    assert set(quest.columns) == {"Full name", "tags", "range", "d", "date"}
    item = {"Full name": "<b>&{{ 1 }}\r\n\ud800", "tags": [1, None], "range": 3, "d": {"items": ["é"]}}
    assert task(quest, item) == '<b>&{{ 1 }}\r\n\ud800|1|3||["é"]'
    with pytest.raises(jinja2.UndefinedError):
        task(quest, {})


def test_a_column_may_be_called_item():
    quest = Quest("q", prompt="Price {{ item }}")
    assert (quest.columns, task(quest, {"item": "tea"})) == (("item",), "Price tea")


def test_the_manual_puts_a_nested_object_in_words_and_a_recursive_one_in_a_schema():
    def instruction(parts):
        part = {"type": "object", "properties": parts, "required": ["n"]}
        answer = {"properties": {"part": {"$ref": "#/$defs/Part"}}, "$defs": {"Part": part}}
        return system_text(Quest("q", prompt="{{ text }}", answer=answer), None)

    flat = {"n": {"type": "integer"}, "unit": {"type": "string", "description": "as written"}}
    assert instruction(flat).endswith("- part (object with n (integer), unit (string; optional; as written))")
    assert "JSON Schema" in instruction({"n": {"$ref": "#/$defs/Part"}})


def test_the_manual_is_constant_up_to_the_coaching():
    fields = {"n": {"type": "integer", "description": "how many"}, "unit": {"enum": ["kg", None]}}
    quest = Quest("q", prompt=lambda item: item["text"], answer={"properties": fields}, system="Count.")
    quest.example({"text": "two"}, {"n": 2})
    quest.example({"text": "three"}, {"n": 3}, shown=False)
    quest.fail(lambda case: None, id="wrong", coach="Count again.")
    assert system_text(quest, None) == (
        'Example task:\ntwo\n\nExample reply:\n{"n": 2}\n\n'
        "Count.\n\nReply with one JSON object and nothing else. Its keys are:\n"
        '- n (integer): how many\n- unit ("kg" or null)'
    )
    assert system_text(quest, "wrong") == system_text(quest, None) + "\n\nCount again."
    assert system_text(quest, "renamed-since") == system_text(quest, None)
