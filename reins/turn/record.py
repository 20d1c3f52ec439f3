"""Record: appending the attempt, which moves the ratchet. It is the only irreversible step."""

import time
from collections.abc import Sequence
from itertools import count
from typing import Any

from msgspec.structs import replace

from reins.core import ratchet
from reins.core.generation import Failure, Request
from reins.core.grounds import VOTE, kind_of, unchecked
from reins.core.landing import DerailedError, Landing
from reins.core.progress import Progress, trace_of
from reins.core.records import MANUAL, Attempt, Item, Prefix, Split
from reins.core.routing import is_last_try, must_go_up
from reins.core.samples import REPEATED, verbatim
from reins.core.stored import StoredRequest, stored
from reins.core.summary import Summary
from reins.core.turn_tables import DriverName, When
from reins.core.verdict import Fact, Outcome, State
from reins.gate.feedback import feedback_for
from reins.log.run import Run
from reins.quest.comparing import digest
from reins.turn.values import Call, Composed, Driver, Judgement, Turn, turn_tables


async def record(
    turn: Turn,
    driver: Driver,
    judgement: Judgement,
    composed: Composed | None = None,
    call: Call | None = None,
) -> Attempt:
    """The attempt, once it is on disk. With no call, the item never got as far as a request."""
    run, verdict = driver.commits.run, judgement.verdict
    prefix, about_call = _about(turn, run, composed, call) if composed and call else (None, {})
    draft = Attempt(
        turn.item.key,
        0.0,
        verdict.outcome,
        answer=verdict.answer,
        evidence=verdict.evidence,
        comparable=judgement.comparable,
        cause=verdict.cause,
        escalate=verdict.escalate,
        facts=verdict.facts,
        feedback=verdict.feedback or None,
        grounds=judgement.grounds,
        landing=judgement.landing,
        error=judgement.error,
        parent=turn.item.parent,
        excess=judgement.excess,
        verbatim=turn.quest.wants_whole_reply and bool(call and call.reply and not call.merged),
        **about_call,
    )
    if gathered := judgement.gathered:
        draft = replace(draft, sample=gathered.best, answers=gathered.answers)
    elif turn.item.sample:
        draft = replace(draft, sample=turn.item.sample)
        if verdict.outcome is Outcome.PASS:
            said = verbatim(draft, composed.request.messages if composed else ())
            draft = replace(draft, digest=digest(said or verdict.answer))

    def append() -> Attempt:
        """Runs under the lock, since another process may have moved the item during this turn."""
        now = run.progress(draft.key)
        judged = _unless_repeated(draft, run) if draft.digest else draft
        move = ratchet.move(
            turn_tables(),
            judged.outcome,
            now.state,
            lambda when: _holds(when, judged, turn, driver, now, run.summary),
        )
        attempt = replace(
            judged,
            at=round(time.time(), 3),
            state=move.state,
            tries=now.tries + (gathered.tries if gathered else move.spends),
            spent=move.spends,
            locks=now.state is State.TODO and move.state is not State.TODO,
            then=move.then or None,
        )
        if attempt.landing:
            attempt = _landed(attempt, attempt.landing, run.summary)
        if prefix and prefix.id not in run.summary.prefixes:
            run.append(prefix)
        run.append(attempt)
        return attempt

    return await driver.commits.commit(append)


async def record_split(turn: Turn, driver: Driver, children: Sequence[Item | str]) -> Split:
    """Gives the item these children: new items, and the keys of those that it keeps.

    If another process has moved the item during this turn, nothing is recorded, and the Split has no items.
    """
    run, key = driver.commits.run, turn.item.key

    def append() -> Split:
        now, at = run.progress(key), round(time.time(), 3)
        if (now.attempts, now.splits) != (turn.progress.attempts, turn.progress.splits):
            return Split(at, key, 0, ())
        free = (name for number in count(1) if not run.find(name := f"{key}#{number}"))
        named = [replace(child, key=next(free)) if isinstance(child, Item) else child for child in children]
        new = [child for child in named if isinstance(child, Item)]
        keys = tuple([child.key if isinstance(child, Item) else child for child in named])
        for item in new:
            run.append(item)
        samples = any(item.sample for item in new)
        first = not samples and (now.sampled or not now.splits)
        run.append(split := Split(at, key, len(new), keys, first, samples))
        return split

    return await driver.commits.commit(append)


def _unless_repeated(passed: Attempt, run: Run) -> Attempt:
    """Which of two equal answers came first is known only under the lock, so it is not the gate's to say.

    An item's samples share their tries at a new answer. Once those are spent, a repeat is marked escalate.
    """
    if passed.parent is None or passed.digest not in (whole := run.progress(passed.parent)).given:
        return passed
    is_dry = whole.repeats.count(passed.backend) + 1 >= run.summary.config.tries_allowed
    facts = (Fact("answer", "one that no other sample of this item has given", passed.answer, REPEATED),)
    feedback = feedback_for(Outcome.REPEAT, REPEATED, facts)
    repeat = replace(passed, outcome=Outcome.REPEAT, cause=REPEATED, facts=facts, feedback=feedback)
    return replace(repeat, escalate=is_dry)


def _landed(attempt: Attempt, landing: Landing, summary: Summary) -> Attempt:
    """Only a PASS that locks keeps its commit, and only if that follows the tip."""
    if not (landing.commit and attempt.locks and attempt.state is State.PASS):
        return replace(attempt, landing=Landing(landing.on))
    if not summary.history or summary.history.tip != landing.on:
        raise DerailedError
    return replace(attempt, answer=attempt.answer | {"commit": landing.commit})


def _holds(when: When, draft: Attempt, turn: Turn, driver: Driver, now: Progress, summary: Summary) -> bool:
    """Whether a condition of the ratchet table holds. turn.md says what each one means."""
    config, plan = summary.config, summary.plan
    match when:
        case When.MUST_GO_UP:
            return len(config.ladder) > 1 and must_go_up(now, trace_of(draft), config, plan)
        case When.LATE:
            return now.tries != turn.progress.tries
        case When.LAST_TRY:
            return is_last_try(now, trace_of(draft), config, plan)
        case When.TOP_TIER:
            return config.is_top(draft.backend)
        case When.SAMPLE_ON_TOP:
            return now.sample > 0 and config.is_top(draft.backend)
        case When.CAN_BE_CUT:
            return draft.excess is not None and config.is_top(draft.backend)
        case When.CHUNK_TOO_LONG:
            return draft.parent is not None and _holds(When.CAN_BE_CUT, draft, turn, driver, now, summary)
        case When.LAST_WITH_HELD:
            exhausted = When.TOP_TIER if draft.outcome is Outcome.REFUSED else When.LAST_TRY
            return bool(now.held) and _holds(exhausted, draft, turn, driver, now, summary)
        case When.TO_BLAME:
            return draft.failure is Failure.ITEM and turn.progress.troubled
        case When.MAY_WAIT:  # once for a ground that is out of reach, and as often as need be for a skeptic
            has_waited = turn.kept and any(kind_of(g) != VOTE for g in unchecked(turn.kept.grounds))
            on_skeptics = any(kind_of(ground) == VOTE for ground in unchecked(draft.grounds))
            return driver.name is DriverName.RUN and (on_skeptics or not has_waited)
        case When.ALWAYS:
            return True


def _about(turn: Turn, run: Run, composed: Composed, call: Call) -> tuple[Prefix | None, dict[str, Any]]:
    """The fields of an attempt that say who was asked what, and the prefix that they name."""
    who: dict[str, Any] = {"backend": call.backend, "model": call.model, "reply": call.reply}
    if kept := call.kept:
        return None, who | {
            "request": kept.request,
            "repairs": kept.repairs,
            "again": True,
            "merged": kept.merged,
        }
    if call.merged:
        return None, who | {"repairs": composed.repaired, "again": True, "merged": True}
    who["failure"] = call.error and (Failure.ITEM if call.item_to_blame else call.error.failure)
    if pending := call.pending:
        begun = ("request", "repairs", "resamples", "examples", "reserved", "batch")
        billed = {"billed": call.error and call.error.used}
        return None, who | billed | {name: getattr(pending, name) for name in begun}
    prefix, request = as_stored(call.request, turn, run)
    return prefix, who | {
        "request": StoredRequest(prefix.id, request.messages) if call.backend == MANUAL else request,
        "repairs": composed.repaired,
        "resamples": composed.resamples,
        "examples": composed.examples,
        "reserved": call.reserved,
        "seconds": round(call.seconds, 4),
    }


def as_stored(asked: Request, turn: Turn, run: Run) -> tuple[Prefix, StoredRequest]:
    """A request as the Log holds it, and the prefix that it names."""
    prefix = Prefix.of(asked.messages[:-1], asked.schema)
    own = stored(asked.messages[-1], turn.item.values, run.blobs.keep)
    how = (asked.max_tokens, asked.temperature, asked.seed, asked.confidence_in, asked.without)
    return prefix, StoredRequest(prefix.id, (own,), *how)
