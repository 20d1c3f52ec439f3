"""Seeing a judgement through: the gate names what it needs, this fetches it, and the gate goes on."""

import asyncio
import time
from collections.abc import Sequence

from reins.core.generation import Failure, GenerationError, Request
from reins.core.verdict import Finding, Ground, Lookup, Needs, Verdict, Vote
from reins.daemon.caller import Caller, NotCalledError, Wiring
from reins.gate.decode import UndecodableError, find_text
from reins.leash import QuestFaultError
from reins.turn import Turn

_BALLOT = "You are a careful checker. Answer the question with one word: yes or no."
_ROOM = 2048  # tokens, for a skeptic that thinks first


async def judgement(
    turn: Turn, wiring: Wiring, skeptics: Sequence[Caller]
) -> tuple[Verdict, tuple[Ground, ...]]:
    attempt, engine = turn.attempt, wiring.engine

    async def look_up(lookup: Lookup) -> Ground:
        if not isinstance(lookup, Vote):
            return await engine.look_up(lookup)
        return await _poll(lookup, [s for s in skeptics if not s.tier.is_model(attempt.model)], wiring)

    grounds: dict[str, Ground] = {}
    while True:
        step = await engine.judge(turn.fields, attempt.reply or "", grounds, turn.config.rule_timeout)
        if not isinstance(step, Needs):
            return step, tuple(grounds.values())
        if again := next((lookup for lookup in step.lookups if lookup.id in grounds), None):
            raise QuestFaultError(f"the gate keeps asking for a ground that it has: {again.subject}")
        for found in await asyncio.gather(*map(look_up, step.lookups), return_exceptions=True):
            if isinstance(found, BaseException):
                raise found
            grounds[found.id] = found


async def _poll(vote: Vote, panel: Sequence[Caller], wiring: Wiring) -> Ground:
    ballots = await asyncio.gather(*(_ballot(vote, skeptic, wiring) for skeptic in panel))
    doubts = {skeptic.tier.name: doubt for skeptic, (doubt, _) in zip(panel, ballots, strict=True)}
    cost = sum(cost for _, cost in ballots)
    if absent := [name for name, doubt in doubts.items() if doubt is None]:
        return Ground(
            vote.id, vote.subject, Finding.UNCHECKED, None, f"no vote from {', '.join(absent)}", cost
        )
    return Ground(vote.id, vote.subject, Finding.CONFIRMED, doubts, cost=cost)


async def _ballot(vote: Vote, skeptic: Caller, wiring: Wiring) -> tuple[bool | None, float]:
    """Whether the skeptic doubts, or None while it is down. Anything but a plain no is a doubt."""
    tier = skeptic.tier
    request = Request(_BALLOT, vote.question, tier.max_tokens or _ROOM, tier.temperature or 0.0)
    while not skeptic.down(now := time.monotonic()):
        if skeptic.in_flight >= skeptic.room(now):
            await asyncio.sleep(0.02)
            continue
        try:
            reply, cost = await skeptic.ask(request)
        except NotCalledError:
            if wiring.closing.is_set():
                break
        except GenerationError as error:
            return (True if error.failure is Failure.ITEM else None), 0.0
        else:
            return not _says_no(reply.text), cost
    return None, 0.0


def _says_no(reply: str) -> bool:
    try:
        return find_text(reply).split()[0].strip("\"'*_`.,:;!").lower() == "no"
    except UndecodableError:
        return False
