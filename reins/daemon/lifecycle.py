"""A daemon from start to stop: its lock, its signals, the quest's set-up, and its last record."""

import asyncio
import gc
import os
import resource
import signal
import subprocess
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvloop
from msgspec.structs import replace

from reins import endings
from reins.calling.events import EventLog, Events
from reins.calling.services import Services
from reins.core.records import Settings, Stop
from reins.daemon.loop import Daemon
from reins.endings import Ending
from reins.engines.local import Engine
from reins.errors import ReinsError
from reins.log.commits import Commits
from reins.log.run import Run
from reins.quest.loading import Loaded
from reins.quest_timeout import alarm_borrowed, on_main_thread, set_up
from reins.signals import stopping_signals
from reins.terminal.progress import Display

AWAKE_AFTER = 20.0  # seconds; a shorter run is over before any laptop sleeps


def serve(
    run: Run,
    loaded: Loaded,
    display: Display,
    pilot: int | None = None,
    interrupted: threading.Event | None = None,
) -> Ending:
    """Work until nothing can proceed. The caller has claimed the run."""
    log = EventLog(run.folder, display.tell)

    async def work() -> Ending:
        def on_tick() -> None:
            display.tick()
            log.flush()
            if interrupted and interrupted.is_set():
                daemon.stop(endings.asked("an interrupt"), at_once=True)

        services = Services(_engine(run, loaded), Commits(run), log.logger)
        try:
            daemon = Daemon(loaded.quest, services, pilot)
            with _signals(daemon, log.logger), _lazy_collector():
                return await daemon.work(on_tick)
        finally:
            await services.commits.drain()
            await services.engine.close()

    _allow_many_sockets()
    try:
        with set_up(loaded.quest.around), alarm_borrowed(), _awake():
            # uvloop keeps state for the whole process, so loops in several threads would trip over it.
            run_loop = uvloop.run if on_main_thread() else asyncio.run
            ending = endings.FINISHED if run.summary.is_finished else run_loop(work())
        ending = _record_stop(run, ending)
    except BaseException as error:
        log.logger.error("crash", exception=traceback.format_exc())
        ending = endings.error(error)
        if isinstance(error, ReinsError):  # anything else is left to read as the crash that it is
            with suppress(ReinsError):
                _record_stop(run, ending)
        raise
    finally:
        _notify(run, ending, log.logger)
        log.flush()
    return ending


def _engine(run: Run, loaded: Loaded) -> Engine:
    if run.summary.config.engine == "ray":
        from reins.engines.ray.engine import RayEngine

        return RayEngine(loaded.quest, loaded.folder, run.folder)
    return Engine(loaded.quest, loaded.folder, run.folder)


def _record_stop(run: Run, ending: Ending) -> Ending:
    with run.writing():
        config = run.summary.config
        if ending.reason == "until":
            run.append(Settings(time.time(), replace(config, until=None)))
        if run.summary.is_finished:
            ending = endings.FINISHED._replace(signal=ending.signal)
        elif ending is endings.FINISHED:
            ending = endings.asked("finishing just as items were added")
        run.append(Stop(time.time(), ending.reason, ending.message, ending.exit))
    run.save_index()
    return ending


def _notify(run: Run, ending: Ending, events: Events) -> None:
    """The command learns of the run through its environment, so that no text of a model's meets the shell."""
    if not (command := run.summary.config.on_end):
        return
    told = {
        "REINS_EXIT": int(ending.exit),
        "REINS_REASON": ending.reason,
        "REINS_MESSAGE": ending.message,
        "REINS_DIR": run.folder.resolve(),
        "REINS_REMAINING": run.summary.remaining,
    }
    environment = os.environ | {
        name: str(value).replace("\0", "").encode(errors="replace").decode() for name, value in told.items()
    }
    try:
        subprocess.run(
            command, shell=True, env=environment, stdin=subprocess.DEVNULL, stdout=2, timeout=120, check=True
        )
    except (subprocess.SubprocessError, OSError) as error:
        events.warning("on-end", note=f"The --on-end command failed: {error}")


@contextmanager
def _signals(daemon: Daemon, events: Events) -> Iterator[None]:
    """The first signal lets turns in flight finish. A second one drops them, which loses only their calls."""
    loop = asyncio.get_running_loop()
    heard: set[signal.Signals] = set()

    def hear(number: signal.Signals) -> None:
        again = bool(heard) and number is not signal.SIGHUP  # a closing terminal may send several
        heard.add(number)
        if daemon.tasks.turns and not again:
            events.info(
                "stopping",
                note="Stopping once the turns in flight finish. Press Ctrl-C again to stop at once.",
            )
        daemon.stop(endings.signalled(number), at_once=again)

    before = {number: signal.getsignal(number) for number in stopping_signals() if on_main_thread()}
    for number in before:
        loop.add_signal_handler(number, hear, number)
    try:
        yield
    finally:
        for number, handler in before.items():
            loop.remove_signal_handler(number)
            signal.signal(number, handler)


@contextmanager
def _awake() -> Iterator[None]:
    def keep_awake() -> None:
        if not over.wait(AWAKE_AFTER):
            from wakepy import keep

            with keep.running(on_fail="pass"):
                over.wait()

    over = threading.Event()
    thread = threading.Thread(target=keep_awake, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join(2)


@contextmanager
def _lazy_collector() -> Iterator[None]:
    """Turns make many short-lived objects and few cycles, so collecting at the usual rate is time wasted."""
    usual = gc.get_threshold()
    gc.set_threshold(*(50_000, 20, 20) if on_main_thread() else usual)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _allow_many_sockets() -> None:
    """macOS starts a process with 256 descriptors, which is fewer than the calls in flight may need."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8192)), hard))
