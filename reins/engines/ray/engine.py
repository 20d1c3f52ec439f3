"""The engine that does a turn's work on a Ray cluster. The turn itself, and the Log, stay with the daemon."""

import asyncio
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from reins.backend.base import Backend
from reins.core.generation import Failure, GenerationError, Reply, Request
from reins.core.verdict import Ground, Lookup, Needs, Verdict
from reins.engines.local import Engine
from reins.engines.quest_bundle import contents, pack
from reins.engines.ray.cluster import MOST_LOSSES, Cluster
from reins.engines.ray.seat import WorkerLostError
from reins.errors import ReinsError
from reins.ground.lookups import Command, File
from reins.quest.definition import Quest
from reins.quest_timeout import fault


class RayEngine(Engine):
    """A reply is already paid for. So if the cluster cannot judge it, this machine does."""

    def __init__(self, quest: Quest, home: Path, run_folder: Path) -> None:
        super().__init__(quest, home, run_folder)
        self._cluster = Cluster(pack(quest, home), home, run_folder.resolve())
        # A folder is read for each command, as it is without Ray, but sent again only if it has changed.
        self._share = lru_cache(8)(self._cluster.share)

    async def call(self, backend: Backend, request: Request, timeout: float) -> Reply:
        await self._cluster.staffed()
        which = (backend.tier, backend.base_url, backend.model, backend.price())
        try:
            reply: Reply = await self._cluster.ask("call", *which, request, timeout)
        except WorkerLostError:
            # Neither backend nor item is at fault: there are just fewer workers. The call may yet be billed.
            raise GenerationError(Failure.THROTTLED, "a Ray worker was lost", 0.05, charged=True) from None
        return reply

    async def judge(
        self, item: dict[str, Any], reply: str, grounds: Mapping[str, Ground], timeout: float
    ) -> Verdict | Needs:
        step = await self._repeatable("judge", item, reply, grounds, timeout)
        return step or await super().judge(item, reply, grounds, timeout)

    async def look_up(self, lookup: Lookup) -> Ground:
        if isinstance(lookup, File):  # reading one file is less work than sending its folder
            return await super().look_up(lookup)
        shared = None
        if isinstance(lookup, Command) and (folder := lookup.folder) is not None:
            try:
                shared = await asyncio.to_thread(lambda: self._share(contents(self._home / folder)))
            except (ReinsError, OSError) as error:
                raise fault(error) from error
        return await self._repeatable("look_up", lookup, shared=shared) or await super().look_up(lookup)

    async def close(self) -> None:
        await self._cluster.close()
        await super().close()

    async def _repeatable(self, job: str, *args: object, shared: object = None) -> Any:
        """None if no worker saw it through."""
        for _ in range(MOST_LOSSES):
            if self._cluster.seats:
                try:
                    return await self._cluster.ask(job, *args, shared=shared)
                except WorkerLostError:
                    continue
        return None
