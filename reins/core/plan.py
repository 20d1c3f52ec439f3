"""The plan: what a run has learnt about how to get its answers for less. reins/planning makes it."""

from enum import StrEnum
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from reins.agreement import Agreement, draw

EXPLORING = 0.05  # the share of items that are retried even where that has not paid, in case it starts to


class Retry(StrEnum):
    """What follows a FAIL, on a tier that has tries left."""

    FEEDBACK = "feedback"  # ask again, quoting the reply and the gate's facts
    FRESH = "fresh"  # ask the first question again, at a higher temperature
    MOVE_ON = "move on"  # climb; or on the top tier, give up


class Example(Struct, frozen=True):
    """One of the run's own PASSes, as a chat turn."""

    key: str
    task: str
    reply: str
    answer: Any


class Standing(StrEnum):
    """How far a tier has got with its examples."""

    WANTED = "wanted"  # it is asked how sure it is, so that its surest PASSes can be chosen
    ON_PROBATION = "on probation"
    KEPT = "kept"
    DROPPED = "dropped"  # they did not pay


class Examples(Struct, frozen=True):
    """One tier's fixed set of examples."""

    chosen: tuple[Example, ...]
    standing: Standing

    @property
    def shown(self) -> tuple[Example, ...]:
        return () if self.standing is Standing.DROPPED else self.chosen


class Plan(Struct, frozen=True, omit_defaults=True):
    """What a run has learnt. `retries` and `examples` go by the tier's name, and `retries` then by cause."""

    retries: dict[str, dict[str, Retry]] = {}
    examples: dict[str, Examples] = {}
    agreement: Agreement | None = None  # with none, any tier's clean answer locks
    ladder: tuple[str, ...] = ()  # the tiers whose positions `agreement` goes by
    since: int = 0  # the position in the Log where `agreement` began
    priced: bool = False  # the top tier costs money, so tiers are weighed in dollars
    uncompared: bool = False  # agreement was wanted, but the answers hold nothing to compare
    only: tuple[str, ...] = ()  # the fields that are compared, if the answer has others too
    skips_prose: bool = False  # one of those may hold free text, which is not compared

    def retry(self, tier: str | None, cause: str | None, key: str) -> Retry:
        retry = self.retries.get(tier or "", {}).get(cause or "", Retry.FEEDBACK)
        if retry is Retry.MOVE_ON and draw(key, "retry") < EXPLORING:
            return Retry.FEEDBACK
        return retry

    def examples_for(self, tier: str) -> tuple[Example, ...]:
        return self.examples[tier].shown if tier in self.examples else ()

    def wants_confidence(self, tier: str) -> bool:
        if self.agreement and tier in self.ladder[:-1]:
            return True
        return tier in self.examples and self.examples[tier].standing is Standing.WANTED

    def without_example(self, key: str) -> "Plan":
        """The plan with no set of examples that shows this item."""
        clear = {tier: each for tier, each in self.examples.items() if all(e.key != key for e in each.shown)}
        return replace(self, examples=clear)
