"""OpenAI's Responses API, which xAI speaks too. It is used only for their web search, which chat lacks."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct, convert

from reins.backend.chat import Body, chat_body, reports_error, usage_in
from reins.backend.dialect import Dialect
from reins.backend.replies import Bill, Output, Usage, paid_for, reply_in
from reins.backend.server import Server
from reins.core.generation import Failure, GenerationError, Message, Reply, Request

# Its names for the parts of `usage`, and a chat completion's.
_COUNTS = {
    "input_tokens": "prompt_tokens",
    "input_tokens_details": "prompt_tokens_details",
    "output_tokens": "completion_tokens",
    "output_tokens_details": "completion_tokens_details",
}


class _Content(Struct):
    """A piece of a message: text, or a refusal."""

    text: str = ""
    refusal: str = ""


class _Step(Struct):
    """A message, a search or some thinking."""

    type: str
    content: list[_Content] | None = None


class _Response(Struct):
    """The parts of a response that are read."""

    status: str
    output: list[_Step]
    incomplete_details: dict[str, Any] | None = None


async def search(
    server: Server, dialect: Dialect, request: Request, extra: Body, cost_of: Callable[[Usage], Bill]
) -> Reply:
    """One call with the web tool. `extra` has the model, and the vendor's own fields."""
    asking = dialect.begin(request)
    response = await server.send("/responses", extra | _body(asking.sent))
    body = response.json()
    if response.status != 200 or reports_error(body):
        usage = _usage(body)
        raise paid_for(dialect.refused(asking, response.complaint()), usage, cost_of(usage))
    try:
        output = read_response(body)
    except ValueError:
        odd = f"{server.url} sent something that is not of the Responses API. Is base_url right?"
        raise GenerationError(Failure.TRANSIENT, odd, charged=True) from None
    return dialect.answered(asking, reply_in(output, request, cost_of(output.usage)))


def _body(request: Request) -> Body:
    chat = chat_body(request)
    body = {
        "input": [{"role": message.role, "content": _content(message)} for message in request.messages],
        "tools": [{"type": "web_search"}],
        "max_output_tokens": request.max_tokens,
        "store": False,
        "stream": False,
    }
    if "temperature" in chat:
        body["temperature"] = chat["temperature"]
    if form := chat.get("response_format"):
        body["text"] = {"format": {"type": "json_schema", "strict": False, **form["json_schema"]}}
    return body


def _content(message: Message) -> str | list[Body]:
    shown = [{"type": "input_image", "image_url": each.url, "detail": "auto"} for each in message.pictures]
    return [*shown, {"type": "input_text", "text": message.text}] if shown else message.text


def _usage(body: Body) -> Usage:
    match body:
        case {"usage": dict(counts), "output": list(steps)}:
            usage = usage_in({"usage": {_COUNTS.get(name, name): count for name, count in counts.items()}})
            searches = sum(isinstance(step, dict) and step.get("type") == "web_search_call" for step in steps)
            return usage._replace(service=body.get("service_tier") or "", searches=searches)
    return Usage()


def read_response(body: Body) -> Output:
    """Raises ValueError if this is no response. Only a message that ends it is the answer."""
    response, usage = convert(body, _Response, strict=False), _usage(body)
    last = [step for step in response.output if step.type != "reasoning"][-1:]
    parts = [part for step in last if step.type == "message" for part in step.content or ()]
    reason = (response.incomplete_details or {}).get("reason") or response.status
    return Output("".join(p.text for p in parts), reason, usage, refusal="".join(p.refusal for p in parts))
