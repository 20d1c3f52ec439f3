"""`reins mcp`, through the SDK's own client."""

import asyncio
import json
import re
from contextlib import asynccontextmanager
from importlib.resources import files

import pytest
from night import assert_each_locked_once, seed, write_quest

from reins.cli.commands import COMMANDS

NOISY = """
import subprocess

def noise(when):
    print(when)
    subprocess.run(["sh", "-c", "cat; echo not json"])  # it would eat requests, given the chance
    with open("noises", "a") as noises:
        print(when, file=noises)

noise("load")

@quest.lifespan
def around():
    noise("up")
    yield
    noise("down")

@quest.fail
def chatty(case):
    noise("rule")
    if case.answer.email == "boom":
        raise KeyError("\\ud800")
    if case.item["id"] == "odd":
        return Fact("text", 10**30, case.item["text"])
"""
ODD = "a@b.org \ud800 \x00 \u2028 \x1b[2J 한글 😀"


class Agent:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return json.loads(result.content[0].text)

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text

    async def play(self):
        """The keys that it was handed."""
        keys = []
        while (task := await self("next"))["key"]:
            address = re.findall(r"\S+@\S+", task["prompt"])[0]
            receipt = await self("submit", key=task["key"], reply=json.dumps({"email": address}))
            assert receipt["state"] == "PASS"
            keys.append(task["key"])
        return keys


@asynccontextmanager
async def connected(reins, **options):
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(command="reins", args=["mcp"], cwd=reins.cwd, env=reins.env)
    async with Client(server, read_timeout_seconds=60, **options) as client:
        yield Agent(client)


@pytest.mark.slow
def test_agents_that_share_a_server_finish_a_quest(reins):
    async def work():
        async with connected(reins) as agent:
            tools = {tool.name: tool for tool in (await agent.client.list_tools()).tools}
            assert list(tools) == ["next", "submit", "status", "rules"]
            assert tools["submit"].input_schema["required"] == ["key", "reply"]
            assert "source-lacks-email" in [rule["id"] for rule in await agent("rules")]

            task = await agent("next")
            assert "claimed" in await agent.refusal("next", key=task["key"])
            receipt = await agent("submit", key=task["key"], reply='{"email": "kim@acme.com"}')
            assert (receipt["state"], receipt["cause"]) == ("TODO", "source-lacks-email")
            assert receipt["feedback"] in (await agent("next", key=task["key"], claim=False))["prompt"]

            watching = (agent("status") for _ in range(20))
            handed = (await asyncio.gather(*(agent.play() for _ in range(8)), *watching))[:8]
            assert sorted(key for keys in handed for key in keys) == sorted(f"doc-{n}" for n in range(60))
            status = await agent("status")
            assert (status["remaining"], status["states"]["PASS"]) == (0, 60)

            assert "locked PASS" in await agent.refusal("submit", key="doc-0", reply="{}")
            assert "no item with the key 'nope'" in await agent.refusal("submit", key="nope", reply="{}")
            assert "reply" in await agent.refusal("submit", key="doc-0", reply={"email": None})
            assert "not a length of time" in await agent.refusal("next", lease="soon")
            assert "no tool called 'pass'" in await agent.refusal("pass")

    reins("scan", "--quest", "emails", seed(reins, 60))
    asyncio.run(work())
    assert_each_locked_once(reins, 60)


@pytest.mark.slow
def test_a_noisy_quest_and_odd_text_leave_the_stream_whole(reins, caplog):
    async def work():
        async with connected(reins, mode="legacy") as agent:
            assert ODD in (await agent("next"))["prompt"]
            assert "the quest's code failed" in await agent.refusal(
                "submit", key="odd", reply='{"email": "boom"}'
            )
            receipt = await agent("submit", key="odd", reply='{"email": "a@b.org"}')
            assert receipt["tries"] == 1
            assert [(fact["expected"], fact["actual"]) for fact in receipt["facts"]] == [(10**30, ODD)]

    rows = reins.write("odd.jsonl", json.dumps({"id": "odd", "text": ODD}))
    reins("scan", "--quest", write_quest(reins, NOISY), rows)
    noises = reins.write("noises", "")
    asyncio.run(work())
    assert noises.read_text().split() == ["load", "up", "rule", "rule", "down"]
    assert not [
        record for record in caplog.records if record.levelname == "ERROR"
    ]  # lines it could not parse


@pytest.mark.slow
def test_with_no_run_it_says_so(reins):
    assert "There is no run here" in reins("mcp", exit=2).stderr


@pytest.fixture
def skill():
    return files("reins.mcp").joinpath("SKILL.md").read_text()


def test_the_skill_is_printed_and_names_only_real_commands(reins, skill):
    assert reins("mcp", "--skill").stdout == skill
    named = set(re.findall(r"(?:`|^ *)reins ([a-z]+)", skill, re.MULTILINE))
    assert {"next", "submit", "new", "check"} <= named <= COMMANDS.keys()


def test_the_quest_in_the_skill_passes_its_check(reins, skill):
    [source] = re.findall(r"```python\n(.*?)```", skill, re.DOTALL)
    reins("check", reins.write("mine/quest.py", source))
