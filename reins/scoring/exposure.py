"""Whether the recorded requests gave a model the labels that it is scored against.

Finding a label in a prompt proves nothing: a prompt may list every label, and an answer that is copied from
a document is in that document. So a prompt counts only if it has its label more often than the item's other
columns account for, and more often than the prompt of an item with another label does.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from reins.core.records import MANUAL
from reins.core.result import Story
from reins.gate.data import leaves, text_of
from reins.turn.compose import correction
from reins.words import count

FEWEST_ALIKE = 5  # items, before a column that always equals the label is taken for a copy of it
NOTICEABLE = 0.01  # the share of items to which a rule must have told their label

_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"  # in these scripts, each character is taken for a word
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|[{_UNSPACED}]")


def _words(value: Any) -> str:
    """The words of a value, each between spaces of its own, so that a search finds only whole words."""
    text = text_of(value).casefold()
    return f" {'  '.join(_WORD.findall(text) or text.split())} "


class _Asked:
    """One labelled item's prompt, and the texts in its other columns."""

    def __init__(self, story: Story, prompt: str, column: str | None, label: Any) -> None:
        self.label = _words(label)
        self.prompt = _words(prompt)
        self.others = {
            name: [_words(leaf) for _, leaf in leaves(value) if leaf not in (None, "")]
            for name, value in story.item.values.items()
            if name != column
        }

    def unexplained(self, label: str, shown: Mapping[str, int], ignoring: Collection[str] = ()) -> int:
        """How often the prompt has the label, but for the times that it came with another column.

        `shown` says how often prompts show each column that may hold just the label, such as an option.
        """
        if not (times := self.prompt.count(label)):
            return 0
        explained = (
            shown.get(name, 1) if text == label else text.count(label) * self._times_shown(text, label)
            for name, texts in self.others.items()
            if name not in ignoring
            for text in texts
            if label in text
        )
        return max(0, times - sum(explained))

    def _times_shown(self, text: str, label: str) -> int:
        """A text that was cut short or laid out anew is known by a word next to the label."""
        before, _, after = (part.split() for part in text.partition(label))
        phrases = [*(f" {word} {label}" for word in before[-1:]), *(f"{label} {word} " for word in after[:1])]
        return self.prompt.count(text) or any(phrase in self.prompt for phrase in phrases)


@dataclass
class _Share:
    """How many of the prompts that were looked at gave their label away."""

    seen: int = 0
    told: int = 0

    def add(self, told: bool) -> None:
        self.seen, self.told = self.seen + 1, self.told + told

    @property
    def is_most(self) -> bool:
        return 2 * self.told > self.seen


class Exposure:
    """Watches the items of one edit of a quest, for one gold column."""

    def __init__(self, column: str) -> None:
        self._column = column
        self._items = 0
        self._last: _Asked | None = None
        self._foil: _Asked | None = None  # the latest item whose label is not that of `_last`
        self._shown: dict[str, int] = {}
        self._copies: set[str] | None = None  # the other columns that have equalled the label in every item
        self._prompts = _Share()
        self._through_copies = _Share()
        self._feedback: dict[str, _Share] = defaultdict(_Share)  # by rule
        self._expected: dict[str, str] = {}  # what each rule last said that it expected

    def see(self, story: Story, column: str | None, label: Any) -> None:
        """`column` is the item's own name for the gold column, if it has that column."""
        if not (task := _task_in(story)):
            return
        asked = _Asked(story, task, column, label)
        if self._last and self._last.label != asked.label:
            self._foil = self._last
        self._last, self._items = asked, self._items + 1
        self._see_columns(asked)
        if self._foil:
            self._see_prompt(asked, self._foil)
        for rule, expected in _expected_in_feedback(story):
            # A rule that says the same to every item, such as a list of the labels, tells nothing.
            is_own = asked.label in expected and asked.label not in self._expected.get(rule, expected)
            self._feedback[rule].add(is_own or expected == asked.label)
            self._expected[rule] = expected

    def leaks(self) -> Iterator[str]:
        column = repr(self._column)
        if self._prompts.is_most:
            yield f"the prompts showed the model the column {column}"
        elif self._copies and self._through_copies.is_most and self._items >= FEWEST_ALIKE:
            yield f"the prompts showed the model {min(self._copies)!r}, a copy of the column {column}"
        for rule, share in self._feedback.items():
            if share.is_most and share.told >= NOTICEABLE * self._items:
                yield f"feedback from {rule} gave the model its label in {column} {count(share.told, 'time')}"

    def _see_columns(self, asked: _Asked) -> None:
        for name, texts in asked.others.items():
            if texts and (name in self._shown or asked.label in texts):
                times = min(map(asked.prompt.count, texts))
                self._shown[name] = min(times, self._shown.get(name, times))
        alike = {name for name, texts in asked.others.items() if texts == [asked.label]}
        self._copies = alike if self._copies is None else self._copies & alike

    def _see_prompt(self, asked: _Asked, foil: _Asked) -> None:
        usual = foil.unexplained(asked.label, self._shown)
        self._prompts.add(asked.unexplained(asked.label, self._shown) > usual)
        if self._copies:
            self._through_copies.add(asked.unexplained(asked.label, self._shown, self._copies) > usual)


def _task_in(story: Story) -> str | None:
    """As it was last sent, since the quest may have been edited on the way, but without any feedback."""
    for attempt in reversed(story.attempts):
        if not attempt.request:
            continue
        text = story.sent(attempt)[-1].text
        if not attempt.repairs:
            return text
        if feedback := next(filter(text.endswith, map(correction, story.attempts)), None):
            return text.removesuffix(feedback)
    return None


def _expected_in_feedback(story: Story) -> Iterator[tuple[str, str]]:
    """Each rule whose fact a model was sent with no mask, and what the fact said was expected."""
    tried = [attempt for attempt in story.attempts if attempt.spent or attempt.locks]
    for miss, following in pairwise(tried):
        if following.repairs or following.backend == MANUAL:
            sent = _words(miss.feedback or "")
            for fact in miss.facts:
                if not fact.mask and (expected := _words(fact.expected)) in sent:
                    yield fact.rule or miss.cause or "", expected
