"""What goes to a backend, and the two things that can come back."""

from enum import StrEnum
from typing import Any

from msgspec import Struct


class Request(Struct, frozen=True):
    system: str
    prompt: str
    max_tokens: int
    temperature: float = 0.0
    seed: int | None = None
    schema: dict[str, Any] | None = None


class Reply(Struct, frozen=True):
    """`cost` is in dollars. Left as None, it is worked out from the tokens and the backend's price."""

    text: str
    cut_off: bool = False
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float | None = None


class Failure(StrEnum):
    """Whose fault a generation error is, which decides what the daemon does about it."""

    TRANSIENT = "transient"
    THROTTLED = "throttled"
    FATAL = "fatal"
    ITEM = "item"


class GenerationError(Exception):
    """A call that gave no reply.

    `retry_after` is the wait in seconds that the server asked for, or until its usage limit resets.
    `charged` means that the provider may bill the call all the same, as after a time-out.
    """

    def __init__(
        self, failure: Failure, message: str, retry_after: float | None = None, charged: bool = False
    ) -> None:
        super().__init__(failure, message, retry_after, charged)
        self.failure = failure
        self.message = message
        self.retry_after = retry_after
        self.charged = charged

    def __str__(self) -> str:
        return self.message


class Price(Struct, frozen=True):
    """Dollars per million tokens."""

    input: float
    output: float

    def of(self, tokens_in: int, tokens_out: int) -> float:
        return (tokens_in * self.input + tokens_out * self.output) / 1e6


FREE = Price(0.0, 0.0)
