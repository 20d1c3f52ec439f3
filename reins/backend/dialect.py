"""Doing without the parameters that a server turns down. The gate checks every reply, so none is essential.

A refused request is sent again without the parameter under suspicion. That proves little, since the refusal
may have been about the item, or a passing fault. So later calls leave a parameter out only once refusals and
successes have followed it several times in a row, or the server has named it and never taken it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from reins.backend.complaints import Complaint
from reins.backend.failures import classify, is_too_long, on_flex
from reins.backend.room import Room
from reins.core.codec import dumps
from reins.core.generation import Failure, GenerationError, Reply, Request

CONTRASTS = 3  # of a refusal with the parameter and then a success without it

# How servers name each parameter, in the order of suspicion.
_NAMES = {
    "max_tokens": r"use \W?max_completion_tokens|max_completion_tokens\W? instead",
    "logprobs": r"log_?probs",
    "cache": r"prompt_cache_|cache_control",
    "strict": r"\bstrict\b|invalid schema for response_format",
    "response_format": r"response_?format|output_(format|config)|structured output|json mode|grammar"
    r"|invalid (json )?schema|schema conversion|schema",
    "seed": r"seed\b",
    "temperature": r"temperature",
}
_UNNAMED_SUSPECTS = ("logprobs", "response_format", "seed")
# The model's output did not match the schema. llama.cpp says so when it could not compile a pattern.
_UNPARSED = r"failed to parse input|json_validate_failed"
_REJECTED = (400, 422, 501)
_NOTES = {
    "max_tokens": "The server wants max_completion_tokens, so that is sent from now on.",
    "logprobs": "The server turns down logprobs, so its replies carry no confidence.",
    "cache": "The server turns down the marks for its cache, so they are no longer sent.",
    "strict": "The server turns down the schema in strict mode, so it is sent without that.",
    "response_format": "The server turns down the schema, so it is no longer sent. The gate still checks it.",
    "seed": "The server turns down the seed, so it is no longer sent.",
    "temperature": "The server turns down the temperature, so it is no longer sent.",
}


@dataclass
class ParameterHistory:
    """What is known about one parameter since the server last took it."""

    taken: bool = False  # it has been, at some time
    named: bool = False
    refusals: int = 0
    contrasts: int = 0
    refused_since: bool = False
    contrasted_at: int = 0  # the number of the last call that had begun at the latest contrast
    dropped: bool = False


class Asking(Struct, frozen=True, gc=False):
    """One call: the request as it was `given`, and as it is to be `sent`."""

    given: Request
    sent: Request
    number: int
    evidence: dict[str, ParameterHistory]  # for each parameter that the request could carry


class Dialect:
    """What one server takes. A backend tells it how each call went, and it advises on the next."""

    def __init__(self, structured: bool = True, phrases: Iterable[str] = (), flex: bool = False) -> None:
        self._flex = flex
        self._never = () if structured else ("strict", "response_format")
        self._phrases = tuple(phrases)
        self._evidence: defaultdict[tuple[str, bytes], ParameterHistory] = defaultdict(ParameterHistory)
        self._by_shape: dict[tuple[bool, bool, bytes], dict[str, ParameterHistory]] = {}
        # What the last success confirmed in full, so that the next need not. A refusal clears it.
        self._all_taken: dict[str, ParameterHistory] | None = None
        self._room = Room()
        self._calls = 0
        self._told: set[str] = set()
        self._news: list[str] = []

    def begin(self, request: Request) -> Asking:
        self._calls += 1
        schema = dumps(request.schema) if request.schema and not self._never else b""
        shape = (request.seed is not None, request.confidence_in is not None, schema)
        evidence = self._by_shape.get(shape) or self._by_shape.setdefault(shape, self._about(*shape))
        dropped = (*self._never, *[name for name, known in evidence.items() if known.dropped])
        sent = replace(request, without=request.without + dropped) if dropped else request
        return Asking(request, self._room.fitted(sent), self._calls, evidence)

    def answered(self, asking: Asking, reply: Reply) -> Reply:
        """The reply, with any notes that the user has not had yet."""
        if asking.evidence is not self._all_taken:
            for name in _carried(asking):
                known = asking.evidence[name]
                known.taken, known.refusals, known.contrasts, known.refused_since = True, 0, 0, False
            self._all_taken = None if asking.sent.without else asking.evidence
        for name in asking.given.without[-1:]:  # leaving out the last one made the difference
            if (known := asking.evidence.get(name, ParameterHistory())).refused_since:
                known.contrasts += 1
                known.refused_since, known.contrasted_at = False, self._calls
                known.dropped = known.contrasts >= CONTRASTS or (known.named and not known.taken)
                if known.dropped:
                    self.tell(_NOTES[name])
        if not self._news:
            return reply
        notes, self._news = self._news, []
        return replace(reply, notes=(*reply.notes, *notes))

    def refused(self, asking: Asking, complaint: Complaint) -> GenerationError:
        """The error to raise, with a request to send instead if a change may help."""
        error, self._all_taken = classify(complaint, self._phrases), None
        if self._flex and (meant := on_flex(error, complaint)) is not error:
            return meant
        if error.failure in (Failure.THROTTLED, Failure.CROWDED):
            return error
        too_long = error.failure is Failure.ITEM and (
            is_too_long(complaint) or complaint.says("context|tokens")
        )
        if room := self._room.that_fits(asking.sent, complaint, bool(too_long)):
            error.instead = replace(asking.given, max_tokens=room)
        elif error.failure is not Failure.ITEM and (suspect := _suspect(asking, complaint, error.failure)):
            known = asking.evidence[suspect]
            known.refused_since |= asking.number > known.contrasted_at
            error.instead = replace(asking.given, without=(*asking.given.without, suspect))
        return error

    def tell(self, note: str) -> None:
        """Have the next reply carry this note, unless one already has."""
        if note not in self._told:
            self._told.add(note)
            self._news.append(note)

    def _about(self, seed: bool, logprobs: bool, schema: bytes) -> dict[str, ParameterHistory]:
        """For each parameter that such a request carries. A server may take one schema and refuse another."""
        carried = {"seed": seed, "logprobs": logprobs, "strict": schema, "response_format": schema}
        return {
            name: self._evidence[name, schema if name in ("strict", "response_format") else b""]
            for name in _NAMES
            if carried.get(name, True)
        }


def _carried(asking: Asking) -> list[str]:
    if not (without := asking.sent.without):
        return list(asking.evidence)
    if "response_format" in without:
        without += ("strict",)
    return [name for name in asking.evidence if name not in without]


def _suspect(asking: Asking, complaint: Complaint, failure: Failure) -> str | None:
    carried = _carried(asking)
    if complaint.status not in (*_REJECTED, 403, 404, 500):
        return None
    if "response_format" in carried and complaint.says(_UNPARSED):
        asking.evidence["response_format"].named = False
        return "response_format"
    named = [name for name in carried if complaint.says(_NAMES[name])]
    # An error that names more than two is echoing the request.
    if 0 < len(named) <= 2:
        asking.evidence[named[0]].named = True
        return named[0]
    if failure is not Failure.TRANSIENT or complaint.status not in _REJECTED:
        return None
    # A name that the request also holds may be a quotation, so it makes a suspect and nothing more.
    mentioned = [name for name in carried if re.search(_NAMES[name], complaint.text, re.IGNORECASE)]
    for name in (name for name in carried if name in _UNNAMED_SUSPECTS or name in mentioned):
        known = asking.evidence[name]
        known.named, known.refusals = False, known.refusals + 1
        # One that the server has taken before is suspected only when refusals go on, as after an upgrade.
        if not known.taken or known.refusals > CONTRASTS:
            return name
    return None
