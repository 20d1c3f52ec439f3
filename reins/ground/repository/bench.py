"""The bench on which patches are tried: it runs a project's commands on any tree, in the sandbox."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import indent
from typing import Any, NamedTuple

from reins.core.verdict import Finding, Ground, OnTree
from reins.errors import ReinsError
from reins.ground.repository.lookups import Findings, Tracked, Tried, Verified
from reins.ground.repository.slots import Slots
from reins.ground.repository.toolchain import Toolchain
from reins.ground.repository.tree import Tree
from reins.ground.sandbox.launch import can_be_argv, launch
from reins.patching.change import Version
from reins.patching.reports import Files, Found, findings_in, places_in, surplus, troubles_in, without_colour

OUTPUT_KEPT = 4000  # characters, from the end
FINDINGS_KEPT = 50
TREES_REMEMBERED = 48
NOT_FOUND = 127  # the shell's exit status for a program that is not there


class CommandRun(NamedTuple):
    """How a command ended. `findings` and `troubles` are read only from the output of `find`."""

    exit: int
    output: str
    breach: str
    findings: Sequence[Found] = ()
    troubles: int = 0

    @property
    def failed(self) -> bool:
        return bool(self.exit or self.breach)

    @property
    def is_a_report(self) -> bool:
        """Whether `find` did its work. A linter exits with 1 if it has findings, and grep if it has none."""
        if self.breach or not 0 <= self.exit < NOT_FOUND - 1:
            return False
        return bool(self.findings) or self.exit == 0 or (self.exit == 1 and not self.output.strip())

    def hides_findings(self, usual: "CommandRun", vanished: bool) -> bool:
        """Whether it died halfway, or a finding became something worse. Some may have `vanished` for that."""
        is_odd = self.exit > usual.exit or (vanished and self.exit not in (0, usual.exit))
        return self.troubles > usual.troubles or (bool(self.findings) and is_odd)


class Bench:
    """`settings` are the quest's. Commands never see the `hidden` folders."""

    def __init__(self, root: Path, settings: Mapping[str, Any], hidden: Sequence[Path] = ()) -> None:
        self._root = root
        self._settings = settings
        self._hidden = hidden
        self._toolchain: Toolchain | None = None
        self._slots: dict[str, Slots] = defaultdict(lambda: Slots(settings["at_once"]))
        self._shared: dict[
            tuple[str, str], asyncio.Task[CommandRun]
        ] = {}  # by the setting's name and the tree's id
        self._green: set[str] = set()  # the ids of the trees on which `verify` has passed

    async def columns(self, item: Mapping[str, Any], tree: Tree) -> dict[str, Any]:
        """What a tree adds to an item: the run's commands, and its file's text and findings there."""
        columns = {name: self._settings[name] for name in ("find", "verify")}
        if isinstance(path := item.get("path"), str):
            version = (await asyncio.to_thread(tree.versions, [path])).get(path)
            columns["text"] = version.text if version else None
            if self._settings["find"]:
                columns["findings"] = as_column([f for f in await self.findings(tree) if f.path == path])
        return columns

    async def findings(self, tree: Tree) -> Sequence[Found]:
        """Raises ReinsError if `find` does not work on this tree."""
        if not (run := await self._once("find", tree)).is_a_report:
            raise self._refusal("find", "gives no `path:line: message` about a committed file", run, tree)
        return run.findings

    async def require_green(self, tree: Tree) -> None:
        if tree.id not in self._green and (run := await self._once("verify", tree)).failed:
            raise self._refusal("verify", "fails with no patch at all", run, tree)

    async def look_up(self, lookup: OnTree, tree: Tree) -> Ground:
        """Raises ReinsError when the fault is the machine's or the project's, and not the patch's."""
        value: Any
        match lookup:
            case Tracked(paths):
                versions = await asyncio.to_thread(self._versions, tree, paths)
                value = {path: list(version) for path, version in versions.items()}
            case Findings(diff, path):
                value = await self._compare(tree, await asyncio.to_thread(tree.patched, diff), path)
            case Tried(command, diff):
                value = await self._try(command, tree, diff)
            case Verified(diff):
                if not (value := await self._try(self._settings["verify"], tree, diff))["exit"]:
                    self._green.add(value["tree"])
                    value["output"] = ""
        return Ground(lookup.id, lookup.subject, Finding.CONFIRMED, value)

    async def close(self) -> None:
        for task in self._shared.values():
            task.cancel()
        await asyncio.gather(*self._shared.values(), return_exceptions=True)

    def _versions(self, tree: Tree, paths: Sequence[str]) -> dict[str, Version]:
        """No new file may be one that git ignores, since a merge would replace the user's without a word."""
        versions = tree.versions(paths)
        ignored = tree.git.ignored(path for path in paths if path not in versions) if tree.git else ()
        return versions | dict.fromkeys([*ignored, *filter(self._tools(tree).covers, paths)], Version(None))

    async def _try(self, command: str, tree: Tree, diff: str) -> dict[str, Any]:
        """Its `place` is the first line that the output names, in a file that was changed if there is one."""
        run = await self._run(command, patched := await asyncio.to_thread(tree.patched, diff))
        places = places_in(run.output, self._files(patched)) if run.failed else ()
        place = min(places, key=lambda at: tree.leaves.get(at[0]) == patched.leaves[at[0]], default=None)
        output = f"{run.output}\n[It was ended, since it {run.breach}.]" if run.breach else run.output
        return {
            "exit": run.exit or int(run.failed),
            "output": output[-OUTPUT_KEPT:],
            "place": place and ":".join(place),
            "tree": patched.id,
        }

    async def _compare(self, tree: Tree, patched: Tree, path: str) -> dict[str, Any]:
        if not self._settings["find"]:
            raise ReinsError("A rule of the quest is about findings, so it needs --set find='COMMAND'.")
        run = await self._once("find", patched)
        before, after = await self.findings(tree), run.findings
        vanished = any(tree.leaves[f.path] == patched.leaves.get(f.path) for f in surplus(before, after))
        hides = run.hides_findings(await self._once("find", tree), vanished)
        return {
            "before": len(before),
            "after": len(after),
            "left": [list(each) for each in after if each.path == path][:FINDINGS_KEPT],
            "added": [list(each) for each in surplus(after, before)][:FINDINGS_KEPT],
            "broken": None if run.is_a_report and not hides else run.breach or run.output[-OUTPUT_KEPT:],
        }

    async def _once(self, name: str, tree: Tree) -> CommandRun:
        """Runs `find` or `verify`, or joins a run on the same tree. One that failed is not remembered."""

        async def work() -> CommandRun:
            sound = False
            try:
                run = await self._run(self._settings[name], tree)
                if name == "find":
                    findings = findings_in(run.output, files := self._files(tree))
                    run = run._replace(findings=findings, troubles=troubles_in(run.output, files))
                sound = run.is_a_report if name == "find" else not run.failed
                return run._replace(output=run.output[-OUTPUT_KEPT:])
            finally:
                if not sound:
                    self._shared.pop(key, None)

        task = self._shared.pop(key := (name, tree.id), None) or asyncio.create_task(work())
        self._shared[key] = task  # last, as the most recently used
        for old in [key for key, task in self._shared.items() if task.done()][:-TREES_REMEMBERED]:
            del self._shared[old]
        return await asyncio.shield(task)

    async def _run(self, command: str, tree: Tree) -> CommandRun:
        if not can_be_argv([command.encode(errors="surrogatepass")]):
            return CommandRun(NOT_FOUND, "", "the command is too long or holds a NUL character")
        settings, slots = self._settings, self._slots[command]
        job = self._tools(tree).job
        async with slots.slot():
            ended = await launch(lambda: job(command, tree, settings["seconds"], settings["memory_mb"]))
            slots.busy = ended.busy
        return CommandRun(ended.exit, without_colour(ended.stdout.decode(errors="replace")), ended.breach)

    def _tools(self, tree: Tree) -> Toolchain:
        if not self._toolchain:
            self._toolchain = Toolchain.of(self._root, tree, self._settings["toolchain"], self._hidden)
        return self._toolchain

    def _files(self, tree: Tree) -> Files:
        return Files(str(self._root), tree.leaves)

    def _refusal(self, name: str, problem: str, run: CommandRun, tree: Tree) -> ReinsError:
        said = indent("\n".join(run.output.strip().split("\n")[-15:]), "    ")
        advice = (
            "The sandbox has the committed files, the project's virtual environment and node_modules, and "
            "the programs on PATH. It has no network, and none of your variables. "
            "To show it another folder, add --set toolchain=FOLDER."
        )
        if withheld := [path for path in tree.leaves if tree.withholds(path)]:
            advice += f" These look like credentials, and need --set share=PATH: {', '.join(withheld[:5])}."
        if lost := [copy.place for copy in self._tools(tree).installed if not copy.source]:
            advice += (
                f" {lost[0]} is hidden, since it is an installed copy of the project, which no patch would "
                "change, and its source was not found. Install the project with `pip install -e`."
            )
        if run.breach:
            advice = "The settings `seconds` and `memory_mb` raise its limits."
        ending = f"It {run.breach}" if run.breach else f"It exited with {run.exit}"
        return ReinsError(
            f"In the sandbox, {name} (`{self._settings[name]}`) {problem}. {ending}"
            + (f", after printing:\n{said}\n" if said else ". ")
            + advice
        )


def as_column(findings: Sequence[Found]) -> list[dict[str, Any]]:
    """One file's findings, as its item holds them."""
    return [{"line": each.line, "message": each.message} for each in findings]
