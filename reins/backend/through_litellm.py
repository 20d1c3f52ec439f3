"""What the backends that go through litellm share: a quiet import, one call, and its errors."""

import gc
import logging
import os
import warnings
from collections.abc import Awaitable
from functools import cache
from importlib import import_module
from typing import Any, ClassVar
from urllib.parse import urlsplit

from msgspec.structs import replace

from reins.backend.base import Backend, Options
from reins.backend.chat import Body, Dialect, blocked, chat_body
from reins.backend.failures import classify
from reins.backend.keys import VariableName, read_key, require_key
from reins.backend.prices import list_price
from reins.backend.server import Response, is_self_hosted
from reins.core.config import Tier
from reins.core.generation import Failure, GenerationError, Price, Reply, Request

_open: set["ThroughLiteLLM"] = set()


@cache
def _import_litellm() -> Any:
    os.environ["LITELLM_MODE"] = "PRODUCTION"  # or it loads keys from any .env that it can find
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or it downloads the price table
    warnings.filterwarnings("ignore", ".*on TypedDict class")  # pydantic, about litellm's own types
    litellm: Any = import_module("litellm")
    litellm.suppress_debug_info = True
    litellm.drop_params = True  # not every provider takes a seed or a schema
    logging.getLogger("LiteLLM").disabled = True  # it would log errors before their keys are blanked
    gc.freeze()  # spares every later collection a walk over what was just imported
    return litellm


def _keep_off_the_proxy(url: str | None) -> None:
    """litellm would send a prompt for localhost to the company's proxy. Only the environment can stop it."""
    from urllib.request import getproxies_environment

    proxies = getproxies_environment()
    if url and is_self_hosted(url) and proxies and proxies.get("no") != "*":
        direct = ",".join(filter(None, [proxies.get("no"), urlsplit(url).hostname]))
        os.environ["no_proxy"] = direct


class ProviderOptions(Options, frozen=True):
    api_key_env: VariableName | None = None
    structured: bool = True


class ThroughLiteLLM(Backend):
    """A subclass names its provider and variables, and adds its own parameters."""

    options_type: ClassVar[type[Options]] = ProviderOptions
    most_concurrency = 256
    provider: str
    key_variables: tuple[str, ...] = ()  # the first that is set is used; one must be
    url_variable: ClassVar[str] = ""

    @classmethod
    def resolve(cls, tier: Tier) -> Tier:
        url = os.environ.get(cls.url_variable, "").strip()
        return replace(tier, base_url=(url,)) if url and not tier.base_url else tier

    def __init__(self, tier: Tier, base_url: str | None = None) -> None:
        super().__init__(tier, base_url)
        variables = (self.options.api_key_env,) if self.options.api_key_env else self.key_variables
        self.key_variable = next(filter(read_key, variables), variables[0] if variables else None)
        self.key = read_key(self.key_variable)
        self.litellm: Any = None
        self._importing: Awaitable[Any] | None = None
        self._dialect = Dialect(self._complete)

    @property
    def provider_model(self) -> str:
        """The model's name as its provider knows it."""
        return self.model

    def parameters(self) -> Body:
        """What to pass to litellm beside the request."""
        return {}

    async def check(self) -> list[str]:
        require_key(self.key_variable)
        return []

    async def warm_up(self) -> None:
        """The import takes seconds: a swap should not wait for it, nor an unused tier pay for it."""
        if self in _open:
            return
        import asyncio

        self._importing = self._importing or asyncio.create_task(asyncio.to_thread(_import_litellm))
        self.litellm = await asyncio.shield(self._importing)
        if self not in _open:
            _keep_off_the_proxy(self.base_url)
            self.prepare()
            _open.add(self)

    def prepare(self) -> None:
        """Called once litellm is there, before the first call."""

    async def generate(self, request: Request) -> Reply:
        return await self.ask(request)

    async def ask(self, request: Request, **more: Any) -> Reply:
        return await self._dialect.send(
            chat_body(request, self.options.structured) | self.parameters() | more
        )

    async def _complete(self, body: Body) -> Reply:
        try:
            response = await self.litellm.acompletion(
                model=f"{self.provider}/{self.provider_model}",
                api_base=self.base_url,
                api_key=self.key or None,
                timeout=2 * (self.tier.timeout or self.timeout),  # the caller's deadline comes first
                max_retries=0,
                **body,
            )
        except Exception as error:
            raise self._error(error) from None
        choice = response.choices[0] if response.choices else None
        if choice and choice.finish_reason == "content_filter":
            raise blocked("safety filter")
        # litellm's own sum knows about cached and long prompts, but the user's price comes before it.
        listed = self.tier.price_in is None and self.price()
        return Reply(
            (choice and choice.message.content) or "",
            cut_off=bool(choice and choice.finish_reason == "length"),
            tokens_in=response.usage.prompt_tokens,
            tokens_out=response.usage.completion_tokens,
            cost=(listed and response._hidden_params.get("response_cost")) or None,
        )

    def price(self) -> Price | None:
        return list_price(self.provider, self.provider_model)

    def secrets(self) -> list[str]:
        return [self.key]

    async def close(self) -> None:
        _open.discard(self)
        # litellm keeps one pool of connections for the whole process.
        if self.litellm and not _open:
            await self.litellm.close_litellm_async_clients()
            self.litellm.in_memory_llm_clients_cache.flush_cache()

    def _error(self, error: Exception) -> GenerationError:
        """litellm's classes and statuses differ by provider, so go by what the server itself sent."""
        causes = _causes(error)
        for cause in reversed(causes):
            if type(cause).__name__ == "HTTPStatusError":
                sent = cause.response  # type: ignore[attr-defined]
                failure = Response(sent.status_code, sent.content, sent.headers).error(
                    self.options.limit_phrases
                )
                if failure.failure is Failure.FATAL and self.key_variable:
                    failure.message += f" (Check the model's name, and the key in {self.key_variable}.)"
                return failure
        if any(type(cause).__name__.startswith(("ClientConnector", "ConnectError")) for cause in causes):
            return GenerationError(
                Failure.TRANSIENT, f"cannot connect to {self.base_url or self.provider} ({causes[-1]})."
            )
        if isinstance(error, self.litellm.AuthenticationError | self.litellm.RateLimitError):
            return classify(str(error), error.status_code, phrases=self.options.limit_phrases)
        return GenerationError(Failure.TRANSIENT, str(error).partition("\nTraceback")[0], charged=True)


def _causes(error: BaseException) -> list[BaseException]:
    """The error, what caused it, and so on back to the first."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and earlier not in chain:
        chain.append(earlier)
    return chain
