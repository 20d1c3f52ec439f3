"""What a run is made of: quests, backend specs and Logs."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

from standin import documents
from standin_batches import BatchStandIn

from fuzzing import ROOT, target
from reins.actions.salvage import salvage
from reins.config.spec import parse_tier
from reins.core.codec import dumps
from reins.core.config import Config
from reins.core.records import Halt, Settings
from reins.errors import ReinsError
from reins.log import file
from reins.log.folder import LOG
from reins.log.run import Run
from reins.quest.markdown.build import read_quest
from reins.quest.modules import Folder
from reins.quest.prompt import system_text


@target(
    lambda: (path.read_text() for home in ("quests", "reins") for path in (ROOT / home).rglob("quest.md"))
)
def quest(data: bytes, scratch: Path) -> None:
    """Past `load_quest`, which would turn a slip of the parser's into a message like any other."""
    (scratch / "quest.md").write_bytes(data)
    with suppress(ReinsError):
        system_text(read_quest(scratch / "quest.md", Folder(scratch)), None)


@target(
    [
        "ollama:qwen3:8b?base_url=http://a:1,http://[::1]:2/v1&concurrency=4&temperature=0.5&label=x%20y",
        "openai:m?base_url=https://h/v1&price_in=1&price_out=2.5&rpm=60&timeout=30&api_key_env=KEY",
        "litellm:a/b?max_tokens=9&limit_phrases=a&limit_phrases=b&max_calls=3&tpm=1e3",
        "openai:m?batch=true&batch_min=5&batch_poll=1m&agent=true&agent_seconds=30&service_tier=flex",
        *("claude:sonnet", "codex", "gemini", "geminicli", "grok", "local", "xai"),
    ]
)
def spec(data: bytes, scratch: Path) -> None:
    try:
        tier = parse_tier(data.decode(errors="surrogateescape"))
    except ReinsError:
        return
    line = file.encode(Settings(0.0, Config((tier,))))
    assert dumps(file.decode(line).config.ladder[0]) == dumps(tier)


def _todays_log() -> str:
    """With a plan, samples and batches."""
    with TemporaryDirectory() as home, BatchStandIn("openai") as server:
        rows = ({"id": row["id"], "text": row["text"]} for row in documents(2, 5))
        Path(home, "items.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        batched = server.spec("strong", batch="true", batch_min=1, batch_poll=0.01)
        command = [Path(sys.executable).with_name("reins"), "run", "--quest=emails", "--input=items.jsonl"]
        command += [f"--backend={server.spec('weak')}", f"--backend={batched}", "--samples=2", "--dir=run"]
        subprocess.run(command, cwd=home, env={"HOME": home}, check=True, capture_output=True)
        return Path(home, "run", LOG).read_text()


def _logs() -> list[str]:
    """Each one's scan, with a few of its later records, and with all up to some."""
    seeds = []
    for whole in ((ROOT / "tests/fixtures/format-1/run" / LOG).read_text(), _todays_log()):
        lines = [line.rpartition(',"crc"')[0] + "}\n" for line in whole.split("\n")[:-1]]
        scan = next(number for number, line in enumerate(lines, 1) if json.loads(line)["type"] == "scanned")
        for at in range(scan, len(lines), 3):
            seeds += "".join([*lines[:scan], *lines[at : at + 4]]), "".join(lines[:at])
    return seeds


@target(_logs)
def log(data: bytes, scratch: Path) -> None:
    """Each line that lacks a checksum gets a good one, or nothing would get past that check."""
    *lines, tail = data.split(b"\n")
    sealed = [
        b'%s,"crc":"%08x"}' % (line[:-1], crc32(line[:-1])) if line.endswith(b"}") else line for line in lines
    ]
    (scratch / LOG).write_bytes(b"\n".join([*sealed, tail]))
    try:
        with Run(scratch) as run:
            assert sum(1 for _ in run.stories()) == run.summary.total
            assert sum(1 for _ in run.open_items()) == run.summary.remaining
            run.record(Halt(0.0))
            before = dumps(run.summary)
    except ReinsError:
        try:
            salvage(scratch, scratch / "salvaged")
        except ReinsError as error:
            assert "--quest" in str(error) or "Upgrade" in str(error), error
    else:
        with Run(scratch) as run:
            assert dumps(run.summary) == before
