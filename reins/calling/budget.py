"""Caps on cost and calls. A capped call is recorded before it is sent, so that no crash can hide it."""

import math
import time

from msgspec.structs import replace

from reins import endings
from reins.calling.services import NotCalledError, Services, ThrottledError
from reins.core.codec import dumps
from reins.core.config import Config, Tier
from reins.core.generation import FREE, SEARCH_TOKENS, GenerationError, Message, Price, Reply, Request, Tool
from reins.core.records import Charge, Reserve

FRAMING = 64  # tokens that a chat template adds
# The share of what is left of a cap that calls in flight may reserve. A crash costs no more than that, and
# the cap holds even if every one of them turns out to cost thirteen times its worst case.
AT_STAKE = 1 / 13
TASK_COST, TASK_SHARE = 5.0, 0.25  # under a cap, a task gets the less of these dollars and this share of it
MOST_DENIALS = 32
MARGIN = 1.5  # times the dearest call that has overrun its reserve


def worst_case(request: Request, price: Price | None) -> float:
    """The most that a call can cost, given that no token is shorter than a byte."""
    if not price or price == FREE:
        return 0.0
    if request.max_cost is not None:
        return request.max_cost
    texts = len(dumps([[Message(m.role, (m.text,)) for m in request.messages], request.schema])) + FRAMING
    shown = price.picture_weight * sum(picture.most_tokens for picture in request.pictures)
    searches = price.most_searches if Tool.WEB in request.tools else 0
    tokens_in = texts + shown + request.tool_bytes + searches * SEARCH_TOKENS
    return price.most(tokens_in, request.max_tokens) + searches * price.search


def cost_of(reply: Reply, request: Request, price: Price | None) -> float:
    if reply.cost is not None:
        return reply.cost
    if price and (reply.tokens_in or reply.tokens_out):
        return price.of(reply.tokens_in, reply.tokens_out, reply.searches)
    return worst_case(request, price)


class Budget:
    """One tier's part in keeping the run's cost cap, and its own cap on calls."""

    def __init__(self, tier: Tier, config: Config, services: Services) -> None:
        self._tier = tier
        self._max_cost = config.max_cost
        self._services = services
        self._summary = services.commits.run.summary
        self._worst = 0.0  # the worst case of the last call that asked for a reserve
        self._denials = 0  # calls in a row that the cost cap did not allow
        self._cost_is_known = False  # a reply has come, and shown what a call really costs
        self._calls = 0  # in flight, each with its reserve

    async def reserve(self, request: Request, price: Price | None) -> float | None:
        """What is set aside for a call, if any cap applies. Raises NotCalledError if one forbids the call."""
        if not self._tier.max_calls and self._max_cost is None:
            return None
        worst = worst_case(request, price)
        if not (self._tier.max_calls or worst or self._bound()):
            return None
        return await self._services.commits.commit(lambda: self._reserve(worst))

    async def charge(
        self, error: GenerationError, request: Request, price: Price | None, reserved: float | None
    ) -> None:
        """Record what a call that gave no reply may have cost."""
        used = error.used
        cost = (
            cost_of(used, request, price)
            if used
            else (reserved or worst_case(request, price)) * error.charged
        )
        if reserved is not None or cost:
            served = bool(error.charged or used or error.instead)
            paid = Charge(time.time(), self._tier.name, cost, reserved, served=served)
            await self._services.commits.record(replace(paid, saved=used.saved) if used else paid)

    def answered(self) -> None:
        self._cost_is_known = True

    def release(self, reserved: float) -> None:
        """The call that this was reserved for is no longer in flight."""
        self._calls -= 1
        self._services.at_stake -= reserved

    def for_a_task(self) -> float | None:
        """The dollars that a task in a backend's own loop may spend, which are reserved at its start."""
        if self._tier.agent_cost or not self._max_cost:
            return self._tier.agent_cost
        return min(TASK_COST, TASK_SHARE * self._max_cost)

    def slots(self) -> float:
        """How many calls may be in flight. Under a cost cap the first goes alone, to show its cost."""
        if self.shortfall():
            return 0
        if self._max_cost is None or not self._bound():
            return math.inf
        if not self._cost_is_known:
            return 1
        at_stake = self._services.at_stake
        left = self._max_cost - self._summary.cost - self._summary.reserved + at_stake
        return max(1, self._calls + (AT_STAKE * left - at_stake) // self._bound())

    def requests_allowed(self, worst: float) -> float:
        """How many more requests, each of which may cost so much, the caps allow."""
        tier, summary = self._tier, self._summary
        calls = tier.max_calls - summary.tally(tier.name).calls if tier.max_calls else math.inf
        if self._max_cost is None or not (bound := self.bound_of(worst)):
            return max(calls, 0)
        return max(min(calls, (self._max_cost - summary.cost - summary.reserved) // bound), 0)

    def bound_of(self, worst: float) -> float:
        """What to reserve for a call. Some cost more than their worst case, as when a model thinks on."""
        return max(worst, MARGIN * self._summary.tally(self._tier.name).overrun)

    def is_busy(self) -> bool:
        """Another call must wait for one of those in flight."""
        return self._calls >= self.slots() > 0

    def shortfall(self) -> endings.Ending | None:
        """Which cap stands in the way. Calls in flight may yet settle for less than they reserved."""
        tier, summary = self._tier, self._summary
        if tier.max_calls and summary.tally(tier.name).calls >= tier.max_calls:
            return endings.max_calls(tier.name, tier.max_calls)
        if self._max_cost is not None and self._bound():
            spent = summary.cost + summary.reserved
            if spent + self._bound() > self._max_cost:
                return endings.max_cost(self._max_cost, spent, tier.name, self._bound())
        return None

    def _bound(self) -> float:
        return self.bound_of(self._worst)

    def _reserve(self, worst: float) -> float:
        """Runs under the Log's lock, so that no two processes can reserve the same dollars."""
        usual, self._worst = self._worst, worst
        if self.shortfall():
            self._denials += 1
            if self._denials < MOST_DENIALS:  # only this item may be too large, so let others try
                self._worst = min(usual, worst)
            raise ThrottledError
        if self.is_busy():
            raise NotCalledError
        self._denials = 0
        self._services.commits.run.append(
            Reserve(round(time.time(), 3), self._tier.name, cost := self._bound())
        )
        self._calls += 1
        self._services.at_stake += cost
        return cost
