import json
from pathlib import Path

import pytest
from night import assert_each_locked_once, attempts_of, run_args, seed, turns_by_backend, write_quest
from simulated import says, words_quest

from reins.core.records import Prefix
from reins.quest.template import Template

GOLDEN = Path(__file__).with_name("retry_prompt.golden.txt")


def test_a_weak_then_strong_ladder_passes_everything(reins, standin):
    """With eight calls in flight, no order of the replies can make feedback look useless to the plan."""
    arguments = run_args(reins, 1000, standin.spec("weak"), standin.spec("strong"))
    status = reins.json(*arguments, "--agree", "off", "--concurrency", 8, "--no-examples")
    assert status["states"] == {"TODO": 0, "PASS": 1000, "REVIEW": 0, "DONE": 0, "SKIPPED": 0, "BLOCKED": 0}
    assert turns_by_backend(reins) == {"openai:weak": 1400, "openai:strong": 100}
    assert status["backends"]["openai:weak"]["causes"] == {
        "source-lacks-email": {"fired": 500, "retried": 400, "repaired": 300}
    }
    assert len(reins.records("prefix")) == 2  # with and without the coaching
    assert_each_locked_once(reins, 1000)


def test_each_opening_is_stored_once(night):
    night.quest = words_quest(proven=True)
    night.scan(200).run("weak?concurrency=4")
    openings = {asked.request.messages[:-1] for asked in night.asked}
    assert any(asked.has_examples for asked in night.asked)
    assert len(night.records(Prefix)) == len(openings)


def test_the_middle_of_three_tiers_is_used(night):
    night.scan(10).run("weak", "middle", "strong", agree=0)
    assert night.calls == {"weak": 14, "middle": 1}


def test_a_root_cause_marked_escalate_climbs_after_one_fail(night):
    night.scan(10).run("weak", "strong", agree=0, escalate=("not-in-text",))
    assert night.calls == {"weak": 10, "strong": 4}


def test_done_never_reads_as_success(reins, standin):
    result = reins(*run_args(reins, 10, standin.spec("weak")))
    assert "gave up" in result.stdout
    assert "reins retry" in result.stdout
    [row] = [row for row in reins.lines("results.jsonl") if row["state"] == "DONE"]
    assert (row["answer"], row["last_answer"], row["tries"]) == (None, {"email": "guess@brindle9.com"}, 3)


def test_no_request_is_sent_twice_and_prompts_stay_bounded(night):
    night.script = lambda asked: says("guess")
    night.scan(1).run("good", max_tries=8)
    assert len({repr(asked.request) for asked in night.asked}) == 8
    assert len({len(asked.request.prompt) for asked in night.asked}) == 2


@pytest.mark.parametrize("template", ["{{ text }}", "{{ text | replace('.', '!') }}"])
def test_a_document_is_stored_once_however_many_attempts_send_it(night, template):
    night.quest.prompt, night.script = Template(template), lambda asked: says("guess")
    night.scan(1, "Item {0}. " + "Long. " * 30_000).run("good", max_tries=4)
    stored = sum(path.stat().st_size for path in [night.folder / "log.jsonl", *night.folder.glob("blobs/*")])
    assert (
        stored < (1.05 if template == "{{ text }}" else 2.05) * 180_000
    )  # a text that was changed is another
    story = night.log.story(night.log.progress("doc-0"))
    sent = [[message.text for message in story.sent(attempt)] for attempt in story.attempts]
    assert sent == [[message.text for message in asked.request.messages] for asked in night.asked]


@pytest.mark.slow
def test_next_and_the_daemon_compose_the_same_bytes_after_an_error_and_a_restart(reins, standin):
    quest = write_quest(reins, "")
    reins("scan", "--quest", quest, reins.write("one.txt", "Write to kim@acme.com."), "--format", "text")
    first = reins.json("next")
    standin.reply = '{"email": "lee@acme.com"}'
    reins("resume", "--backend", standin.spec(), "--max-turns", 1, exit=4)
    second = reins.json("next")
    standin.status = 401
    reins("resume", "--max-turns", 9, exit=3)
    assert reins.json("next") == second
    standin.status, standin.reply = 0, None
    reins("resume", fresh=True)  # which has a hash seed of its own

    sent = [(call.system, call.prompt) for call in standin.requests if call.prompt != "Say OK."]
    assert sent == [(task["system"], task["prompt"]) for task in (first, *[second] * (len(sent) - 1))]
    assert f"{second['system']}\n=====\n{second['prompt']}\n" == GOLDEN.read_text()


def test_submit_prints_the_bytes_that_the_model_gets(reins):
    reins("scan", "--quest", "emails", seed(reins, 1))
    feedback = reins("submit", "--key", "doc-0", input='{"email": "lee@acme.com"}', exit=1).stdout
    assert feedback.startswith("FAIL. root cause = source-lacks-email\n  Fact: where=email expected=")
    assert feedback.rstrip("\n") in reins.json("next")["prompt"]
    reins("submit", "--key", "doc-0", input='{"email": "sales@alder0.com"}')
    assert "locked PASS" in reins("submit", "--key", "doc-0", input="{}", exit=2).stderr


def test_screened_items_cost_no_call(reins, standin):
    rules = """
@quest.skip
def first(item):
    return Fact("id", "another", item["id"]) if item["id"] == "doc-0" else None

@quest.block
def second(item):
    return Fact("id", "another", item["id"]) if item["id"] == "doc-1" else None
"""
    states = reins.json(*run_args(reins, 3, standin.spec(), quest=write_quest(reins, rules)))["states"]
    assert (states["SKIPPED"], states["BLOCKED"], states["PASS"], standin.calls.total()) == (1, 1, 1, 1)


def test_odd_text_and_numbers_survive_the_log_the_next_prompt_and_the_terminal(reins, standin):
    big, odd = 10**30 + 1, "\ud800 \x1b[2J \u2028."
    quest = reins.write(
        "quest.py",
        "from reins import Quest\n"
        "quest = Quest('odd', prompt='{{ text }} {{ n }}', answer={'type': 'object', 'required': ['n']})",
    )
    items = reins.write("odd.jsonl", json.dumps({"id": odd, "text": odd, "n": big}) + "\n")
    standin.reply = lambda call: (
        json.dumps({"n": big, "text": odd}) if "expected=" in call.prompt else odd + "!"
    )
    reins("run", "--quest", quest, "--input", items, "--backend", standin.spec())
    assert reins.lines("results.jsonl")[0]["answer"] == {"n": big, "text": odd}
    retry = "".join(attempts_of(reins, odd)[1]["request"]["messages"][0]["parts"])
    assert f"{odd} {big}" in retry
    assert odd + "!" in retry
    assert "\x1b" not in reins("export").stdout


def test_retry_starts_afresh_and_exports_one_table(reins, standin):
    reins(*run_args(reins, 10, standin.spec("weak")))
    old = (reins.cwd / ".reins/emails/log.jsonl").read_bytes()
    reins("retry", "--backend", standin.spec("strong"))
    assert standin.calls["strong"] == 1
    assert "guess@brindle9.com" not in standin.requests[-1].prompt
    assert (reins.cwd / ".reins/emails/log.jsonl").read_bytes() == old
    rows = [json.loads(line) for line in reins("export", "--dir", ".reins/emails-retry").stdout.splitlines()]
    assert [(row["key"], row["state"]) for row in rows] == [(f"doc-{n}", "PASS") for n in range(10)]
