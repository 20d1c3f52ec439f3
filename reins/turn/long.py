"""The turn of an item that is read in chunks. Its chunks make the calls, and it is cut or merged instead."""

from collections.abc import Sequence

from msgspec.structs import replace

from reins.chunks.coverage import Coverage, chunk_of
from reins.chunks.cutting import Cutter
from reins.chunks.sizing import cutter_for, request_size, slimmed, why_whole
from reins.core.chunk import CONFLICT, UNREAD, Excess
from reins.core.generation import Reply
from reins.core.records import MANUAL, Attempt, Item, Split
from reins.core.result import Story
from reins.core.verdict import Fact, Outcome, Verdict
from reins.gate.data import plain
from reins.gate.feedback import feedback_for
from reins.quest.prompt import reply_of
from reins.quest_timeout import QuestFaultError, with_timeout
from reins.turn.judge import judge
from reins.turn.record import record, record_split
from reins.turn.values import Call, Composed, Driver, Judgement, Turn


async def take_long_turn(turn: Turn, driver: Driver, composed: Composed) -> Attempt | Split:
    """Records new chunks, or the verdict on the merged answer."""
    try:
        return await _cut_or_merge(turn, driver, composed)
    except QuestFaultError as fault:
        return await record(turn, driver, Judgement.of_fault(fault))


async def _cut_or_merge(turn: Turn, driver: Driver, composed: Composed) -> Attempt | Split:
    quest, timeout = turn.quest, turn.config.rule_timeout
    last = next((attempt for attempt in reversed(turn.earlier) if attempt.merged), None)
    miss = last if last and last.spent and last.backend in (turn.tier.name, MANUAL) else None
    # Chunks that another tier has answered and merged are of no use here, since a climb starts afresh.
    children = turn.children if turn.progress.unmerged or miss else ()
    cutter = with_timeout(timeout, _cutter, turn, children)
    if why_whole(quest) or not cutter:
        why = "it is too long, and its quest has been edited so that it cannot be cut."
        call = Call(turn.tier.name, turn.tier.model, composed.request, None)
        return await record(turn, driver, Judgement(Verdict(Outcome.REFUSED, ""), error=why), composed, call)

    coverage = Coverage(cutter, children)
    call = Call(*_reader(turn, children), composed.request, None, merged=True)
    if turn.progress.unmerged and (facts := coverage.given_up):
        return await record(turn, driver, _verdict(Outcome.FAIL, UNREAD, facts), composed, call)
    if coverage.gaps:
        rest = request_size(composed.request) - cutter.size(0, cutter.length)
        new = coverage.filling(max(rest, 0), _limits(turn))
    elif miss and not turn.progress.unmerged:
        new = with_timeout(timeout, coverage.corrections, quest, miss)
    else:
        return await _merge(turn, driver, composed, coverage, call)
    return await record_split(turn, driver, _in_order(coverage.read, new))


async def _merge(turn: Turn, driver: Driver, composed: Composed, coverage: Coverage, call: Call) -> Attempt:
    """Records the first merged answer that does not fail, or else the first."""
    judged = []
    for answer, conflicts in with_timeout(turn.config.rule_timeout, coverage.merges, turn.quest):
        call = replace(call, reply=Reply(reply_of(turn.quest, answer)))
        if conflicts:
            judgement = _verdict(Outcome.REVIEW, CONFLICT, conflicts, plain(answer))
        else:
            judgement = await judge(turn, driver, call)
        if judgement.verdict.outcome is not Outcome.FAIL:
            return await record(turn, driver, judgement, composed, call)
        judged.append((judgement, composed, call))
    return await record(turn, driver, *judged[0])


def _cutter(turn: Turn, children: Sequence[Story]) -> Cutter | None:
    """None if there is nothing to cut, or if the quest no longer shows what its chunks were cut from."""
    cutter = cutter_for(turn.quest, slimmed(turn.quest, turn.item))
    return cutter if cutter and all(chunk_of(child).column == cutter.column for child in children) else None


def _reader(turn: Turn, children: Sequence[Story]) -> tuple[str | None, str | None]:
    """The backend and model that a merged answer counts as. It is the top tier's only if that read it all."""
    readers = [
        (child.last.backend, child.last.model) for child in children if child.last and child.last.reply
    ]
    top = (turn.tier.name, turn.tier.model)
    return min(readers, key=lambda reader: (reader[0] == top[0], reader[0] == MANUAL), default=top)


def _limits(turn: Turn) -> list[Excess]:
    """What this tier's refusals, of this item and of others, have shown."""
    own = [attempt.excess for attempt in turn.on_tier(Outcome.REFUSED) if attempt.excess]
    return [*own, Excess(turn.too_long)]


def _in_order(read: Sequence[Story], new: Sequence[Item]) -> list[Item | str]:
    """The new chunks, among the keys of those that they do not replace."""
    chunks: dict[int, Item | str] = {chunk_of(child).start: child.item.key for child in read}
    chunks |= {item.chunk.start: item for item in new if item.chunk}
    return [chunks[start] for start in sorted(chunks)]


def _verdict(outcome: Outcome, cause: str, facts: tuple[Fact, ...], answer: object = None) -> Judgement:
    return Judgement(Verdict(outcome, feedback_for(outcome, cause, facts), cause, facts, answer))
