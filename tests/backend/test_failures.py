import asyncio
import time
from datetime import datetime
from email.utils import formatdate

import pytest
from backend.asking import KEY, request

from reins.backend.base import Backend
from reins.backend.call import call
from reins.backend.failures import classify, until_quota_day_ends, wait_asked
from reins.backend.server import Response
from reins.core.config import Tier
from reins.core.generation import GenerationError, Reply


@pytest.mark.parametrize(
    ("status", "message", "failure"),
    [
        (400, "something new", "transient"),
        (408, "", "transient"),
        (500, "the safety service is down", "transient"),
        (502, "upstream: model server not found", "transient"),
        (529, "Overloaded", "transient"),
        (503, "server busy, please try again. maximum pending requests exceeded", "throttled"),
        (429, "You exceeded your current quota, please check your plan and billing details", "throttled"),
        (429, "You exceeded your current quota [insufficient_quota]", "fatal"),
        (429, "Request too large for this model on tokens per min", "item"),
        (400, "Your credit balance is too low", "fatal"),
        (402, "", "fatal"),
        (403, "Forbidden", "fatal"),
        (308, "", "fatal"),
        (403, "Your input was flagged", "item"),
        (413, "", "item"),
        (500, "the request exceeds the available context size", "item"),
        (None, "Not logged in", "fatal"),
        (None, "You've hit your limit", "throttled"),
        (None, "Prompt is too long", "item"),
    ],
)
def test_whose_fault(status, message, failure):
    assert classify(message, status).failure == failure


def test_a_wait_in_a_header_comes_before_one_in_prose():
    assert classify("Please try again in 1m30.5s.", 429).retry_after == 90.5
    assert classify("Please try again in 20ms.", 429).retry_after == 0.02
    assert classify("Please try again in 20ms.", 429, retry_after=3).retry_after == 3


def test_retry_after_is_seconds_or_a_date():
    assert wait_asked({"retry-after": "1.5"}) == 1.5
    assert wait_asked({"Retry-After": formatdate(time.time() + 600, usegmt=True)}) == pytest.approx(
        600, abs=60
    )
    assert wait_asked({"Retry-After": formatdate(0, usegmt=True)}) == 0
    assert [wait_asked({"Retry-After": odd}) for odd in ("", "-1", "nan", "inf", "soon")] == [None] * 5


@pytest.mark.parametrize(("now", "hours"), [("2030-01-15T05:00Z", 3), ("2030-07-15T05:00Z", 2)])
def test_the_quota_day_ends_at_midnight_in_california(now, hours):
    assert until_quota_day_ends(datetime.fromisoformat(now).timestamp()) == hours * 3600


def test_an_error_inside_a_200_goes_by_its_own_code():
    assert (
        Response(200, b'{"error": {"code": 429, "message": "upstream"}}', {}).error().failure == "throttled"
    )


def outcome(generate, key=KEY):
    class Scripted(Backend):
        async def generate(self, request):
            return generate()

        def secrets(self):
            return [key]

    try:
        return asyncio.run(call(Scripted(Tier("scripted")), request(), 30))
    except GenerationError as error:
        return error


def test_a_bug_in_a_backend_becomes_a_short_error_without_any_part_of_the_key():
    def broken():
        raise TimeoutError(f"{KEY} " * 1000)

    error = outcome(broken)
    assert error.failure == "transient" and error.message.startswith("TimeoutError: [key]")
    assert len(error.message) < 1100 and "planted" not in error.message


def test_a_placeholder_key_does_not_damage_replies():
    assert outcome(lambda: Reply("the box is EMPTY"), key="EMPTY").text == "the box is EMPTY"
