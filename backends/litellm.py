"""Any other provider that litellm knows, as `litellm:provider/model`."""

import os
import re
from typing import Any

from reins.backend.chat import Body
from reins.backend.keys import read_key
from reins.backend.through_litellm import ProviderOptions, ThroughLiteLLM
from reins.core.config import Tier
from reins.core.generation import Failure, GenerationError

_CLOUD_LOGINS = ("azure", "bedrock", "sagemaker", "vertex_ai")
_KEY_NAME = re.compile(r"(API_KEY|ACCESS_KEY|SECRET|_TOKEN)($|_)")


class LiteLLMOptions(ProviderOptions, frozen=True):
    reasoning_effort: str | None = None
    api_version: str | None = None
    extra_body: dict[str, Any] = {}  # noqa: RUF012


class LiteLLM(ThroughLiteLLM):
    options_type = LiteLLMOptions

    @classmethod
    def resolve(cls, tier: Tier) -> Tier:
        provider, _, model = tier.model.partition("/")
        if not (provider and model):
            raise ValueError("name a provider and a model, like litellm:mistral/mistral-small-latest.")
        if provider in ("ollama", "ollama_chat"):
            raise ValueError(f"this way, Ollama would cut long prompts without a word. Use ollama:{model}.")
        return tier

    def __init__(self, tier: Tier, base_url: str | None = None) -> None:
        super().__init__(tier, base_url)
        self.provider = tier.model.partition("/")[0]
        # Which of these litellm reads depends on the provider.
        self._keys = [read_key(name) for name in os.environ if _KEY_NAME.search(name)]

    @property
    def provider_model(self) -> str:
        return self.model.partition("/")[2]

    async def check(self) -> list[str]:
        notes = await super().check()
        await self.warm_up()
        if self.provider not in self.litellm.provider_list:
            raise GenerationError(Failure.FATAL, f"litellm knows no provider called {self.provider!r}.")
        if self.base_url and not self.key and not self.provider.startswith(_CLOUD_LOGINS):
            # Given no key, litellm may send OPENAI_API_KEY to this server, whoever runs it.
            own = "" if self.provider == "openai" else read_key(f"{self.provider.upper()}_API_KEY")
            self.key = own or "none"
        if not self.key and not self.base_url:
            needs = self.litellm.validate_environment(self.model)
            if missing := [name for name in needs["missing_keys"] if name.endswith("_API_KEY")]:
                raise GenerationError(
                    Failure.FATAL, f"{missing[0]} is not set. Export your API key under that name."
                )
        return notes

    def parameters(self) -> Body:
        names = ("reasoning_effort", "api_version", "extra_body")
        return {name: value for name in names if (value := getattr(self.options, name))}

    def secrets(self) -> list[str]:
        return [self.key, *self._keys]
