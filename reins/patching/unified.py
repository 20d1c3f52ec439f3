"""Reading a unified diff: git's own, the looser kind that models write, and OpenAI's `*** Begin Patch`."""

import codecs
import re
from collections.abc import Sequence
from typing import cast

from reins.patching.edits import FileEdit, Hunk, PatchError, Sign

NOTHING = "/dev/null"

_RANGES = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_GIT = re.compile(r'diff --git "?(?P<old>a)/.+? (?P<path>"?(?P<new>b)/.+)')
# With the setting diff.mnemonicPrefix, git writes other letters for a commit, the index and the checkout.
_MNEMONIC = re.compile(r'diff --git "?(?P<old>[ci])/.+? (?P<path>"?(?!(?P=old))(?P<new>[iw])/.+)')
_MODE = re.compile(r"(?:new file mode|new mode|index \w+\.\.\w+) (\d{6})")
_OPENAI = re.compile(r"\*\*\* (Add|Update|Delete) File: (.+)")
_FENCES = ("```", "~~~")


def edits_in_diff(lines: Sequence[str]) -> list[FileEdit]:
    """The edits of every diff among these lines. Prose around them is passed over."""
    edits: list[FileEdit] = []
    at, fenced, in_header, prefixes = 0, False, False, "ab"
    while at < len(lines):
        line, body = lines[at].rstrip("\r\n"), None
        if named := _GIT.fullmatch(line) or _MNEMONIC.fullmatch(line):
            prefixes = named["old"] + named["new"]
            edits.append(FileEdit(_path(named["path"], prefixes)))
            in_header = True
        elif named := _OPENAI.fullmatch(line):
            edits.append(FileEdit(named[2].strip(), creates=named[1] == "Add", deletes=named[1] == "Delete"))
            body = ""
        elif _names_a_file(lines, at):
            edits += [] if in_header else [FileEdit(None)]
            _name(edits[-1], _path(line[4:], prefixes), _path(lines[at + 1][4:], prefixes))
            at, body = at + 1, ""
        elif line.startswith("@@"):
            edits, body = edits or [FileEdit(None)], line
        elif line.startswith(_FENCES):
            fenced, in_header = not fenced, False
        elif line.startswith("*** Move to: ") and edits:
            edits[-1].moved_from, edits[-1].path = edits[-1].path, line.partition(": ")[2].strip()
        elif in_header:
            _read_header(edits[-1], line)
        at += 1
        if body is not None:
            hunk, at = _hunk(lines, at, body, fenced)
            edits[-1].hunks += [hunk] if any(sign != " " for sign, _ in hunk.lines) else []
            in_header = False
    return edits


def _names_a_file(lines: Sequence[str], at: int) -> bool:
    return lines[at].startswith("--- ") and at + 1 < len(lines) and lines[at + 1].startswith("+++ ")


def _name(edit: FileEdit, old: str, new: str) -> None:
    edit.creates, edit.deletes = old == NOTHING, new == NOTHING
    edit.path = old if edit.deletes else new


def _path(written: str, prefixes: str) -> str:
    """Without git's quoting, its a/ or b/, and the date that `diff -u` adds."""
    path = written.rstrip("\r\n").partition("\t")[0].strip()
    return re.sub(f"^[{prefixes}]/", "", _unquoted(path))


def _unquoted(path: str) -> str:
    if len(path) > 1 and path[0] == path[-1] == '"':
        try:
            return codecs.escape_decode(path[1:-1].encode())[0].decode()
        except ValueError:
            pass
    return path


def _read_header(edit: FileEdit, line: str) -> None:
    """One of the lines that git puts between `diff --git` and the hunks."""
    if mode := _MODE.fullmatch(line):
        edit.mode = mode[1]
    edit.creates |= line.startswith("new file mode ")
    edit.deletes |= line.startswith("deleted file mode ")
    if line.startswith("rename from "):
        edit.moved_from = _unquoted(line.removeprefix("rename from "))
    if line.startswith(("Binary files ", "GIT binary patch")):
        raise PatchError(edit.path or "reply", "a change to text", "a change to a binary file")


def _hunk(lines: Sequence[str], start: int, header: str, fenced: bool) -> tuple[Hunk, int]:
    """The hunk that begins at `start`, and where it ends. Its counts are believed only if they add up."""
    ranges = _RANGES.match(header)
    end = _counted_end(lines, start, int(ranges[2] or 1), int(ranges[3] or 1)) if ranges else None
    if end is None:
        end = start
        while not _is_boundary(lines, end) and (fenced or lines[end][0] in " +-\\\r\n"):
            end += 1
        while end > start and not lines[end - 1].strip():
            end -= 1
    hunk = Hunk([], int(ranges[1]) if ranges else None)
    for line in lines[start:end]:
        if line.startswith("\\") and hunk.lines:  # "\ No newline at end of file"
            sign, text = hunk.lines.pop()
            hunk.lines.append((sign, text.removesuffix("\n")))
        else:
            line = line.removesuffix("\n") + "\n"
            hunk.lines.append((cast(Sign, line[0]), line[1:]) if line[0] in " +-" else (" ", line))
    return hunk, end


def _counted_end(lines: Sequence[str], at: int, old: int, new: int) -> int | None:
    while at < len(lines) and lines[at][0] in " +-\\" and (old > 0 or new > 0 or lines[at][0] == "\\"):
        old, new, at = old - (lines[at][0] in " -"), new - (lines[at][0] in " +"), at + 1
    return at if old == new == 0 and _is_boundary(lines, at) else None


def _is_boundary(lines: Sequence[str], at: int) -> bool:
    starts = ("@@", "diff --git ", "*** ", *_FENCES)
    return at >= len(lines) or lines[at].startswith(starts) or _names_a_file(lines, at)
