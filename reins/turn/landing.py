"""A turn on a repository: its item is read at a commit, and its PASS lands on the branch's tip.

A reply is first judged on the commit that it was written for. Most wrong ones end there. One that gets as far
as `verify` boards the train, and is judged again on the tree that it would land on.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from msgspec.structs import replace

from reins.core.landing import DerailedError, Landing
from reins.core.records import Attempt, Lease
from reins.core.turn_tables import DriverName
from reins.core.verdict import Ground, OnTree, Outcome
from reins.errors import ReinsError
from reins.ground.repository.lookups import Verified
from reins.ground.repository.tree import Tree
from reins.quest.repository import commit_message
from reins.quest_timeout import fault, with_timeout
from reins.repository.commits import commit_text, store
from reins.repository.project import Project
from reins.repository.train import Car
from reins.turn.compose import compose
from reins.turn.judge import judge
from reins.turn.record import record
from reins.turn.values import Call, Composed, Driver, Judgement, Turn

OVERTAKEN = "It passed on the commit that it was written for, but others have landed since. No try was spent."


class _Boarding(Exception):
    """The gate has found nothing wrong so far, and asks for `verify`."""

    def __init__(self, diff: str) -> None:
        self.diff = diff


@dataclass
class OnBranch:
    """One turn, from the commit `base` that its prompt shows."""

    turn: Turn
    driver: Driver
    project: Project
    base: str
    alone: Judgement | None = None  # on `base`, with `verify`

    @classmethod
    def begin(cls, turn: Turn, driver: Driver, project: Project, call: Call | None) -> Self:
        """A reply that was batched, kept or written under a claim is for the commit that was the tip then."""
        if call and call.pending:
            base = call.pending.tip
        elif driver.name is DriverName.RUN:
            base = turn.kept.landing.on if turn.kept and turn.kept.landing else None
        else:
            last = driver.commits.run.file.read(turn.progress.seen)
            base = last.tip if isinstance(last, Lease) else None
        return cls(turn, driver, project, base or project.tip)

    async def compose(self) -> Composed | Judgement:
        """With the item as it is at the base. A patch that was overtaken is quoted like one that failed."""
        try:
            turn = await self._at(self.project.tree(self.base))
        except ReinsError as error:
            return Judgement.of_fault(error)
        earlier = (replace(a, spent=True) if a.outcome is Outcome.OVERTAKEN else a for a in turn.earlier)
        return compose(replace(turn, earlier=tuple(earlier)))

    async def settle(self, composed: Composed, call: Call) -> Attempt:
        """Judges the reply and records it. For a PASS, those are on the very tree that it lands on."""
        try:
            judgement = await self._judged(call, self.project.tree(self.base), boarded=False)
        except _Boarding as boarding:
            if isinstance(landed := await self._ride(composed, call, boarding.diff), Attempt):
                return landed
            judgement = landed
        return await record(self.turn, self.driver, judgement, composed, call)

    async def _ride(self, composed: Composed, call: Call, diff: str) -> Attempt | Judgement:
        project, work = self.project, partial(self._in, composed, call)
        while True:
            with suppress(DerailedError):
                return await project.train.ride(project.tree(project.tip), diff, work)

    async def _in(self, composed: Composed, call: Call, car: Car) -> Attempt | Judgement:
        """A car's work. It gives the attempt that it recorded from the front, or else what to record."""
        project, base = self.project, self.project.tree(self.base)
        judgement = await self._judged(call, car.parent)
        passed = judgement.verdict.outcome is Outcome.PASS
        left = car.parent.patched(judgement.verdict.answer["diff"]) if passed else car.parent
        project.train.will_leave(car, left)
        if not passed and car.parent.id == base.id:
            return judgement
        if judgement.verdict.outcome is Outcome.FAIL:
            self.alone = self.alone or await self._judged(call, base)
            if self.alone.verdict.outcome in (Outcome.FAIL, Outcome.FAULT):
                return self.alone
            judgement = _overtaken(judgement)

        await car.at_front.wait()
        if project.tree(tip := project.tip).id != car.parent.id:
            raise DerailedError  # another process has landed a commit
        if not passed:
            return judgement
        judgement = await self._committed(judgement, car, tip, call)
        attempt = await record(self.turn, self.driver, judgement, composed, call)
        if not (attempt.landing and attempt.landing.commit):  # someone else has locked the item
            project.train.will_leave(car, car.parent)
        await project.publish_if_free()
        return attempt

    async def _at(self, tree: Tree) -> Turn:
        item = self.turn.item
        columns = await self.project.columns(item.fields, self.base, tree)
        return replace(self.turn, item=replace(item, values=item.values | columns))

    async def _judged(self, call: Call, tree: Tree, boarded: bool = True) -> Judgement:
        bench = self.project.bench

        async def look_up(lookup: OnTree) -> Ground:
            if isinstance(lookup, Verified) and not boarded:
                raise _Boarding(lookup.diff)
            try:
                ground = await bench.look_up(lookup, tree)
                if isinstance(lookup, Verified) and ground.value["exit"] and is_base:
                    await bench.require_green(tree)  # or it is the machine that has changed
            except ReinsError as error:
                raise fault(error) from error
            return ground

        is_base = tree.id == self.project.tree(self.base).id
        try:
            turn = await self._at(tree)
        except ReinsError as error:
            return replace(Judgement.of_fault(error), landing=Landing(self.base))
        on_tree = replace(self.driver, judge=lambda *case: self.driver.judge(*case, look_up))
        judgement = await judge(turn, on_tree, call)
        passed = judgement.verdict.outcome is Outcome.PASS
        return replace(judgement, landing=Landing(self.base, self._differences(turn) if passed else {}))

    def _differences(self, turn: Turn) -> dict[str, Any]:
        scanned = self.turn.item.values
        return {name: value for name, value in turn.item.values.items() if scanned.get(name) != value}

    async def _committed(self, judgement: Judgement, car: Car, tip: str, call: Call) -> Judgement:
        """Git has the commit before the Log names it. Until then it is on no branch, and does no harm."""
        assert judgement.landing
        turn, git, columns = self.turn, self.project.branch.git, judgement.landing.columns
        try:
            case = (turn.quest, turn.item.key, turn.item.fields | columns)
            message = with_timeout(turn.config.rule_timeout, commit_message, *case)
            trailers = f"Reins-Item: {' '.join(turn.item.key.split())}\nReins-Backend: {call.backend}"
            text = await asyncio.to_thread(commit_text, git, car.tree, tip, f"{message}\n\n{trailers}")
            commit = await asyncio.to_thread(store, git, text, car.tree, car.parent)
        except ReinsError as error:
            return replace(Judgement.of_fault(error), landing=Landing(self.base))
        return replace(judgement, landing=Landing(tip, columns, commit, text))


def _overtaken(failed: Judgement) -> Judgement:
    feedback = f"{failed.verdict.feedback}\n  {OVERTAKEN}"
    return replace(failed, verdict=replace(failed.verdict, outcome=Outcome.OVERTAKEN, feedback=feedback))
