"""OpenAI, and any server that speaks its chat API: vLLM, SGLang, llama.cpp, LM Studio.

This is the fast path, so it goes straight over HTTP.
"""

import os
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from reins.backend.base import Backend, Options
from reins.backend.chat import Body, Dialect, blocked, chat_body
from reins.backend.keys import VariableName, read_key, require_key
from reins.backend.prices import list_price
from reins.backend.server import Response, Server, is_self_hosted
from reins.core.codec import Decoder
from reins.core.config import Tier
from reins.core.generation import FREE, Failure, GenerationError, Price, Reply, Request

OFFICIAL = "https://api.openai.com/v1"
OLLAMA_SMALLEST_WINDOW = 2048  # its default, in the versions that do not report one


class OpenAIOptions(Options, frozen=True):
    api_key_env: VariableName | None = None
    structured: bool = True
    reasoning_effort: str | None = None
    extra_body: dict[str, Any] = {}  # noqa: RUF012


class Part(Struct):
    text: str = ""


class Message(Struct):
    content: str | list[Part] | None = None
    refusal: str | None = None


class Choice(Struct):
    message: Message
    finish_reason: str | None = None


class Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class Completion(Struct):
    choices: list[Choice]
    usage: Usage | None = None
    system_fingerprint: str | None = None


_decode: Decoder[Completion] = Decoder(Completion)


class OpenAI(Backend):
    options_type = OpenAIOptions
    options: OpenAIOptions
    asks_server_for_model = True

    @classmethod
    def resolve(cls, tier: Tier) -> Tier:
        url = os.environ.get("OPENAI_BASE_URL", "").strip()
        return replace(tier, base_url=(url,)) if url and not tier.base_url else tier

    def __init__(self, tier: Tier, base_url: str | None = None) -> None:
        super().__init__(tier, base_url)
        url = base_url or OFFICIAL
        paired = url in (OFFICIAL, os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/"))
        self._key_variable = self.options.api_key_env or ("OPENAI_API_KEY" if paired else None)
        self._key = read_key(self._key_variable)
        self._server = Server(url, self._key)
        self._dialect = Dialect(self._complete)
        effort = self.options.reasoning_effort
        self._extra = self.options.extra_body | ({"reasoning_effort": effort} if effort else {})

    async def check(self) -> list[str]:
        if self.options.api_key_env or self._server.url == OFFICIAL:
            require_key(self._key_variable)
        try:
            response = await self._server.probe("/models")
        except GenerationError as error:
            raise GenerationError(error.failure, f"{error} Start the server, or correct base_url.") from None
        # Many servers have no list of models, and a restricted key may not read it: neither stops a call.
        if response.status == 401 and not self._key:
            raise self._error(response)
        served = _models(response)
        if not self.model:
            if len(served) != 1:
                choice = f" It has: {', '.join(served[:20])}." if served else ""
                raise GenerationError(
                    Failure.FATAL, f"name a model of {self._server.url}, as openai:MODEL.{choice}"
                )
            self.model = served[0]
            return [f"Using {self.model}, the only model of {self._server.url}."]
        return []

    async def generate(self, request: Request) -> Reply:
        body = chat_body(request, self.options.structured)
        return await self._dialect.send({**self._extra, "model": self.model, **body})

    def price(self) -> Price | None:
        if self._server.url == OFFICIAL:
            return list_price("openai", self.model)
        # A nearby server that wants a key may well be a gateway to a paid one.
        return FREE if is_self_hosted(self._server.url) and not self._key else None

    def secrets(self) -> list[str]:
        return [self._key]

    async def close(self) -> None:
        await self._server.close()

    async def _complete(self, body: Body) -> Reply:
        response = await self._server.send("/chat/completions", body)
        if response.status != 200:
            raise self._error(response)
        try:
            completion = _decode(response.body)
        except ValueError:
            if "error" in response.json():
                raise self._error(response) from None
            odd = f"{self._server.url} sent something that is not a chat completion. Is base_url right?"
            raise GenerationError(Failure.TRANSIENT, odd, charged=True) from None
        reply = _reply(completion)
        if completion.system_fingerprint == "fp_ollama":
            await self._refuse_if_ollama_cut(reply)
            return replace(reply, cut_off=completion.choices[0].finish_reason != "stop")
        return reply

    async def _refuse_if_ollama_cut(self, reply: Reply) -> None:
        """Through this API, Ollama cuts a long prompt without a word. The only sign is a full window."""
        loaded = (await self._server.send("/../api/ps")).json().get("models") or ()
        windows = {model["name"].lower(): model.get("context_length") for model in loaded}
        name = self.model.lower()
        window = windows.get(name) or windows.get(f"{name}:latest") or OLLAMA_SMALLEST_WINDOW
        if reply.tokens_in + reply.tokens_out >= window:
            fix = f"Use ollama:{self.model}, which widens the window to fit."
            raise GenerationError(
                Failure.ITEM, f"the prompt filled Ollama's window of {window:,} tokens. {fix}"
            )

    def _error(self, response: Response) -> GenerationError:
        error = response.error(self.options.limit_phrases)
        if response.status == 401 and self._key:
            error.message += f" (Check the key in {self._key_variable}.)"
        elif response.status == 401:
            error.message += " (No key was sent: add api_key_env=NAME, naming the variable that holds it.)"
        elif response.status == 404:
            error.message += " (Check the model's name, and base_url, which usually ends in /v1.)"
        return error


def _models(response: Response) -> list[str]:
    listed = response.json().get("data") if response.status == 200 else None
    if not isinstance(listed, list):
        return []
    return [str(model["id"]) for model in listed if isinstance(model, dict) and "id" in model]


def _reply(completion: Completion) -> Reply:
    choice = completion.choices[0] if completion.choices else Choice(Message())
    if choice.finish_reason == "content_filter" or choice.message.refusal:
        raise blocked(choice.message.refusal or "content filter")
    if choice.finish_reason in ("error", "abort"):
        raise GenerationError(
            Failure.TRANSIENT, "the server gave up part-way through its reply.", charged=True
        )
    content = choice.message.content or ""
    usage = completion.usage or Usage()
    tokens_in = usage.prompt_tokens or 0
    return Reply(
        content if isinstance(content, str) else "".join(part.text for part in content),
        cut_off=choice.finish_reason in ("length", "model_length"),
        tokens_in=tokens_in,
        # Some servers count thinking in the total alone, and bill it.
        tokens_out=max(usage.completion_tokens or 0, (usage.total_tokens or 0) - tokens_in),
    )
