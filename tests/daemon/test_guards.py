import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from night import attempts_of, eventually, finish, run_args, tries_spent, write_quest
from standin import StandIn, answer


def test_a_quest_that_keeps_raising_stops_the_run_and_its_replies_are_kept(reins, standin):
    quest = write_quest(reins, "@quest.fail\ndef broken(case):\n    return case.item['nope']\n")
    status = reins.json(*run_args(reins, 50, standin.spec(concurrency=1), quest=quest), exit=3)
    assert "KeyError: 'nope'" in status["stop"]["message"]
    assert "quest.py line" in status["stop"]["message"]
    assert (standin.calls.total(), tries_spent(reins)) == (5, 0)
    write_quest(reins, "")
    assert "has been edited" in reins("resume").stderr
    assert standin.calls.total() == 50


@pytest.mark.parametrize("mishap", ["re.match('(a+)+$', 'a' * 99 + 'b')", "time.sleep(600)", "exit(0)"])
def test_a_rule_that_hangs_or_exits_on_one_item_sets_only_that_one_aside(reins, standin, mishap):
    quest = write_quest(
        reins, f"@quest.fail\ndef odd(case):\n    if case.item['id'] == 'doc-3':\n        {mishap}\n"
    )
    status = reins.json(*run_args(reins, 20, standin.spec(), quest=quest), "--rule-timeout", 0.5, exit=4)
    assert (status["states"]["PASS"], attempts_of(reins, "doc-3")[0]["outcome"]) == (19, "fault")


def test_a_slow_gate_is_judged_in_parallel(reins, standin):
    rules = "@quest.fail\ndef slow(case):\n    time.sleep(0.2)\n    Path(f'judge-{os.getpid()}').touch()\n"
    reins(*run_args(reins, 12, standin.spec(), quest=write_quest(reins, rules)))
    assert len(list(reins.cwd.glob("judge-*"))) > 2


def test_a_run_in_which_nothing_passes_stops_before_it_burns_the_rest(reins, standin):
    standin.reply = "I cannot help with that."
    status = reins.json(*run_args(reins, 100, standin.spec(concurrency=1)), exit=3)
    assert (status["stop"]["reason"], status["states"]["DONE"]) == ("nothing-passes", 10)
    assert reins.json("resume", exit=3)["states"]["DONE"] == 20
    assert reins.json("resume", "--keep-going")["states"]["DONE"] == 100


def test_fifty_done_in_a_row_stop_a_run_that_began_well(reins, standin):
    standin.reply = lambda call: answer(call) if standin.calls.total() < 6 else "No."
    states = reins.json(*run_args(reins, 100, standin.spec(concurrency=1)), exit=3)["states"]
    assert (states["PASS"], states["DONE"]) == (5, 50)


def test_set_up_and_tear_down_surround_the_run_and_cannot_spoil_stdout(reins, standin):
    rules = "@quest.lifespan\ndef around():\n    print('up')\n    yield\n    print('down')\n"
    result = reins(*run_args(reins, 2, standin.spec(), quest=write_quest(reins, rules)), "--json")
    assert result.stdout.startswith("{")
    assert "up\ndown\n" in result.stderr


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(403 if self.server.blocks(self.path) else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def site(reins):
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.socket.listen(socket.SOMAXCONN)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        page = f"Page('http://127.0.0.1:{server.server_port}/' + case.item['id'])"
        server.quest = write_quest(
            reins, f"@quest.fail(needs=lambda case: {page})\ndef listed(case):\n    pass\n"
        )
        yield server
        server.shutdown()


def test_unreachable_grounds_stop_the_run_without_locking_anything(reins, standin, site):
    site.blocks = lambda path: True
    status = reins.json(*run_args(reins, 200, standin.spec(concurrency=1), quest=site.quest), exit=3)
    assert (status["stop"]["reason"], status["remaining"]) == ("grounds", 200)
    site.blocks = lambda path: path == "/doc-0"
    states = reins.json("resume")["states"]
    assert (states["PASS"], states["REVIEW"], standin.calls.total()) == (199, 1, 200)


def test_an_unreachable_ground_locks_review_once_another_lookup_has_succeeded(reins, standin, site):
    site.blocks = lambda path: path == "/doc-0"
    standin.latency = 0.05
    reins(*run_args(reins, 10, standin.spec(concurrency=1), quest=site.quest))
    assert [(a.get("then"), a.get("state")) for a in attempts_of(reins, "doc-0")] == [
        ("wait", None),
        (None, "REVIEW"),
    ]


DOUBT = "quest.doubt('wrong-address', 'Is {{ answer.email }} wrong?')\n"


def panel(server, *models):
    return [word for model in models for word in ("--skeptic", server.spec(model, price_in=1e6, price_out=0))]


def test_skeptics_can_send_to_review_but_never_vote_on_their_own_answer(reins, standin):
    with StandIn(tokens=(1, 1)) as skeptics:
        own = ("--skeptic", standin.spec())
        skeptics.reply = lambda call: "Yes." if "dunmore3" in call.prompt else "<think>yes?</think>No."
        arguments = run_args(reins, 5, standin.spec(), quest=write_quest(reins, DOUBT))
        assert "two skeptics" in reins(*arguments, *own, *panel(skeptics, "a"), exit=2).stderr
        status = reins.json(*arguments, *own, *panel(skeptics, "a", "b"))
        assert skeptics.calls + standin.calls == {"good": 5, "a": 5, "b": 5}
    assert (status["states"]["PASS"], status["states"]["REVIEW"], status["cost"]) == (4, 1, 10)
    [ground] = attempts_of(reins, "doc-3")[0]["grounds"]
    assert (ground["value"], ground["cost"]) == ({"openai:a": True, "openai:b": True}, 2)
    reins("audit")


def test_while_a_skeptic_is_down_replies_are_kept_and_items_wait(reins, standin):
    with StandIn(reply="no", status=503, only="b") as skeptics:
        arguments = run_args(reins, 40, standin.spec(), quest=write_quest(reins, DOUBT))
        status = reins.json(*arguments, *panel(skeptics, "a", "b"), "--max-errors", 1, exit=3)
        assert (status["remaining"], "openai:b" in status["stop"]["message"]) == (40, True)
        daemon = reins.start("resume", "--max-errors", 5)
        waits = len(reins.records("wait"))
        eventually(lambda: len(reins.records("wait")) > waits)
        skeptics.status = 0
        finish(daemon)
    assert (reins.json("status")["states"]["PASS"], standin.calls.total()) == (40, 40)


def test_a_manual_submit_faces_the_skeptics_too(reins, standin):
    with StandIn(reply="yes") as skeptics:
        reins("scan", "--quest", write_quest(reins, DOUBT), run_args(reins, 2)[-1])
        reins("swap", "--backend", standin.spec(), *panel(skeptics, "a", "b"))
        assert (
            reins.json("submit", "--key", "doc-0", input='{"email": "sales@alder0.com"}')["state"] == "REVIEW"
        )
    assert (
        reins.json("submit", "--key", "doc-1", input='{"email": "sales@brindle1.com"}')["state"] == "REVIEW"
    )


def test_a_question_that_a_skeptic_always_fails_on_sets_its_item_aside(reins, standin):
    with StandIn(reply="no", status=500, only="b", marker="dunmore3") as skeptics:
        arguments = run_args(reins, 5, standin.spec(), quest=write_quest(reins, DOUBT))
        status = reins.json(*arguments, *panel(skeptics, "a", "b"), exit=4, timeout=20)
        assert (status["states"]["PASS"], status["stop"]["reason"]) == (4, "set-aside")
        assert "openai:b" in status["stop"]["message"]
        assert (skeptics.calls["a"], standin.calls.total()) == (5, 5)  # nothing was paid for twice


def test_votes_near_the_cost_cap_are_not_bought_twice(reins, standin):
    with StandIn(reply="no", tokens=(1, 1)) as skeptics:
        # A vote reserves $2.05 and costs $0.001, so the cap has room for one at a time.
        paid = [word for m in "ab" for word in ("--skeptic", skeptics.spec(m, price_in=0, price_out=1000))]
        arguments = run_args(reins, 3, standin.spec(), quest=write_quest(reins, DOUBT))
        result = reins(*arguments, *paid, "--max-cost", 2.1)
        assert skeptics.calls == {"a": 3, "b": 3}
    assert "Each question to the skeptics" in result.stderr
