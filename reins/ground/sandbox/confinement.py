"""The command lines that confine a program: bubblewrap on Linux, sandbox-exec on macOS."""

import json
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from reins.errors import ReinsError
from reins.ground.sandbox.scratch import Entry

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
NOBODY = "65534"

# Not the whole of /usr: containers keep projects, with their secrets, in /usr/src.
_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
_SYSTEM = (
    *(f"{root}/{part}" for root in ("", "/usr", "/usr/local") for part in _PARTS),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/mime.types"),
)
_MACOS = ("/System/Library", "/Library/Developer", "/private/var/db/timezone", "/private/var/select")
_HOMEBREW = tuple(f"{root}/{part}" for root in ("/opt/homebrew", "/usr/local") for part in ("Cellar", "opt"))


def readable(pythons: Iterable[Path], more: Iterable[Path] = ()) -> list[Path]:
    """The system's programs and libraries, each interpreter's and `more`, but nothing beside them."""
    parts = ("bin", "lib", "lib64", "pyvenv.cfg", "share/zoneinfo")
    wanted = [
        *map(Path, _SYSTEM),
        *(prefix / part for p in pythons for prefix in _prefixes(p) for part in parts),
        *more,
    ]
    found: list[Path] = []
    for path in wanted:
        if os.path.exists(path) and not any(map(path.is_relative_to, found)):  # noqa: PTH110  (never raises)
            found.append(path)
    return found


def _prefixes(python: Path) -> Iterator[Path]:
    """Every installation that an interpreter draws on, by a link or as a virtual environment."""
    yield python.parent.parent
    settings = python.parent.parent / "pyvenv.cfg"
    if settings.is_file():
        for line in settings.read_text().splitlines():
            key, _, value = line.partition("=")
            if key.strip() == "home":
                yield Path(value.strip()).parent
    if python.is_symlink():
        yield from _prefixes(Path(os.path.normpath(python.parent / python.readlink())))
    yield python.resolve().parent.parent


def writable(place: Path | None) -> list[str]:
    """The scratch folder, the temporary one, and the others that a command can write in."""
    return [str(place), "/tmp", "/dev/shm", "/etc"] if place else ["/scratch", "/tmp", "/dev/shm"]


def local_names() -> list[Entry]:
    """A project's tests may look up localhost or their user. The machine's own files would tell too much."""
    user, group = (os.getuid(), os.getgid()) if os.getuid() else (NOBODY, NOBODY)
    texts = {
        "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
        "/etc/passwd": f"sandbox:x:{user}:{group}::/tmp:/bin/sh\n",
        "/etc/group": f"sandbox:x:{group}:\n",
    }
    return [(name, 0o644, text.encode()) for name, text in texts.items()]


def links_into(place: Path | None, visible: Iterable[Path]) -> list[Entry]:
    """Where nothing can be mounted, links stand for what is visible inside the place."""
    inside = (path for path in visible if place in path.parents)
    return [(str(path.relative_to(place or "")), stat.S_IFLNK, bytes(path)) for path in inside]


def bubblewrap(
    visible: Sequence[Path],
    hidden: Sequence[Path],
    space: int,
    place: Path | None = None,
    covers: Mapping[Path, Path] = {},
) -> list[str]:
    """`space` is the size in bytes of each folder that can be written.

    With a `place`, the scratch folder is mounted at that path, so that whatever names the user's own folder,
    such as an editable install, finds the copy. Each of the `covers` is mounted over its key.
    """
    bwrap = shutil.which("bwrap")
    if sys.platform != "linux" or bwrap is None:
        raise ReinsError(
            "This quest runs code that a model wrote, which reins does only in a sandbox, and there is none. "
            "Install bubblewrap 0.8 or later (for example `apt install bubblewrap`), then `reins resume`."
        )
    around = _view([path for path in visible if place not in path.parents], hidden)
    inside = _view([path for path in visible if place in path.parents], hidden)
    scratch, *others = (["--size", str(space), "--tmpfs", folder] for folder in writable(place))
    inner = [bwrap, "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    inner += ["--die-with-parent", "--new-session", "--as-pid-1", "--hostname", "sandbox"]
    inner += ["--proc", "/proc", "--dev", "/dev"]
    covering = [word for shown, cover in covers.items() for word in ("--ro-bind", str(cover), str(shown))]
    inner += [word for mount in (*others, around, scratch, inside) for word in mount]
    inner += covering if os.getuid() else []  # under root they come with the outer sandbox's folders
    inner += ["--remount-ro", "/dev", "--remount-ro", "/", "--"]
    if os.getuid():
        return inner
    # Root owns the files in /proc and is exempt from the limit on processes, so the sandbox is started
    # as nobody, from inside an outer one that lets nobody reach an interpreter in root's home.
    # The kernel mounts the inner /proc only if a whole one is in view; bubblewrap covers parts of its own.
    outer = [bwrap, "--unshare-pid", "--die-with-parent", "--proc", "/proc", "--bind", "/proc", "/whole-proc"]
    outer += ["--dev", "/dev", "--dir", "/tmp"]
    outer += [*_passable(visible), *around, *inside, *covering, "--ro-bind", bwrap, "/bwrap", "--"]
    return [*outer, "setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups", "/bwrap", *inner[1:]]


def _view(visible: Sequence[Path], hidden: Iterable[Path]) -> list[str]:
    view = [word for path in visible for word in ("--ro-bind", str(path), str(path))]
    for path in _within(hidden, visible):
        view += ["--tmpfs", str(path), "--remount-ro", str(path)]
    return view


def _passable(visible: Iterable[Path]) -> list[str]:
    parents = sorted({parent for path in visible for parent in path.parents[:-1]})
    return [word for parent in parents for word in ("--dir", str(parent))]


def _within(hidden: Iterable[Path], visible: Sequence[Path]) -> list[Path]:
    """The places at which a hidden folder would show through a visible one."""
    folders = [folder.resolve() for folder in hidden if folder.is_dir()]
    return [
        path / folder.relative_to(real)
        for path in visible
        for real in [path.resolve()]
        for folder in folders
        if real in folder.parents
        and not any(other in folder.parents for other in folders if real in other.parents)
    ]


def seatbelt(
    visible: Sequence[Path], hidden: Iterable[Path], scratch: Path, covered: Iterable[Path] = ()
) -> list[str]:
    """Nothing can be mounted here, so what is to be `covered` is hidden."""

    def under(paths: Iterable[Path | str]) -> str:
        return " ".join(f"(subpath {json.dumps(os.path.realpath(p), ensure_ascii=False)})" for p in paths)

    devices = '(literal "/dev/null") (literal "/dev/zero") (literal "/dev/random") (literal "/dev/urandom")'
    profile = [
        "(version 1) (deny default)",
        "(allow process-exec process-fork file-read-metadata) (allow signal (target same-sandbox))",
        '(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "kern.os")',
        ' (sysctl-name "kern.hostname") (sysctl-name "kern.version"))',
        f'(allow file-read* file-map-executable (literal "/") {under([*visible, *_MACOS, *_HOMEBREW])})',
        *(f"(deny file-read* {under([path])})" for path in (*_within(hidden, visible), *covered)),
        f"(allow file-read* file-write* {devices} {under([scratch])})",
    ]
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(profile)]
