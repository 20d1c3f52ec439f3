"""xAI's Grok models, by API key."""

from reins.backend.chat import Body
from reins.backend.through_litellm import ProviderOptions, ThroughLiteLLM


class XAIOptions(ProviderOptions, frozen=True):
    reasoning_effort: str | None = None


class XAI(ThroughLiteLLM):
    options_type = XAIOptions
    provider = "xai"
    key_variables = ("XAI_API_KEY",)
    url_variable = "XAI_API_BASE"

    def parameters(self) -> Body:
        return {"reasoning_effort": self.options.reasoning_effort}
