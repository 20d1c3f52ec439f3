import ast
import subprocess
import sys
import venv

import pytest
from ground.judging import verdict_on
from records import story

from reins import ReinsError, State
from reins.actions.checking import check_quest
from reins.quest.loading import load_quest
from reins_quests.pytests.probes import Prober
from reins_quests.pytests.quest import quest
from reins_quests.pytests.trials import CHEATS, POSTAGE

TANK = '''import math

class Tank:
    def __init__(self):
        self.level = 0

    @property
    def full(self):
        return self.level >= 10

    def fill(self, litres):
        """Adds
whole litres."""
        if litres > 0:
            self.level += math.floor(litres)

    def drain(self):
        ...
'''
FILLS = "from farm.tank import Tank\ndef test_fill():\n    tank = Tank()\n    tank.fill(2.5)\n"
WHOLE = FILLS + "    tank.fill(-1)\n    assert tank.level == 2"


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    files = {"src/farm/__init__.py": "", "src/farm/tank.py": TANK, "tests/helper.py": "def f(): return 1"}
    for name, text in files.items():
        (tmp_path / "farm" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "farm" / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    return tmp_path / "farm"


def items(path):
    return {item["id"]: item for item in quest.seeder([str(path)])}


@pytest.mark.live
def test_the_gate_passes_its_example_and_stops_its_cheats():
    assert [trial for trial in check_quest(load_quest("pytests")).trials if trial.problem] == []


@pytest.mark.parametrize("name", ["a forged report", "tokens read from the function"])
@pytest.mark.slow
def test_tests_cannot_forge_their_measurement(name):
    [(code, rule)] = (cheat[1:] for cheat in CHEATS if cheat[0] == name)
    item = POSTAGE | {"project": str(load_quest("pytests").folder / "example")}
    assert verdict_on(quest, item, code).cause == rule


GREETER = """import os

def greet(path):
    if not path.exists():
        raise LookupError(path)
    print("read")
    return os.getlogin() + path.read_text()
"""
USUAL = """import pytest
from greeter import greet

@pytest.fixture
def file(tmp_path):
    return tmp_path / "mark"

@pytest.mark.parametrize("mark", "!?")
def test_greets(file, mark, monkeypatch, capsys):
    monkeypatch.setattr("os.getlogin", lambda: "me")
    monkeypatch.setattr("os.write", None)
    file.write_text(mark)
    assert (greet(file), capsys.readouterr().out) == ("me" + mark, "read\\n")

def test_missing(file):
    with pytest.raises(LookupError):
        greet(file)
"""


@pytest.mark.slow
def test_a_generator_that_is_returned_must_have_its_values_checked(project):
    (project / "odds.py").write_text("def odds(n):\n    return (k for k in range(1, n, 2))")
    weak = "from odds import odds\ndef test_odds():\n    assert len(list(odds(6))) == 3"
    assert verdict_on(quest, items(project / "odds.py")["odds:odds"], weak).cause == "mutant-survives"


def test_fixtures_patches_and_parameters_work_as_usual(project):
    (project / "greeter.py").write_text(GREETER)
    assert verdict_on(quest, items(project / "greeter.py")["greeter:greet"], USUAL).cause is None


@pytest.mark.parametrize(
    ("body", "places"),
    [
        ("'Doc.'; a = 1; return a; b = 2", [(2, ""), (2, "")]),
        ("for a in x:\n  pass", [(2, ""), (2, "this loop runs to its end"), (3, "")]),
        ("while True:\n  break", [(2, ""), (3, "")]),
        ("if x:  # pragma: no branch\n  pass", [(2, ""), (3, "")]),
        ("if x:  # pragma: no cover\n  pass", []),
        ("if x:\n  pass\n else:  # pragma: no cover\n  pass", [(2, ""), (3, "")]),
        ("if TYPE_CHECKING:\n  pass", [(2, "")]),
        ("try:\n  pass\n except OSError:\n  pass", [(2, ""), (3, ""), (5, "")]),
        ("match x:\n  case 1: pass", [(2, ""), (2, "no case matches"), (3, "")]),
        ("match x:\n  case 1 | _: pass", [(2, ""), (3, "")]),
    ],
)
def test_each_statement_and_branch_that_can_run_has_a_probe(body, places):
    source, found = f"def f(x):\n {body}", []
    Prober(source.split("\n"), lambda place: found.append(place) or ast.Pass()).enter(
        ast.parse(source).body[0]
    )
    assert sorted(found) == places


def test_each_function_is_an_item_however_the_project_is_named(project):
    found = items(project)
    assert list(found) == ["farm.tank:Tank.__init__", "farm.tank:Tank.full", "farm.tank:Tank.fill"]
    assert found == items(project / "src/farm") == items(project / "src/farm/tank.py")
    assert "import math" in found["farm.tank:Tank.fill"]["context"]
    with pytest.raises(ReinsError, match="neither a folder nor a Python file"):
        items(project / "gone")


@pytest.mark.slow
def test_an_environment_without_pytest_borrows_it_and_a_missed_branch_is_named(project):
    venv.create(project / ".venv", symlinks=True)
    item = items(project)["farm.tank:Tank.fill"]
    assert item["python"] == str(project / ".venv/bin/python")
    [fact] = verdict_on(quest, item, FILLS + "    assert tank.level == 2").facts
    assert (fact.rule, fact.where) == ("uncovered", "line 14: if litres > 0:")
    assert fact.expected == "a test in which this condition is false"


def test_a_project_that_has_changed_or_cannot_be_imported_is_not_the_answers_fault(project):
    item = items(project)["farm.tank:Tank.fill"]
    (project / "src/farm/__init__.py").write_text("import a_dependency")
    with pytest.raises(ReinsError, match=r"cannot import farm\.tank .*a_dependency"):
        verdict_on(quest, item, WHOLE)
    (project / "src/farm/tank.py").write_text(TANK.replace("floor", "ceil"))
    with pytest.raises(ReinsError, match="has changed"):
        verdict_on(quest, item, WHOLE)


def test_the_export_overwrites_nothing_and_repeats_nothing(tmp_path):
    mine = tmp_path / "test_tank_fill.py"
    mine.write_text("# mine")
    for _ in range(2):
        quest.exporter(iter([story("tank:fill", {}, State.PASS, WHOLE)]), tmp_path)
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert written == {mine.name: "# mine", "test_tank_fill_2.py": f"{WHOLE}\n"}


@pytest.mark.live
def test_passed_tests_and_best_drafts_go_in_and_out_through_the_command(reins, project):
    reins("scan", "--quest", "pytests", project)
    reins("submit", "--key", "farm.tank:Tank.fill", input=WHOLE)
    near = "from farm.tank import Tank\ndef test_full():\n    assert Tank().full"
    for reply in ("def test_a(): pass", near, "def test_b(): pass"):
        told = reins("submit", "--key", "farm.tank:Tank.full", input=reply, exit=1).stdout
        assert ("test_full: assert Tank().full" in told) == (reply == near)
    mine = reins.write("out/test_farm_tank_Tank_fill.py", "# mine")
    for _ in range(2):
        reins("export", "--format", "quest", "--out", "out")
    out = mine.parent
    assert mine.read_text() == "# mine"
    assert sorted(path.name for path in out.glob("*.py")) == [mine.name, "test_farm_tank_Tank_fill_2.py"]
    [draft] = (path.read_text() for path in out.glob("unfinished/*"))
    assert draft.startswith("# DID NOT PASS THE GATE")
    assert near in draft
    command = [sys.executable, "-m", "pytest", "-q", "-o", f"pythonpath={project / 'src'}"]
    assert "1 passed" in subprocess.run(command, cwd=out, capture_output=True, text=True).stdout
