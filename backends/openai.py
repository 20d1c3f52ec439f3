"""OpenAI, and any server that speaks its chat API: vLLM, SGLang, llama.cpp, LM Studio.

This is the fast path, so it goes straight over HTTP.
"""

import os
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from reins.backend.base import Backend, Options
from reins.backend.caching import OPENAI, Caching
from reins.backend.chat import Body, chat_body, read_completion, reports_error, usage_in
from reins.backend.dialect import Asking, Dialect
from reins.backend.keys import VariableName, read_key, require_key, require_sendable
from reins.backend.prices import BATCH, Tariff, cost_of, flex_notes, tariff
from reins.backend.replies import Output, paid_for, reply_in
from reins.backend.server import Response, Server, is_self_hosted
from reins.backend.truncation import Truncation
from reins.core.config import Tier
from reins.core.generation import FREE, Failure, GenerationError, Price, Reply, Request, Tool

if TYPE_CHECKING:
    from reins.backend.batches.api import BatchApi

OFFICIAL = "https://api.openai.com/v1"
OLLAMA_SMALLEST_WINDOW = 2048  # its default, in the versions that do not report one


class OpenAIOptions(Options, frozen=True):
    """`extra_body` is added to every request."""

    api_key_env: VariableName | None = None
    structured: bool = True
    reasoning_effort: str | None = None
    cache: bool = True  # mark the constant prefix, for the models that take marks
    web: bool = False  # this server passes OpenAI's own search on, through the Responses API
    extra_body: dict[str, Any] = {}  # noqa: RUF012


class OpenAI(Backend):
    """One model behind a chat-completions API."""

    options_type = OpenAIOptions
    options: OpenAIOptions
    asks_server_for_model = True
    url_variable = "OPENAI_BASE_URL"
    has_flex = True
    sees_pictures = None
    tools: tuple[Tool, ...] = (Tool.SHELL,)

    def __init__(self, tier: Tier, base_url: str | None = None) -> None:
        super().__init__(tier, base_url)
        url = base_url or OFFICIAL
        paired = url in (OFFICIAL, os.environ.get(self.url_variable, "").strip().rstrip("/"))
        self._key_variable = self.options.api_key_env or ("OPENAI_API_KEY" if paired else None)
        self._key = read_key(self._key_variable)
        self._server = Server(url, self._key)
        self._dialect = Dialect(self.options.structured, self.options.limit_phrases, bool(tier.service_tier))
        self._truncation = Truncation()
        if url == OFFICIAL or self.options.web:  # other servers may ignore the tool without a word
            self.tools += (Tool.WEB,)
        effort = self.options.reasoning_effort
        self._asked = self.options.extra_body | ({"service_tier": "flex"} if tier.service_tier else {})
        self._extra = self._asked | ({"reasoning_effort": effort} if effort else {})

    async def check(self) -> list[str]:
        if self.options.api_key_env or self._server.url == OFFICIAL:
            require_key(self._key_variable)
        require_sendable(self._key_variable)
        try:
            response = await self._server.send_for_check("/models")
        except GenerationError as error:
            raise GenerationError(error.failure, f"{error} Start the server, or correct base_url.") from None
        # Many servers have no list of models, and a restricted key may not read it: neither stops a call.
        if response.status == 401 and not self._key:
            raise self._with_fix(response.error(), response.status)
        served = _models(response)
        if not self.model:
            if len(served) != 1:
                choice = f" It has: {', '.join(served[:20])}." if served else ""
                raise GenerationError(
                    Failure.FATAL, f"name a model of {self._server.url}, as openai:MODEL.{choice}"
                )
            self.model = served[0]
            return [f"Using {self.model}, the only model of {self._server.url}."]
        return flex_notes(self.tier, self._tariff)

    async def generate(self, request: Request) -> Reply:
        if Tool.WEB in request.tools:
            return await self._search(request)
        asking = self._dialect.begin(request)
        body = self._body(asking.sent) | {"stream": False}  # some servers stream unless they are told not to
        if not self.caching:
            return await self._complete(asking, body)
        with self.caching.sending(asking.sent, body) as body:
            return await self._complete(asking, body)

    def batch_api(self) -> "BatchApi":
        """Only OpenAI's own discount is known."""
        from reins.backend.batches.api import Account
        from reins.backend.batches.openai import OpenAIBatches

        def body_for(request: Request) -> Body:
            body = self._body(request)
            return self.caching.marked(request, body) if self.caching else body

        url = self._server.url
        listed = tariff("openai", self.model, self._extra | {"service_tier": BATCH}) if self._tariff else None
        share = 0.5 if url == OFFICIAL else 1.0
        return OpenAIBatches(
            Account(self, url, self._key, self.model, self._dialect, body_for, listed, share)
        )

    def _body(self, request: Request) -> Body:
        body = {**self._extra, "model": self.model, **chat_body(request)}
        if self._server.url == OFFICIAL and "max_tokens" in body:  # its reasoning models refuse that name
            body["max_completion_tokens"] = body.pop("max_tokens")
        return body

    @cached_property
    def caching(self) -> Caching | None:
        """None where the server caches unasked, or the user has said how it should."""
        listed, is_ours = self._tariff, self.options.cache and "prompt_cache_options" not in self._extra
        return (
            Caching(OPENAI, listed.shortest_cached)
            if listed and listed.takes_breakpoints and is_ours
            else None
        )

    async def _complete(self, asking: Asking, body: Body) -> Reply:
        request = asking.given
        response = await self._server.send("/chat/completions", body)
        completion = response.json()
        if response.status != 200 or reports_error(completion):
            error = self._with_fix(self._dialect.refused(asking, response.complaint()), response.status)
            usage = usage_in(completion)
            raise paid_for(error, usage, cost_of(usage, self.tier, self._tariff))
        try:
            output = read_completion(completion)
        except ValueError:
            odd = f"{self._server.url} sent something that is not a chat completion. Is base_url right?"
            raise GenerationError(Failure.TRANSIENT, odd, charged=True) from None
        if completion.get("system_fingerprint") == "fp_ollama":
            output = await self._as_ollama_meant(output)
        bill = cost_of(output.usage, self.tier, self._tariff)
        if truncated := self._truncation.error(request, output.usage):
            raise paid_for(truncated, output.usage, bill)
        return self._dialect.answered(asking, reply_in(output, request, bill))

    def price(self) -> Price | None:
        if self._tariff:
            return self._tariff.price()
        # A nearby server that wants a key may well be a gateway to a paid one.
        return FREE if is_self_hosted(self._server.url) and not self._key else None

    def credential(self) -> str | None:
        wanted = self.options.api_key_env or self._server.url == OFFICIAL or self._key
        return self._key_variable if wanted else None

    def secrets(self) -> list[str]:
        return [self._key]

    async def close(self) -> None:
        await self._server.close()

    @cached_property
    def _tariff(self) -> Tariff | None:
        return tariff("openai", self.model, self._extra) if self._server.url == OFFICIAL else None

    async def _search(self, request: Request) -> Reply:
        from reins.backend.responses import search

        extra = {**self._asked, "model": self.model, "max_tool_calls": self.tier.max_searches}
        if effort := self.options.reasoning_effort:
            extra["reasoning"] = {"effort": effort}
        cost = partial(cost_of, tier=self.tier, listed=self._tariff)
        return await search(self._server, self._dialect, request, extra, cost)

    async def _as_ollama_meant(self, output: Output) -> Output:
        """Through this API, Ollama cuts a long prompt without a word. The only sign is a full window."""
        loaded = (await self._server.send("/../api/ps")).json().get("models") or ()
        windows = {model["name"].lower(): model.get("context_length") for model in loaded}
        name = self.model.lower()
        window = windows.get(name) or windows.get(f"{name}:latest") or OLLAMA_SMALLEST_WINDOW
        if output.usage.tokens_in + output.usage.tokens_out >= window:
            fix = f"Use ollama:{self.model}, which widens the window to fit."
            full = f"the prompt filled Ollama's window of {window:,} tokens. {fix}"
            raise GenerationError(Failure.ITEM, full, charged=True, window=window)
        # It gives no reason when it breaks off a reply that repeats itself.
        return output._replace(reason="repetition") if output.text and not output.reason else output

    def _with_fix(self, error: GenerationError, status: int) -> GenerationError:
        if status == 401 and self._key:
            error.message += f" (Check the key in {self._key_variable}.)"
        elif status == 401:
            error.message += " (No key was sent: add api_key_env=NAME, naming the variable that holds it.)"
        elif status == 404:
            error.message += " (Check the model's name, and base_url, which usually ends in /v1.)"
        return error


def _models(response: Response) -> list[str]:
    listed = response.json().get("data") if response.status == 200 else None
    if not isinstance(listed, list):
        return []
    return [str(model["id"]) for model in listed if isinstance(model, dict) and "id" in model]
