"""A small model that reins runs itself, through mistral.rs: no server and no key."""

from __future__ import annotations

import sys
from contextlib import suppress
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from reins.backend.base import Backend, Options
from reins.backend.complaints import Complaint
from reins.backend.dialect import Dialect
from reins.core.codec import Decoder, dumps
from reins.core.config import Tier
from reins.core.generation import FREE, Failure, GenerationError, Price, Reply, Request

from . import local_worker
from .local_worker import Generated, Order

if TYPE_CHECKING:
    from asyncio import Future, Task
    from asyncio.subprocess import Process


class LocalOptions(Options, frozen=True):
    """`dtype` is the precision that the weights are loaded in."""

    structured: bool = True
    think: bool | None = None
    dtype: Literal["Auto", "F32", "F16", "BF16"] = "Auto" if sys.platform == "darwin" else "F32"


class Local(Backend):
    """The daemon's side of a model that runs in a child process."""

    options_type = LocalOptions
    options: LocalOptions
    timeout = 600.0
    first_concurrency = 1
    most_concurrency = 8

    @classmethod
    def resolve(cls, tier: Tier) -> Tier:
        if tier.base_url:
            raise ValueError("it has no server, so it takes no base_url. For a server, use openai or ollama.")
        folder = Path(tier.model).expanduser()
        return replace(tier, model=str(folder.resolve())) if tier.model and folder.is_dir() else tier

    def __init__(self, tier: Tier, base_url: str | None = None) -> None:
        super().__init__(tier, base_url)
        self._worker: Process | None = None
        self._running: Task[None] | None = None
        self._awaited: dict[int, Future[Generated]] = {}
        self._numbers = count(1)
        self._dialect = Dialect(self.options.structured)

    async def check(self) -> list[str]:
        if not (find_spec("mistralrs") and find_spec("huggingface_hub")):
            fix = "In a clone, use `uv run --extra local reins ...`, or `uv tool install '.[local]'`."
            raise GenerationError(Failure.FATAL, f"the `local` extra is not installed. {fix}")
        await self.warm_up()
        return []

    async def warm_up(self) -> None:
        """Load the model, and load it again if its process has died."""
        import asyncio

        if self._running is None or self._running.done():
            self._awaited = {0: asyncio.get_running_loop().create_future()}
            self._running = asyncio.create_task(self._run_worker())
        _reply(loaded := await asyncio.shield(self._awaited[0]))
        self.sees_pictures = loaded.sees_pictures

    async def generate(self, request: Request) -> Reply:
        import asyncio

        number, awaited = next(self._numbers), self._awaited
        awaited[number] = asyncio.get_running_loop().create_future()
        asking = self._dialect.begin(request)
        try:
            self._send(Order(number, asking.sent, self.options.think))
            outcome = await awaited[number]
        finally:
            if awaited.pop(number).cancelled():
                self._send(Order(number))
        if outcome.rejected:
            raise self._dialect.refused(asking, Complaint(outcome.message, 400, request.prompt))
        return self._dialect.answered(asking, _reply(outcome))

    def price(self) -> Price:
        return FREE

    def credential(self) -> None:
        return None

    async def close(self) -> None:
        import asyncio

        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])
        if self._worker:
            await self._worker.wait()

    def _send(self, order: Order) -> None:
        if self._worker and self._worker.stdin and not self._worker.stdin.is_closing():
            self._worker.stdin.write(dumps(order) + b"\n")

    async def _run_worker(self) -> None:
        from asyncio.subprocess import PIPE, create_subprocess_exec

        command = sys.executable, "-P", local_worker.__file__, self.model, self.options.dtype
        outcomes: Decoder[Generated] = Decoder(Generated)
        try:
            # In a session of its own, so that Ctrl-C lets the turns in flight finish.
            self._worker = worker = await create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, start_new_session=True, limit=1 << 26
            )
            assert worker.stdout
            async for line in worker.stdout:
                outcome = outcomes(line)
                if (waiting := self._awaited.get(outcome.number)) and not waiting.done():
                    waiting.set_result(outcome)
                if outcome.number == 0 and outcome.reply is None:
                    break
        finally:
            if self._worker and self._worker.stdin:
                self._worker.stdin.close()
                with suppress(ProcessLookupError):
                    self._worker.kill()
            for number, waiting in self._awaited.items():
                if not waiting.done():
                    died = "the model's process died. Does the model fit in this machine's memory?"
                    waiting.set_result(Generated(number, message=died))


def _reply(outcome: Generated) -> Reply:
    if outcome.reply is None:
        raise GenerationError(outcome.failure, outcome.message, window=outcome.window)
    return outcome.reply
