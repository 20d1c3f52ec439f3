"""Judging every PASS again, from the Log alone: no index, no backend and no lookup."""

import sys
from contextlib import closing, redirect_stdout
from pathlib import Path

from msgspec import Struct

from reins.core.codec import dumps
from reins.core.config import Config
from reins.core.events import Attempt, Edit, Event, Header, Item, Source
from reins.core.verdict import Needs, Outcome, State
from reins.gate.judge import judge, screen
from reins.gate.load import Loaded
from reins.leash import QuestFaultError, leashed
from reins.log.file import LogFile, decode, intact
from reins.runs.binding import quest_of

_QUEST_RECORDS = (b'{"type":"header"', b'{"type":"edit"')


class Flaw(Struct, frozen=True):
    key: str | None
    line: int
    problem: str


class Audit(Struct):
    records: int = 0
    passes: int = 0
    flaws: list[Flaw] = []


def audit(folder: Path) -> Audit:
    with closing(LogFile(folder)) as file, redirect_stdout(sys.stderr):
        end = file.size
        *_, latest = (
            _read(file, at, line) for at, line in file.lines(0, end) if line.startswith(_QUEST_RECORDS)
        )
        assert isinstance(latest, Header | Edit)
        auditor = _Auditor(file, quest_of(latest.quest, folder))
        for offset, line in file.lines(0, end):
            auditor.see(_read(file, offset, line), offset, intact(line))
        return auditor.audit


def _read(file: LogFile, offset: int, line: bytes) -> Event:
    """Takes a record whose checksum is wrong, so that the audit can say whose it is."""
    try:
        return decode(line)
    except ValueError as error:
        raise file.damaged(offset, str(error)) from None


class _Auditor:
    def __init__(self, file: LogFile, loaded: Loaded) -> None:
        self.audit = Audit()
        self._file = file
        self._loaded = loaded
        self._open: dict[str, int] = {}  # where each item that is still TODO is
        self._judged_by: Source = loaded.source

    def see(self, event: Event, offset: int, is_intact: bool) -> None:
        self.audit.records += 1
        problems = [] if is_intact else ["the record was changed after it was written"]
        if isinstance(event, Item):
            self._open[event.key] = offset
        elif isinstance(event, Header | Edit):
            self._judged_by = event.quest
        elif isinstance(event, Attempt) and event.locks and (problem := self._lock(event)):
            problems.append(problem)
        if problems:
            self.audit.flaws.append(
                Flaw(getattr(event, "key", None), self.audit.records, "; ".join(problems))
            )

    def _lock(self, attempt: Attempt) -> str | None:
        offset = self._open.pop(attempt.key, None)
        if offset is None:
            return "it locks an item that was not open"
        if attempt.state is not State.PASS:
            return None
        self.audit.passes += 1
        item = _read(self._file, offset, self._file.line(offset))
        assert isinstance(item, Item)
        try:
            objection = leashed(Config().rule_timeout, self._objection, item, attempt)
        except QuestFaultError as fault:
            objection = f"cannot judge it: {fault}"
        edited = self._judged_by.hash != self._loaded.source.hash
        return (
            objection
            and f"{'the quest has been edited, and today’s gate' if edited else 'the gate'} {objection}"
        )

    def _objection(self, item: Item, attempt: Attempt) -> str | None:
        quest, grounds = self._loaded.quest, {ground.id: ground for ground in attempt.grounds}
        verdict = screen(quest, item.fields) or judge(quest, item.fields, attempt.reply or "", grounds)
        if isinstance(verdict, Needs):
            return f"needs a ground that was not recorded: {verdict.lookups[0].subject}"
        if verdict.outcome is not Outcome.PASS:
            return f"says: {verdict.feedback}"
        if dumps(verdict.answer) != dumps(attempt.answer):
            return "reads another answer in the reply than the one that was recorded"
        return None
