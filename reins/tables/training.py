"""Results as a training set: chats for fine-tuning, and preference pairs in the layout that TRL reads."""

import re
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from msgspec.structs import replace

from reins.core.codec import dumps
from reins.core.generation import Message
from reins.core.records import Attempt
from reins.core.result import Story
from reins.core.samples import passed_samples, verbatim
from reins.core.verdict import Outcome, State
from reins.tables.table import as_text

Row = dict[str, Any]
History = Callable[[str], Iterable[Story]]  # an item's story in each run that has it

# As quest/instruction.py asks for one. It is read from the Log, so that an export needs no quest.
_FENCE = re.compile(r"with one (```\S*) code block")


class Distinct:
    """Lets each row through once. Items that are alike would otherwise weigh more in training."""

    def __init__(self) -> None:
        self.kept = self.repeated = 0
        self._seen: set[bytes] = set()

    def __call__(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            digest = _digest(row | {"after_feedback": None, "approved_by": None})
            if digest in self._seen:
                self.repeated += 1
            else:
                self._seen.add(digest)
                self.kept += 1
                yield row


class Demonstration(NamedTuple):
    """A task as it was asked without feedback, and an answer to it as a model should write it."""

    story: Story
    opening: list[Row]  # the system text, if there is one
    task: Message
    answer: str
    approved_by: str | None

    @property
    def digest(self) -> bytes:
        return _digest([self.opening, self.task, self.answer])

    @property
    def marks(self) -> Row:
        """Feedback can give an answer away, so a row says whether its answer came only after some."""
        after_feedback = self.story.had_feedback and not _is_corrected(self.story)
        return {"after_feedback": after_feedback, "approved_by": self.approved_by}


class Demonstrations:
    """Finds the answers to learn from: those that passed, and those that a person accepted or wrote.

    `overruled` are the items and samples whose answer a person rejected or corrected, in any run of the job.
    Such an answer stays out even where it passes again, in a retry or for an item that is alike.
    """

    def __init__(self, overruled: Iterable[Story] = ()) -> None:
        self.vetoed = self.unwritten = 0  # answers left out: as overruled elsewhere; as no whole reply
        undecided = (replace(story, decision=None) for story in overruled)
        answers = (each for story in undecided for each in passed_samples(story) or (story,))
        self._overruled = {example.digest for story in answers if (example := _example(story))}

    def of(self, whole: Story) -> Iterator[Demonstration]:
        for story in passed_samples(whole) or (whole,):
            if not story.approved_by:
                continue
            is_decided = story.decision or whole.decision
            if not (example := _example(story)):
                self.unwritten += _is_corrected(story)
            elif self._overruled and not is_decided and example.digest in self._overruled:
                self.vetoed += 1
            else:
                yield example


def chats(stories: Iterable[Story], examples: Demonstrations) -> Iterator[Row]:
    for whole in stories:
        for example in examples.of(whole):
            story, opening, task, answer, _ = example
            shown = [{"type": "image_url", "image_url": {"url": url}} for url in _pictures(story, task)]
            content = [*shown, {"type": "text", "text": task.text}] if shown else task.text
            yield {
                "messages": [*opening, _said("user", content), _said("assistant", answer)],
                **example.marks,
            }


def pairs(
    stories: Iterable[Story], examples: Demonstrations, history: History | None = None
) -> Iterator[Row]:
    """Each good answer and each failed one is in a pair. Every pairing would overweigh the hard items."""
    for story in stories:
        if not (chosen := sorted(examples.of(story), key=lambda each: each.story.had_feedback)):
            continue
        opening, task = chosen[0].opening, chosen[0].task
        # What another edit of the quest failed may be right: mending the gate is a usual reason to retry.
        tried = [each for each in history(story.item.key) if each.edit == story.edit] if history else [story]
        good = [each.story.settled.answer for each in chosen]
        wrong = (attempt for attempt in _failed(tried, task) if attempt.answer not in good)
        rejected = list(dict.fromkeys(_written(attempt, opening, task) for attempt in wrong))
        images = {"images": _pictures(story, task)} if rejected and task.pictures else {}
        for n in range(max(len(chosen), len(rejected)) if rejected else 0):
            yield {
                "prompt": [*opening, _said("user", task.text)],
                "chosen": [_said("assistant", chosen[n % len(chosen)].answer)],
                "rejected": [_said("assistant", rejected[n % len(rejected)])],
                **images,
                **chosen[n % len(chosen)].marks,
            }


def _example(story: Story) -> Demonstration | None:
    """None if nothing was asked or answered, or if it is a correction and the quest wants a whole reply."""
    last, approved_by = story.last, story.approved_by
    if last and last.merged and last.sample:  # the item was never asked, but its best sample was
        best = next(child for child in story.children if child.item.sample == last.sample)
        story, last = replace(best, decision=story.decision), best.last
    if not (last and (sent := [attempt for attempt in story.attempts if attempt.request])):
        return None
    if _is_corrected(story):
        if last.verbatim:
            return None
        last = replace(last, answer=story.settled.answer)
    elif last.answer is None and last.state is not State.PASS:
        return None
    asked = next((attempt for attempt in reversed(sent) if attempt.repairs is None), sent[0])
    *before, task = story.sent(asked)
    opening = [_said("system", message.text) for message in before if message.role == "system"]
    return Demonstration(story, opening, task, _written(last, opening, task), approved_by)


def _is_corrected(story: Story) -> bool:
    return story.decision is not None and story.decision.decision == "correct"


def _failed(stories: Iterable[Story], task: Message) -> Iterator[Attempt]:
    """The answers that a rule failed when this very task was asked, so with no feedback.

    A reply that could not be decoded, or has the wrong shape, is none. What it says may well be right.
    """
    for whole in stories:
        for story in (whole, *(child for child in whole.children if child.item.sample)):
            for attempt in story.attempts:
                is_wrong = attempt.outcome is Outcome.FAIL and attempt.answer is not None
                if is_wrong and story.sent(attempt)[-1:] == (task,):
                    yield attempt


def _written(attempt: Attempt, opening: list[Row], task: Message) -> str:
    """In the form that the prompt asks for, or a model would be taught to disregard that."""
    system, answer = opening[0]["content"] if opening else "", attempt.answer
    if attempt.verbatim and (reply := verbatim(attempt, (Message("system", (system,)), task))):
        return reply
    fence = _FENCE.search(system) if isinstance(answer, str) else None
    return f"{fence[1]}\n{answer.strip()}\n```" if fence else as_text(answer)


def _digest(value: Any) -> bytes:
    return blake2b(dumps(value), digest_size=16).digest()


def _pictures(story: Story, task: Message) -> list[str]:
    return [story.picture(each).url for each in task.pictures]


def _said(role: str, content: Any) -> Row:
    return {"role": role, "content": content}
