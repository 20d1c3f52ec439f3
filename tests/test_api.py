"""run_quest, in a script, under an event loop and in a notebook."""

import asyncio
import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from night import eventually, finish
from standin import address_of, documents

from reins import ReinsError, RunStoppedError, State, run_quest
from reins.quest.quest_hash import quest_hash

CELL = """
import re
from pydantic import BaseModel, field_validator
from reins import Fact, Quest, run_quest

BANNED, SHAPE = {"none", "n/a", "null"}, re.compile(".+@.+")

class Contact(BaseModel):
    email: str

    @field_validator("email")
    @classmethod
    def tidy(cls, email):
        return email.strip()

def found(email, text, slack=0):
    return email in text and SHAPE.match(email) and all(email != word for word in BANNED)

quest = Quest("contacts", answer=Contact, prompt="Find the address.\\n{{ text }}")

@quest.fail(coach="Copy it.")
def not_in_text(case):
    if not found(case.answer.email, case.item["text"]):
        return Fact("email", "an address in the text", case.answer.email)
"""


def cell(source=CELL, file="<cell 1>"):
    exec(compile(source, file, "exec"), names := {"__name__": "__main__"})
    return names


def records(kind):
    [log] = Path().glob(".reins/*/log.jsonl")
    return [record for record in map(json.loads, log.read_bytes().splitlines()) if record["type"] == kind]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(reins, monkeypatch):
    monkeypatch.chdir(reins.cwd)


def test_results_are_typed_in_order_and_paid_for_once(standin):
    names, rows = cell(), list(documents(10))[::-1]
    results = run_quest(names["quest"], rows, standin.spec("weak"))
    assert [result.key for result in results] == [row["id"] for row in rows]
    assert (results[0].state, results[0].answer, results[0].tries) == (State.DONE, None, 3)
    assert results[1].answer == names["Contact"](email=address_of(8))

    calls = standin.calls["weak"]
    assert run_quest(names["quest"], rows[:2] * 2, standin.spec("weak")) == results[:2] * 2
    assert (standin.calls["weak"], records("edit")) == (calls, [])


def test_under_a_running_loop(standin):
    async def main():
        usual = signal.getsignal(signal.SIGINT)
        [result] = run_quest("emails", [{"text": "Ask kim@acme.org now"}], standin.spec())
        assert signal.getsignal(signal.SIGINT) == usual
        return result.answer.email

    assert asyncio.run(main()) == "kim@acme.org"


def test_it_leaves_the_process_as_it_was(standin):
    def state():
        handlers = [signal.getsignal(number) for number in signal.valid_signals()]
        signal.set_wakeup_fd(wakeup := signal.set_wakeup_fd(-1))
        return handlers, wakeup, sys.stdout, set(threading.enumerate()) - threads

    threads = set(threading.enumerate())  # those of earlier tests may end at any time
    usual = signal.signal(signal.SIGALRM, lambda *_: None)
    signal.alarm(1000)
    try:
        before = state()
        run_quest("emails", documents(2), standin.spec())
        assert state() == before
    finally:
        left = signal.alarm(0)
        signal.signal(signal.SIGALRM, usual)
    assert left > 0
    run_quest("emails", documents(3), standin.spec())
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


def test_a_lifted_limit_lets_earlier_items_run_too(standin, capsys):
    with pytest.raises(RunStoppedError) as stopped:
        run_quest("emails", documents(4), standin.spec(), max_turns=1)
    assert [result.state for result in stopped.value.results] == [State.PASS, *[State.TODO] * 3]
    results = run_quest("emails", documents(2), standin.spec(), max_turns="none")
    assert [result.state for result in results] == [State.PASS] * 2
    assert "also has 2 open items from before" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("items", "flags", "message"),
    [
        ([{"body": "x"}], {}, "text"),
        ([{"id": 1, "text": "a"}, {"id": 1, "text": "b"}], {}, "two different rows"),
        ([{"text": "a"}], {"max_costs": 1}, "no option 'max_costs'. Did you mean max_cost"),
    ],
)
def test_bad_input_changes_nothing(standin, items, flags, message):
    with pytest.raises(ReinsError, match=message):
        run_quest("emails", items, standin.spec(), **flags)
    assert not Path(".reins").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Find the", "Give the"),
        ("Copy it.", "Copy it!"),
        ("email in text", "email not in text"),
        ('"n/a"', '"na"'),
        (".+@.+", ".*@.+"),
        ("slack=0", "slack=1"),
        ("strip()", "lower()"),
        ("email: str", "email: str | None"),
        ("quest.fail", "quest.review"),
    ],
)
def test_any_edit_changes_the_hash(old, new):
    assert quest_hash(cell(CELL.replace(old, new))["quest"]) != quest_hash(cell()["quest"])


@pytest.mark.slow
def test_the_hash_is_the_same_in_another_cell_and_process(reins):
    here = quest_hash(cell("\n# a comment\n" + CELL, "<cell 2>")["quest"])
    script = f"{CELL}\nfrom reins.quest.quest_hash import quest_hash\nprint(quest_hash(quest))"
    assert subprocess.check_output([sys.executable, "-c", script], env=reins.env, text=True).strip() == here


def test_an_edit_is_recorded_and_a_pass_that_it_would_refuse_is_not_returned(standin, capsys):
    names = cell()
    run_quest(names["quest"], documents(2), standin.spec())
    names["quest"].system = "Be exact."
    run_quest(names["quest"], documents(3), standin.spec())
    assert "has been edited" in capsys.readouterr().err
    assert standin.requests[-1].system.startswith("Be exact.")
    assert len(records("edit")) == 1

    names["BANNED"].add(address_of(1))
    for _ in range(2):
        with pytest.raises(ReinsError, match=r"'doc-1' is locked PASS .* as it is now says: FAIL"):
            run_quest(names["quest"], documents(4), standin.spec())
    assert standin.calls["good"] == 3


@pytest.mark.parametrize(
    ("how", "number"),
    [("call()", signal.SIGINT), ("call()", signal.SIGTERM), ("asyncio.run(main())", signal.SIGINT)],
)
@pytest.mark.slow
def test_a_signal_ends_the_script_and_the_same_call_goes_on(reins, standin, how, number):
    rows = list(documents(40))
    script = f"""
import asyncio, signal, reins
signal.signal(signal.SIGINT, signal.default_int_handler)
def call():
    try:
        reins.run_quest("emails", {rows}, {standin.spec()!r}, concurrency=1)
    except Exception:
        pass
async def main():
    call()
{how}
"""
    standin.latency = 0.2
    process = subprocess.Popen([sys.executable, "-c", script], env=reins.env, stdout=-1, stderr=-1, text=True)
    eventually(lambda: standin.calls["good"] > 1)
    process.send_signal(number)
    finish(process, exit=-number)
    assert [stop["reason"] for stop in records("stop")] == ["asked"]

    standin.latency = 0
    assert {result.state for result in run_quest("emails", rows, standin.spec())} == {State.PASS}


@pytest.mark.live
def test_in_a_notebook(reins, standin):
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel(cwd=reins.cwd, env=reins.env)

    def run(code, interrupt_on=None):
        shown = []

        def see(message):
            shown.append(text := message["content"].get("text", ""))
            if interrupt_on and interrupt_on in text:
                manager.interrupt_kernel()

        reply = client.execute_interactive(code, output_hook=see, timeout=60, stop_on_error=False)
        return reply["content"].get("ename"), "".join(shown)

    call = f"results = run_quest(quest, {list(documents(60))}, {standin.spec()!r}, concurrency=1)"
    try:
        assert run(CELL) == (None, "")
        standin.latency = 0.3
        assert run(call, interrupt_on=" left")[0] == "KeyboardInterrupt"  # a line of progress
        standin.latency = 0
        run(CELL)
        error, shown = run(f"{call}\nprint(isinstance(results[7].answer, Contact), results[7].answer.email)")
        assert error is None
        assert f"True {address_of(7)}" in shown
        assert "60/60" in shown
        assert not records("edit")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
