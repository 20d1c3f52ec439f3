"""Compose: the request for an item's next turn, as a pure function of the quest and the Log."""

from zlib import crc32

from msgspec.structs import replace

from reins.chunks.asking import note_for
from reins.core.generation import Message, Request, Tool, chat
from reins.core.plan import Example, Retry
from reins.core.records import MANUAL, Attempt
from reins.core.verdict import Outcome, Verdict
from reins.gate.data import leaves, plain
from reins.gate.judge import screen
from reins.quest.definition import Quest
from reins.quest.pictures import task_message
from reins.quest.prompt import system_text
from reins.quest_timeout import QuestFaultError, with_timeout
from reins.turn.briefing import is_agent, with_shell
from reins.turn.values import Composed, Judgement, Turn
from reins.words import count

MAX_TOKENS = 2048
MORE_ROOM = 4  # times the output limit, once a reply has been cut off
WARMER = 0.4  # added to the temperature each time that the same request has failed
AFRESH = 0.7  # the least temperature of a fresh sample
SAMPLING = 1.0  # the temperature of an item's further samples, unless the tier has its own
REPLY_SHOWN = 4000  # characters, so that a prompt stays bounded however long the replies get
LONGEST_TASK = 4000  # characters; beside a longer one, examples might not fit the model's window


def compose(turn: Turn) -> Composed | Judgement:
    """The request; or the judgement on an item that the quest screens out, or cannot write a task for.

    Of the item's earlier attempts only this tier's count, and those made by hand. So a climb starts afresh.
    """
    quest, tier, chunk = turn.asked, turn.tier, turn.item.chunk
    try:
        task = with_timeout(turn.config.rule_timeout, _task, turn, quest)
        if isinstance(task, Verdict):
            return Judgement(task)
        workspace = quest.workspace_of and with_timeout(
            turn.config.rule_timeout, quest.workspace_of, quest.visible(turn.item.fields)
        )
    except QuestFaultError as fault:
        return Judgement.of_fault(fault)

    misses = [a for a in turn.earlier if a.spent and a.backend in (tier.name, MANUAL)]
    # A model that is told to give another answer may give a wrong one, so a repeat is only sampled again.
    miss = misses[-1] if misses and misses[-1].outcome is not Outcome.REPEAT else None
    # A model that has copied the worked example is shown neither that again, nor its own copy of it.
    copy = next((each for each in misses if _borrows(quest, each)), None) if quest.refuses_copies else None
    miss = None if miss is copy else miss
    afresh = miss is not None and turn.plan.retry(miss.backend, miss.cause, turn.item.key) is Retry.FRESH
    quoted = None if afresh else miss
    has_shell = workspace and is_agent(tier)
    examples = () if turn.item.parent is not None or has_shell else _examples(turn, task)
    cause = quoted.cause if quoted else None
    system = system_text(quest, cause, examples=not (examples or copy))
    if searches := Tool.WEB in quest.tools:
        system += f"\n\nYou may search the web up to {count(tier.max_searches, 'time')}."
    opening = chat(system, "", [(example.task, example.reply) for example in examples])[:-1]
    last = Message("user", (*task.parts, correction(quoted))) if quoted else task
    if chunk and chunk.feedback and not quoted:
        checked = "It was merged with the answers for the other pieces, and the whole was checked"
        last = Message("user", (*task.parts, _asking_again(chunk.reply, checked, chunk.feedback)))

    scored = quest.compared if turn.plan.wants_confidence(tier.name) else None
    request = Request((*opening, last), _room(turn), *_sampling(turn, misses, afresh), quest.schema, scored)
    if searches:
        request = replace(request, tools=quest.tools, confidence_in=None)
    if workspace:
        request = replace(request, workspace=workspace)
        request = with_shell(request, quest, cause, tier) if has_shell else request
    return Composed(request, quoted, miss.cause if miss and afresh else None, len(examples))


def _task(turn: Turn, quest: Quest) -> Message | Verdict:
    """A chunk is screened out only if the whole item now would be."""
    task = (turn.parent and screen(turn.quest, turn.parent.fields)) or task_message(quest, turn.item)
    if turn.item.chunk and isinstance(task, Message):
        return Message("user", (*task.parts, note_for(quest)))
    return task


def _examples(turn: Turn, task: Message) -> tuple[Example, ...]:
    if not (examples := turn.plan.examples_for(turn.tier.name)):
        return ()
    return () if len(task.text) > LONGEST_TASK or turn.on_tier(Outcome.REFUSED) else examples


def _borrows(quest: Quest, miss: Attempt) -> bool:
    """Whether it failed for giving a worked example's answer, or one of its values."""
    answers = [plain(example.answer) for example in quest.examples if example.shown]
    values = [*answers, *(value for answer in answers for _, value in leaves(answer))]
    return any(fact.actual and fact.actual in values for fact in miss.facts)


def correction(miss: Attempt) -> str:
    """What follows the task in a retry that quotes this attempt."""
    return _asking_again(miss.reply.text if miss.reply else "", "It was checked", miss.feedback)


def _asking_again(reply: str, checked: str, feedback: str | None) -> str:
    """What follows the task on a retry. A long reply keeps both ends, since its answer may be at either."""
    half = REPLY_SHOWN // 2
    if len(reply) > REPLY_SHOWN:
        reply = f"{reply[:half]}\n[... {len(reply) - REPLY_SHOWN} characters left out ...]\n{reply[-half:]}"
    return f"\n\nYour last answer was:\n{reply}\n\n{checked}:\n{feedback}\n\nGive a corrected answer."


def _room(turn: Turn) -> int:
    """The output limit. It grows for each reply that was cut off while thinking, and once for any other."""
    room = usual = max(turn.tier.max_tokens or turn.quest.max_tokens or MAX_TOKENS, turn.room)
    for cut in turn.on_tier(Outcome.CUT_OFF):
        had = (cut.request and cut.request.max_tokens) or usual
        answering = cut.reply and cut.reply.rambles
        room = max(room, had, MORE_ROOM * (usual if answering else had))
    return room


def _sampling(turn: Turn, misses: list[Attempt], afresh: bool) -> tuple[float, int | None]:
    """The temperature and seed. A request that has failed is sampled warmer, or it would fail again."""
    temperature = turn.tier.temperature or 0.0
    if turn.item.sample > 1 or (turn.item.sample and turn.on_tier(Outcome.REPEAT)):
        name = f"{turn.item.key} {len(turn.earlier)}".encode(errors="surrogatepass")
        return temperature or SAMPLING, crc32(name) >> 1  # some servers take only 31 bits
    repeats = max(turn.item.chunk.tries - 1, 0) if turn.item.chunk else 0
    if not turn.earlier and not repeats:
        return temperature, None
    repeats += sum(correction(miss) == correction(misses[-1]) for miss in misses[:-1])
    replies = (attempt.reply for attempt in turn.on_tier(Outcome.CUT_OFF, Outcome.REFUSED))
    rambled = [reply for reply in replies if reply and reply.rambles]
    # Each warms the next try, except a first one that does not loop: it may only have lacked room.
    repeats += len(rambled if rambled and rambled[0].loops else rambled[1:])
    if not repeats and not afresh:
        return temperature, None
    warmer = max(temperature + WARMER * repeats, AFRESH * afresh)
    return max(temperature, min(1.0, warmer)), len(misses) + len(rambled)
