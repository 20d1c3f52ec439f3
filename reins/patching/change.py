"""What a patch does to each file, and the one diff that says so."""

import ast
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher, unified_diff
from functools import cached_property
from typing import NamedTuple

from reins.patching.applying import applied
from reins.patching.edits import FileEdit, PatchError, lines_of
from reins.patching.reading import WANTED
from reins.patching.unified import NOTHING

PLAIN, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"  # git's modes
NEAR = 3  # lines


class Version(NamedTuple):
    """A file at one moment. It has no `text` if it is binary, withheld, or not a regular file."""

    text: str | None
    mode: str = PLAIN


class Stretch(NamedTuple):
    """Lines that were replaced by others. Each range counts from 1; one that is empty says where."""

    old: range
    new: range


@dataclass(frozen=True)
class Change:
    """One file, before and after. A text is None where the file does not exist."""

    path: str
    before: str | None
    after: str | None
    old_mode: str = PLAIN
    new_mode: str = PLAIN

    @cached_property
    def old_lines(self) -> list[str]:
        return lines_of(self.before or "")

    @cached_property
    def new_lines(self) -> list[str]:
        return lines_of(self.after or "")

    @cached_property
    def stretches(self) -> list[Stretch]:
        steps = SequenceMatcher(None, self.old_lines, self.new_lines).get_opcodes()
        return [
            Stretch(range(a + 1, b + 1), range(c + 1, d + 1)) for op, a, b, c, d in steps if op != "equal"
        ]

    @cached_property
    def groups(self) -> list[list[Stretch]]:
        """The stretches, with those that lie close together as one edit."""
        groups: list[list[Stretch]] = []
        for each in self.stretches:
            if not groups or each.old.start - groups[-1][-1].old.stop > NEAR:
                groups.append([])
            groups[-1].append(each)
        return groups

    @cached_property
    def modules(self) -> tuple[ast.Module, ast.Module] | None:
        """Before and after, if both are Python."""
        if not self.path.endswith((".py", ".pyi")):
            return None
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.before or ""), ast.parse(self.after or "")
        except (SyntaxError, ValueError, RecursionError):  # `verify` is the judge of that
            return None

    @property
    def place(self) -> str:
        """`path:line` of the first line that it changes."""
        return f"{self.path}:{self.stretches[0].old.start if self.stretches else 1}"

    @cached_property
    def diff(self) -> str:
        """As `git apply` takes it."""
        header = f"diff --git a/{self.path} b/{self.path}\n"
        if self.before is None:
            header += f"new file mode {self.new_mode}\n"
        elif self.after is None:
            header += f"deleted file mode {self.old_mode}\n"
        elif self.old_mode != self.new_mode:
            header += f"old mode {self.old_mode}\nnew mode {self.new_mode}\n"
        end = "\t" if " " in self.path else ""
        old = NOTHING if self.before is None else f"a/{self.path}{end}"
        new = NOTHING if self.after is None else f"b/{self.path}{end}"
        lines = unified_diff(self.old_lines, self.new_lines, old, new)
        return header + "".join(
            n if n.endswith("\n") else f"{n}\n\\ No newline at end of file\n" for n in lines
        )


class Changes(tuple[Change, ...]):
    """A patch, applied: a Change for each file that it touches."""

    @property
    def diff(self) -> str:
        return "".join(change.diff for change in self)


def fenced(diff: str) -> str:
    """A diff as a reply. No line of it can close the fence, since each begins with a sign."""
    return f"```diff\n{diff}```" if diff else ""


def paths_in(edits: Iterable[FileEdit], own: str | None) -> list[str]:
    """The files that must be read to apply these edits. `own` is the item's file, if it has one."""
    named = (path for edit in edits for path in (edit.moved_from, _path_of(edit, own)))
    return list(dict.fromkeys(filter(None, named)))


def changes_from(
    edits: Sequence[FileEdit],
    files: Mapping[str, Version],
    own: str | None = None,
    wanted: Collection[int] = (),
) -> Changes:
    """`files` has those of the named files that exist. `wanted` are the lines of `own` that are to change."""
    now = dict(files)
    for path, edit in _merged(edits, own):
        source = edit.moved_from or path
        if path != source and path in now:
            raise PatchError(f"{path}:1", "a new name for the file", "the name of another file")
        old = now.pop(source, None)
        if not (edit.deletes and old):
            text = _new_text(path, old, edit, wanted if path == own else ())
            now[path] = Version(text, edit.mode or (old.mode if old else PLAIN))
    return Changes(_differences(files, now))


def _path_of(edit: FileEdit, own: str | None) -> str:
    path = (edit.path or own or "").removeprefix("./")
    if not path:
        raise PatchError("reply", "the path of the file above each edit", "no path")
    return path


def _merged(edits: Sequence[FileEdit], own: str | None) -> list[tuple[str, FileEdit]]:
    """Blocks about one file become one edit, so that its line numbers mean the same to all of them."""
    merged: list[tuple[str, FileEdit]] = []
    for edit in edits:
        path = _path_of(edit, own)
        earlier = next((other for name, other in reversed(merged) if name == path), None)
        if earlier and edit == FileEdit(edit.path, edit.hunks) and not earlier.deletes:
            earlier.hunks += edit.hunks
        else:
            merged.append((path, replace(edit, hunks=list(edit.hunks))))
    return merged


def _new_text(path: str, old: Version | None, edit: FileEdit, wanted: Collection[int]) -> str:
    if old is None:
        if not edit.creates and (edit.deletes or not edit.hunks or edit.hunks[0].old):
            raise PatchError(f"{edit.moved_from or path}:1", "a file of the repository", "no such file")
        return applied(path, "", edit.hunks)
    if edit.creates:
        raise PatchError(f"{path}:1", "a new file to have a new name", "a file that exists")
    if edit.whole is None:
        return applied(path, old.text or "", edit.hunks, wanted)
    before, after = ([line.strip() for line in lines_of(text)] for text in (old.text or "", edit.whole))
    if len(before) > 8 and 3 * sum(map(set(after).__contains__, before)) < 2 * len(before):
        raise PatchError("reply", WANTED, f"a block of code that is not the whole of {path}")
    return (
        edit.whole.replace("\n", "\r\n")
        if "\r\n" in (old.text or "") and "\r" not in edit.whole
        else edit.whole
    )


def _differences(before: Mapping[str, Version], after: Mapping[str, Version]) -> Iterator[Change]:
    absent = Version(None)
    for path in sorted(before.keys() | after.keys()):
        if (old := before.get(path, absent)) != (new := after.get(path, absent)):
            yield Change(path, old.text, new.text, old.mode, new.mode)
