"""Starting the supervisor in its confinement, and reading its report."""

import asyncio
import marshal
import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, NamedTuple

from reins.errors import ReinsError
from reins.ground.sandbox import confinement
from reins.ground.sandbox.scratch import Cover, Entry, write_cover

MAX_ARGV = 100_000  # bytes; Linux refuses an argument over 128 KB

_RUN_FIRST_RECORD = "import marshal, sys; exec(marshal.loads(marshal.load(sys.stdin.buffer)))"


class Limits(NamedTuple):
    """docs/grounds.md says what each one counts."""

    seconds: float
    memory_mb: int
    processes: int
    disk_mb: int
    output_kb: int


@dataclass(frozen=True)
class Job:
    """A program, and all that it may see. `visible` is read-only, and `hidden` never shows through it."""

    argv: list[bytes]
    env: Mapping[str, str]
    entries: Sequence[Entry]
    visible: Sequence[Path]
    hidden: Sequence[Path]
    limits: Limits
    stdin: bytes = b""
    place: Path | None = None  # the folder that the scratch folder stands in for
    times: Mapping[str, int] | None = None  # if given, when the entries were written; changes are reported
    covers: Mapping[Path, Cover] = field(default_factory=dict)  # shown in place of what is visible there


class Ended(NamedTuple):
    """How a job ended. `busy` is the share of its time for which it wanted a core."""

    exit: int
    breach: str
    stdout: bytes = b""
    stderr: bytes = b""
    busy: float = 1.0
    written: Sequence[tuple[str, int, bytes, int]] = ()  # name, mode, content and time
    removed: Sequence[str] = ()
    empty_folders: Sequence[str] = ()


def cores() -> int:
    return (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()) or 1


def can_be_argv(argv: Sequence[bytes]) -> bool:
    return not any(b"\0" in word for word in argv) and sum(map(len, argv)) <= MAX_ARGV


async def launch(make: Callable[[], Job]) -> Ended:
    """`make` runs in a thread. Raises ReinsError for whatever is the machine's fault, and not the job's."""

    def prepare() -> tuple[list[str], float]:
        job = make()
        return _write(job, orders, cleanup), job.limits.seconds

    with ExitStack() as cleanup:
        orders = cleanup.enter_context(TemporaryFile())
        try:
            launcher, seconds = await asyncio.to_thread(prepare)
            return await _supervised(launcher, orders, seconds)
        except OSError as error:
            raise ReinsError(f"The sandbox could not be set up: {error}") from error


def _write(job: Job, orders: IO[bytes], cleanup: ExitStack) -> list[str]:
    """Writes the supervisor's input to `orders`, and gives the command line that starts the supervisor."""
    supervisor = [sys.executable, "-I", "-S", "-c", _RUN_FIRST_RECORD]
    argv, entries = job.argv, list(job.entries)
    if sys.platform == "darwin":
        root = Path(cleanup.enter_context(TemporaryDirectory(prefix="reins-"))).resolve()
        folders = [str(root / "scratch"), str(root / "tmp")]
        for name in folders:
            Path(name).mkdir()
        argv = [*map(os.fsencode, confinement.seatbelt(job.visible, job.hidden, root, job.covers)), *argv]
        entries += confinement.links_into(job.place, job.visible)
    else:
        folders = confinement.writable(job.place)
        copied = len(job.stdin) + sum(len(data) + 4096 for _, _, data in entries)
        space = copied + (job.limits.disk_mb + 1 << 20)
        covers = _written(job.covers, cleanup)
        supervisor = confinement.bubblewrap(job.visible, job.hidden, space, job.place, covers) + supervisor
        entries += confinement.local_names() if job.place else []

    env = _environment(folders[1]) | dict(job.env)
    times = None if job.times is None else dict(job.times)
    settings = {"argv": argv, "env": env, "stdin": job.stdin, "folders": folders, "times": times}
    for record in (_supervisor(), settings | job.limits._asdict(), *entries, None):
        marshal.dump(record, orders)
    orders.seek(0)
    return supervisor


def _written(covers: Mapping[Path, Cover], cleanup: ExitStack) -> dict[Path, Path]:
    """Where each cover lies, in a folder of our own, until the command has ended."""
    if not covers:
        return {}
    folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="reins-")))
    written = {place: folder / str(number) for number, place in enumerate(covers)}
    for place, cover in covers.items():
        write_cover(cover, written[place])
    return written


@cache
def _supervisor() -> bytes:
    """Compiled once, and not for each command."""
    source = files(__package__).joinpath("supervisor.py").read_text()
    return marshal.dumps(compile(source, "supervisor.py", "exec"))


def _environment(temporary: str) -> dict[str, str]:
    return {
        "HOME": temporary,
        "TMPDIR": temporary,
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONHASHSEED": "0",  # or the order of a set could change a verdict
        "OMP_NUM_THREADS": "1",  # or numpy alone breaches the limit on threads, on a large machine
    }


async def _supervised(launcher: list[str], orders: IO[bytes], seconds: float) -> Ended:
    pipe = asyncio.subprocess.PIPE
    # In a session of its own, a Ctrl-C leaves it to finish with its turn.
    process = await asyncio.create_subprocess_exec(
        *launcher,
        stdin=orders,
        stdout=pipe,
        stderr=pipe,
        env={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"},
        start_new_session=True,
    )
    try:
        # The supervisor leaves out time spent waiting for a core. This ends what hides in that time.
        report, complaint = await asyncio.wait_for(process.communicate(), 30 * seconds + 60)
    except TimeoutError:
        return Ended(-9, f"ran for more than {seconds:g} s")
    finally:
        if process.returncode is None:
            # A sandbox that is still being set up would outlive its parent, so the whole group is ended.
            # On macOS it is the supervisor that must end the command.
            with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for zombies
                os.killpg(process.pid, signal.SIGKILL if sys.platform == "linux" else signal.SIGTERM)
            await process.communicate()  # `wait` would never return while a pipe is left full
    if process.returncode:
        reason = (
            complaint.decode(errors="replace").strip().rpartition("\n")[2] or f"exit {process.returncode}"
        )
        raise ReinsError(
            f"The sandbox failed ({reason}). On Linux it needs bubblewrap 0.8 or later and user namespaces, "
            "which a container or AppArmor may forbid; see docs/grounds.md, then `reins resume`."
        )
    return Ended(*marshal.loads(report))
