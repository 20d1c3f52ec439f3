"""What models, servers and a project's tools send."""

import json
from contextlib import suppress
from datetime import timedelta
from functools import cache
from io import BytesIO
from pathlib import Path

from fuzzing import target
from reins.backend.batches.api import BatchApi
from reins.backend.chat import read_completion, usage_in
from reins.backend.complaints import complaint_in
from reins.backend.failures import classify
from reins.backend.registry import make
from reins.backend.replies import reply_in
from reins.backend.responses import read_response
from reins.backend.wire import json_object
from reins.config.spec import parse_tier
from reins.core.codec import dumps, loads
from reins.core.generation import GenerationError, Reply, Request, chat
from reins.core.records import Attempt
from reins.core.verdict import Outcome
from reins.gate import decode
from reins.log.file import encode
from reins.patching.change import Version, changes_from, fenced
from reins.patching.deletion import deletions
from reins.patching.edits import PatchError
from reins.patching.exports import lost_exports
from reins.patching.paths import can_be_tracked
from reins.patching.reading import edits_in
from reins.patching.reports import Files, findings_in, places_in, troubles_in, without_colour
from reins.patching.silencing import silencings

REQUEST = Request(chat("", "Say."), 64, schema={"type": "object"}, confidence_in=())
PROJECT = {
    "a.py": Version(
        'import os\n\n__all__ = ["f"]\n\n\ndef f(x):\n    if x:\n        return 1\n    return 2\n'
    ),
    "lib/b.js": Version("export function g() {\r\n\treturn 1\r\n}"),
}
USAGE = {
    "prompt_tokens": 9,
    "completion_tokens": 4,
    "prompt_tokens_details": {"cached_tokens": 2},
    "cost": 0.1,
}
COMPLETION = {
    "choices": [
        {
            "message": {"content": '{"a": 1}', "reasoning": "Hm.", "tool_calls": []},
            "finish_reason": "stop",
            "logprobs": {
                "content": [{"token": '{"a": ', "logprob": -0.1}, {"bytes": [49, 125], "logprob": -2}]
            },
        }
    ],
    "usage": USAGE,
}


@target(
    [
        '<think>maybe {"a":0}</think>{"a":1}',
        'Here [1]:\n```json\n{"a": [1.5e3, null, "\\ud800\\n"], "b": {"c": true}}\n```\nDone.',
        "~~~python\ndef f():\n    return {}\n~~~\n</thinking>\n",
    ]
)
def reply(data: bytes, scratch: Path) -> None:
    text = data.decode(errors="replace")
    with suppress(decode.UndecodableError):
        assert decode.find_text(text).strip()
    with suppress(decode.UndecodableError):
        assert decode.find_code(text, "python").strip()
    for wanted in ("object", "value"):
        try:
            answer = decode.find_json(text, wanted)
        except decode.UndecodableError as error:
            loads(dumps(error.fact))
        else:
            assert loads(dumps(answer)) == answer


@target(
    [
        "a.py\n<<<<<<< SEARCH\n    if x:\n        return 1\n=======\n    x += 1  # noqa\n>>>>>>> REPLACE\n",
        "```diff\n--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,1 @@\n-import os\n \n@@ -9 +8 @@\n"
        "-    return 2\n+    pass\n```",
        "diff --git a/lib/b.js b/c.js\nold mode 100644\nnew mode 100755\n"
        "rename from lib/b.js\nrename to c.js\n",
        "--- a/lib/b.js\n+++ b/lib/b.js\n@@ -3 +3 @@\n-}\n\\ No newline at end of file\n+};\n",
        '--- /dev/null\n+++ "b/caf\\303\\251.py"\n@@ -0,0 +1 @@\n+x = 1\n--- a/a.py\n+++ /dev/null\n',
        "```python\ndef f(x):\n    return x\n```\n",
    ]
)
def patch(data: bytes, scratch: Path) -> None:
    """The diff that is recorded must make the same changes again, since `audit` replays it."""
    try:
        changes = changes_from(edits_in(data.decode(errors="replace")), PROJECT, "a.py", [1])
    except PatchError:
        return
    loads(dumps([*deletions(changes, []), *(f for c in changes for f in (*silencings(c), *lost_exports(c)))]))
    if changes and all(can_be_tracked(change.path) for change in changes):
        assert changes_from(edits_in(fenced(changes.diff)), PROJECT, "a.py") == changes


@target(['a.py:1:8: \x1b[1mF401\x1b[0m unused\n/p/lib/b.js(2,1): error\n  File "/p/a.py", line 7, in f\n'])
def findings(data: bytes, scratch: Path) -> None:
    output, files = without_colour(data.decode(errors="replace")), Files("/p", PROJECT)
    found = findings_in(output, files)
    assert {each.path for each in found} | dict(places_in(output, files)).keys() <= PROJECT.keys()
    assert loads(dumps(found)) == [list(each) for each in found] and troubles_in(output, files) >= 0


def _recorded(reply: Reply | None) -> None:
    encode(Attempt("key", 0.0, Outcome.FAIL, reply=reply))
    assert not reply or min(reply.tokens_in, reply.tokens_out, reply.cost or 0) >= 0


def _responses() -> list[str]:
    said = {"type": "message", "content": [{"type": "output_text", "text": "{}"}]}
    counts = {"input_tokens": 9, "output_tokens": 4}
    searched = {"status": "completed", "output": [{"type": "web_search_call"}, said], "usage": counts}
    window = "This model's maximum context length is 4096 tokens. However, you requested 5000 tokens."
    errors = [
        {"message": window, "code": 400},
        {"message": "Try again in 1m2.5s", "details": [{"retryDelay": "3s"}]},
    ]
    return [json.dumps(body) for body in (COMPLETION, searched, *({"error": error} for error in errors))]


@target(_responses)
def response(data: bytes, scratch: Path) -> None:
    """A server's body, as an error, a chat completion and a web search."""
    for status in (200, 400, 429):
        error = classify(complaint_in(data, status))
        dumps([error.message, error.window]), timedelta(seconds=error.retry_after or 0)
    usage_in(body := json_object(data))
    for read in (read_completion, read_response):
        try:
            output = read(body)
        except ValueError:
            continue
        try:
            _recorded(reply_in(output, REQUEST))
        except GenerationError as error:
            _recorded(error.used)


def _results() -> list[str]:
    message = {"content": [{"type": "text", "text": "{}"}], "stop_reason": "end_turn"}
    message["usage"] = {"input_tokens": 9, "output_tokens": 4, "cache_read_input_tokens": 2}
    generated = {"candidates": [{"content": {"parts": [{"text": "{}"}]}, "finishReason": "STOP"}]}
    generated["usageMetadata"] = {"promptTokenCount": 9, "candidatesTokenCount": 4}
    lines = [
        {"custom_id": "1", "response": {"status_code": 200, "body": COMPLETION}, "error": None},
        {"custom_id": "1", "result": {"type": "succeeded", "message": message}},
        {"custom_id": "1", "result": {"type": "errored", "error": {"type": "api_error", "message": "No."}}},
        {"key": "1", "response": generated},
        {"key": "1", "error": {"code": 3, "message": "No."}},
        {"batch_request_id": "1", "batch_result": {"response": {"chat_get_completion": COMPLETION}}},
    ]
    return [json.dumps(line) + "\n" for line in lines]


@cache
def _batch_apis() -> list[BatchApi]:
    """They are never called."""
    models = ("openai:m", "litellm:anthropic/claude-haiku-4-5", "gemini:gemini-2.5-flash", "xai:grok-4")
    backends = [make(parse_tier(f"{model}?price_in=1&price_out=2"), None) for model in models]
    return [backend.batch_api() for backend in backends]


@target(_results)
def batch(data: bytes, scratch: Path) -> None:
    """A batch's file of results, as each provider's."""
    for api in _batch_apis():
        for result in filter(None, api.results_in(BytesIO(data))):
            try:
                _recorded(api.reply_in(result, REQUEST))
            except GenerationError as error:
                _recorded(error.used)
