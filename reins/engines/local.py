"""Where a turn's work is done. This engine does it on this machine."""

import time
from collections.abc import Awaitable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reins.backend.base import Backend
from reins.backend.call import call
from reins.core.config import Tier
from reins.core.generation import Reply, Request
from reins.core.verdict import Ground, Lookup, Needs, Verdict
from reins.engines.workers import Workers
from reins.errors import ReinsError
from reins.gate.judge import judge
from reins.quest.definition import Quest
from reins.quest_timeout import OverrunError, fault, on_main_thread, with_timeout

if TYPE_CHECKING:
    from reins.engines.workspace import Workplace
    from reins.ground.resolver import Resolver

LONGEST_IN_LINE = 1.0  # seconds that a judgement may hold up the daemon, once
SLOW = 0.005  # seconds for a judgement, on average, beyond which worker processes pay for themselves


class Engine:
    """A quick gate is judged in line. A slow one moves to worker processes, and back if it speeds up.

    Rules are pure, so a judgement that is interrupted can simply be run again.
    """

    def __init__(
        self,
        quest: Quest,
        home: Path,
        run_folder: Path,
        in_line: bool = False,
        resolver: "Resolver | None" = None,
    ) -> None:
        self.quest = quest
        self._home = home
        self._run_folder = run_folder
        self._in_line = in_line
        self._workers = Workers(quest)
        self._resolver = resolver
        self._seconds = 0.0
        self._can_interrupt = on_main_thread()  # an engine is used on the thread that made it
        self._shell_works = False

    def call(self, backend: Backend, request: Request, timeout: float) -> Awaitable[Reply]:
        return call(backend, request, timeout)

    async def workplace(self, request: Request, tier: Tier) -> "Workplace":
        """An agent works on this machine whatever the engine, since its project and toolchain are here."""
        from reins.engines.workspace import Workplace

        assert request.workspace, "a request has the shell only with a workspace"
        place = await Workplace.of(request.workspace, self._home, self._run_folder, tier)
        if not self._shell_works:  # so that no call is paid for on a machine that has no sandbox
            await place.run("true")
            self._shell_works = True
        return place

    async def judge(
        self, item: dict[str, Any], reply: str, grounds: Mapping[str, Ground], timeout: float
    ) -> Verdict | Needs:
        if not self._in_line and self._seconds < SLOW and self._can_interrupt:
            began = time.perf_counter()
            try:
                step = with_timeout(min(LONGEST_IN_LINE, timeout), judge, self.quest, item, reply, grounds)
            except OverrunError:
                self._seconds = LONGEST_IN_LINE
            else:
                self._took(time.perf_counter() - began)
                return step
        if self._in_line or not self._workers.pickled_quest:
            return with_timeout(timeout, judge, self.quest, item, reply, grounds)
        step, seconds = await self._workers.judge(item, reply, grounds, timeout)
        self._took(seconds)
        return step

    async def look_up(self, lookup: Lookup) -> Ground:
        if not self._resolver:
            from reins.ground.resolver import Resolver

            self._resolver = Resolver(self.quest.allowed_hosts, base=self._home, hidden=[self._run_folder])
        try:
            return await self._resolver.look_up(lookup)
        except ReinsError as error:
            raise fault(error) from error

    async def close(self) -> None:
        await self._workers.close()
        if self._resolver:
            await self._resolver.close()

    def _took(self, seconds: float) -> None:
        self._seconds += (seconds - self._seconds) / 32
