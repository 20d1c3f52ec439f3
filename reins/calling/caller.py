"""Calling one tier all night: pacing, caps, quick retries, and settling whose fault an error is."""

import asyncio
import time
from collections.abc import Awaitable

from msgspec.structs import replace

from reins.backend.call import persisting
from reins.calling.budget import Budget, cost_of
from reins.calling.health import LONGEST_PARK, WORTH_TELLING, Health
from reins.calling.replicas import ElsewhereError, Replicas
from reins.calling.services import NotCalledError, Services, ThrottledError
from reins.calling.showing import Showing
from reins.calling.tasks import AgentTasks
from reins.core.config import Config
from reins.core.generation import Failure, GenerationError, Request, Tool, chat
from reins.core.pacing import ConcurrencyLimit, Spacing
from reins.core.records import Charge
from reins.endings import Ending
from reins.turn.values import Call

QUICK_RETRIES = 2
QUICK = 30.0  # seconds from the first call, after which no retry is made
BOOK_AHEAD = 0.5  # seconds; under a rate limit, later calls wait in the queue, where a swap can reach them
PROBE_WAITS = 60.0  # seconds, at most, for its place under a rate limit or a cap
LONGEST_THROTTLE = 30 * 60.0  # with no reset time and no success
FLEX_CONCURRENCY = 32  # to begin with. Its answers take minutes however few are asked for
LONGEST_FLEX_WAIT = 300.0  # seconds between calls, while a flex tier has no capacity
_PUT_OFF = (Failure.THROTTLED, Failure.CROWDED, Failure.NO_CAPACITY)
PROBE = Request(chat("", "Say OK."), max_tokens=16)


def without_item(request: Request) -> Request:
    """The same request, with the probe's words in place of the task."""
    return replace(request, messages=(*request.messages[:-1], PROBE.messages[-1]))


class Caller:
    """The only way to one tier's backend. `ready` is false until that has passed its check."""

    def __init__(self, replicas: Replicas, config: Config, services: Services, ready: bool) -> None:
        self.replicas = replicas
        self.tier = tier = replicas.tier
        self.ready = ready
        self.health = Health(tier.name, config, services)
        self.in_flight = 0
        self._services = services
        self._events = services.events.bind(tier=tier.name)
        self.budget = Budget(tier, config, services)
        self._spacing = Spacing(tier.rpm, tier.tpm)
        self._throttled_since: float | None = None
        self._refused_since: float | None = None  # for want of capacity
        self._bursts = 0
        self._latency: float | None = None  # of the last item that it answered
        self._probing: asyncio.Task[bool | None] | None = None
        self.showing = Showing(replicas, services, self.ask_of_no_item)
        self._tasks = AgentTasks(replicas, self.health, self.budget, services, self._call, self._ask)

        kind, chosen = replicas.kind, tier.concurrency or config.concurrency
        first, most = kind.first_concurrency * len(replicas), kind.most_concurrency * len(replicas)
        first, fixed = (FLEX_CONCURRENCY, True) if tier.service_tier else (first, bool(chosen))
        self._limit = ConcurrencyLimit(chosen or first, chosen or most, replicas.timeout / 2, fixed)

    def slots(self, now: float) -> int:
        """How many calls may be in flight."""
        if self.health.resting(now) or self._spacing.free_at > now + BOOK_AHEAD:
            return 0
        return int(min(1 if self.health.breaker.errors else self._limit.limit, self.budget.slots()))

    def down(self, now: float) -> bool:
        return self.health.down(now) or bool(self.budget.shortfall())

    def obstacle(self, now: float) -> Ending | None:
        """Why waiting for this tier is no use."""
        return self.health.obstacle(now) or self.budget.shortfall()

    def call(self, request: Request) -> Awaitable[Call]:
        """The reply, or the error once the quick retries are used up. Raises NotCalledError."""
        send = self._tasks.work if Tool.SHELL in request.tools else self._call
        return self.showing.show(request, send) if request.pictures else send(request)

    async def _call(self, request: Request) -> Call:
        if self._spacing.free_at > self._services.now() + BOOK_AHEAD:
            raise NotCalledError
        self.in_flight += 1
        began, alone = self._services.now(), self._limit.limit == 1
        breaker_wave, limit_wave = self.health.breaker.wave, self._limit.started(self.in_flight)
        try:
            try:
                call = await self._send(request)
            except GenerationError as error:
                call = await self._retry(request, error, began)
        except GenerationError as error:
            # A time-out is a sign of a swamped server, unless that is answering other items quickly.
            seconds, slowest = self._services.now() - began, self._limit.slowest
            if seconds > slowest and (self._latency is None or self._latency > slowest / 4):
                self._limit.answered(limit_wave, seconds)
            if error.failure is Failure.CROWDED and alone and self.in_flight == 1:
                error.failure = Failure.ITEM  # it had the whole window to itself
            if error.failure is Failure.NO_CAPACITY:
                await self._await_capacity(error)
            elif error.failure in _PUT_OFF:
                await self._back_off(error, limit_wave)
            return await self._blame(request, error, breaker_wave)
        finally:
            self.in_flight -= 1
        self._latency = call.seconds
        self._limit.answered(limit_wave, call.seconds)
        return call

    async def ask(self, request: Request) -> Call:
        """A call that is no item's attempt, so its cost is recorded here."""
        return await self._charged(await self.call(request))

    async def _ask(self, request: Request) -> Call:
        """One request as it stands, with its cost recorded."""
        return await self._charged(await self._call(request))

    async def ask_of_no_item(self, request: Request) -> Call:
        """Its reply is no sign that the tier takes the quest's requests, nor of how long they take."""
        latency = self._latency
        call = await self._ask(request)
        self._latency = latency
        return call

    async def _send(self, request: Request) -> Call:
        """One call, within the tier's pace and the run's caps. Raises GenerationError or NotCalledError."""
        services, replicas = self._services, self.replicas
        if self._spacing.rpm or self._spacing.tpm:
            tokens = (len(request.system) + len(request.prompt) + request.tool_bytes) // 4
            tokens += request.max_tokens + sum(picture.tokens for picture in request.pictures)
            await services.rest(self._spacing.book(services.now(), tokens))
        reserved = await self.budget.reserve(request, price := replicas.price)
        try:
            async with replicas.pick() as backend:
                began = services.now()
                if backend.has_own_loop and Tool.SHELL in request.tools:
                    place = await services.engine.workplace(request, self.tier)
                    reply = await place.delegate(backend, request, replicas.timeout)
                else:
                    reply = await services.engine.call(backend, request, replicas.timeout)
        except GenerationError as error:
            await self.budget.charge(error, request, price, reserved)
            raise
        finally:
            if reserved is not None:
                self.budget.release(reserved)
        self.budget.answered()
        self.health.answered()
        self._throttled_since, self._refused_since, self._bursts = None, None, 0
        for note in reply.notes:
            self._events.warning("adapted", note=note)
        unpriced = reply.cost is None and replicas.price is None
        reply = replace(reply, cost=cost_of(reply, request, replicas.price) or None, unpriced=unpriced)
        return Call(self.tier.name, self.tier.model, request, reply, reserved, services.now() - began)

    async def _retry(self, request: Request, first: GenerationError, began: float) -> Call:
        """Any change that the backend advises, and then the quick retries.

        A first call skips tenacity, whose loop costs more than a good call does.
        """
        if first.instead:
            try:
                return await persisting(self._send, first.instead)
            except GenerationError as error:
                first = error

        def worth_retrying(error: BaseException) -> bool:
            """After a time-out a retry would not be quick, unless there is another server to try."""
            if not isinstance(error, GenerationError) or error.failure is not Failure.TRANSIENT:
                return False
            quick = max(self._services.now(), self._spacing.free_at) - began < min(
                QUICK, self.replicas.timeout
            )
            turned_down = error.used is not None and not error.charged  # as it would be again
            return (quick and not error.retry_after and not turned_down) or isinstance(error, ElsewhereError)

        if not worth_retrying(first):
            raise first
        import tenacity

        retrying = tenacity.AsyncRetrying(
            sleep=self._services.rest,
            retry=tenacity.retry_if_exception(worth_retrying),
            stop=tenacity.stop_after_attempt(QUICK_RETRIES + len(self.replicas) - 1),
            wait=tenacity.wait_exponential_jitter(0.5, max=2, jitter=0.25),
            reraise=True,
        )
        self._events.info("retry", error=first.message)
        try:
            await self._services.rest(0.0 if isinstance(first, ElsewhereError) else 0.2)
            return await retrying(persisting, self._send, request)
        except NotCalledError:  # a limit stood in the way of the retry, so the first error stands
            raise first from None

    async def _back_off(self, error: GenerationError, limit_wave: int) -> None:
        """Slow down, and raise ThrottledError. It returns only once throttling has gone on too long."""
        now = self._services.now()
        crowded = error.failure is Failure.CROWDED  # each such wave wastes its prompts, so cut deep
        if self._limit.throttled(limit_wave, self.in_flight // 2 if crowded else None):
            self._bursts += not crowded
            self._events.info("narrowed", concurrency=self._limit.limit, error=error.message)
        self._throttled_since = self._throttled_since or now
        if not error.retry_after and now - self._throttled_since >= LONGEST_THROTTLE:
            return
        await self._put_off(error, error.retry_after or min(60.0, 0.05 * 2 ** min(self._bursts, 16)))

    async def _await_capacity(self, error: GenerationError) -> None:
        """As `_back_off`, but fewer calls at once would not help, and a drought may last for hours."""
        now = self._services.now()
        self._refused_since = self._refused_since or now
        if (drought := now - self._refused_since) < LONGEST_PARK:
            await self._put_off(error, error.retry_after or min(max(drought / 2, 1.0), LONGEST_FLEX_WAIT))

    async def _put_off(self, error: GenerationError, wait: float) -> None:
        if error.retry_after or wait > WORTH_TELLING:
            self.health.park(wait, error.message)
        else:  # this call keeps its slot meanwhile, and those that were let in go on
            await self._services.rest(wait)
        raise ThrottledError

    async def _blame(self, request: Request, error: GenerationError, breaker_wave: int) -> Call:
        """Settle whose fault an error is. The backend's guess stands only where there is no evidence."""
        if error.failure is Failure.ITEM and error.charged:  # the backend answered, if only to refuse
            works: bool | None = True
        elif error.failure is Failure.ITEM and error.window is not None and self._latency is not None:
            works = True  # it has taken shorter prompts, so this one need not be sent again
        elif error.retry_after or request is PROBE:
            works = False
        else:
            self._probing = self._probing or asyncio.create_task(self._probe(request))
            works = await self._probing
            if works and error.failure is not Failure.TRANSIENT:  # an outage may have ended just before it
                try:
                    return await persisting(self._send, request)
                except GenerationError as again:
                    throttled = again.failure is Failure.THROTTLED and error.failure is not Failure.THROTTLED
                    throttled |= again.failure is Failure.NO_CAPACITY
                    if throttled or (again.failure is Failure.CROWDED and self.in_flight > 1):
                        raise ThrottledError from None
                    error = again if again.failure in (Failure.TRANSIENT, Failure.ITEM) else error
        item_to_blame = error.failure is Failure.ITEM if works is None else works
        self._events.info("blamed", whose="item" if item_to_blame else "backend", error=error.message)
        if item_to_blame:
            self.health.answered()
            error.failure = Failure.ITEM if error.failure is Failure.FATAL else error.failure
        else:
            error.failure = Failure.TRANSIENT if error.failure is Failure.ITEM else error.failure
            self.health.failed(error, breaker_wave)
        return Call(self.tier.name, self.tier.model, request, None, error=error, item_to_blame=item_to_blame)

    async def _probe(self, failed: Request) -> bool | None:
        """Whether the backend works, or None if it could not be asked. Calls that fail together share this.

        Until the tier has answered an item, the probe is the failed request with only the item left out.
        So a setting that the backend will not take is not blamed on one item after another.
        """
        give_up = self._services.now() + PROBE_WAITS
        try:
            if self._spacing.free_at > give_up:
                return None
            while self.budget.is_busy() and self._services.now() < give_up:
                await self._services.rest(0.05)
            probe = without_item(failed) if self._latency is None else PROBE
            await self._charged(await persisting(self._send, probe))
        except NotCalledError:
            return None
        except GenerationError as error:
            return None if error.failure in _PUT_OFF else False
        finally:
            self._probing = None
        return True

    async def _charged(self, call: Call) -> Call:
        if (reply := call.reply) and not (reply.work and reply.work.charged):
            used = (reply.cost or 0.0, call.reserved, reply.tokens_in, reply.tokens_out)
            await self._services.commits.record(Charge(time.time(), self.tier.name, *used, saved=reply.saved))
        return call
