"""The process that stands over a sandboxed command: it lays out the scratch folder and holds the limits.

It is run by `python -I -S`, so it has the standard library only. Every command pays for its imports, so it
takes `_signal` and `_ctypes` without their wrappers, which cost as much as starting Python. Standard input is
its own compiled code, a marshalled job, and the scratch files. Standard output is one marshalled report,
which is all that the host ever reads of what the command did.

On Linux it is process 1 of the sandbox: the command cannot kill it, and nothing outlives it.
"""

# pathlib is slow to import.
# ruff: noqa: PTH101, PTH103, PTH108, PTH115, PTH116, PTH120, PTH123, PTH208, PTH211

import marshal
import os
import resource
import stat
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

LINUX = sys.platform == "linux"
MB = 1 << 20
SAMPLE_EVERY = 0.05
PR_SET_DUMPABLE = 4
LONG_AGO = 10**18  # nanoseconds, in 2001: when the files were written that no command has changed


class Job:
    argv: list[bytes]
    env: dict[str, str]
    stdin: bytes
    folders: list[str]  # all that can be written; the scratch folder and the temporary one come first
    times: dict[str, int] | None  # when files were written. If it is given, the report has what changed
    seconds: float
    memory_mb: int
    processes: int
    disk_mb: int
    output_kb: int


def main() -> None:
    job = Job()
    vars(job).update(marshal.load(sys.stdin.buffer))
    if LINUX:
        shut_out_tracing()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    else:  # nothing else would end the command when we are told to stop
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.chdir(job.folders[0])
    while entry := marshal.load(sys.stdin.buffer):
        lay_out(job.times, *entry)
    before = {} if job.times is None else survey()[0]
    streams = [nameless(job.folders[1], data) for data in (job.stdin, b"", b"")]
    copied = disk_used(job.folders)
    child = start(job, streams)
    try:
        status, breach, busy = watch(job, child, streams, copied)
    finally:
        if not LINUX:
            os.system(f"kill -KILL -- -{child} 2>/dev/null")
    output = [os.pread(stream, job.output_kb * 1024, 0) for stream in streams[1:]]
    changed = () if job.times is None or breach else changes(before, job.disk_mb * MB + copied)
    marshal.dump((status, breach, *output, busy, *changed), sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)  # tidying up the interpreter would take a millisecond


def shut_out_tracing() -> None:
    """The command runs as the same user, and could otherwise trace us or write our report."""
    c = __import__("_ctypes")
    if c.call_function(c.dlsym(c.dlopen(None), "prctl"), (PR_SET_DUMPABLE, 0, 0, 0, 0)):
        raise OSError("the supervisor could not protect itself from being traced")


def lay_out(times: dict[str, int] | None, name: str, mode: int, data: bytes) -> None:
    os.makedirs(name if stat.S_ISDIR(mode) else os.path.dirname(name) or ".", exist_ok=True)
    if stat.S_ISLNK(mode):
        os.symlink(data, name)
    elif not stat.S_ISDIR(mode):
        with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write(data)
        if times is not None:  # so that a build tool can tell which of its products are stale
            os.utime(name, ns=(times.get(name, LONG_AGO),) * 2)


def survey() -> tuple[dict[str, os.stat_result], list[str]]:
    """The scratch folder's regular files and links, and its empty folders, without what is mounted in it."""
    found, empty, folders, device = {}, [], [""], os.stat(".").st_dev
    while folders:
        folder = folders.pop()
        try:
            os.chmod(folder or ".", 0o755)
            statuses = {folder + name: os.lstat(folder + name) for name in os.listdir(folder or ".")}
        except OSError:  # its path is too long to name
            continue
        if folder and not statuses:
            empty.append(folder.removesuffix("/"))
        for name, status in statuses.items():
            if status.st_dev == device and stat.S_ISDIR(status.st_mode):
                folders.append(f"{name}/")
            elif status.st_dev == device and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
                found[name] = status
    return found, empty


def changes(before: dict[str, os.stat_result], space: int) -> tuple[list[object], list[str], list[str]]:
    """The files that were written, the names of those that are gone, and the folders that are empty.

    A file with holes takes no room on the disk, so one that would not fit in `space` is left out.
    """
    if LINUX:
        os.system("kill -KILL -1 2>/dev/null")  # what the command left running could still write
    after, empty = survey()
    written: list[object] = []
    for name, status in after.items():
        if (name in before and marks(status) == marks(before[name])) or status.st_size > space:
            continue
        space -= status.st_size
        if stat.S_ISLNK(status.st_mode):
            data = os.fsencode(os.readlink(name))
        else:
            os.chmod(name, 0o600)
            with open(name, "rb") as file:
                data = file.read()
        written.append((name, status.st_mode, data, status.st_mtime_ns))
    return written, [name for name in before if name not in after], empty


def marks(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def nameless(folder: str, data: bytes) -> int:
    """A file that has no name for the command to swap for a link or a pipe."""
    descriptor = os.open(f"{folder}/.stream", os.O_RDWR | os.O_CREAT | os.O_EXCL)
    os.unlink(f"{folder}/.stream")
    os.pwrite(descriptor, data, 0)
    return descriptor


def start(job: Job, streams: list[int]) -> int:
    if child := os.fork():
        return child
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        os.setsid()
        os.nice(5)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and that is inherited
            signal.signal(number, signal.SIG_DFL)
        # The kernel's limits stop what is too quick for `watch`. They lie above the job's, so that
        # `watch` sees the breach and can name it.
        ceilings = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: 2 * job.disk_mb * MB}
        if LINUX:
            ceilings[resource.RLIMIT_DATA] = 2 * job.memory_mb * MB
            ceilings[resource.RLIMIT_NPROC] = job.processes + 8
        for kind, ceiling in ceilings.items():
            hard = resource.getrlimit(kind)[1]
            lowest = ceiling if hard == resource.RLIM_INFINITY else min(ceiling, hard)
            resource.setrlimit(kind, (lowest, lowest))
        if LINUX:
            # If the machine runs short of memory, the kernel is to end the command, not the daemon.
            job.argv = [
                b"/bin/sh",
                b"-c",
                b'echo 1000 >/proc/self/oom_score_adj; exec "$@"',
                b"sh",
                *job.argv,
            ]
        os.execvpe(job.argv[0], job.argv, job.env)
    except OSError as error:
        os.write(2, f"{error}\n".encode())
    finally:
        os._exit(126)


def watch(job: Job, child: int, streams: list[int], copied: int) -> tuple[int, str, float]:
    """Waits for the command's end or first breach. Gives its exit status, any breach, and how busy it was."""
    parent, idle, sampled = os.getppid(), 0.0, time.monotonic()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # so that it is kept for `pause`
    while True:
        ended, status, usage = os.wait4(-1, os.WNOHANG)
        if ended != child and (left := sampled + SAMPLE_EVERY - time.monotonic()) > 0:
            pause(0 if ended else left)
            continue
        tasks, memory, cpu, runnable = census() if LINUX else census_by_ps(child)
        memory = max(memory, usage.ru_maxrss * (1024 if LINUX else 1) if ended else 0)
        # Time spent waiting for a core is not counted, so a busy machine fails no answer.
        now = time.monotonic()
        idle += 0 if runnable else min(now - sampled, 2 * SAMPLE_EVERY)
        sampled = now
        printed = sum(os.fstat(stream).st_size for stream in streams[1:])
        limits = {
            f"printed more than {job.output_kb} KB": printed > job.output_kb * 1024,
            f"wrote more than {job.disk_mb} MB": disk_used(job.folders) - copied > job.disk_mb * MB,
            f"ran more than {job.processes} processes and threads": tasks > job.processes,
            f"used more than {job.memory_mb} MB of memory": memory > job.memory_mb * MB,
            f"ran for more than {job.seconds:g} s": cpu + idle > job.seconds,
        }
        breach = next((text for text, breached in limits.items() if breached), "")
        if ended == child or breach or os.getppid() != parent:
            code = os.waitstatus_to_exitcode(status) if ended == child else -int(signal.SIGKILL)
            return code, breach, cpu / (cpu + idle) if LINUX and idle else 1.0


def pause(seconds: float) -> None:
    """For that long at most, and not much beyond the end of a child."""
    if sys.platform == "linux":
        signal.sigtimedwait([signal.SIGCHLD], seconds)
    else:
        time.sleep(min(seconds, 0.002))


def census() -> tuple[int, int, float, bool]:
    """The sandbox's threads, bytes of memory and seconds of CPU, and whether any of it wants a core."""
    tasks = pages = 0
    ticks, runnable = 0, False
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/stat", "rb") as file:
                stat = file.read().rpartition(b")")[2].split()
        except OSError:  # it has just ended
            continue
        ticks += int(stat[13]) + int(stat[14])  # of the children that it has waited for
        if int(pid) != os.getpid():
            ticks += int(stat[11]) + int(stat[12])
            tasks += int(stat[17])
            pages += int(stat[21])
            runnable |= stat[0] == b"R"
    return tasks, pages * resource.getpagesize(), ticks / os.sysconf("SC_CLK_TCK"), runnable


def census_by_ps(group: int) -> tuple[int, int, float, bool]:
    """Without /proc, the command is its process group, and all of its time counts."""
    with os.popen("/bin/ps -A -o pgid= -o rss=") as listing:
        sizes = [int(size) for owner, size in map(str.split, listing) if int(owner) == group]
    return len(sizes), sum(sizes) * 1024, 0.0, False


def disk_used(folders: list[str]) -> int:
    if LINUX:  # each folder is a file system of its own, in which an empty file takes memory too
        systems = map(os.statvfs, folders)
        return sum((s.f_blocks - s.f_bfree) * s.f_frsize + (s.f_files - s.f_ffree) * 1024 for s in systems)
    with os.popen("/usr/bin/du -sk .. 2>/dev/null") as listing:
        return int(listing.read().split()[0]) * 1024


if __name__ == "__main__":
    main()
