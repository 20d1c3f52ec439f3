"""Which requests mark their prefix for the provider's cache, and what that saves."""

from contextlib import suppress

import pytest
from backend.asking import KEY, opened
from backend.test_vendor_types import assert_is, assert_is_model
from msgspec.structs import replace

from reins.backend.caching import ANTHROPIC, Caching
from reins.backend.chat import chat_body
from reins.backend.litellm_import import import_litellm
from reins.core.generation import Message, Request, Tool, ToolCall, ToolResult, chat
from reins_backends import openai

pytestmark = pytest.mark.filterwarnings("ignore:.*on TypedDict class")

LONG = "Follow the rule. " * 480  # 2,040 of the stand-in's tokens
CLAUDE = "anthropic/claude-sonnet-4-5"


def about(item, system=LONG, examples=()):
    return Request(chat(system, f"Item {item}", examples), 64, without=("temperature",))


@pytest.fixture
def official(standin, monkeypatch):
    monkeypatch.setattr(openai, "OFFICIAL", standin.url)
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(variable, KEY)
    return standin


class Cache:
    def __init__(self):
        self.now = 0.0
        self.caching = Caching(ANTHROPIC, 1024, lambda: self.now)

    def sending(self, request):
        return self.caching.sending(request, chat_body(request))

    def marks(self, request, after=1):
        self.now += after
        with self.sending(request) as body:
            return "cache_control" in str(body)


def test_a_prefix_is_marked_once_it_recurs_soon_enough_to_be_read():
    cache = Cache()
    waits = [1, 600, 600, 10, 290, 290, 600, 10]
    marked = [cache.marks(about(n), after) for n, after in enumerate(waits)]
    assert marked == [False, False, False, True, True, True, False, True]
    assert not cache.marks(about(0, LONG + "Coaching."))
    assert not any(cache.marks(about(n, "Short.")) for n in range(3))


def test_only_one_call_writes_a_prefix_and_another_does_if_that_one_fails():
    cache = Cache()
    cache.marks(about(0))
    with suppress(TimeoutError), cache.sending(about(1)) as writing:
        assert "cache_control" in str(writing) and not cache.marks(about(2))
        raise TimeoutError
    with cache.sending(about(3)) as writing:
        assert "cache_control" in str(writing) and not cache.marks(about(4))
    with cache.sending(about(5)):
        assert cache.marks(about(6))


@pytest.mark.parametrize("examples", [(), [("task", "reply")]])
@pytest.mark.parametrize("route", ["openai", "litellm:openai", "litellm:anthropic"])
@pytest.mark.slow
def test_a_long_prefix_is_written_once_and_then_read_at_the_cached_price(official, route, examples):
    from anthropic.types import Message
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
    from openai.types.chat import ChatCompletion
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    spec, kinds = {
        "openai": ("openai:gpt-6-luna", (CompletionCreateParamsNonStreaming, ChatCompletion)),
        "litellm:openai": (
            official.spec("openai/gpt-6-luna", "litellm"),
            (CompletionCreateParamsNonStreaming, ChatCompletion),
        ),
        "litellm:anthropic": (official.spec(CLAUDE, "litellm"), (MessageCreateParamsNonStreaming, Message)),
    }[route]
    bodies = []
    official.edit, official.tokens = bodies.append, (2100, 10)
    with opened(spec) as caller:
        plain, written, read = (caller.send(about(n, examples=examples)) for n in range(3))
        price = caller.backend.price()
    for call, body in zip(official.requests, bodies, strict=True):
        assert_is(kinds[0], call.body)
        assert_is_model(kinds[1], body)
        assert (call.body.get("prompt_cache_options") == {"mode": "explicit"}) is ("openai" in route)
    prefix = (len(LONG) + len("taskreply") * len(examples)) // 4
    assert [reply.tokens_in for reply in (plain, written, read)] == [2100] * 3
    assert plain.saved == 0 and written.cost <= price.most(2100, 10)
    assert written.saved == pytest.approx(-0.25 * price.of(prefix, 0))
    assert read.saved == pytest.approx(0.9 * price.of(prefix, 0))
    assert read.cost + read.saved == pytest.approx(plain.cost) == written.cost + written.saved


def test_an_agents_whole_conversation_is_marked(official):
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

    called = Message("assistant", (ToolCall("a", "shell", '{"command": "ls"}'),))
    step = (*about(0).messages, called, Message("tool", (ToolResult("a", "a.py"),)))
    with opened(official.spec(CLAUDE, "litellm")) as caller:
        caller.send(replace(about(0), messages=step, tools=(Tool.SHELL,)))
    body = official.requests[0].body
    assert_is(MessageCreateParamsNonStreaming, body)
    assert "cache_control" in str(body["messages"][-1]) and str(body).count("cache_control") == 1


@pytest.mark.parametrize("spec", ["openai:gpt-6-luna?cache=false", "openai:gpt-4o-mini"])
def test_nothing_is_marked_for_a_model_that_takes_no_marks_or_a_user_who_wants_none(official, spec):
    with opened(spec) as caller:
        for n in range(3):
            caller.send(about(n))
    assert not any("prompt_cache" in str(call.body) for call in official.requests)


def test_marks_that_a_server_turns_down_are_left_out(official):
    official.status, official.rejects = 400, "prompt_cache_options"
    official.message = "Unknown parameter: 'prompt_cache_options'."
    with opened("openai:gpt-6-luna") as caller:
        replies = [caller.send(about(n)) for n in range(3)]
    assert official.refused == 1 and "marks for its cache" in replies[0].notes[0]


@pytest.mark.slow
def test_a_dry_run_and_status_show_what_flex_and_the_cache_save(reins, standin):
    quest = f"from reins import Fact, Quest\nquest = Quest('q', system={LONG!r}, prompt='{{{{ text }}}}')\n"
    reins.write(
        "q.py", quest + "@quest.fail\ndef empty(case):\n    return None if case.answer else Fact('a', 1, 0)\n"
    )
    reins.write("items.csv", "text\n" + "".join(f"Item {n}\n" for n in range(20)))
    spec = standin.spec("openai/gpt-6-luna", "litellm", service_tier="flex", concurrency=1)
    command = ("run", "--quest", "q.py", "--input", "items.csv", "--backend", spec, "--max-cost", 1)
    [estimate] = reins.json(*command, "--dry-run")["estimates"]
    assert "50% off the standard rates, and about 2,0" in reins(*command, "--dry-run").stdout
    status = reins.json(*command)
    [tally] = status["backends"].values()
    rates = import_litellm().litellm.model_cost["gpt-6-luna"]
    standard = tally["tokens_in"] * rates["input_cost_per_token"]
    standard += tally["tokens_out"] * rates["output_cost_per_token"]
    assert status["cost"] + status["saved"] == pytest.approx(standard) and status["cost"] < standard / 8
    assert estimate["least_saved"] < status["saved"] < estimate["most_saved"]
    assert estimate["least_cost"] < status["cost"] < estimate["most_cost"]
    assert "cache prices saved $0.00" in reins("status").stdout
