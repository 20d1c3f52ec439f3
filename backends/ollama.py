"""Ollama, with a context window that is made to fit: left alone, it cuts a long prompt without a word."""

import os
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from reins.backend.chat import Body
from reins.backend.keys import read_key
from reins.backend.server import Server
from reins.backend.through_litellm import ProviderOptions, ThroughLiteLLM
from reins.core.codec import loads
from reins.core.config import Count, Tier
from reins.core.generation import FREE, Failure, GenerationError, Price, Reply, Request

PORT = 11434
USUAL_BYTES_PER_TOKEN = 3
MOST_BYTES_PER_TOKEN = 8

# By server and model. Any change of window reloads the model, so tiers share one, and it never shrinks.
_windows: dict[tuple[str, str], int] = {}


class OllamaOptions(ProviderOptions, frozen=True):
    num_ctx: Count = 4096
    max_ctx: Count = 32768  # memory grows with the window, so one huge item must not set it
    think: bool | None = None
    reasoning_effort: str | None = None
    keep_alive: str | None = None


class Ollama(ThroughLiteLLM):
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
        self.key = self.key or read_key("OLLAMA_API_KEY")  # litellm would send it in any case
        self._widest = max(self.options.num_ctx, self.options.max_ctx)

    async def check(self) -> list[str]:
        await super().check()
        server = Server(self.url, self.key)
        try:
            notes, shown = await self._find_model(server)
        finally:
            await server.close()
        info = shown.get("model_info") or {}
        trained_for = info.get(f"{info.get('general.architecture')}.context_length")
        self._widest = min(self._widest, trained_for or self._widest)
        return notes

    def prepare(self) -> None:
        # For a model that it does not know, litellm asks the server, and blocks the event loop meanwhile.
        free = {"input_cost_per_token": 0, "output_cost_per_token": 0}
        entry = {"litellm_provider": self.provider, "mode": "chat", **free}
        self.litellm.register_model({f"{self.provider}/{self.model}": entry})

    async def generate(self, request: Request) -> Reply:
        size = len(request.system.encode()) + len(request.prompt.encode())
        if size > self._widest * MOST_BYTES_PER_TOKEN:
            raise self._too_long()
        needed = size // USUAL_BYTES_PER_TOKEN + request.max_tokens
        while True:
            window = self._window_for(needed)
            try:
                reply = await self._within(window, request)
            except GenerationError as error:
                if "memory" not in error.message or window <= self.options.num_ctx:
                    raise
                # The one case for shrinking: otherwise one long item would end the run for all the rest.
                self._widest = min(self._widest, max(window // 2, self.options.num_ctx))
                continue
            if reply is not None:
                return reply
            if window >= self._widest:
                raise self._too_long()
            needed = window + 1

    def parameters(self) -> Body:
        # The two flags ask for an error instead of a cut; litellm only passes them on from extra_body.
        extra: Body = {"truncate": False, "shift": False}
        if (think := self.options.reasoning_effort or self.options.think) is not None:
            extra["think"] = think
        if self.options.keep_alive:
            extra["keep_alive"] = self.options.keep_alive
        return {"extra_body": extra}

    def price(self) -> Price:
        return FREE

    async def _within(self, window: int, request: Request) -> Reply | None:
        """None if the window was too small."""
        details: dict[str, Any] = {}
        try:
            reply = await self.ask(request, num_ctx=window, logger_fn=details.update)
        except GenerationError as error:
            if error.failure is Failure.ITEM:
                return None
            raise
        # Ollama breaks off a reply that repeats itself, and litellm reports that as a normal end.
        if loads(details["original_response"]).get("done") is False:
            return replace(reply, cut_off=True)
        # An older server ignores the flags. Then the only sign of a cut is a window filled to the brim.
        return reply if reply.tokens_in + reply.tokens_out < window else None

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
            response = await server.probe("/api/tags")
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
    return (await server.probe("/api/show", {"model": model})).json()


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
