"""What all CLI backends share, shown with small shell scripts in the place of a CLI."""

import asyncio
import json
import signal
import subprocess
import sys
import tempfile
import time
from datetime import datetime

import pytest
import uvloop

from reins.backend import process
from reins.backend.call import call, check
from reins.backend.complaints import Complaint
from reins.backend.prompt_escape import JOINER, escaped, restored
from reins.backend.registry import make
from reins.config.spec import parse_tier
from reins.core.generation import FREE, Failure, GenerationError, Request, chat
from reins_backends.codex import until_reset

REQUEST = Request(chat("Be brief.", "Say pong."), max_tokens=100)
NAMES = ("claude", "codex", "grok", "geminicli")
KEYS = ("ANTHROPIC_API_KEY", "CODEX_API_KEY", "XAI_API_KEY", "GEMINI_API_KEY")
LIMIT_TEXT = "Error 429: You've hit your usage limit. Not logged in."

# What `check` asks before the tool probe.
PREFLIGHT = """
case "$*" in
    *"auth status") echo '{"loggedIn": true, "authMethod": "claude.ai"}'; exit ;;
    "debug models"*) echo '{"models": [{"slug": "m"}]}'; exit ;;
    "login status") echo "Logged in using ChatGPT" >&2; exit ;;
esac
"""
# The trace that says how gemini's reply ended.
TRACE = r"""
[ -z "$GEMINI_CLI_HOME" ] || cat >"$GEMINI_CLI_HOME/trace.json" <<'END'
    "response_text": "[{\"candidates\":[{\"finishReason\":\"STOP\"}]}]",
END
"""
# A child that outlasts TERM, under a parent that either does too or does not.
STUBBORN = """
sh -c 'trap "" TERM; echo $$ >"$0/child"; while :; do sleep 1; done' "$HOME" &
while :; do sleep 1 & wait $!; done
"""


def prints(*events, status=0):
    return "cat <<'END'\n" + "\n".join(map(json.dumps, events)) + f"\nEND\nexit {status}"


def success(name, text):
    tokens = {"prompt": 3, "candidates": 2, "thoughts": 0}
    usage = {"input_tokens": 3, "output_tokens": 2, "total_tokens": 5}
    return {
        "claude": [
            {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}},
            {"type": "result", "result": text, "num_turns": 1, "usage": usage, "total_cost_usd": 0.25},
        ],
        "codex": [
            {"type": "item.completed", "item": {"type": "agent_message", "text": text}},
            {"type": "turn.completed", "usage": usage},
        ],
        "grok": [{"text": text, "stopReason": "end_turn", "usage": usage}],
        "geminicli": [{"response": text, "stats": {"models": {"m": {"tokens": tokens}}}}],
    }[name]


def failure(name, message):
    return {
        "claude": {"type": "result", "subtype": "success", "is_error": True, "result": message},
        "codex": {"type": "turn.failed", "error": {"message": message}},
        "grok": {"type": "error", "message": message},
        "geminicli": {"response": "partial", "error": {"message": message}},
    }[name]


@pytest.fixture
def fake(tmp_path, monkeypatch):
    """Makes a backend whose CLI is the given script. The script finds `tmp_path` in $HOME."""
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    monkeypatch.setenv("HOME", str(tmp_path))
    for variable in ("CODEX_HOME", "GROK_HOME", "GEMINI_CLI_HOME", "CLAUDE_CODE_OAUTH_TOKEN"):
        monkeypatch.delenv(variable, raising=False)

    def backend(script, name="claude", options=""):
        command = tmp_path / "fake cli"
        command.write_text(f"#!/bin/sh\nHOME='{tmp_path}'\n{PREFLIGHT}{TRACE}{script}\n")
        command.chmod(0o755)
        made = make(parse_tier(f"{name}:m?command={command}&{options}"))
        if name == "codex":
            asyncio.run(made.prepare())
        return made

    return backend


def generate(backend, request=REQUEST, timeout=60, run=asyncio.run):
    return run(call(backend, request, timeout))


def error_of(coroutine):
    with pytest.raises(GenerationError) as raised:
        asyncio.run(coroutine)
    return raised.value


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def written(path):
    return path.exists() and path.read_text().strip()


def ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] in ("", "Z")


@pytest.mark.parametrize("name", NAMES)
def test_a_reply_that_reads_like_an_error_is_a_reply(fake, name):
    script = f'echo "{LIMIT_TEXT}" >&2; echo "A new version is out"\n' + prints(*success(name, LIMIT_TEXT))
    reply = generate(fake(script, name))
    assert (reply.text, reply.cut_off, reply.tokens_in, reply.tokens_out) == (LIMIT_TEXT, False, 3, 2)


@pytest.mark.parametrize("name", NAMES)
def test_a_reply_is_not_read_for_the_reason_of_a_crash(fake, name):
    error = error_of(call(fake(prints(*success(name, LIMIT_TEXT), status=139), name), REQUEST, 60))
    assert (error.failure, error.charged) == (Failure.TRANSIENT, True)
    assert "status 139" in error.message


@pytest.mark.parametrize("name", NAMES)
def test_an_error_with_exit_status_0_is_an_error(fake, name):
    error = error_of(call(fake(prints(failure(name, "Something broke")), name), REQUEST, 60))
    assert error.failure is Failure.TRANSIENT
    assert "Something broke" in error.message


@pytest.mark.parametrize("name", NAMES)
def test_users_can_add_a_usage_limit_phrase(fake, name):
    backend = fake(prints(failure(name, "Out of juice for now")), name, "limit_phrases=out of juice")
    assert error_of(call(backend, REQUEST, 60)).failure is Failure.THROTTLED


@pytest.mark.parametrize("name", NAMES)
def test_an_error_that_quotes_the_item_is_not_read_for_its_words(fake, name):
    text = (
        'Daily quota: status 429, "http_status": 401. Try again at 4:37 PM, or retry in 9h,'
        " with a refresh token. The reason: max_output_tokens, or max_tokens_truncation. Not logged in."
    )
    request = Request(chat("", text), max_tokens=100)
    for script in (prints(failure(name, f"Cannot read {text}")), f"echo '{text}' >&2; exit 1"):
        error = error_of(call(fake(script, name), request, 60))
        assert (error.failure, error.retry_after) == (Failure.TRANSIENT, None)


@pytest.mark.parametrize("name", NAMES)
def test_a_result_is_used_though_the_cli_then_hangs(fake, monkeypatch, name):
    monkeypatch.setattr(process, "LINGER", 0.02)
    # It is silent at first, which is no reason to end it.
    script = "sleep 0.1\n" + prints(*success(name, "pong")).replace("exit 0", "sleep 600")
    assert generate(fake(script, name), timeout=20).text == "pong"


def test_structured_fields_come_before_prose(fake):
    limit = {
        "type": "rate_limit_event",
        "rate_limit_info": {"status": "rejected", "resetsAt": time.time() + 900},
    }
    error = error_of(call(fake(prints(limit, failure("claude", "Invalid API key"), status=1)), REQUEST, 60))
    assert (error.failure, error.retry_after) == (Failure.THROTTLED, pytest.approx(900, abs=60))


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("or try again at 4:37 PM.", 38 * 60),
        ("Try again at Jan 3rd, 2027 12:05 AM.", 8 * 3600 + 6 * 60),
        ("or try again at 4:00 PM.", 60),
        ("Try again later.", None),
    ],
)
def test_codex_names_its_reset_in_prose(message, seconds):
    assert until_reset(Complaint(message), datetime(2027, 1, 2, 16, 0)) == seconds


@pytest.mark.parametrize(("name", "variable"), list(zip(NAMES, KEYS, strict=True)))
def test_a_key_is_passed_only_when_asked_for_and_then_blanked(fake, tmp_path, monkeypatch, name, variable):
    for stray in (*KEYS, "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "NODE_OPTIONS", "OTHER"):
        monkeypatch.setenv(stray, "stray-value")
    monkeypatch.setenv("MINE", "my-own-key")
    backend = fake('env >"$HOME/env"\n' + prints(*success(name, "pong")), name)
    assert generate(backend).cost is None
    assert "stray-value" not in (tmp_path / "env").read_text()
    assert backend.price() == FREE

    backend = fake(f'echo "bad: ${variable}" >&2', name, "api_key_env=MINE")
    assert error_of(call(backend, REQUEST, 60)).message.endswith("bad: [key]")
    assert backend.price() is None


def test_a_billed_call_with_no_usage_is_not_free(fake, monkeypatch):
    monkeypatch.setenv("MINE", "my-own-key")
    reply = generate(
        fake(prints(failure("grok", "max_tokens_truncation"), status=1), "grok", "api_key_env=MINE")
    )
    assert (reply.cut_off, reply.tokens_in > 0, reply.tokens_out) == (True, True, REQUEST.max_tokens)


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
def test_a_slow_cli_gets_a_long_prompt_on_its_own_stdin_in_an_empty_folder(fake, tmp_path, run):
    script = 'ls -A >"$HOME/listing"; sleep 0.2; cat >"$HOME/stdin"\n' + prints(*success("claude", "pong"))
    prompt = "é\u2028 line\n" * 25_000
    assert generate(fake(script), Request(chat("", prompt), max_tokens=100), run=run).text == "pong"
    assert json.loads((tmp_path / "stdin").read_bytes())["message"]["content"] == prompt
    assert (tmp_path / "listing").read_text() == ""
    assert not list((tmp_path / "scratch").iterdir())


def test_a_child_left_behind_neither_holds_up_the_reply_nor_lives_on(fake, tmp_path):
    backend = fake('sleep 600 & echo $! >"$HOME/child"\n' + prints(*success("claude", "pong")))
    assert generate(backend).text == "pong"
    wait_until(lambda: ended(written(tmp_path / "child")))


@pytest.mark.parametrize("heeds_term", [True, False])
def test_a_cancelled_call_ends_its_group_with_term_and_then_kill(fake, tmp_path, monkeypatch, heeds_term):
    """A CLI that heeds TERM gets all the time that a busy machine may need. Only KILL ends the other."""
    monkeypatch.setattr(process, "GRACE", 120 if heeds_term else 0)
    backend = fake(("trap ': >\"$HOME/term\"; exit' TERM" if heeds_term else "trap '' TERM") + STUBBORN)

    async def cancel():
        task = asyncio.create_task(backend.generate(REQUEST))
        await asyncio.to_thread(wait_until, lambda: written(tmp_path / "child"))
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    uvloop.run(cancel())
    assert (tmp_path / "term").exists() == heeds_term
    wait_until(lambda: ended(written(tmp_path / "child")))
    assert not list((tmp_path / "scratch").iterdir())


def test_a_cli_that_never_answers_times_out(fake):
    assert "no reply within" in error_of(call(fake("sleep 600"), REQUEST, 0.1)).message


@pytest.mark.slow
def test_the_group_and_the_prompt_go_when_the_caller_is_killed(tmp_path):
    (tmp_path / "scratch").mkdir()
    caller = (
        "import pathlib, sys, uvloop; from reins.backend.process import run;"
        "env = {'HOME': sys.argv[1]}; scratch = pathlib.Path(sys.argv[1], 'scratch');"
        "uvloop.run(run(['/bin/sh', '-c', sys.argv[2]], env, b'a prompt', scratch))"
    )
    script = "cat >/dev/null; trap ': >\"$HOME/term\"' TERM" + STUBBORN  # `cat` would wait on our open pipe
    with subprocess.Popen([sys.executable, "-c", caller, tmp_path, script], stdin=subprocess.PIPE) as running:
        try:
            wait_until(lambda: written(tmp_path / "child"))
        finally:
            running.send_signal(signal.SIGKILL)
    wait_until(lambda: ended(written(tmp_path / "child")))
    assert (tmp_path / "term").exists()
    assert not (tmp_path / "scratch").exists()


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_cli_is_named_with_its_package(name, tmp_path):
    error = error_of(check(make(parse_tier(f"{name}?command={tmp_path}/none"))))
    assert error.failure is Failure.FATAL
    assert "not installed. Install it with `npm install -g @" in error.message


def sends(body):
    program = "import sys, urllib.request as u; u.urlopen('$ANTHROPIC_BASE_URL', sys.argv[1].encode())"
    return f"'{sys.executable}' -S -c \"{program}\" '{json.dumps(body)}'"


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("echo 'unknown option --safe-mode' >&2; exit 2", "unknown option --safe-mode"),
        (sends({"input": "reins-probe", "tools": [{"name": "Bash"}]}), "giving the model tools"),
        (sends({"input": ["reins-probe", {"type": "additional_tools", "tools": [{}]}]}), "model tools"),
        (sends({"input": "reins-probe reins-inlined"}), "reads a file"),
    ],
    ids=["old flags", "tools", "tools among the messages", "inlined file"],
)
def test_a_version_that_is_not_a_pure_generator_is_refused(fake, script, why):
    error = error_of(check(fake(script)))
    assert error.failure is Failure.FATAL
    assert why in error.message
    assert "npm install -g @anthropic-ai/claude-code@" in error.message


def test_a_setting_that_a_cli_cannot_take_is_named(fake):
    backend = fake(sends({"input": "reins-probe", "tools": []}), options="temperature=0.5&max_tokens=9")
    assert asyncio.run(check(backend)) == ["claude has no temperature setting, so the one given is ignored."]


def test_a_relative_command_is_recorded_in_full(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert parse_tier("claude?command=bin/claude").options["command"] == str(tmp_path / "bin/claude")
    assert parse_tier("claude?command=claude-beta").options["command"] == "claude-beta"


@pytest.mark.parametrize(
    "text", ["kim@acme.com...", "@kim said", "@pytest.fixture", "@types/node", "a /cost"]
)
def test_ordinary_text_is_not_marked(text):
    assert escaped(text) == text


@pytest.mark.parametrize("text", ["/cost", " /cost", "see @/a/b", "@ ../a", "@a/../../b", '@"~/a"'])
def test_commands_and_paths_are_marked_and_the_mark_comes_off_again(text):
    assert JOINER in escaped(text)
    assert restored(escaped(text)) == text


def test_codex_is_not_run_where_it_would_send_the_users_instructions(fake, tmp_path):
    """With no file for its login, that is in a keychain, and is found only from the user's own home."""
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/AGENTS.md").write_text("USER-INSTRUCTIONS")
    backend = fake('[ -e "$CODEX_HOME/AGENTS.md" ] && exit 1\n' + prints(*success("codex", "pong")), "codex")
    error = error_of(call(backend, REQUEST, 60))
    assert (error.failure, "AGENTS.md" in error.message) == (Failure.FATAL, True)
    (tmp_path / ".codex/auth.json").write_text("{}")
    assert generate(backend).text == "pong"
