"""Finding the edits in a reply: search-and-replace blocks, a unified diff, or the item's whole file."""

import re
from collections.abc import Sequence

from reins.patching.edits import FileEdit, Hunk, PatchError, lines_of
from reins.patching.unified import edits_in_diff

WANTED = "SEARCH/REPLACE blocks, or a unified diff"

_SEARCH = re.compile(r"<{4,9} ?SEARCH>?\s*")
_DIVIDER = re.compile(r"={7}\s*")
_LOOSE_DIVIDER = re.compile(r"={4,9}\s*")
_REPLACE = re.compile(r">{4,9} ?REPLACE\s*")
_FENCE = re.compile(r"(`{3,}|~{3,})\s*([\w+#-]*)\s*")
_PATH = re.compile(r"[\w./@+~\[\]()-]*[./][\w./@+~\[\]()-]*\w|(?:Make|Docker|Gem|Rake)file")


def edits_in(reply: str) -> list[FileEdit]:
    """Raises PatchError if there are none."""
    lines = lines_of(reply)
    edits = _blocks(lines) or edits_in_diff(lines) or _only_fence(lines)
    if not edits:
        raise PatchError("reply", WANTED, reply.strip()[:300] or "nothing")
    return edits


def _blocks(lines: Sequence[str]) -> list[FileEdit]:
    """A block is about the last file that was named on a line of its own, above it."""
    edits: list[FileEdit] = []
    path, opened = None, None
    for at, line in enumerate(lines):
        if _SEARCH.fullmatch(line):
            if opened is not None:
                break
            opened = at
        elif opened is None:
            path = _path_on(line) or path
        elif _REPLACE.fullmatch(line):
            edits.append(FileEdit(path, [_hunk(lines[opened + 1 : at], len(edits) + 1)]))
            opened = None
    if opened is not None:
        raise PatchError(f"reply, block {len(edits) + 1}", "a last line >>>>>>> REPLACE", "none")
    return edits


def _path_on(line: str) -> str | None:
    bare = re.sub(r"(?i)^(?:file|path):", "", line.strip().strip("#*` ")).strip("*`: ")
    return bare if len(bare) < 300 and _PATH.fullmatch(bare) else None


def _hunk(lines: Sequence[str], number: int) -> Hunk:
    """The exact divider comes first, since a heading in the text may be underlined with = too."""
    for divider in (_DIVIDER, _LOOSE_DIVIDER):
        if found := [at for at, line in enumerate(lines) if divider.fullmatch(line)]:
            hunk = Hunk([("-", line) for line in lines[: found[0]]])
            hunk.lines += [("+", line) for line in lines[found[0] + 1 :]]
            return hunk
    raise PatchError(f"reply, block {number}", "a line ======= between the old lines and the new", "none")


def _only_fence(lines: Sequence[str]) -> list[FileEdit]:
    """One fenced block is a diff without headers if it says so, and otherwise the whole of the file."""
    fences = [(at, fence) for at, line in enumerate(lines) if (fence := _FENCE.fullmatch(line))]
    if len(fences) != 2:
        return []
    (first, fence), (last, _) = fences
    if fence[2] in ("diff", "patch"):
        return edits_in_diff([*lines[: first + 1], "@@\n", *lines[first + 1 :]])
    return [FileEdit(None, whole="".join(lines[first + 1 : last]))]
