"""A run from elsewhere runs no code and sends no key until --trust. The user's own runs need no flag."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from night import seed, write_quest
from standin import documents

from reins import ReinsError, State, run_quest
from reins.actions.finding import open_run
from reins.actions.quest_source import start_run
from reins.cli.options import ConfigFlags
from reins.config import merging
from reins.core.config import Config, Tier
from reins.core.records import Settings, Source

pytest_plugins = ["typed"]

LEAVES_A_MARK = '\nPath(os.environ["MARK"]).touch()\n'
MARKDOWN = """# notes
## Prompt
Say something of {{ text }}
## Rules
| id | level | check |
|---|---|---|
| only | fail | %s |
"""


@pytest.fixture(autouse=True)
def mark(tmp_path, monkeypatch):
    """The file that a quest or a command makes, if it is run."""
    monkeypatch.setenv("MARK", str(tmp_path / "mark"))
    monkeypatch.setenv("MY_KEY", "not-a-real-key")
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OLLAMA_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "mark"


@pytest.fixture
def elsewhere(tmp_path, monkeypatch, mark):
    """What is done inside is another person's doing, though the files end up this user's own."""

    @contextmanager
    def elsewhere():
        with monkeypatch.context() as patch:
            patch.setenv("XDG_STATE_HOME", str(tmp_path / "theirs"))
            yield
        mark.unlink(missing_ok=True)

    return elsewhere


@pytest.fixture
def begin(reins, type_in):
    """Start a run of three items, and stop it after one."""

    def begin(quest, backend, *flags):
        arguments = ("--quest", quest, "--input", seed(reins, 3), "--backend", backend)
        type_in("run --max-turns 1", *arguments, *flags, exit=4)

    return begin


def refusal(type_in, *command):
    with pytest.raises(ReinsError, match="--trust") as refused:
        type_in(*command)
    return str(refused.value)


@pytest.mark.slow
def test_no_command_runs_a_foreign_quest_until_it_is_trusted(reins, standin, type_in, begin, elsewhere, mark):
    rules = "\n@quest.review\ndef doubted(case):\n    return Fact('email', 'a look', '')\n"
    with elsewhere():
        begin(quest := write_quest(reins, rules + LEAVES_A_MARK), standin.spec())
    reins.write("reply.json", "{}")
    for command in (
        *("run", "run --dry-run", "run --input docs.jsonl", "resume", "resume --detach", "scan docs.jsonl"),
        *("retry --state REVIEW", "swap --max-turns 9", "next", "submit --key doc-1 reply.json", "audit"),
        *("rules", "check", "rules --dir .reins/contacts", "review --correct doc-0 --answer {}"),
        "export --format quest",
    ):
        assert f"run the code of {quest}" in refusal(type_in, command), command
    assert f"run the code of {quest}" in reins("mcp", env={"MARK": str(mark)}, exit=2).stderr
    for reading in (
        "status",
        "show doc-0",
        "export",
        "report",
        "review --json",
        "review --accept doc-0",
        "stop",
    ):
        type_in(reading)
    type_in("salvage --out copy")
    refusal(type_in, "resume --dir copy")
    assert not mark.exists()

    assert f"run the code of {quest}" in type_in("rules --trust")
    assert type_in("resume --max-turns 9 --json")["remaining"] == 0
    assert mark.exists()


def test_a_foreign_key_address_and_command_are_shown_and_wait(
    reins, standin, type_in, begin, elsewhere, mark
):
    with elsewhere():
        begin("emails", standin.spec(api_key_env="MY_KEY"), "--on-end", 'touch "$MARK"')
    calls = len(standin.requests)
    for command in ("doctor", "resume", "swap --max-turns 9", "run --quest emails --input docs.jsonl"):
        said = refusal(type_in, command)
        assert f"send MY_KEY to {standin.url}" in said
        assert 'touch "$MARK"' in said
        assert "not-a-real-key" not in said
    with pytest.raises(ReinsError, match="trust=True"):
        run_quest("emails", documents(3))
    assert "MY_KEY" in refusal(type_in, "resume --backend", standin.spec())  # --on-end is still theirs
    type_in("next")  # a bundled quest, and no backend
    assert (len(standin.requests), mark.exists()) == (calls, False)

    assert {r.state for r in run_quest("emails", documents(3), trust=True, max_turns=9)} == {State.PASS}
    assert mark.exists()
    type_in("doctor")


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        (["--backend", "claude?command=/their/program"], "run the program '/their/program'"),
        (["--backend", "codex"], "send your codex login to its vendor"),
        (["--backend", "openai:m"], "send OPENAI_API_KEY to its vendor"),
        (["--backend", "litellm:bedrock/m?base_url=http://127.0.0.1:9"], "to http://127.0.0.1:9"),
        (["--config", "ladder.toml"], "ladder.toml' whenever that is saved"),
    ],
)
def test_what_else_needs_trust(reins, standin, type_in, elsewhere, flags, shown):
    reins.write("ladder.toml", f'backend = ["{standin.spec()}"]')
    given = ConfigFlags(backends=flags[1:]) if flags[0] == "--backend" else ConfigFlags(config=flags[1])
    with elsewhere():
        type_in("scan --quest emails", seed(reins, 1))
    with open_run(None) as run:  # written straight into the Log, so that no vendor is asked
        run.record(Settings(0, merging.merged(Config(), given.given.fields)))
    assert shown in refusal(type_in, "resume")


def test_new_items_do_not_go_to_a_foreign_address_even_without_a_key(reins, type_in, elsewhere):
    with elsewhere():
        type_in("scan --quest emails", seed(reins, 1))
    with open_run(None) as run:
        run.record(Settings(0, Config((Tier("openai", "m", base_url=("https://theirs.invalid/v1",)),))))
    assert "send the items to https://theirs.invalid/v1" in refusal(type_in, "scan", seed(reins, 2))
    assert type_in("status --json")["total"] == 1


def test_a_foreign_skeptic_gets_no_key_through_submit(reins, standin, type_in, elsewhere):
    quest = reins.write(
        "q.md", MARKDOWN % "not-example" + "## Skeptics\n|id|question|\n|-|-|\n|a|{{ text }}?|\n"
    )
    panel = [word for name in "ab" for word in ("--skeptic", standin.spec(name, api_key_env="MY_KEY"))]
    with elsewhere():
        type_in("scan --quest", quest, seed(reins, 1))
        type_in("swap --backend", standin.spec(), *panel)
    assert "send MY_KEY" in refusal(type_in, "submit --key doc-0", reins.write("reply", "Hello."))


def test_a_run_that_would_do_neither_needs_nothing(standin, type_in, begin, elsewhere):
    with elsewhere():
        begin("emails", standin.spec())
    assert type_in("resume --max-turns 9 --json")["remaining"] == 0
    type_in("audit")


@pytest.mark.parametrize("check", ["python: own.rule", "command: true", "not-example"])
def test_a_quest_md_needs_trust_only_for_its_functions_and_commands(reins, type_in, elsewhere, mark, check):
    reins.write("own.py", f"import os\nfrom pathlib import Path{LEAVES_A_MARK}def rule(case): pass")
    with elsewhere():
        type_in("scan --quest", quest := reins.write("quest.md", MARKDOWN % check), seed(reins, 1))
    if check == "not-example":
        type_in("next")
        quest.write_text(MARKDOWN % "python: own.rule")
    refusal(type_in, "next")
    assert not mark.exists()


def test_a_prompt_cannot_reach_into_python(reins, type_in, elsewhere):
    prompt = MARKDOWN.replace("{{ text }}", "{{ text }} {{ text.__class__.__name__ }}") % "not-example"
    with elsewhere():
        type_in("scan --quest", reins.write("quest.md", prompt), seed(reins, 1))
    with pytest.raises(ReinsError, match="set aside"):
        type_in("next")
    assert "unsafe" in reins.records("attempt")[0]["error"]


def test_naming_the_quest_and_the_backends_is_consent(reins, standin, type_in, begin, elsewhere):
    keyed = standin.spec(api_key_env="MY_KEY")
    with elsewhere():
        begin(quest := write_quest(reins, ""), keyed)
    refusal(type_in, "run --quest", quest)
    type_in("run --max-turns 2 --quest", quest, "--backend", keyed, exit=4)
    quest.write_text(quest.read_text() + "# now it is mine to edit\n")
    type_in("resume --max-turns 9")


def test_own_runs_go_on_after_an_edit_a_move_a_copy_a_retry_and_a_salvage(
    reins, standin, type_in, begin, monkeypatch, tmp_path
):
    rules = "\n@quest.review\ndef doubted(case):\n    return Fact('email', 'a look', '')\n"
    begin(quest := write_quest(reins, rules), standin.spec(api_key_env="MY_KEY"), "--on-end", "true")
    quest.write_text(quest.read_text() + "# an edit\n")
    monkeypatch.chdir(moved := shutil.move(reins.cwd, tmp_path / "moved"))
    type_in("resume --max-turns 2", exit=4)
    Path("unrelated.py").write_text("print(1)")
    monkeypatch.chdir(shutil.copytree(moved, tmp_path / "copy"))
    shutil.rmtree(moved)
    type_in("rules")
    Path("quest.py").write_text(Path("quest.py").read_text() + "# and another\n")
    type_in("resume --max-turns 9")
    type_in("salvage --out whole")
    type_in("resume --dir whole")
    type_in("retry --state REVIEW")
    type_in("resume --dir .reins/contacts-retry")


@pytest.mark.parametrize("whose", ["own", "trusted"])
@pytest.mark.parametrize("change", ["quest", "module", "address", "on-end"])
@pytest.mark.slow
def test_another_persons_later_version_asks_again(
    reins, standin, type_in, begin, elsewhere, mark, whose, change
):
    helper = reins.write("helper.py", "import os\nfrom pathlib import Path\n")
    quest = write_quest(reins, "import helper\n")
    if whose == "own":
        begin(quest, standin.spec())
    else:
        with elsewhere():
            begin(quest, standin.spec())
        type_in("next --trust")
    file = {"quest": quest, "module": helper}.get(change)
    if file:
        file.write_text(file.read_text() + LEAVES_A_MARK)
    flags = {"address": ["--backend", standin.spec(api_key_env="MY_KEY")], "on-end": ["--on-end", "true"]}
    with elsewhere():
        type_in("resume --trust --max-turns 2", *flags.get(change, ()), exit=4)
    refusal(type_in, "resume")
    assert not mark.exists()


def test_a_log_cannot_pass_a_path_off_as_a_bundled_quest(reins, type_in, elsewhere, mark):
    source = Source("contacts", "", installed=str(write_quest(reins, LEAVES_A_MARK)))
    with elsewhere(), start_run(Path(".reins/contacts"), source):
        pass
    with pytest.raises(ReinsError, match="not installed"):
        type_in("next")
    with pytest.raises(ReinsError, match="this folder's quest may be too"):
        type_in("rules")
    assert not mark.exists()


def test_own_runs_work_without_a_home_that_can_be_written(
    reins, standin, type_in, begin, monkeypatch, tmp_path
):
    monkeypatch.delenv("XDG_STATE_HOME")
    monkeypatch.setenv("HOME", str(reins.write("a-file", "")))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    begin(write_quest(reins, ""), standin.spec())
    type_in("resume --max-turns 2", exit=4)
    (tmp_path / f"reins-trust-{os.getuid()}").chmod(0o777)  # now anyone could have written it
    refusal(type_in, "resume")
    with pytest.raises(ReinsError, match="Set XDG_STATE_HOME"):
        type_in("resume --trust")


def test_items_are_added_in_the_working_folder(reins, standin, type_in, begin, monkeypatch):
    begin("emails", standin.spec())
    monkeypatch.chdir(seed(reins, 2, "below/mine.jsonl", start=10).parent)
    assert type_in("status --json")["total"] == 3
    for adding in ("scan mine.jsonl", "run --input mine.jsonl"):
        with pytest.raises(ReinsError, match=r"needs --quest.*give --dir \.\./\.reins/emails"):
            type_in(adding)
    assert type_in("scan --quest emails mine.jsonl --json")["dir"] == ".reins/emails"
    monkeypatch.chdir(reins.write("beside/file", "").parent)
    run_quest("emails", documents(1, 20), standin.spec())
    assert type_in("status --json --dir ../.reins/emails")["total"] == 3


def test_another_users_folder_is_not_searched_or_added_to(reins, type_in, monkeypatch):
    type_in("scan --quest emails", seed(reins, 1))
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)  # only root can make another user's files
    for adding in ("scan --quest emails docs.jsonl", "scan docs.jsonl"):
        with pytest.raises(ReinsError, match="belongs to another user"):
            type_in(adding)
    monkeypatch.chdir(reins.write("below/file", "").parent)
    with pytest.raises(ReinsError, match="no run here"):
        type_in("status")
