"""Judge: the gate's verdict on a reply. The gate sees only a reply that is whole."""

from msgspec.structs import replace

from reins.core.chunk import TOO_LONG, Excess
from reins.core.generation import Failure, Reply
from reins.core.verdict import Fact, Outcome, Verdict
from reins.gate.feedback import feedback_for
from reins.gate.judge import judge as gate
from reins.quest_timeout import QuestFaultError, with_timeout
from reins.turn.values import Call, Driver, Judgement, Turn

MOST_RAMBLES = 3  # replies that were cut off in mid-answer, before a tier is taken not to manage the item
MOST_CUT_OFFS = 5  # the same, counting those that were cut off while thinking
MOST_ROOM = 32768  # tokens, beyond which no more room is given
UNCONFIRMED = "unconfirmed"  # the root cause of an answer that passed the gate, when no higher tier's did


async def judge(turn: Turn, driver: Driver, call: Call) -> Judgement:
    try:
        if not call.reply:
            return _no_reply(turn, call)
        if call.reply.cut_off:
            return _cut_off(turn, call, call.reply)
        if turn.item.chunk:
            return _of_chunk(turn, call.reply.text)
        judgement = await driver.judge(turn.item.fields, call.reply.text, call.model)
        if judgement.verdict.outcome is not Outcome.PASS:
            return judgement
        if call.kept and turn.progress.fell_back:
            return replace(judgement, verdict=_unconfirmed(judgement.verdict, call.backend))
        if not turn.plan.agreement:
            return judgement
        case = (turn.item.fields, judgement.verdict.answer)
        return replace(
            judgement, comparable=with_timeout(turn.config.rule_timeout, turn.quest.comparable, *case)
        )
    except QuestFaultError as fault:
        return Judgement.of_fault(fault)


def _no_reply(turn: Turn, call: Call) -> Judgement:
    error = call.error
    assert error
    is_refusal = error.failure is Failure.ITEM
    if error.window is not None and (is_refusal or call.item_to_blame):
        return _too_long(turn, call, error.message, error.window)
    return Judgement(Verdict(Outcome.REFUSED if is_refusal else Outcome.ERROR, ""), error=error.message)


def _too_long(turn: Turn, call: Call, why: str, window: int | None) -> Judgement:
    """A refusal that cutting the item may mend. With no `window`, it was the reply that did not fit."""
    from reins.chunks.sizing import can_cut, request_size, why_whole  # few runs need what it imports

    excess = Excess() if window is None else Excess(request_size(call.request), window)
    if with_timeout(turn.config.rule_timeout, can_cut, turn.quest, turn.item, call.request, excess):
        return Judgement(Verdict(Outcome.REFUSED, "", TOO_LONG), error=why, excess=excess)
    if excess.size and (whole := why_whole(turn.quest)):
        why = f"{why} {whole}"
    return Judgement(Verdict(Outcome.REFUSED, ""), error=why)


def _of_chunk(turn: Turn, reply: str) -> Judgement:
    """A chunk's rules are quick and need no grounds, so they run in line."""
    verdict = with_timeout(turn.config.rule_timeout, gate, turn.asked, turn.item.fields, reply, {})
    assert isinstance(verdict, Verdict)
    return Judgement(replace(verdict, evidence=None))  # evidence is found in the whole item


def _cut_off(turn: Turn, call: Call, reply: Reply) -> Judgement:
    """When more room or another sample is no use, it counts as the tier's refusing the item."""
    max_tokens = call.request.max_tokens
    replies = [reply, *(cut.reply for cut in turn.on_tier(Outcome.CUT_OFF) if cut.reply)]
    rambles = sum(each.rambles for each in replies)
    if rambles >= MOST_RAMBLES or len(replies) >= MOST_CUT_OFFS or max_tokens >= MOST_ROOM:
        if 2 * sum(each.loops for each in replies) > rambles:  # then it is not the item that is too long
            why = "the model keeps repeating itself until it is cut off."
            return Judgement(Verdict(Outcome.REFUSED, ""), error=why)
        why = f"its replies keep running into the output limit, now {max_tokens:,} tokens."
        return _too_long(turn, call, why, None)
    cause = Outcome.CUT_OFF.value
    facts = (Fact("reply", f"a whole answer within {max_tokens} tokens", "a reply that was cut off", cause),)
    return Judgement(Verdict(Outcome.CUT_OFF, feedback_for(Outcome.CUT_OFF, cause, facts), cause, facts))


def _unconfirmed(passed: Verdict, backend: str | None) -> Verdict:
    wanted = "an answer of the top tier that passes the gate"
    facts = (Fact("answer", wanted, f"one only from {backend}", UNCONFIRMED),)
    feedback = feedback_for(Outcome.REVIEW, UNCONFIRMED, facts)
    return replace(passed, outcome=Outcome.REVIEW, feedback=feedback, cause=UNCONFIRMED, facts=facts)
