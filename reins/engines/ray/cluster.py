"""Keeping a worker on each CPU of an existing Ray cluster, as nodes come and go."""

import asyncio
import logging
import os
import signal
import socket
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from reins.engines.quest_bundle import QuestBundle
from reins.engines.ray.seat import Seat, WorkerLostError
from reins.engines.ray.worker import Worker
from reins.errors import Exit, ReinsError
from reins.quest_timeout import on_main_thread

MOST_WORKERS = 128
MOST_LOSSES = 3  # deaths in a row, of each worker or for one job, that are put down to bad luck
PATIENCE = 120.0  # seconds with no worker, or with no word from one
PULSE = 2.0  # seconds between looks at each worker, and at the cluster's size
WAY_OUT = "Or go on without Ray: reins resume --engine local"


class NoWorkersError(ReinsError):
    """The cluster has had no worker for too long."""

    exit = Exit.BREAKER


class Cluster:
    """Making one blocks until a worker is ready, so that nothing is spent on a cluster that cannot work."""

    def __init__(self, bundle: QuestBundle, home: Path, run_folder: Path) -> None:
        self._ray = ray = _import_ray()
        self._losses = 0  # workers that have died with a job since one was last done
        self._borrowed = ray.is_initialized()
        if not self._borrowed:
            _connect(ray)
        kind = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(Worker)
        self._start = partial(kind.remote, ray.put(bundle), home, run_folder, version("reins-quest"))
        try:
            actors = [self._start() for _ in range(max(1, self._size()))]
            self.seats = [Seat(self._first_ready(actors))]
        except BaseException:
            self._leave()
            raise
        self._keepers = [asyncio.create_task(self._keep(actor)) for actor in actors]
        self._growing = asyncio.create_task(self._grow())

    def share(self, value: object) -> object:
        """A handle for `ask`, by which a large value goes to each node only once."""
        return self._ray.put(value)

    async def staffed(self) -> None:
        """Wait for a seat. Raises if there is no hope of one, or if it is the calls that kill the workers."""
        if self._losses > MOST_LOSSES * len(self._keepers):
            raise NoWorkersError(f"Ray's workers keep dying in mid-call. See Ray's logs. {WAY_OUT}")
        try:
            async with asyncio.timeout(PATIENCE):
                while not self.seats:
                    await asyncio.sleep(0.1)
        except TimeoutError:
            raise NoWorkersError(
                f"Ray has had no worker for {PATIENCE:g} s. See `ray status`, then resume. {WAY_OUT}"
            ) from None

    async def ask(self, job: str, *args: object, shared: object = None) -> Any:
        """Have the least busy worker do a job, and raise whatever that raised. There must be a seat."""
        seat = min(self.seats, key=lambda seat: seat.jobs[job])
        self.seats.append(self.seats.pop(self.seats.index(seat)))  # so that ties go round
        outcome = await seat.ask(job, args, shared)
        self._losses = 0
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def close(self) -> None:
        with suppress(TimeoutError):
            farewells = (seat.actor.close.remote() for seat in self.seats)
            await asyncio.wait_for(asyncio.gather(*farewells, return_exceptions=True), 5)
        for task in (tasks := [self._growing, *self._keepers]):
            task.cancel()
        await asyncio.wait(tasks)
        self._leave()

    def _size(self) -> int:
        return min(MOST_WORKERS, int(self._ray.cluster_resources().get("CPU", 0)))

    def _first_ready(self, actors: list[Any]) -> Any:
        pings = [actor.ping.remote() for actor in actors]
        ready, _ = self._ray.wait(pings, timeout=PATIENCE)
        if not ready:
            raise NoWorkersError(f"The Ray cluster had no CPU free within {PATIENCE:g} s. {WAY_OUT}")
        try:
            self._ray.get(ready)
        except self._ray.exceptions.RayError as error:
            reason = str(error).strip().rpartition("\n")[2]
            raise ReinsError(
                f"A Ray worker could not start ({reason}). Each node needs this version of reins, "
                f"and the libraries that the quest imports. {WAY_OUT}"
            ) from None
        return actors[pings.index(ready[0])]

    async def _keep(self, actor: Any) -> None:
        """When a worker dies or freezes, ask for another, which Ray starts once a CPU is free."""
        while True:
            seat = next((seat for seat in self.seats if seat.actor is actor), None) or Seat(actor)
            error: Exception = WorkerLostError()
            try:
                await self._serve(seat)
            except* self._ray.exceptions.RayTaskError as faults:  # in the worker's code, and another's too
                error = faults.exceptions[0]
            except* (self._ray.exceptions.RayError, TimeoutError):
                self._losses += bool(seat.jobs.total())
            finally:
                self.seats = [other for other in self.seats if other is not seat]
                self._ray.kill(actor)
                seat.fail(error)
            await asyncio.sleep(PULSE)
            actor = self._start()

    async def _serve(self, seat: Seat) -> None:
        """Seats a worker once it has started, and ends only by raising."""
        if seat not in self.seats:
            await seat.actor.ping.remote()
            self.seats.append(seat)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(seat.send())
            tasks.create_task(seat.collect())
            while True:
                await asyncio.sleep(PULSE)
                await asyncio.wait_for(seat.actor.ping.remote(), PATIENCE)

    async def _grow(self) -> None:
        while True:
            await asyncio.sleep(PULSE)
            for _ in range(await asyncio.to_thread(self._size) - len(self._keepers)):
                self._keepers.append(asyncio.create_task(self._keep(self._start())))

    def _leave(self) -> None:
        if not self._borrowed:
            self._ray.shutdown()


def _import_ray() -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
        from ray._private import ray_constants
    except ImportError as error:
        raise ReinsError(
            f"--engine ray needs the ray extra ({error}). Install reins with [ray]. {WAY_OUT}"
        ) from None
    # Or `uv run` has Ray upload this folder, .env and all. The variable of that name is read only when Ray
    # is imported, which the calling program may have done already.
    ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
    return ray


def _connect(ray: Any) -> None:
    """Never starts a cluster."""
    address = os.environ.get("RAY_ADDRESS") or "auto"
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        if address == "local" or "://" in address:
            raise ValueError("it should be the HOST:PORT of the head")
        if address != "auto":  # Ray would knock for many minutes
            head = urlsplit(f"//{address}")
            socket.create_connection((head.hostname, head.port or 0), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        where = "on this machine" if address == "auto" else f"at {address}"
        raise ReinsError(
            f"There is no Ray cluster to join {where} ({str(error).rstrip('.')}). Start one with "
            f"`ray start --head`, or run this on a node of one, with RAY_ADDRESS set to its head. {WAY_OUT}"
        ) from None
    if on_main_thread():  # Ray puts in a handler of its own, and leaves it there
        signal.signal(signal.SIGTERM, on_sigterm)
