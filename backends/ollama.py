"""Ollama, with a context window that is made to fit: left alone, it cuts a long prompt without a word."""

import os
from typing import Annotated, Any
from urllib.parse import urlsplit

from msgspec import Meta
from msgspec.structs import replace

from reins.backend.chat import Body, calls_in, chat_body
from reins.backend.complaints import Complaint
from reins.backend.confidence import tokens_in
from reins.backend.dialect import Asking
from reins.backend.failures import is_too_long
from reins.backend.keys import read_key, require_sendable
from reins.backend.replies import Output, Usage
from reins.backend.room import BYTES_PER_TOKEN
from reins.backend.server import Server
from reins.backend.through_litellm import ProviderOptions, ThroughLiteLLM
from reins.core.config import Count, Tier
from reins.core.generation import FREE, Failure, GenerationError, Price, Reply, Request

KEY_VARIABLE = "OLLAMA_API_KEY"
PORT = 11434
MOST_BYTES_PER_TOKEN = 8

# By server and model. Any change of window reloads the model, so tiers share one, and it never shrinks.
_windows: dict[tuple[str, str], int] = {}


class OllamaOptions(ProviderOptions, frozen=True):
    """`num_ctx` is the first window, and `max_ctx` the widest."""

    num_ctx: Count = 4096
    max_ctx: Count = 32768  # memory grows with the window, so one huge item must not set it
    think: bool | None = None
    keep_alive: str | None = None
    repeat_penalty: Annotated[float, Meta(gt=0)] = (
        1.0  # Ollama's own 1.1 makes a model misspell what it copies
    )


class _NoMemoryError(GenerationError):
    """The server has too little memory for the model with this window."""


class _WindowError(GenerationError):
    """The server says that the prompt does not fit in this window."""


class Ollama(ThroughLiteLLM):
    """One model of one Ollama server."""

    options_type = OllamaOptions
    options: OllamaOptions
    provider = "ollama_chat"
    timeout = 600.0
    first_concurrency = 1  # by default the server has one slot, and its queue is on our clock
    most_concurrency = 16
    one_model_at_a_time = True
    asks_server_for_model = True

    @classmethod
    def resolve(cls, tier: Tier) -> Tier:
        hosts = tier.base_url or (os.environ.get("OLLAMA_HOST", ""),)
        return replace(tier, base_url=tuple(map(_url, hosts)))

    def __init__(self, tier: Tier, base_url: str | None = None) -> None:
        self.url = base_url or _url("")
        super().__init__(tier, self.url)
        self.key = self.key or read_key(KEY_VARIABLE)  # litellm would send it in any case
        self._widest = max(self.options.num_ctx, self.options.max_ctx)

    async def check(self) -> list[str]:
        await super().check()
        require_sendable(self.key_variable or KEY_VARIABLE)
        server = Server(self.url, self.key)
        try:
            notes, shown = await self._find_model(server)
        finally:
            await server.close()
        info = shown.get("model_info") or {}
        trained_for = info.get(f"{info.get('general.architecture')}.context_length")
        self._widest = min(self._widest, trained_for or self._widest)
        self.sees_pictures = "vision" in shown["capabilities"] if "capabilities" in shown else None
        if self.tier.agent and "tools" not in shown.get("capabilities", ["tools"]):
            no_tools = f"{self.model} cannot call tools. Name a model that can, or leave agent=true out."
            raise GenerationError(Failure.FATAL, no_tools)
        return notes

    def prepare(self) -> None:
        # For a model that it does not know, litellm asks the server, and blocks the event loop meanwhile.
        free = {"input_cost_per_token": 0, "output_cost_per_token": 0}
        entry = {"litellm_provider": self.provider, "mode": "chat", **free}
        self.litellm.register_model({f"{self.provider}/{self.model}": entry})

    async def generate(self, request: Request) -> Reply:
        size = sum(len(message.text.encode()) for message in request.messages) + request.tool_bytes
        if size > self._widest * MOST_BYTES_PER_TOKEN:
            raise self._too_long()
        shown = sum(picture.tokens for picture in request.pictures)
        window = self._window_for(size // BYTES_PER_TOKEN + shown + request.max_tokens)
        asking = self.dialect.begin(request)
        body = chat_body(replace(asking.sent, without=(*asking.sent.without, "strict")))
        try:
            output = await self.complete(asking, self.adapted(body) | {"num_ctx": window})
        except _NoMemoryError as error:
            if window > self.options.num_ctx:
                # The one case for shrinking: otherwise one long item would end the run for all the rest.
                self._widest = min(self._widest, max(window // 2, self.options.num_ctx))
                error.instead = request
            raise
        except _WindowError:
            raise self._overfilled(window, request) from None
        # An older server cuts the prompt whatever it is asked. The only sign is a window filled to the brim.
        if output.usage.tokens_in + output.usage.tokens_out >= window:
            raise self._overfilled(window, request)
        return self.answered(asking, output)

    def adapted(self, body: Body) -> Body:
        # litellm passes these on only from extra_body. The two flags ask for an error instead of a cut.
        extra: Body = {"truncate": False, "shift": False}
        if body.pop("logprobs", None):
            del body["top_logprobs"]
            extra["logprobs"] = True
        if (think := self.options.reasoning_effort or self.options.think) is not None:
            extra["think"] = False if think == "none" else think
        if self.options.keep_alive:
            extra["keep_alive"] = self.options.keep_alive
        return body | {"extra_body": extra, "repeat_penalty": self.options.repeat_penalty}

    def read(self, original: Body, response: Any) -> Output:
        message = original.get("message") or {}
        text = message.get("content") or ""
        if original.get("done"):
            reason = original.get("done_reason") or "stop"  # old servers give none
        else:  # Ollama breaks off a reply that repeats itself, and does not mark it as done
            reason = "repetition" if text or message.get("thinking") else None
        return Output(
            text,
            reason,
            Usage(response.usage.prompt_tokens, response.usage.completion_tokens),
            message.get("thinking") or "",
            tokens=tokens_in(original.get("logprobs")),
            calls=calls_in(message),
        )

    def refused(self, asking: Asking, complaint: Complaint) -> GenerationError:
        if complaint.says("more system memory", "out of memory", "memory"):
            return _NoMemoryError(Failure.TRANSIENT, complaint.text)
        if is_too_long(complaint):  # that calls for a wider window here, and not for less room
            return _WindowError(Failure.ITEM, complaint.text)
        return super().refused(asking, complaint)

    def price(self) -> Price:
        return FREE

    def credential(self) -> str | None:
        return self.options.api_key_env or ("OLLAMA_API_KEY" if self.key else None)

    def _overfilled(self, window: int, request: Request) -> GenerationError:
        if window >= self._widest:
            return self._too_long()
        self._window_for(window + 1)
        return GenerationError(Failure.TRANSIENT, f"a window of {window:,} was too small.", instead=request)

    def _window_for(self, tokens: int) -> int:
        known = _windows.get((self.url, self.model), 0)
        window = max(known, self.options.num_ctx)
        while window < tokens:
            window *= 2
        window = min(window, self._widest)
        _windows[self.url, self.model] = max(known, window)
        return window

    def _too_long(self) -> GenerationError:
        advice = " A larger max_ctx may help." if self._widest == self.options.max_ctx else ""
        return GenerationError(
            Failure.ITEM,
            f"the prompt and its reply do not fit in a window of {self._widest:,} tokens.{advice}",
            window=self._widest,
        )

    async def _find_model(self, server: Server) -> tuple[list[str], dict[str, Any]]:
        """Notes for the user, and what the server says about the model."""
        installed = await self._installed(server)
        names = [model["name"] for model in installed]
        if self.model:
            if not {self.model.lower(), f"{self.model.lower()}:latest"} & {name.lower() for name in names}:
                others = f", or use one that it has: {', '.join(names)}" if names else ""
                missing = (
                    f"Ollama at {self.url} has no model {self.model}. Run `ollama pull {self.model}`{others}."
                )
                raise GenerationError(Failure.FATAL, missing)
            shown = await _show(server, self.model)
            if not _generates(shown):
                raise GenerationError(
                    Failure.FATAL, f"{self.model} does not generate text. Name a chat model."
                )
            return [], shown
        # A cloud model would send the items off this machine, so it is used only when named.
        for name in (model["name"] for model in installed if not model.get("remote_host")):
            if _generates(shown := await _show(server, name)):
                self.model = name
                return [
                    f"Using {name}, the newest chat model in Ollama. To choose: --backend ollama:MODEL."
                ], shown
        raise GenerationError(
            Failure.FATAL, f"Ollama at {self.url} has no chat model. Run `ollama pull qwen3:8b`."
        )

    async def _installed(self, server: Server) -> list[dict[str, Any]]:
        """Newest first."""
        try:
            response = await server.send_for_check("/api/tags")
        except GenerationError as error:
            fix = "Start Ollama with `ollama serve`, or say where it is with OLLAMA_HOST or base_url."
            raise GenerationError(error.failure, f"{error} {fix}") from None
        listing = response.json()
        if "models" in listing:
            return list(listing["models"] or ())
        if response.status in (200, 404):
            raise GenerationError(
                Failure.FATAL, f"{self.url} is not Ollama. Correct OLLAMA_HOST or base_url."
            )
        raise response.error()


async def _show(server: Server, model: str) -> dict[str, Any]:
    return (await server.send_for_check("/api/show", {"model": model})).json()


def _generates(shown: dict[str, Any]) -> bool:
    return "completion" in shown.get("capabilities", ["completion"])


def _url(host: str) -> str:
    """OLLAMA_HOST as Ollama reads it: the scheme, the host and the port may each be left out."""
    host = host.strip()
    if "://" not in host:
        parts = urlsplit(f"//{host}")
        name = f"127.0.0.1{parts.netloc}" if not parts.hostname else parts.netloc
        has_port = ":" in name.rpartition("]")[2]
        host = parts._replace(scheme="http", netloc=name if has_port else f"{name}:{PORT}").geturl()
    # 0.0.0.0 is where a server listens, not where to find it. The /v1 path is the OpenAI-shaped API.
    return host.replace("://0.0.0.0", "://127.0.0.1").rstrip("/").removesuffix("/v1")
