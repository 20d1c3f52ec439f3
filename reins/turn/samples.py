"""The turns of an item that is sampled. Its samples make the calls, and it is split or gathered instead."""

from typing import Any

from msgspec.structs import replace

from reins.core.generation import Reply
from reins.core.records import Attempt, Item, Split
from reins.core.samples import CONFLICT
from reins.core.verdict import Fact, Outcome, State, Verdict
from reins.gate.feedback import feedback_for
from reins.quest_timeout import QuestFaultError, with_timeout
from reins.turn.record import record, record_split
from reins.turn.values import Call, Composed, Driver, Gathered, Judgement, Turn

# What the item takes from the best of its samples, which is the first to have the earliest of these states.
_OUTCOMES = {State.PASS: Outcome.PASS, State.REVIEW: Outcome.REVIEW, State.DONE: Outcome.FAIL}


async def take_sampled_turn(turn: Turn, driver: Driver, composed: Composed) -> Attempt | Split:
    """Records the item's samples; or once they have all locked, the verdict on the best of them."""
    locks = [child.last for child in turn.children if child.last] if turn.progress.gathers else []
    if not locks:
        samples = [Item("", {}, parent=turn.item.key, sample=n + 1) for n in range(turn.config.samples)]
        return await record_split(turn, driver, samples)
    best = next((lock for state in _OUTCOMES for lock in locks if lock.state is state), locks[0])
    try:
        judgement = with_timeout(turn.config.rule_timeout, _gathered, turn, best, locks)
    except QuestFaultError as fault:
        return await record(turn, driver, Judgement.of_fault(fault))
    reply = best.reply and Reply(best.reply.text)
    call = Call(best.backend, best.model, composed.request, reply, merged=True)
    return await record(turn, driver, judgement, composed, call)


def _gathered(turn: Turn, best: Attempt, locks: list[Attempt]) -> Judgement:
    outcome, said = _OUTCOMES.get(best.state, best.outcome), best.feedback or ""
    verdict = Verdict(outcome, said, best.cause, best.facts, best.answer, evidence=best.evidence)
    answers = tuple([lock.answer for lock in locks if lock.state is State.PASS])
    if facts := _conflicts(turn, answers):
        said, answers = feedback_for(Outcome.REVIEW, CONFLICT, facts), ()
        verdict = replace(verdict, outcome=Outcome.REVIEW, feedback=said, cause=CONFLICT, facts=facts)
    gathered = Gathered(best.sample, answers, sum(lock.tries for lock in locks))
    return Judgement(verdict, best.grounds, best.error, excess=best.excess, gathered=gathered)


def _conflicts(turn: Turn, answers: tuple[Any, ...]) -> tuple[Fact, ...]:
    """Answers that contradict each other are not guessed between, and must not both be learnt from."""
    quest = turn.quest
    if len(answers) < 2 or not quest.has_one_right_value:
        return ()
    found = list({quest.comparable(turn.item.fields, answer): answer for answer in answers}.values())
    if names := quest.compared:
        found = [{name: answer.get(name) for name in names} for answer in found]
    expected = "the same in every sample (if they may differ, give the quest an empty `compare`)"
    return (Fact(", ".join(names or ["answer"]), expected, found, CONFLICT),) if len(found) > 1 else ()
