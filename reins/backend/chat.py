"""OpenAI's chat completion, which most servers speak: the request, and reading what comes back."""

from copy import deepcopy
from functools import lru_cache
from secrets import token_hex
from typing import Any

import orjson
from msgspec import Struct, convert

from reins.backend.confidence import tokens_in
from reins.backend.replies import ENDS, End, Output, Usage
from reins.backend.schemas import strict_form
from reins.backend.wire import json_object
from reins.core.codec import dumps
from reins.core.generation import Message, Request, Thinking, Tool, ToolCall, ToolResult

Body = dict[str, Any]

TICKS = 1e10  # to the dollar, in xAI's bill
# What providers want back, unchanged, with a message that calls a tool, and with each call.
_THINKING = ("reasoning_content", "reasoning_details", "thinking_blocks")
_SIGNATURES = ("extra_content", "provider_specific_fields")


def chat_messages(request: Request) -> list[Body]:
    if Tool.SHELL in request.tools:
        return [sent for message in request.messages for sent in _with_calls(message)]
    return [{"role": message.role, "content": _content(message)} for message in request.messages]


def _with_calls(message: Message) -> list[Body]:
    """A message of an agent's conversation. Each result of a call is a message of its own."""
    if results := [part for part in message.parts if isinstance(part, ToolResult)]:
        return [{"role": "tool", "tool_call_id": result.id, "content": result.text} for result in results]
    sent: Body = {"role": message.role, "content": _content(message)}
    for part in message.parts:
        if isinstance(part, Thinking):
            sent |= part.fields
        elif isinstance(part, ToolCall):
            # A server would refuse the whole conversation over arguments that are not a JSON object.
            function = {"name": part.name, "arguments": dumps(json_object(part.arguments)).decode()}
            call = {"id": part.id, "type": "function", "function": function, **part.fields}
            sent.setdefault("tool_calls", []).append(call)
    return [sent]


def _content(message: Message) -> str | list[Body]:
    """Plain text where that will do, since some servers take nothing else."""
    if len(message.parts) == 1 and isinstance(only := message.parts[0], str):
        return only
    if not (pictures := message.pictures):
        return message.text
    shown = [{"type": "image_url", "image_url": {"url": picture.url}} for picture in pictures]
    return [*shown, {"type": "text", "text": message.text}]


def chat_body(request: Request) -> Body:
    """The request, less the parameters in its `without`."""
    without = request.without
    limit = "max_completion_tokens" if "max_tokens" in without else "max_tokens"
    body: Body = {"messages": chat_messages(request), limit: request.max_tokens}
    if "temperature" not in without:
        body["temperature"] = request.temperature
    if request.seed is not None and "seed" not in without:
        body["seed"] = request.seed
    if request.schema and "response_format" not in without:
        encoded = _response_format(dumps(request.schema), "strict" not in without)
        body["response_format"] = orjson.loads(encoded)  # a copy of its own, since litellm edits schemas
    if request.confidence_in is not None and "logprobs" not in without:
        body |= {"logprobs": True, "top_logprobs": 1}  # llama.cpp would otherwise send 20 for each token
    if Tool.SHELL in request.tools:
        body["tools"] = [{"type": "function", "function": _shell_function()}]
    return body


def _shell_function() -> Body:
    from reins.backend.shell import DESCRIPTION, NAME, PARAMETERS

    return {"name": NAME, "description": DESCRIPTION, "parameters": deepcopy(PARAMETERS)}


@lru_cache(maxsize=64)
def _response_format(encoded: bytes, strict: bool) -> bytes:
    schema = orjson.loads(encoded)  # this also turns a quest's Decimals into plain numbers
    closed = strict and strict_form(schema)
    form = {"schema": closed, "strict": True} if closed else {"schema": schema}
    return orjson.dumps({"type": "json_schema", "json_schema": {"name": "answer", **form}})


class _Part(Struct):
    """A piece of a message's content, which may be thinking."""

    type: str = "text"
    text: str | None = None


class _Message(Struct):
    """Servers differ in what they call the thinking."""

    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None
    tool_calls: Any = None


class _Choice(Struct):
    """A gateway gives its provider's reason for the end as `native_finish_reason`."""

    message: _Message | None = None
    finish_reason: str | None = None
    native_finish_reason: str | None = None
    logprobs: dict[str, Any] | None = None


class _Details(Struct):
    """The kinds of token within a count."""

    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_creation_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Counts(Struct):
    """A completion's `usage`."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None
    prompt_cache_hit_tokens: int | None = None
    cost: Any = None
    cost_in_usd_ticks: float | None = None
    cost_details: dict[str, Any] | None = None
    is_byok: bool | None = None


class _Completion(Struct):
    """The parts of a completion that are read."""

    choices: list[_Choice] | None
    usage: _Counts | None = None
    service_tier: str | None = None


def read_completion(body: Body) -> Output:
    """Raises ValueError if this is not a chat completion."""
    completion = convert(body, _Completion, strict=False)
    choice = completion.choices[0] if completion.choices else _Choice()
    message = choice.message or _Message()
    content = message.content or ""
    if not isinstance(content, str):
        content = "".join(part.text or "" for part in content if part.type in ("text", "output_text"))
    native = choice.native_finish_reason or ""
    thinking = message.reasoning_content or message.reasoning
    return Output(
        content,
        choice.finish_reason if ENDS.get(native.lower(), End.FINISHED) is End.FINISHED else native,
        _usage(completion.usage or _Counts(), completion.service_tier or ""),
        thinking if isinstance(thinking, str) else "",
        message.refusal or "",
        tokens_in(choice.logprobs.get("content")) if choice.logprobs else (),
        calls_in(body["choices"][0]["message"]) if message.tool_calls else (),
    )


def calls_in(message: Body) -> tuple[ToolCall | Thinking, ...]:
    """The functions that a message calls. Some servers give a call no id, or its arguments as an object."""
    calls = []
    for call in message.get("tool_calls") or ():
        match call:
            case {"function": {"name": str(name)} as function}:
                given = function.get("arguments")
                arguments = given if isinstance(given, str) else dumps(given).decode()
                signatures = {field: call[field] for field in _SIGNATURES if call.get(field)}
                calls.append(ToolCall(call.get("id") or token_hex(8), name, arguments, signatures))
    thinking = {field: message[field] for field in _THINKING if message.get(field)}
    return (Thinking(thinking), *calls) if calls and thinking else tuple(calls)


def usage_in(body: Body) -> Usage:
    """What a response says that it used, even if it holds an error."""
    try:
        return _usage(convert(body.get("usage"), _Counts, strict=False), "")
    except ValueError:
        return Usage()


def reports_error(body: Body) -> bool:
    """Whether a response holds an error, whatever its status."""
    match body:
        case {"error": error} | {"choices": [{"error": error}, *_]} if error:
            return True
    return False


def _usage(counts: _Counts, service: str) -> Usage:
    prompt = counts.prompt_tokens_details or _Details()
    tokens_in, tokens_out = counts.prompt_tokens or 0, counts.completion_tokens or 0
    thinking = (counts.completion_tokens_details or _Details()).reasoning_tokens or 0
    # xAI counts thinking apart from the completion, and some servers show it in the total alone.
    if thinking > tokens_out:
        tokens_out += thinking
    return Usage(
        tokens_in,
        max(tokens_out, (counts.total_tokens or 0) - tokens_in),
        prompt.cached_tokens or counts.prompt_cache_hit_tokens or 0,
        prompt.cache_write_tokens or prompt.cache_creation_tokens or 0,
        thinking,
        service,
        _bill(counts),
    )


def _bill(counts: _Counts) -> float | None:
    match counts.cost:
        case int(cost) | float(cost) | {"total_cost": int(cost) | float(cost)} if cost >= 0:
            # With the user's own key at OpenRouter, `cost` is only the gateway's fee.
            upstream = (counts.cost_details or {}).get("upstream_inference_cost") if counts.is_byok else 0
            return cost + float(upstream or 0)
    return None if counts.cost_in_usd_ticks is None else counts.cost_in_usd_ticks / TICKS
