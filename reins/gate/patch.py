"""The kind of answer that is a patch, and applying one to the files that the grounds give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reins.core.thinking import without_thinking
from reins.core.verdict import Fact, Ground, Needs
from reins.gate.answer import Form
from reins.gate.decode import IsText
from reins.gate.rule import REPLY_FORMAT, Level, Rule
from reins.ground.repository.lookups import Tracked
from reins.patching.change import EXECUTABLE, LINK, PLAIN, SUBMODULE, Changes, Version, changes_from, paths_in
from reins.patching.edits import FileEdit, PatchError
from reins.patching.paths import can_be_tracked
from reins.patching.reading import edits_in

INSTRUCTION = """\
Reply with your edits as SEARCH/REPLACE blocks, each under the path of its file:

path/of/the/file
```
<<<<<<< SEARCH
lines copied exactly from the file
=======
the lines that take their place
>>>>>>> REPLACE
```

Write one short block for each place that changes. To make a new file, leave SEARCH empty.
A unified diff in a ```diff fence will do as well."""

PATCH_APPLIES = Rule(
    "patch-applies",
    Level.FAIL,
    "The patch must apply, and must change something.",
    coach="Copy the lines under SEARCH exactly from the file. None of your last edits was kept.",
)
PLAIN_FILES = Rule(
    "plain-files",
    Level.FAIL,
    "The patch may touch only text files inside the repository, and add no link or submodule.",
    coach="Change only ordinary text files, and give their paths from the repository's root.",
)
_KINDS = {LINK: "a link", SUBMODULE: "a submodule", PLAIN: None, EXECUTABLE: None}


class Patch(Form):
    """An answer that changes a git repository. A PASS becomes a commit. docs/repositories.md has the rest.

    `message` is a template for the commit's message. The other arguments are the defaults of its settings.
    """

    is_patch = True
    instruction = INSTRUCTION
    fields = ("commit", "files", "diff")  # of a patch as the Log records it

    def __init__(self, *, message: str = "", **defaults: Any) -> None:
        self.message = message
        self.defaults = defaults

    def find(self, reply: str, is_text: IsText) -> "Written":
        return Written(without_thinking(reply, is_text))

    def check(self, data: Any) -> tuple[Any, Any]:
        return data, data

    def applied(
        self, written: object, item: Mapping[str, Any], grounds: Mapping[str, Ground]
    ) -> Changes | Needs | Fact:
        """The changes; or the files that they wait for; or the fact that refuses the patch."""
        own, rule = item.get("path"), REPLY_FORMAT
        try:
            edits = edits_in(written.text if isinstance(written, Written) else str(written))
            paths, rule = paths_in(edits, own), PLAIN_FILES
            _require_plain(edits, paths)
            if not (ground := grounds.get((lookup := Tracked(tuple(paths))).id)):
                return Needs((lookup,))
            files = {path: Version(*version) for path, version in ground.value.items()}
            if closed := [path for path, file in files.items() if file.text is None]:
                raise PatchError(f"{closed[0]}:1", "a text file", _kind(files[closed[0]].mode))
            wanted, rule = {finding["line"] for finding in item.get("findings") or ()}, PATCH_APPLIES
            if not (changes := changes_from(edits, files, own, wanted)):
                raise PatchError(f"{paths[0]}:1", "a change", "the same text as before")
            rule = PLAIN_FILES
            _require_text(changes)
        except PatchError as error:
            return rule.signed(error.fact)[0]
        return changes

    def recorded(self, changes: Changes) -> dict[str, Any]:
        """It gains its `commit` as it lands."""
        return {"commit": None, "files": [change.path for change in changes], "diff": changes.diff}


@dataclass(frozen=True)
class Written:
    """A reply without its thinking. It is not searched for broken escapes, since it quotes whole files."""

    text: str


def _kind(mode: str | None) -> str:
    return (
        _KINDS.get(mode or "", "a folder")
        or "a file that is binary, is not UTF-8, is withheld, is ignored by git or is a tool's"
    )


def _require_plain(edits: Sequence[FileEdit], paths: Sequence[str]) -> None:
    if outside := [path for path in paths if not can_be_tracked(path)]:
        raise PatchError(f"{outside[0]}:1", "a path inside the repository, and outside .git", outside[0])
    if odd := [edit for edit in edits if edit.mode not in (None, PLAIN, EXECUTABLE)]:
        raise PatchError(f"{odd[0].path}:1", "a text file", _kind(odd[0].mode))


def _require_text(changes: Changes) -> None:
    for change in changes:
        if any(other.path.startswith(f"{change.path}/") for other in changes):
            raise PatchError(change.place, "a file or a folder", "both")
        if "\0" in (text := change.after or "") or text != text.encode(errors="replace").decode():
            raise PatchError(change.place, "a text file", "a NUL, or half of a character")
