"""The README and the pages under docs/, read as blocks and commands.

A `console` block is run by tests/test_manual.py. An `sh` block is not, and its first line must say why.
"""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))]
PAGES = [page for page in PAGES if not page.startswith("docs/examples/")]

FENCE = re.compile(r'^ *(`{3,}|~{3,})(\w*)(?: title="(.+?)"( append)?)?\n(.*?)^ *\1$', re.M | re.S)
INDENTED = re.compile(r"\n\n((?: {4}|\t).*)")
MARK = re.compile(r"# (Needs \w|Benchmark\b)")
SHELLS = {"", "sh", "bash", "shell", "zsh"}
LIKE_A_COMMAND = re.compile(r"^(\$ |(reins|uv|pip|python|pytest|git) [a-z-]|scripts/)", re.M)


class Block(NamedTuple):
    language: str
    title: str  # the file that a reader saves it as
    append: bool
    text: str


class Step(NamedTuple):
    command: str
    expected: list[str]  # each is part of what it prints

    @property
    def exit(self):
        said = re.search(r"#.*exits with (\d+)", self.command)
        return int(said[1]) if said else 0


def blocks(markdown):
    return [
        Block(language, title, bool(more), text) for _, language, title, more, text in FENCE.findall(markdown)
    ]


def prose(markdown):
    return FENCE.sub("", markdown)


def steps(block):
    """The commands of a `console` block, or of a marked one, which shows no output."""
    lines = block.text.replace("\\\n", " ").splitlines()
    if block.language != "console":
        return [Step(line, []) for line in lines if line.strip() and not line.startswith("#")]
    found = []
    for line in lines:
        if line.startswith("$ "):
            found.append(Step(line[2:], []))
        else:
            found[-1].expected.append(line)
    return found


def unaccounted(markdown):
    """The first line of each block that may hold a command, and is neither run nor marked."""
    lines = [line.strip() for line in INDENTED.findall(prose(markdown))]
    for block in blocks(markdown):
        if block.language == "console":
            accounted = block.text.startswith("$ ")
        elif block.language in SHELLS:
            accounted = block.language == "sh" and MARK.match(block.text)
        else:
            accounted = block.title or not LIKE_A_COMMAND.search(block.text)
        if not accounted:
            lines.append(block.text.partition("\n")[0])
    return lines


def simple_commands(line):
    """The words of each command in a line of shell, including one that is handed to `ssh` or follows `--`."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands = [[]]
    for word in lexer:
        if word in {";", "&&", "||", "|", ">", "<", "--"}:
            commands.append([])
        else:
            commands[-1].append(word)
    remote = [inner for words in commands if words[:1] == ["ssh"] for inner in simple_commands(words[-1])]
    return [words for words in commands + remote if words]


def anchors(markdown):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(markdown), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
