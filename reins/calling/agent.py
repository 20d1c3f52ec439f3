"""One task of a tier that uses the shell by function calling: ask, run what it calls, and ask again.

Each request is an ordinary call of the tier's, with its own place under the pace and the caps. Its cost is
recorded as soon as it is known, so a task that is dropped part-way is paid for in the Log.
"""

import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from msgspec.structs import replace

from reins.backend.wire import json_object
from reins.calling.budget import worst_case
from reins.calling.services import NotCalledError
from reins.core.config import Tier
from reins.core.generation import (
    Cap,
    Failure,
    GenerationError,
    Message,
    Price,
    Reply,
    Request,
    ToolCall,
    ToolResult,
)
from reins.engines.workspace import Workplace
from reins.turn.compose import MORE_ROOM
from reins.turn.values import Call


class AgentTier(NamedTuple):
    """A tier, as its agent reaches it. `wait` returns once `ask` is worth trying again, or else raises."""

    tier: Tier
    price: Price | None
    ask: Callable[[Request, bool], Awaitable[Call]]  # is told whether the request is the first of its task
    wait: Callable[[], Awaitable[None]]


class Agent:
    """Raises NotCalledError if the task must be put off, and GenerationError if its shell cannot run."""

    def __init__(self, model: AgentTier, place: Workplace) -> None:
        self._model = model
        self._tier = model.tier
        self._place = place
        self._shell = place.shell
        self._calls: list[Call] = []

    async def work(self, opening: Request) -> Call:
        """The call has the opening request, and the reply that the copy gives."""
        request, last = opening, Reply("")
        while self._may_ask(request):
            call = await self._ask(request)
            if len(request.messages) == len(opening.messages):
                opening = call.request  # as it was sent
            if call.error and not (call.error.window is not None and self._shell.steps):
                return replace(call, request=opening)
            if not call.reply:
                self._shell.end(Cap.WINDOW)
                break
            last = call.reply
            if last.calls:
                request = replace(call.request, messages=(*request.messages, *await self._results(last)))
            elif last.cut_off and self._shell.steps and request.max_tokens == opening.max_tokens:
                request = replace(request, max_tokens=MORE_ROOM * request.max_tokens)
            else:
                break
        if not (self._shell.steps or last.cut_off or last.text.strip()):
            return self._gave_nothing(opening)
        return await self._finished(opening, last)

    async def _finished(self, opening: Request, last: Reply) -> Call:
        """With the usage and time of the whole task."""
        replies = [call.reply for call in self._calls if call.reply]
        tokens = sum(reply.tokens_in for reply in replies), sum(reply.tokens_out for reply in replies)
        reply = await self._place.reply(
            Reply(last.text, last.cut_off, *tokens, self._cost or None), charged=True
        )
        seconds = sum(call.seconds for call in self._calls) + sum(step.seconds for step in self._shell.steps)
        return Call(self._tier.name, self._tier.model, opening, reply, seconds=seconds)

    @property
    def _cost(self) -> float:
        return sum(call.reply.cost or 0.0 for call in self._calls if call.reply)

    def _may_ask(self, request: Request) -> bool:
        most = self._tier.agent_cost
        if most is not None and self._cost + worst_case(request, self._model.price) > most:
            self._shell.end(Cap.COST)
        return not self._shell.cap

    async def _ask(self, request: Request) -> Call:
        """Work is not dropped over a short wait, and the wait is not on the agent's clock."""
        began = time.monotonic()
        while True:
            try:
                call = await self._model.ask(request, not self._shell.steps)
                break
            except NotCalledError:
                if not self._shell.steps:
                    raise
                await self._model.wait()
        self._shell.excuse(max(0.0, time.monotonic() - began - call.seconds))
        self._calls.append(call)
        return call

    async def _results(self, reply: Reply) -> tuple[Message, Message]:
        """The model's message, and the results of its calls."""
        calls = [part for part in reply.calls if isinstance(part, ToolCall)]
        results = [ToolResult(c.id, await self._shell.use(c.name, json_object(c.arguments))) for c in calls]
        return Message("assistant", (reply.text, *reply.calls)), Message("tool", tuple(results))

    def _gave_nothing(self, opening: Request) -> Call:
        """With no step taken there is no work to judge."""
        if self._shell.cap is Cap.COST:
            error = GenerationError(Failure.ITEM, "its first call may cost more than agent_cost. Raise that.")
        else:
            error = GenerationError(Failure.TRANSIENT, "it neither used the shell nor answered in time.")
        return Call(self._tier.name, self._tier.model, opening, None, error=error, item_to_blame=True)
