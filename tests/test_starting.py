import json
import shutil

import pytest
from night import run_args, seed, write_quest
from standin import documents


@pytest.mark.parametrize(
    ("rows", "flags", "complaint"),
    [
        (None, [], "docs.csv"),
        ("id,body\n1,hello\n", [], "--map"),
        ("id,text\n1,hello\n2\n", [], "line 3"),
        ("id,text\n1,hello\n1,bye\n", [], "docs.csv line 2, and docs.csv line 3"),
        ("id,text\n1,hello\n", ["--backend", "ollama?temprature=1"], "temprature"),
        ("id,text\n1,hello\n", ["--quest", "emials"], "emails"),
        ("id,text\n1,hello\n", ["--concurrency", "0"], "concurrency is not valid"),
        ("id,text\n1,hello\n", ["--backend", "ollama:a"], "twice"),
        ("id,text\n1,hello\n", ["--engine", "steam"], "local or ray"),
        ("id,text\n1,hello\n", ["--frobnicate"], "--frobnicate"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(reins, rows, flags, complaint):
    if rows:
        reins.write("docs.csv", rows)
    result = reins("run", "--quest", "emails", "--input", "docs.csv", "--backend", "ollama:a", *flags, exit=2)
    assert complaint in result.stderr
    assert "Traceback" not in result.stderr
    assert not (reins.cwd / ".reins").exists()


def test_only_seeding_commands_make_a_run(reins):
    assert "no run here" in reins("status", exit=2).stderr
    assert "not a run's folder" in reins("resume", "--dir", "typo", exit=2).stderr
    assert not list(reins.cwd.iterdir())


def test_a_reordered_input_that_gained_a_row_adds_only_that_row(reins, standin):
    arguments = run_args(reins, 5, standin.spec())
    reins(*arguments)
    reins.write("docs.jsonl", "".join(json.dumps(row) + "\n" for row in reversed(list(documents(6)))))
    assert "added 1 item; 5 were there already" in reins(*arguments).stderr
    assert standin.calls.total() == 6

    before = reins.lines("log.jsonl")
    reins.write("docs.jsonl", '{"id": "new", "text": "a"}\n{"id": "doc-0", "text": "changed"}\n')
    assert "two different rows" in reins(*arguments, "--max-tries", 9, exit=2).stderr
    assert reins.lines("log.jsonl") == before


@pytest.mark.slow
def test_with_no_input_the_sample_runs_in_a_folder_of_its_own(reins, standin):
    status = reins.json("run", "--quest", "emails", "--backend", standin.spec())
    assert (status["dir"], status["remaining"]) == (".reins/emails-sample", 0)


def test_a_dry_run_shows_the_prompt_and_the_cost_and_writes_nothing(reins, standin):
    arguments = run_args(reins, 300, standin.spec(price_in=1000, price_out=0))
    preview = reins.json(*arguments, "--dry-run")
    assert "sales@alder0.com" in preview["prompt"]
    assert preview["estimates"][0]["most_cost"] == pytest.approx(preview["tokens_in"] / 1000)
    assert "300 items to do" in reins(*arguments, "--dry-run").stdout
    assert not (reins.cwd / ".reins").exists()
    tokens = reins.json(*arguments)["backends"]["openai:good"]["tokens_in"]
    assert preview["tokens_in"] == pytest.approx(tokens, rel=0.05)


def test_commands_find_the_only_unfinished_run_from_below_or_list_them(reins, standin):
    reins(*run_args(reins, 2, standin.spec()))
    reins("scan", "--quest", write_quest(reins, ""), "docs.jsonl")
    below = reins.write("deep/er/file", "").parent
    assert reins.json("status", cwd=below)["quest"] == "contacts"
    reins("scan", "--quest", "emails", seed(reins, 3))
    assert "--dir .reins/contacts  (2 left)" in reins("status", exit=2).stderr


def test_a_folder_that_belongs_to_another_quest_is_refused(reins):
    reins("scan", "--quest", write_quest(reins, ""), seed(reins, 1))
    for other in ("emails", write_quest(reins, "", "namesake.py")):
        assert (
            "belongs to"
            in reins("scan", "--quest", other, "docs.jsonl", "--dir", ".reins/contacts", exit=2).stderr
        )


def test_a_project_can_move_and_a_moved_quest_says_what_to_type(reins, standin, tmp_path):
    reins(*run_args(reins, 4, standin.spec(), quest=write_quest(reins, "")), "--max-turns", 1, exit=4)
    reins.cwd = shutil.move(reins.cwd, tmp_path / "moved")
    reins("resume", "--max-turns", 2, exit=4)
    (reins.cwd / "quest.py").rename(reins.cwd / "renamed.py")
    assert "reins run --quest PATH --dir .reins/contacts" in reins("resume", exit=2).stderr
    reins("run", "--quest", "renamed.py", "--max-turns", 9)
    assert standin.calls.total() == 4


def test_later_turns_use_and_record_a_new_temperature_and_prompt(reins, standin):
    quest = write_quest(reins, "")
    reins(*run_args(reins, 2, standin.spec(), quest=quest), "--max-turns", 1, exit=4)
    quest.write_text(quest.read_text().replace("Find the", "Seek the"))
    reins("resume", "--backend", standin.spec(temperature=0.7), "--max-turns", 2)
    made = [(call.prompt[:4], call.body["temperature"]) for call in standin.requests]
    assert made == [("Find", 0), ("Seek", 0.7)]
