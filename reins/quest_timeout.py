"""Running a quest's own code, so that whatever it raises, or its hanging, is a fault of the quest alone."""

import math
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from itertools import takewhile
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

from reins.errors import ReinsError

T = TypeVar("T")

CHECK_EVERY = 0.25  # seconds
IMPORT_GRACE = 30.0  # seconds more, since a library such as numpy stays broken once its import is interrupted

_OURS = (f"{Path(__file__).parent}/", contextmanager.__code__.co_filename)
_deadline = math.inf
_borrower: int | None = None  # the thread that has the alarm


class QuestFaultError(ReinsError):
    """The quest's own code raised or hung."""


class OverrunError(QuestFaultError):
    """It had not returned when its time ran out."""


class _TimeIsUp(BaseException):
    """Not an Exception, so that a rule's `except Exception` cannot swallow it."""


def _check_deadline(_signal: int, frame: FrameType | None) -> None:
    late = time.monotonic() - _deadline
    if late > IMPORT_GRACE or (late > 0 and not _is_importing(frame)):
        raise _TimeIsUp


def _is_importing(frame: FrameType | None) -> bool:
    """Whether the quest's code is in an import. Frames beyond `with_timeout` are not the quest's."""
    codes = (each.f_code for each, _ in traceback.walk_stack(frame))
    own = takewhile(lambda code: code is not with_timeout.__code__, codes)
    return any(code.co_filename == "<frozen importlib._bootstrap>" for code in own)


def on_main_thread() -> bool:
    """Only the main thread gets signals, and only a signal can interrupt a runaway regular expression."""
    return threading.get_ident() == threading.main_thread().ident


@contextmanager
def alarm_borrowed() -> Iterator[None]:
    """A process has one alarm. The program's own is put back afterwards, and may ring late.

    Borrowing costs more than a quick rule does, so whoever runs many should borrow once, around them all.
    """
    global _borrower
    if _borrower or not on_main_thread():
        yield
        return
    left, interval = signal.setitimer(signal.ITIMER_REAL, 0)
    handler, due = signal.signal(signal.SIGALRM, _check_deadline), time.monotonic() + left
    signal.setitimer(signal.ITIMER_REAL, CHECK_EVERY, CHECK_EVERY)
    _borrower = threading.get_ident()
    try:
        yield
    finally:
        _borrower = None
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL if handler is None else handler)
        if left:
            signal.setitimer(signal.ITIMER_REAL, max(due - time.monotonic(), 0.001), interval)


def with_timeout(seconds: float, function: Callable[..., T], *args: object) -> T:
    global _deadline
    timed = threading.get_ident() == _borrower
    if not _borrower and on_main_thread():
        with alarm_borrowed():
            return with_timeout(seconds, function, *args)
    try:
        try:
            if timed:
                _deadline = time.monotonic() + seconds
            return function(*args)
        finally:
            if timed:
                _deadline = math.inf
    except _TimeIsUp as overrun:
        raise OverrunError(f"the quest's code ran for more than {seconds:g} s{_place(overrun)}") from None
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # such as SystemExit, or a Rust library's panic
        raise fault(error) from error


@contextmanager
def set_up(around: Callable[[], AbstractContextManager[Any]] | None) -> Iterator[None]:
    """A quest's set-up and tear-down. What its code prints goes to stderr, since stdout is for results."""
    # stdout is the whole process's, so threads that each set it would leave it wrong.
    with redirect_stdout(sys.stderr) if on_main_thread() else nullcontext():
        with blaming_the_quest():
            lifespan = around() if around else nullcontext()
            lifespan.__enter__()
        try:
            yield
        finally:
            with blaming_the_quest():
                lifespan.__exit__(None, None, None)


@contextmanager
def blaming_the_quest() -> Iterator[None]:
    """For code that may take as long as it likes."""
    try:
        yield
    except (KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:  # such as SystemExit, or a Rust library's panic
        raise fault(error) from error


def fault(error: BaseException) -> QuestFaultError:
    if isinstance(error, ReinsError):
        return QuestFaultError(str(error))
    return QuestFaultError(
        f"the quest's code raised {type(error).__name__}: {str(error)[:500]}{_place(error)}"
    )


def _place(error: BaseException) -> str:
    """The last line that ran in the file where the framework handed over to the quest."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(_OURS)]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return f" ({own[-1].filename} line {own[-1].lineno}, in {own[-1].name})" if own else ""
