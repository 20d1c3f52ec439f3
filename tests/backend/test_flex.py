"""service_tier=flex: what is sent, what it costs, and how its refusals are read."""

import pytest
from backend.asking import KEY, failure_of, opened
from backend.test_vendor_types import assert_is, assert_is_model

from reins.config.spec import parse_tier
from reins.core.generation import Failure
from reins.errors import ReinsError
from reins_backends import openai

pytestmark = pytest.mark.filterwarnings("ignore:.*on TypedDict class")

ROUTES = [
    ("gpt-6-luna", "openai"),
    ("openai/gpt-6-luna", "litellm"),
    ("gemini-flash-latest", "gemini"),
    ("gemini/gemini-flash-latest", "litellm"),
]


@pytest.fixture(autouse=True)
def official(no_keys_or_servers_of_this_machine, standin, monkeypatch):
    monkeypatch.setattr(openai, "OFFICIAL", standin.url)
    for variable in ("OPENAI_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(variable, KEY)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.slow
def test_a_flex_call_costs_half_and_is_given_a_quarter_of_an_hour(standin, route):
    bodies = []
    standin.edit = bodies.append
    with opened(standin.spec(*route, service_tier="flex")) as caller:
        flex, deadline = caller.ask(), caller.backend.deadline
    with opened(standin.spec(*route)) as caller:
        standard = caller.ask()
    assert flex.cost == pytest.approx(standard.cost / 2) == flex.saved and not standard.saved
    assert (deadline, caller.backend.deadline) == (900, 300)
    if "gemini" in route[0]:
        from google.genai import types

        assert types.ServiceTier(standin.requests[0].body["serviceTier"]) is types.ServiceTier.FLEX
        assert types.GenerateContentResponse.model_validate(bodies[0]).usage_metadata.service_tier == "flex"
    else:
        from openai.types.chat import ChatCompletion
        from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

        assert_is(CompletionCreateParamsNonStreaming, standin.requests[0].body)
        assert_is_model(ChatCompletion, bodies[0])


@pytest.mark.parametrize("route", ROUTES)
def test_a_call_that_was_served_at_the_standard_rates_counts_at_them_and_within_its_bound(standin, route):
    def standard(body):
        body.get("usageMetadata", {})["serviceTier"] = "standard"
        body.update({"service_tier": "default"} if "choices" in body else {})

    standin.edit, standin.tokens = standard, (1000, 100)
    with opened(standin.spec(*route, service_tier="flex")) as caller:
        reply, price = caller.ask(), caller.backend.price()
    assert reply.cost == pytest.approx(2 * price.of(1000, 100)) and not reply.saved
    assert reply.cost <= price.most(1000, 100) * (1 + 1e-9)


@pytest.mark.parametrize("route", ROUTES[::2])
@pytest.mark.parametrize(
    ("status", "message", "failure"),
    [
        (429, "Resource Unavailable", Failure.NO_CAPACITY),
        (503, "The service is currently unavailable.", Failure.NO_CAPACITY),
        (429, "Rate limit reached for requests", Failure.THROTTLED),
        (429, "insufficient_quota", Failure.FATAL),
        (400, "Invalid service_tier argument", Failure.FATAL),
    ],
)
def test_refusals(standin, route, status, message, failure):
    standin.status, standin.message = status, message
    error = failure_of(standin.spec(*route, service_tier="flex"))
    assert (error.failure, error.charged, len(standin.requests)) == (failure, False, 1)


def test_a_model_with_no_flex_price_is_pointed_out():
    with opened("openai:gpt-4o-mini?service_tier=flex") as caller:
        assert "No flex price" in caller.notes[0]


@pytest.mark.parametrize("spec", ["xai", "ollama:m", "claude", "litellm:anthropic/claude-sonnet-4-5"])
def test_a_backend_with_no_flex_tier_is_refused(spec):
    with pytest.raises(ReinsError, match="has no flex tier"):
        parse_tier(f"{spec}?service_tier=flex")
