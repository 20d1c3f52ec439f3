"""What the gate says about a reply, and the evidence behind it."""

from enum import StrEnum
from hashlib import blake2b
from typing import Any

from msgspec import Struct

from reins.core.codec import dumps


class State(StrEnum):
    """Where an item stands on the ratchet. Only TODO is open."""

    TODO = "TODO"
    PASS = "PASS"
    REVIEW = "REVIEW"
    DONE = "DONE"
    SKIPPED = "SKIPPED"
    BLOCKED = "BLOCKED"


class Outcome(StrEnum):
    """What happened in a turn. The ratchet table in turn.md says what each one does to an item."""

    PASS = "pass"
    REVIEW = "review"
    UNCHECKED = "unchecked"
    FAIL = "fail"
    SKIP = "skip"
    BLOCK = "block"
    CUT_OFF = "cut-off"
    ERROR = "error"
    REFUSED = "refused"
    FAULT = "fault"


class Fact(Struct, frozen=True, omit_defaults=True):
    """One located difference between what a rule wants and what it found. The gate fills in `rule`."""

    where: str
    expected: Any
    actual: Any
    rule: str = ""


class Verdict(Struct, frozen=True):
    """`cause` is the root cause's rule id; `feedback` is the text that `submit` prints and the model gets."""

    outcome: Outcome
    feedback: str
    cause: str | None = None
    facts: tuple[Fact, ...] = ()
    answer: Any = None  # the decoded reply, as plain JSON data
    escalate: bool = False


class Lookup(Struct, frozen=True):
    """Something outside that a rule needs to know. Each kind is a subclass."""

    @property
    def id(self) -> str:
        """The same for equal lookups in any process, which lets a recorded ground stand in for a new one."""
        kind = type(self).__name__.lower()
        return f"{kind}:{blake2b(dumps(self), digest_size=12).hexdigest()}"

    @property
    def subject(self) -> str:
        """What is looked up, in a few words for a person: the URL, the domain, the command."""
        raise NotImplementedError


class Vote(Lookup, frozen=True):
    """A yes/no question to each skeptic, where yes is a doubt. Its ground's value is {skeptic: doubted}."""

    question: str

    @property
    def subject(self) -> str:
        return "the skeptics"


class Finding(StrEnum):
    CONFIRMED = "confirmed"
    REFUTED = "refuted"
    UNCHECKED = "unchecked"


class Ground(Struct, frozen=True, omit_defaults=True):
    """The result of one lookup, recorded with the attempt so that its verdict can be replayed offline."""

    id: str
    subject: str
    finding: Finding
    value: Any = None  # plain JSON data
    detail: str = ""  # why it was refuted, or could not be checked
    cost: float = 0.0


class Needs(Struct, frozen=True):
    """The gate cannot give a verdict until it is handed the grounds for these."""

    lookups: tuple[Lookup, ...]
