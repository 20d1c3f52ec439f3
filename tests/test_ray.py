"""`--engine ray`. The live tests start a real cluster of two nodes, so run them under scripts/isolated.sh."""

import asyncio
import signal
import socket
import subprocess
import sys
import threading
from collections import Counter

import pytest
from cluster import LocalCluster
from night import assert_each_locked_once, eventually, finish, run_args, write_quest

from reins import ReinsError
from reins.backend.registry import make
from reins.config.spec import parse_tier
from reins.core.generation import Request, chat
from reins.engines.quest_bundle import pack, unpack
from reins.engines.ray.engine import RayEngine
from reins.gate.judge import judge
from reins.quest.loading import load_quest

RAY = ("--engine", "ray")

WITH_FILES = """
from reins import Command

HERE = Path(__file__).parent

@quest.review(needs=lambda case: Command(("sh", "-c", "cat data.txt; ls -A"), folder="project"))
def where(case):
    import lazy
    own = sorted(path.name for path in HERE.iterdir())
    seen = [lazy.WORD, (HERE / "note.txt").read_text(), own, case.grounds[0].value["stdout"].split()]
    return Fact(os.environ.get("NODE", "daemon"), seen, case.item["text"][-1])
"""


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster() as nodes:
        nodes.add("head")
        nodes.add("second")
        yield nodes


def quest_with_files(reins):
    for name in (".env", "api.key", ".git/config", "project/.env", "project/id_rsa"):
        reins.write(f"mine/{name}", "secret")
    reins.write("mine/note.txt", "a note")
    reins.write("mine/lazy.py", "WORD = 'imported late'")
    reins.write("mine/project/data.txt", "data\n")
    return write_quest(reins, WITH_FILES, "mine/quest.py")


def endings(reins):
    return {row["key"]: (row["state"], row["tries"], row["answer"]) for row in reins.lines("results.jsonl")}


def test_a_parcel_has_the_quest_and_its_files_but_no_secret(reins, tmp_path, monkeypatch):
    quest_with_files(reins)
    reins.write("mine/run/log.jsonl", "")
    rule = "@quest.fail\ndef reads(case):\n    return Fact('note', None, (HERE / 'note.txt').read_text())\n"
    loaded = load_quest(str(write_quest(reins, f"HERE = Path(__file__).parent\n{rule}", "mine/quest.py")))
    parcel = pack(loaded.quest, loaded.folder)
    assert {name for name, _, _ in parcel.files} == {"quest.py", "lazy.py", "note.txt", "project/data.txt"}

    loaded.folder.rename(tmp_path / "gone")
    monkeypatch.syspath_prepend(tmp_path)  # has sys.path put back afterwards
    verdict = judge(unpack(parcel, tmp_path / "copy"), {"text": "a@b.c"}, '{"email": "a@b.c"}', {})
    assert [fact.actual for fact in verdict.facts] == ["a note"]


def test_the_neighbours_of_a_lone_quest_file_are_not_sent(reins):
    reins.write("salaries.csv", "private")
    loaded = load_quest(str(write_quest(reins, "", "contacts.py")))
    assert pack(loaded.quest, loaded.folder).files == ()


def test_a_quest_is_not_sent_without_its_files_when_git_fails(reins):
    loaded = load_quest(str(quest_with_files(reins)))
    reins.write("mine/.git/HEAD", "damaged")
    with pytest.raises(ReinsError, match="git could not list"):
        pack(loaded.quest, loaded.folder)


def test_a_quest_that_cannot_travel_is_refused(reins):
    loaded = load_quest(str(write_quest(reins, "")))
    loaded.quest.lock = threading.Lock()
    with pytest.raises(ReinsError, match=r"cannot be sent to another machine .*lock"):
        pack(loaded.quest, loaded.folder)


@pytest.mark.slow
def test_without_the_extra_nothing_is_spent(reins, standin):
    hidden = reins.write("hidden/ray.py", "raise ModuleNotFoundError(\"No module named 'ray'\")").parent
    done = reins(*run_args(reins, 2, standin.spec()), *RAY, env={"PYTHONPATH": str(hidden)}, exit=2)
    assert "needs the ray extra" in done.stderr
    assert not standin.requests


@pytest.mark.live
def test_without_a_cluster_nothing_is_spent(reins, standin):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*closed.getsockname())
        done = reins(*run_args(reins, 2, standin.spec()), *RAY, env={"RAY_ADDRESS": address}, exit=2)
    assert f"no Ray cluster to join at {address}" in done.stderr
    assert not standin.requests


@pytest.mark.live
def test_code_and_files_reach_both_nodes_and_keys_do_not(reins, standin, cluster):
    quest = quest_with_files(reins)
    args = run_args(reins, 40, standin.spec(api_key_env="NODE"), quest=quest)
    reins.write("docs.jsonl", args[4].read_text().replace('"}', '\\ud800"}'))

    def wait_for_both(_):
        """A run starts with the first worker that is ready, and must not end before the other joins."""
        standin.latency = 0.3 if len({call.key for call in standin.requests}) > 1 else 10

    standin.on_request = wait_for_both
    reins(*args, *RAY, env=cluster.env | {"NODE": "daemon"}, timeout=300)

    facts = [fact for row in reins.lines("results.jsonl") for fact in row["facts"]]
    assert len(facts) == 40
    assert {fact["where"] for fact in facts} == {"head", "second"}
    own = ["lazy.py", "note.txt", "project", "quest.py"]
    for fact in facts:
        word, note, files, listing = fact["expected"]
        assert (word, note, listing) == ("imported late", "a note", ["data", "data.txt"])
        assert [name for name in files if name != "__pycache__"] == own
        assert fact["actual"] == "\ud800"
    assert {call.key for call in standin.requests} == {"head", "second"}


@pytest.mark.live
def test_what_the_nodes_lack_is_named_and_nothing_is_spent(reins, standin, cluster):
    library = reins.write("site/only_here.py", "def check(case): pass")
    quest = write_quest(reins, "import only_here\nquest.fail(only_here.check)", "mine/quest.py")
    env = cluster.env | {"PYTHONPATH": str(library.parent), "DAEMON_KEY": "the-key-of-the-daemon"}
    done = reins(*run_args(reins, 2, standin.spec(), quest=quest), *RAY, env=env, exit=2)
    assert "No module named 'only_here'" in done.stderr

    done = reins(*run_args(reins, 2, standin.spec(api_key_env="DAEMON_KEY")), *RAY, env=env, exit=3)
    assert "on the Ray node" in done.stderr
    assert not standin.requests


@pytest.mark.live
def test_a_script_finds_the_local_cluster_and_sends_its_modules(reins, standin, cluster):
    reins.write("rules.py", "import os, reins\ndef where(case): return reins.Fact(os.environ['NODE'], 0, 0)")
    script = f"""
import asyncio, os, reins, rules
os.remove("rules.py")
quest = reins.Quest("mine", prompt="{{{{ text }}}}")
quest.review(rules.where)
async def main():
    [result] = reins.run_quest(quest, [dict(text="a")], {standin.spec()!r}, engine="ray")
    print(result.facts[0].where)
asyncio.run(main())
"""
    env = reins.env | cluster.env | {"RAY_ADDRESS": ""}
    node = subprocess.check_output([sys.executable, "-c", script], cwd=reins.cwd, env=env, text=True)
    assert node.strip() in ("head", "second")


@pytest.mark.live
def test_a_hung_or_crashing_rule_sets_only_its_item_aside(reins, standin, cluster):
    rule = """
@quest.fail
def unruly(case):
    if case.item["id"] == "doc-1":
        re.fullmatch("(a+)+b", "a" * 99)
    if case.item["id"] == "doc-2":
        os._exit(9)
"""
    args = run_args(reins, 6, standin.spec(), quest=write_quest(reins, rule))
    reins(*args, *RAY, "--rule-timeout", 1, env=cluster.env, exit=4)
    errors = {attempt["key"]: attempt["error"] for attempt in reins.records("attempt") if "error" in attempt}
    assert errors.keys() == {"doc-1", "doc-2"}
    assert "ran for more than 1 s" in errors["doc-1"]
    assert "ended its process" in errors["doc-2"]
    assert len(endings(reins)) == 4


@pytest.mark.live
def test_a_dropped_call_is_dropped_on_the_worker(reins, standin, cluster, monkeypatch):
    async def call_and_cancel():
        loaded, tier = load_quest("emails"), parse_tier(standin.spec())
        engine = RayEngine(loaded.quest, loaded.folder, reins.cwd)
        try:
            backend, request = make(tier, tier.base_url[0]), Request(chat("", "Hello."), 16)
            call = asyncio.create_task(engine.call(backend, request, 600))
            await asyncio.to_thread(eventually, lambda: standin.in_flight)
            call.cancel()
            await asyncio.to_thread(eventually, lambda: not standin.in_flight, 20)
            standin.fault = ""
            assert (await engine.call(backend, request, 600)).text  # the workers live on
        finally:
            await engine.close()

    for name, value in cluster.env.items():
        monkeypatch.setenv(name, value)
    standin.fault = "hang"
    usual = signal.getsignal(signal.SIGTERM)
    asyncio.run(call_and_cancel())
    assert signal.getsignal(signal.SIGTERM) == usual


@pytest.mark.live
def test_killing_a_node_changes_no_ending(reins, standin, cluster):
    """It starts on the local engine, moves to Ray, loses a node there, and ends on the local engine again.

    Each item has one try. So a try spent on a lost call would show, and the run has no retries to learn
    from, which would make later tries depend on the order of the replies.
    """
    count, width = 400, 8
    ladder = standin.spec("weak", price_in=1, price_out=1, api_key_env="NODE")  # so each call names its node
    reins.env["NODE"] = "daemon"
    args = [*run_args(reins, count, ladder), "--concurrency", width, "--max-errors", 1, "--keep-going"]
    args += ["--max-tries", 1]
    reins(*args)
    expected, turns = endings(reins), len(reins.records("attempt"))
    assert Counter(state for state, _, _ in expected.values()) == {"PASS": 240, "DONE": 160}
    (reins.cwd / ".reins").rename(reins.cwd / "local")

    reins(*args, "--max-turns", 20, exit=4)
    slow_from = len(standin.requests) + 130

    def slow_down(call):
        """The second node's calls stay in flight until it dies, and the head cannot finish meanwhile."""
        if len(standin.requests) > slow_from:
            standin.latency = 600 if call.key == "second" else 3

    standin.on_request = slow_down
    daemon = reins.start("resume", *RAY, "--max-turns", turns - 20, env=cluster.env)
    try:
        eventually(lambda: "second" in [call.key for call in list(standin.requests)[slow_from:]], seconds=240)
        cluster.kill("second")
        standin.on_request = lambda _: setattr(standin, "latency", 0)
    finally:
        finish(daemon, exit=4)
        cluster.add("second")
    reins("resume", "--engine", "local", "--max-turns", 10_000)

    assert endings(reins) == expected
    assert_each_locked_once(reins, count)
    attempts = reins.records("attempt")
    assert len(attempts) == turns
    assert not any(attempt.get("error") or attempt.get("then") == "set aside" for attempt in attempts)
    assert not reins.records("wait")
    lost = [charge for charge in reins.records("charge") if charge["cost"]]
    assert len(lost) >= standin.calls["weak"] - 2 * turns > 0
    total = sum(record.get("reply", record).get("cost", 0) for record in attempts + lost)
    assert reins.json("status")["cost"] == pytest.approx(total)
