"""What goes to a backend, and the two things that can come back."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

from reins.core.picture import Picture

SHELL_BYTES = 2048  # covers the shell's description, and what a provider adds to any request with tools


class Tool(StrEnum):
    """What a model may be given beside its prompt. Never both, since the web could carry off a project."""

    SHELL = "shell"  # runs commands in a sandboxed copy of the request's workspace
    WEB = "web"  # the vendor's own search


class ToolCall(Struct, frozen=True, gc=False, tag="call"):
    """A model's call of a function. `arguments` is JSON text, as the model wrote it."""

    id: str
    name: str
    arguments: str
    fields: dict[str, Any] = {}  # others that its provider wants back, such as a signature


class ToolResult(Struct, frozen=True, gc=False, tag="result"):
    """What came of the call that has this `id`."""

    id: str
    text: str


class Thinking(Struct, frozen=True, gc=False, tag="thinking"):
    """The fields of a model's message that its provider wants back with the results of its calls."""

    fields: dict[str, Any]


Part = str | Picture | ToolCall | ToolResult | Thinking  # a piece of a message


class Message(Struct, frozen=True, gc=False):
    """One turn of a chat."""

    role: Literal["system", "user", "assistant", "tool"]
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        if len(self.parts) == 1 and type(only := self.parts[0]) is str:
            return only
        return "".join([part for part in self.parts if isinstance(part, str)])

    @property
    def pictures(self) -> list[Picture]:
        return [part for part in self.parts if isinstance(part, Picture)]


def chat(system: str, prompt: str, examples: Iterable[tuple[str, str]] = ()) -> tuple[Message, ...]:
    """The system text if there is one, each example's task and reply, and then the prompt."""
    messages = [Message("system", (system,))] if system else []
    for task, reply in examples:
        messages += Message("user", (task,)), Message("assistant", (reply,))
    return (*messages, Message("user", (prompt,)))


class Workspace(Struct, frozen=True):
    """The tree of which an agent gets a throwaway copy, and the limits on each command that it runs there."""

    folder: str
    commit: str | None = None  # of the git repository at `folder`; with None, the folder's shareable files
    tools: tuple[str, ...] = ()
    share: tuple[str, ...] = ()
    seconds: float = 600
    memory_mb: int = 4096
    answer_file: str | None = None  # the file that is the agent's reply; with None, its diff is
    advice: str = ""  # for an agent alone, such as how to run the tests


class Request(Struct, frozen=True):
    """What a model is asked. A backend that has no chat turns sends `system`, `pictures` and `prompt`."""

    messages: tuple[Message, ...]
    max_tokens: int
    temperature: float = 0.0
    seed: int | None = None
    schema: dict[str, Any] | None = None
    confidence_in: tuple[str, ...] | None = None  # ask for confidence in these fields; if empty, in them all
    without: tuple[str, ...] = ()  # parameters to leave out, because the server may be turning them down
    tools: tuple[Tool, ...] = ()
    workspace: Workspace | None = None  # where the shell runs. Without that tool it is not used
    max_cost: float | None = None  # dollars for the whole task, for a backend that runs its own loop

    @property
    def system(self) -> str:
        return self.messages[0].text if self.messages[0].role == "system" else ""

    @property
    def prompt(self) -> str:
        """Everything after the system text, as one text."""
        *examples, last = (message for message in self.messages if message.role != "system")
        labelled = (f"Example {'task' if m.role == 'user' else 'reply'}:\n{m.text}\n\n" for m in examples)
        return "".join(labelled) + last.text

    @property
    def pictures(self) -> list[Picture]:
        return [part for message in self.messages for part in message.parts if isinstance(part, Picture)]

    @property
    def tool_bytes(self) -> int:
        """The size of the shell's description, its calls and their results, none of which is text."""
        if Tool.SHELL not in self.tools:
            return 0
        parts = (part for m in self.messages for part in m.parts if not isinstance(part, str | Picture))
        return SHELL_BYTES + sum(len(repr(part).encode()) for part in parts)


class Cap(StrEnum):
    """A limit at which an agent is ended. What it has done by then is judged."""

    STEPS = "steps"
    TIME = "time"
    COST = "cost"
    WINDOW = "window"  # its conversation has outgrown the model's


class AgentStep(Struct, frozen=True, gc=False):
    """One command of an agent's, and the two ends of what it was told of it."""

    command: str
    result: str
    seconds: float


class Work(Struct, frozen=True, omit_defaults=True, gc=False):
    """How an agent came by its reply."""

    steps: tuple[AgentStep, ...] = ()
    cap: Cap | None = None  # at which it was ended
    said: str = ""  # its last words, unless they are the reply
    charged: bool = False  # each of its calls has a Charge of its own, so the reply's usage only sums them


class Reply(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a model said, and what that used."""

    text: str
    cut_off: bool = False  # it ran into a limit. The text is empty if the model was still thinking
    tokens_in: int = 0
    tokens_out: int = 0  # thinking included
    cost: float | None = None  # dollars. Left as None, it is worked out from the tokens and the price
    confidence: float | None = None  # the model's own probability of the values that it gave
    notes: tuple[str, ...] = ()  # for the user, such as that a parameter is no longer sent
    calls: tuple[ToolCall | Thinking, ...] = ()  # if it wants the shell before it goes on
    work: Work | None = None  # if it is an agent's
    searches: int = 0  # of the web
    saved: float = 0.0  # dollars, against standard rates with no cache. A write to a cache makes it negative
    unpriced: bool = False  # it may have cost money, but how much is not known

    @property
    def rambles(self) -> bool:
        """Whether it was cut off in mid-answer, and not while thinking."""
        return self.cut_off and bool(self.text.strip())

    @property
    def loops(self) -> bool:
        """Whether its second half is one stretch of text over and over."""
        half = self.text[len(self.text) // 2 :]
        period = half.find(half[: len(half) // 2], 1)
        return 0 < period < len(half) and half[period:] == half[:-period]


class Failure(StrEnum):
    """A backend's first guess at whose fault an error is. The caller checks it against the evidence."""

    TRANSIENT = "transient"
    THROTTLED = "throttled"
    CROWDED = "crowded"  # the calls in flight share one window, and together they overfilled it
    NO_CAPACITY = "no capacity"  # on a flex tier, however few calls are sent
    FATAL = "fatal"
    ITEM = "item"


class GenerationError(Exception):
    """A call that gave no reply.

    `retry_after` is the wait in seconds that the server asked for, or until its usage limit resets.
    `charged` means that the provider may bill the call all the same, as after a time-out.
    `instead` is a request that may well work, which the caller sends at once.
    `used` holds the call's tokens and cost, where the server gave them.
    `window` says that the request is too long, or with TRANSIENT, that it may be. It is the model's window
    in tokens, or 0 if that is not known.
    """

    def __init__(
        self,
        failure: Failure,
        message: str,
        retry_after: float | None = None,
        charged: bool = False,
        instead: Request | None = None,
        used: Reply | None = None,
        window: int | None = None,
    ) -> None:
        super().__init__(failure, message, retry_after, charged, instead, used, window)
        self.failure = failure
        self.message = message
        self.retry_after = retry_after
        self.charged = charged
        self.instead = instead
        self.used = used
        self.window = window

    def __str__(self) -> str:
        return self.message


class Ceiling(Struct, frozen=True):
    """The dearest rates that a call can meet once its prompt is longer than `above` tokens."""

    above: int
    input: float
    output: float


class CacheRates(Struct, frozen=True):
    """Dollars per million tokens of a prompt's cached prefix, which has at least `shortest` tokens."""

    shortest: int
    read: float
    write: float


class Price(Struct, frozen=True, omit_defaults=True):
    """Dollars per million tokens: the usual rates, and any dearer ones for long, cached or priority calls."""

    input: float
    output: float
    ceilings: tuple[Ceiling, ...] = ()
    added_in: int = 0  # tokens that the provider puts around each prompt
    added_out: int = 0  # tokens of thinking that the backend allows beyond each request's limit
    picture_weight: int = 1  # times the usual count of tokens, for a model that bills pictures so
    search: float = 0.0  # dollars for each search of the web
    most_searches: int = 0  # in one call
    share: float = 1.0  # of the rates, which is what the tier's flex or batch calls pay
    cache: CacheRates | None = None

    def of(self, tokens_in: int, tokens_out: int, searches: int = 0) -> float:
        """What a call usually costs."""
        return self.share * (tokens_in * self.input + tokens_out * self.output) / 1e6 + searches * self.search

    def most(self, tokens_in: int, tokens_out: int) -> float:
        """The most that a request can cost, given the size of its prompt and its output limit.

        `share` is left out, since a provider may serve a flex call at the standard rates.
        """
        tokens_in, tokens_out = tokens_in + self.added_in, tokens_out + self.added_out
        dearer = (tokens_in * c.input + tokens_out * c.output for c in self.ceilings if tokens_in > c.above)
        return max([tokens_in * self.input + tokens_out * self.output, *dearer]) / 1e6


FREE = Price(0.0, 0.0)
SEARCH_TOKENS = 8000  # allowed for the results of one search, to which no vendor sets a limit
