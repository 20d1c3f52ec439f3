"""Pictures on the wire. tests/test_pictures.py has them in whole runs."""

import pytest
from backend.asking import opened
from backend.picturing import picture, showing
from backend.rigs import MODELS, server_rig
from backend.test_vendor_types import assert_is

from reins.backend.call import price_of
from reins.calling.budget import worst_case
from reins.core.generation import Failure, GenerationError

pytestmark = pytest.mark.filterwarnings("ignore:.*on TypedDict class")

PAGES = picture("Page 1", "PNG"), picture("Page 2")


@pytest.fixture(params=MODELS)
def rig(request, tmp_path, monkeypatch):
    with server_rig(request.param, tmp_path, monkeypatch) as rig:
        yield rig


def refusal(tier):
    with opened(tier) as caller, pytest.raises(GenerationError) as raised:
        caller.send(showing(*PAGES))
    return raised.value


def test_pictures_arrive_in_order_and_in_the_vendors_own_shape(rig):
    with opened(rig.tier()) as caller:
        caller.send(showing(*PAGES))
    [call] = rig.server.requests
    assert (call.pictures, call.prompt) == ([page.data for page in PAGES], "What is the total?")
    if call.shape == "openai":
        from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

        assert_is(CompletionCreateParamsNonStreaming, call.body)
    elif call.shape == "anthropic":
        from anthropic.types import MessageParam

        assert_is(list[MessageParam], call.body["messages"])
    elif call.shape == "gemini":
        from google.genai import types

        parts = types.Content.model_validate(call.body["contents"][0]).parts
        assert [part.inline_data.mime_type for part in parts[:2]] == ["image/png", "image/jpeg"]


def test_too_many_pictures_are_a_refusal_of_the_item(standin):
    standin.status, standin.message = 400, "At most 1 image(s) may be provided in one request."
    assert refusal(standin.spec()).failure is Failure.ITEM
    assert all(len(call.pictures) == 2 for call in standin.requests)


@pytest.mark.parametrize("message", ["llama3.2-vision: the runner stopped", "http://vision.lan/v1 is down"])
def test_an_outage_that_names_a_vision_model_or_server_is_no_refusal(standin, message):
    standin.status, standin.message = 500, message
    assert refusal(standin.spec("llama3.2-vision:11b")).failure is Failure.TRANSIENT


@pytest.mark.parametrize(
    ("model", "backend", "options"),
    [
        ("blind", "ollama", {}),
        ("blind", "ollama", {"pictures": "true"}),
        ("good", "openai", {"pictures": "false"}),
    ],
)
def test_a_model_that_is_known_not_to_see_is_sent_nothing(standin, model, backend, options):
    standin.models = (model,)
    assert refusal(standin.spec(model, backend, **options)).failure is Failure.ITEM and not standin.requests


def test_ollamas_window_has_room_for_the_pictures(standin):
    standin.models = ("sees-pages",)
    pages = [picture(size=(1108, 1568))] * 3
    with opened(standin.spec("sees-pages", "ollama")) as caller:
        caller.send(showing(*pages))
    assert standin.requests[0].body["options"]["num_ctx"] == 8192


@pytest.mark.parametrize(
    ("model", "size", "billed"),
    [
        ("gpt-4o-mini", (1108, 1568), 2833 + 6 * 5667),  # six tiles
        ("gpt-4o-mini", (64, 64), 2833 + 5667),
        ("pixtral-large", (1568, 1568), 98 * 99),  # squares of 16 pixels, and a token to end each row
    ],
)
def test_a_cap_reserves_what_the_dearest_ways_of_counting_a_picture_give(standin, model, size, billed):
    with opened(standin.spec(model, price_in=1, price_out=0)) as caller:
        reserved = worst_case(showing(picture(size=size)), price_of(caller.backend))
    assert billed <= reserved * 1e6 < 10 * billed
