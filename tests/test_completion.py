"""Help, and tab completion in a real bash."""

import os
import pty
import select
import shlex
import subprocess

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from reins.cli.commands import COMMANDS, build


@pytest.fixture(scope="module")
def app():
    return build()


def test_help_lists_each_command_under_a_heading_on_one_whole_line(app):
    listing = CliRunner().invoke(app, ["--help"], terminal_width=78).output.partition("Run a job:\n")[2]
    lines = [line for line in listing.splitlines() if line.startswith(" ")]
    assert [line.split()[0] for line in lines] == list(COMMANDS)
    assert "..." not in listing
    assert "Write a quest:\n  new " in listing


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_has_an_example_that_parses(app, name):
    assert "Example:" in CliRunner().invoke(app, [*name.split(), "--help"]).output

    commands = get_command(app)
    text = (commands.commands[name] if name else commands).help
    example = shlex.split(text.partition("Example:")[2].strip().splitlines()[0])
    last = max(n for n, word in enumerate(example[:-1]) if word == "reins" and example[n + 1] in COMMANDS)
    command, *arguments = example[last + 1 :]
    assert command == (name or "run")
    commands.commands[command].make_context(command, arguments)  # raises on an unknown or missing option


class Bash:
    def __init__(self, reins):
        self._terminal, theirs = pty.openpty()
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        env = reins.env | {"TERM": "dumb"}
        self.process = subprocess.Popen(
            ["bash", "-i"], cwd=reins.cwd, env=env, start_new_session=True, **streams
        )
        os.close(theirs)

    def run(self, keys):
        os.write(self._terminal, f"{keys}\necho THE''END\n".encode())
        shown = b""
        while b"THEEND" not in shown:
            assert select.select([self._terminal], [], [], 60)[0], shown
            shown += os.read(self._terminal, 4096)
        return shown.decode()

    def completed(self, keys):
        """The line as the tabs left it."""
        return self.run(f"{keys}\x01printf '<%s>' ").rpartition("<reins><")[2].rpartition(">")[0].split("><")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._terminal)


@pytest.mark.slow
def test_tab_completes_commands_options_and_files_in_bash(reins):
    reins.write("customers.csv", "")
    bash = Bash(reins)
    try:
        bash.run("PS1=; reins --install-completion; . ~/.bashrc")
        assert bash.completed("reins resu\t--max-co\t5") == ["resume", "--max-cost", "5"]
        assert bash.completed("reins run --input cust\t") == ["run", "--input", "customers.csv"]
        assert bash.completed("reins submit --key 1 cust\t") == ["submit", "--key", "1", "customers.csv"]
    finally:
        bash.close()
