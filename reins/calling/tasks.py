"""Giving a tier an agent's task: who runs the loop, and how long a task waits for its tier."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from msgspec.structs import replace

from reins.calling.budget import Budget
from reins.calling.health import Health
from reins.calling.replicas import Replicas
from reins.calling.services import NotCalledError, Services
from reins.core.generation import FREE, GenerationError, Request
from reins.turn.values import Call

TASK_WAITS = 120.0  # seconds that an agent waits for its tier in mid-task, before its work is dropped


@dataclass
class AgentTasks:
    """One tier's tasks. `call` makes one call, and `ask` also records its cost."""

    replicas: Replicas
    health: Health
    budget: Budget
    services: Services
    call: Callable[[Request], Awaitable[Call]]
    ask: Callable[[Request], Awaitable[Call]]

    async def work(self, request: Request) -> Call:
        carry_out = self._delegate if self.replicas.kind.has_own_loop else self._drive
        try:
            return await carry_out(request)
        except GenerationError as error:
            self.health.failed(error, wave=None)  # its shell cannot run, however well its model answers
            return Call(self.replicas.tier.name, self.replicas.tier.model, request, None, error=error)

    async def _delegate(self, request: Request) -> Call:
        """For a backend that has its own loop, a task is one call, with one reserve."""
        billed = self.replicas.price not in (None, FREE)
        call = await self.call(replace(request, max_cost=self.budget.for_a_task() if billed else None))
        if call.item_to_blame:  # the probe that cleared the backend ran no command
            place = await self.services.engine.workplace(request, self.replicas.tier)
            await place.run("true")
        return call

    async def _drive(self, request: Request) -> Call:
        """For any other backend, reins runs the loop."""
        from reins.calling.agent import Agent, AgentTier

        tier = self.replicas.tier
        model = AgentTier(tier, self.replicas.price, self._ask, self._wait)
        return await Agent(model, await self.services.engine.workplace(request, tier)).work(request)

    async def _ask(self, request: Request, is_first: bool) -> Call:
        """A first request has been let in by the schedule. Later ones heed what has happened since."""
        if not is_first and self.health.resting(self.services.now()):
            raise NotCalledError
        return await self.ask(request)

    async def _wait(self) -> None:
        """Raises NotCalledError at a usage limit or a cap, which drops the task and spends no try."""
        rest = self.health.rest_left(self.services.now())
        may_settle_for_less = round(self.services.at_stake, 9) > 0  # calls in flight, which would leave room
        if rest > TASK_WAITS or (self.budget.shortfall() and not may_settle_for_less):
            raise NotCalledError
        await self.services.rest(max(rest, 0.05))
