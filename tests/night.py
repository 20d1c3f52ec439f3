"""What the tests of a running daemon have in common."""

import json
import time
from collections import Counter

from standin import documents


def seed(reins, count, name="docs.jsonl", start=0):
    return reins.write(name, "".join(json.dumps(row) + "\n" for row in documents(count, start)))


def run_args(reins, count, *backends, quest="emails"):
    ladder = [word for backend in backends for word in ("--backend", backend)]
    return ["run", "--quest", quest, "--input", seed(reins, count), *ladder]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def finish(daemon, exit=0):
    try:
        stdout, stderr = daemon.communicate(timeout=120)
    finally:
        daemon.kill()
    assert daemon.returncode == exit, f"exit {daemon.returncode}\n{stdout}\n{stderr}"
    return stdout + stderr


def assert_each_locked_once(reins, count):
    locks = [attempt["key"] for attempt in reins.records("attempt") if attempt.get("locks")]
    assert len(locks) == len(set(locks)) == count
    assert [row["key"] for row in reins.lines("results.jsonl")] == locks


def turns_by_backend(reins):
    return Counter(attempt.get("backend") for attempt in reins.records("attempt"))


def attempts_of(reins, key):
    return [attempt for attempt in reins.records("attempt") if attempt["key"] == key]


def tries_spent(reins):
    return sum(attempt.get("spent", False) for attempt in reins.records("attempt"))


def write_quest(reins, rules, name="quest.py"):
    """A quest like `emails`, with one rule of its own and the given ones."""
    return reins.write(name, _QUEST + rules)


_QUEST = """
import os, re, time
from pathlib import Path
from pydantic import BaseModel
from reins import Fact, Page, Quest

class Contact(BaseModel):
    email: str

quest = Quest("contacts", answer=Contact, prompt="Find the address.\\n\\n{{ text }}",
              allowed_hosts="127.0.0.1")

@quest.fail(coach="Copy it exactly.", escalate="ESCALATE" in os.environ)
def not_in_text(case):
    if case.answer.email not in case.item["text"]:
        return Fact("email", "an address in the text", case.answer.email)
"""
