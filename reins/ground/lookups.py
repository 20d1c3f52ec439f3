"""What a rule may ask about the world. These are plain values; the Resolver does the asking.

Every field goes into a lookup's id, so a quest should write its paths relative to its own folder or
take them from the item. The id is then the same wherever the Log is audited.
"""

import shlex

from msgspec import field

from reins.core.verdict import Lookup


class Page(Lookup, frozen=True):
    """The body at a public http(s) URL. Its ground's value is {"url", "type", "text"}, after redirects."""

    url: str

    @property
    def subject(self) -> str:
        return self.url


class Mx(Lookup, frozen=True):
    """Whether a domain receives mail. Its ground's value is the mail hosts, preferred first."""

    domain: str

    @property
    def subject(self) -> str:
        return self.domain


class File(Lookup, frozen=True):
    """A text file in `folder`. A model may choose `path`, which cannot lead out. The value is the text."""

    folder: str
    path: str

    @property
    def subject(self) -> str:
        return self.path


class Command(Lookup, frozen=True):
    """A program run in the sandbox. Its ground's value is {"exit", "stdout", "stderr"}.

    The ground is confirmed when the program ends within its limits, whatever its exit status, and
    refuted when it breaches one.
    """

    argv: tuple[str, ...]
    files: dict[str, str] = field(default_factory=dict)  # name to text, written over the copy of `folder`
    folder: str | None = None  # copied to the scratch folder, less hidden files, keys and run folders
    stdin: str = ""
    python: str | None = None  # the interpreter that `python` means, if not the one running reins
    seconds: float = 10
    memory_mb: int = 1024
    processes: int = 64
    disk_mb: int = 64
    output_kb: int = 256

    @property
    def subject(self) -> str:
        return shlex.join(self.argv)[:120]
