"""The only way in to a backend: under a deadline, with one kind of error, and with its keys blanked out."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from reins.backend.base import Backend
from reins.backend.prices import own_price, search_price
from reins.backend.replies import usable
from reins.core.generation import (
    FREE,
    Failure,
    GenerationError,
    Message,
    Price,
    Reply,
    Request,
    Thinking,
    Tool,
    ToolCall,
)

if TYPE_CHECKING:
    from reins.backend.shell import Shell

T = TypeVar("T")

MOST_CHANGES = 8
BLANK = "[key]"
LONGEST_ERROR = 1000
SHORTEST_KEY = 8  # anything shorter is a placeholder like EMPTY, and blanking it would damage replies
BLIND = "it does not take pictures."
# Its tokens are cheap, and OpenAI counts so many for a picture that one costs more than on gpt-4o.
_PICTURE_WEIGHTS = {"gpt-4o-mini": 17}

_PICTURE = re.compile(r"\b(images?|image_url|vision|multi-?modal)\b", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")


async def call(backend: Backend, request: Request, timeout: float, shell: "Shell | None" = None) -> Reply:
    """One call, or with a `shell`, a whole task. Raises GenerationError and nothing else."""
    if sees_pictures(backend) is False and request.pictures:
        raise GenerationError(Failure.ITEM, BLIND)
    request, deadline = encodable(request), None
    try:
        await backend.warm_up()
        if shell:
            reply = await backend.work(request, shell, timeout)
        else:
            async with asyncio.timeout(timeout) as deadline:
                reply = usable(await backend.generate(request), request)
        if reply.calls:
            reply = replace(reply, calls=tuple(_blanked_call(part, backend) for part in reply.calls))
        text = blanked(reply.text, backend)
    except Exception as error:
        if deadline and deadline.expired():
            late = f"no reply within {timeout:g} s. If the model is just slow, raise the timeout option."
            raise GenerationError(Failure.TRANSIENT, late, charged=True) from None
        failed = presentable(error, backend)
        if request.pictures and _is_about_pictures(failed, backend.model):
            failed.failure = Failure.ITEM
        raise failed from None
    return reply if text is reply.text else replace(reply, text=text)


async def persisting(send: Callable[[Request], Awaitable[T]], request: Request) -> T:
    """Send the request, and then whichever the backend advises instead."""
    for _ in range(MOST_CHANGES):
        try:
            return await send(request)
        except GenerationError as error:
            if not error.instead:
                raise
            request = error.instead
    return await send(request)


async def check(backend: Backend) -> list[str]:
    """Get a backend ready, and return what the user should know. Raises GenerationError and nothing else.

    There is no deadline here, since a check may have a model to download.
    """
    try:
        return [blanked(note, backend) for note in await backend.check()]
    except Exception as error:
        raise presentable(error, backend) from None


def price_of(backend: Backend) -> Price | None:
    """The user's price, or else the backend's own. None if neither is known."""
    tier = backend.tier
    listed = backend.price()
    price = listed if tier.price_in is None else own_price(tier, listed)
    if not price or (price == FREE and not tier.price_search):
        return price
    if Tool.WEB in backend.tools:
        search = search_price(tier, listed.search if listed else 0.0)
        price = replace(price, search=search, most_searches=tier.max_searches)
    weight = next((weight for name, weight in _PICTURE_WEIGHTS.items() if name in backend.model), 1)
    return replace(price, added_out=backend.added_thinking or price.added_out, picture_weight=weight)


def sees_pictures(backend: Backend) -> bool | None:
    """The user's word, or else the backend's. But no option makes a backend send what it cannot."""
    said: bool | None = backend.options.pictures
    return backend.sees_pictures if said is None or backend.sees_pictures is False else said


def _is_about_pictures(error: GenerationError, model: str) -> bool:
    """As when there are too many. None is ever left out, so the item must go to another tier.

    A name such as llama3.2-vision is no sign of that, whether it is the model's or its server's.
    """
    name = re.escape(model.rpartition("/")[2].partition(":")[0])
    said = re.sub(rf"\w+://\S+|\b{name}\b", "", error.message)
    unexplained = error.failure is Failure.TRANSIENT and not (error.instead or error.retry_after)
    return unexplained and bool(_PICTURE.search(said))


def encodable(request: Request) -> Request:
    """No tokenizer can take a lone surrogate, so the model sees U+FFFD. The Log keeps the original."""
    for message in request.messages:
        if not message.text.isascii():
            return replace(request, messages=tuple(map(_without_surrogates, request.messages)))
    return request


def _without_surrogates(message: Message) -> Message:
    parts = (_SURROGATE.sub("\ufffd", part) if isinstance(part, str) else part for part in message.parts)
    return replace(message, parts=tuple(parts))


def blanked(text: str, backend: Backend) -> str:
    for secret in backend.secrets():
        if len(secret) >= SHORTEST_KEY:
            text = text.replace(secret, BLANK)
    return text


def _blanked_call(part: ToolCall | Thinking, backend: Backend) -> ToolCall | Thinking:
    return replace(part, arguments=blanked(part.arguments, backend)) if isinstance(part, ToolCall) else part


def presentable(error: Exception, backend: Backend) -> GenerationError:
    if not isinstance(error, GenerationError):
        error = GenerationError(Failure.TRANSIENT, f"{type(error).__name__}: {error}", charged=True)
    # Blank first: shortening could leave half a key, which would no longer be found.
    message = " ".join(blanked(error.message, backend).split())
    if len(message) > LONGEST_ERROR:
        message = f"{message[: LONGEST_ERROR // 2]} … {message[-LONGEST_ERROR // 2 :]}"
    return GenerationError(
        error.failure, message, error.retry_after, error.charged, error.instead, error.used, error.window
    )
