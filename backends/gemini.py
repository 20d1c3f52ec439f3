"""Google's Gemini models, by API key."""

from typing import Annotated

from msgspec import Meta

from reins.backend.chat import Body
from reins.backend.through_litellm import ProviderOptions, ThroughLiteLLM


class GeminiOptions(ProviderOptions, frozen=True):
    reasoning_effort: str | None = None
    thinking_budget: Annotated[int, Meta(ge=0)] | None = None  # tokens


class Gemini(ThroughLiteLLM):
    options_type = GeminiOptions
    provider = "gemini"
    key_variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    url_variable = "GEMINI_API_BASE"

    def parameters(self) -> Body:
        if self.options.thinking_budget is not None:
            return {"thinking": {"type": "enabled", "budget_tokens": self.options.thinking_budget}}
        return {"reasoning_effort": self.options.reasoning_effort}
