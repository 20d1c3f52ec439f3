"""Ollama against the stand-in. test_real_ollama.py has the real server."""

import socket

import pytest
from backend.asking import SCHEMA, ask, failure_of, opened

from reins.backend import server
from reins.backend.registry import backend_class
from reins.config.spec import parse_tier
from reins.core.generation import Failure


def windows(standin):
    return [sent.body["options"]["num_ctx"] for sent in standin.requests]


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":5000", "http://127.0.0.1:5000"),
        ("box", "http://box:11434"),
        (" box:1/ ", "http://box:1"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box/ollama", "https://box/ollama"),
        ("http://box:11434/v1", "http://box:11434"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert parse_tier("ollama:m").base_url == (url,)


def test_a_bare_name_picks_a_model_that_generates_and_says_which(standin):
    standin.models = ("nomic-embed-text", "qwen3:8b", "older")
    with opened(standin.spec("", "ollama")) as caller:
        assert caller.backend.model == "qwen3:8b"
        assert "Using qwen3:8b" in caller.notes[0]
    assert not standin.requests


@pytest.mark.parametrize(
    ("installed", "model", "fix"),
    [
        (("weak:1b",), "weak", "`ollama pull weak`, or use one that it has: weak:1b"),
        ((), "", "has no chat model. Run `ollama pull"),
        (("embedder",), "embedder", "does not generate text"),
    ],
)
def test_a_missing_model_is_explained(standin, installed, model, fix):
    standin.models = installed
    error = failure_of(standin.spec(model, "ollama"))
    assert error.failure is Failure.FATAL and fix in error.message


def test_a_missing_server_is_explained(standin):
    assert "is not Ollama" in failure_of(f"ollama?base_url={standin.url}/elsewhere").message
    standin.stop()
    error = failure_of(standin.spec("good", "ollama"))
    assert error.failure is Failure.TRANSIENT and "ollama serve" in error.message


def test_a_check_does_not_wait_for_ever(monkeypatch):
    monkeypatch.setattr(server, "CHECK_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        error = failure_of(f"ollama?base_url=127.0.0.1:{silent.getsockname()[1]}")
    assert error.failure is Failure.TRANSIENT and "did not answer" in error.message


def test_the_window_grows_in_steps_and_never_shrinks(standin):
    with opened(standin.spec("good", "ollama")) as caller:
        for size in (100, 2000, 32_000, 100):
            caller.ask("x" * size)
    ask(standin.spec("good", "ollama"))
    assert windows(standin) == [4096, 4096, 16384, 16384, 16384]
    assert all(sent.body["truncate"] is sent.body["shift"] is False for sent in standin.requests)


def test_an_old_server_that_cuts_the_prompt_is_asked_again_with_a_wider_window(standin):
    def read_up_to_the_window(call):
        read = min(8000, call.body["options"]["num_ctx"])
        standin.tokens = (read, 5)
        return f"read {read}"

    standin.reply = read_up_to_the_window
    assert ask(standin.spec("good", "ollama")).text == "read 8000"
    standin.window = 4096
    assert failure_of(standin.spec("strong", "ollama")).failure is Failure.ITEM
    assert windows(standin) == [4096, 8192, 4096]


def test_a_hopeless_item_does_not_widen_the_window_for_the_rest(standin):
    with opened(standin.spec("good", "ollama")) as caller:
        assert "max_ctx" in caller.fail("x" * 1_000_000).message
        caller.ask()
    assert windows(standin) == [4096]


def test_options_go_where_ollama_reads_them(standin):
    ask(standin.spec("good", "ollama", think="false", keep_alive="1h", num_ctx=2048))
    body = standin.requests[0].body
    assert (body["think"], body["keep_alive"], body["options"]["num_ctx"]) == (False, "1h", 2048)


def test_it_starts_narrow_and_keeps_one_model_loaded():
    ollama = backend_class("ollama")
    assert (ollama.first_concurrency, ollama.one_model_at_a_time) == (1, True)


def test_a_window_that_the_server_has_no_memory_for_stops_only_the_long_item(standin):
    def run_out_of_memory_above_8192(call):
        standin.status = 500 if call.body["options"]["num_ctx"] > 8192 else 0

    standin.message = "model requires more system memory (9 GiB) than is available (8 GiB)"
    standin.on_request = run_out_of_memory_above_8192
    with opened(standin.spec("good", "ollama")) as caller:
        assert caller.fail("x" * 60_000).failure is Failure.ITEM
        assert "kim@acme.com" in caller.ask().text
    assert windows(standin) == [32768, 16384, 8192, 8192]


def test_no_reasoning_effort_is_said_as_ollama_says_it(standin):
    ask(standin.spec("good", "ollama", reasoning_effort="none"))
    assert standin.requests[0].body["think"] is False


def test_a_schema_that_ollama_cannot_compile_is_left_out(standin):
    standin.status, standin.rejects, standin.message = 500, "format", "invalid JSON schema in format"
    assert "schema" in ask(standin.spec("good", "ollama"), schema=SCHEMA).notes[0]


@pytest.mark.parametrize(("options", "sent"), [({}, 1), ({"repeat_penalty": 1.2}, 1.2)])
def test_words_from_the_prompt_are_not_penalised_unless_the_user_says_so(standin, options, sent):
    ask(standin.spec("good", "ollama", **options))
    assert standin.requests[-1].body["options"]["repeat_penalty"] == sent
