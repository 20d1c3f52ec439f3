"""A run's config, as resolved and recorded: the ladder, the skeptics and the limits."""

from functools import cached_property
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
Dollars = Annotated[float, Meta(ge=0)]


class Tier(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, dict=True):
    """One backend and model. The named fields apply to any backend; `options` are that backend's own."""

    backend: str
    model: str = ""  # empty until a backend that chooses its own model has been asked
    label: str = ""
    base_url: tuple[str, ...] = ()  # several servers share the tier's calls
    concurrency: Count | None = None
    timeout: Positive | None = None
    max_tokens: Count | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    rpm: Positive | None = None
    tpm: Positive | None = None
    max_calls: Count | None = None
    price_in: Dollars | None = None
    price_out: Dollars | None = None
    agent: bool | None = None  # whether it gets a quest's shell; None leaves that to the backend
    agent_steps: Count = 50  # these three are for one task
    agent_seconds: Positive = 1800.0
    agent_cost: Positive | None = None
    max_searches: Count = 8  # of the web, in one call
    price_search: Dollars | None = None  # for each
    service_tier: Literal["flex"] | None = None  # cheaper, slower, and at times without capacity
    batch: bool = False  # its calls go through its provider's batch API
    batch_size: Count | None = None  # the most requests in one, if that is below the provider's limit
    batch_min: Annotated[int, Meta(ge=1, le=10_000)] | None = None  # fewer than this are called directly
    batch_poll: Positive = 60.0  # seconds, at most, between looks at one
    batch_grace: Positive = 120.0  # seconds that the provider may take to list one that it has
    batch_discount: Annotated[float, Meta(ge=0, lt=1)] | None = None  # off the tier's usual price
    options: dict[str, Any] = {}

    @cached_property
    def name(self) -> str:
        """What attempts call this tier. It survives a swap, which a position in the ladder does not."""
        return self.label or (f"{self.backend}:{self.model}" if self.model else self.backend)

    @property
    def answering(self) -> tuple[object, ...]:
        """The fields that may change this tier's answers."""
        servers = set(self.base_url)  # another server may have other weights under the same name
        asking = self.max_tokens, self.temperature, self.agent, self.options
        return self.name, self.backend, self.model, servers, *asking

    def is_model(self, model: str | None) -> bool:
        """The same weights, through whichever backend: nobody may vote on their own answer."""
        return bool(model) and _bare(self.model) == _bare(model or "")


def _bare(model: str) -> str:
    return model.rpartition("/")[2].removesuffix(":latest").lower()


class Config(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, dict=True):
    """How a run is driven. A field that this release does not know is refused, since it may be a limit."""

    ladder: tuple[Tier, ...] = ()
    skeptics: tuple[Tier, ...] = ()
    escalate: tuple[str, ...] = ()
    agree: Annotated[float, Meta(ge=0, le=1)] = 0.95  # the share of PASSes promised to be the top's; 0 is off
    samples: Annotated[int, Meta(ge=1, le=1000)] = 1  # different answers that are wanted for each item
    examples: bool = True  # the run's own PASSes may be shown as examples
    concurrency: Count | None = None
    max_tries: Count | None = None
    max_errors: Count = 5
    max_turns: Count | None = None
    max_cost: Dollars | None = None
    until: float | None = None  # seconds since the epoch
    patience: Annotated[float, Meta(ge=0)] = 0.0  # seconds
    rule_timeout: Positive = 60.0  # seconds
    keep_going: bool = False
    on_end: str | None = None
    engine: str = "local"
    retired: dict[str, int] = {}  # the max_calls of tiers that have left the ladder, for when they come back
    file: str | None = None  # the --config file, which a daemon watches

    @property
    def tiers(self) -> tuple[Tier, ...]:
        """Every backend that may be called. A tier of the ladder may also be a skeptic."""
        return (*self.ladder, *(skeptic for skeptic in self.skeptics if skeptic not in self.ladder))

    @property
    def tries_allowed(self) -> int:
        """On each tier. The top has as many as it would have alone."""
        return self.max_tries or 3

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple([tier.name for tier in self.ladder])

    def is_top(self, tier: str | None) -> bool:
        return tier in self.names[-1:]

    @cached_property
    def agrees(self) -> bool:
        """Whether a lower tier's answer must be shown to agree with the top's. Samples need not."""
        return bool(self.agree) and len(self.ladder) > 1 and self.samples == 1

    @property
    def answering(self) -> tuple[object, ...]:
        """The fields that may change the run's answers. The rest change only its pace and its limits."""
        tiers = (tuple(tier.answering for tier in tiers) for tiers in (self.ladder, self.skeptics))
        return *tiers, self.agree, self.samples, self.examples, self.escalate, self.tries_allowed
