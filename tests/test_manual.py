"""Every command in the manual is run as it is written, or is marked and parsed. Every link leads somewhere.

A page is followed from top to bottom in one folder, by a real shell and the installed `reins`. The usual
variables point `ollama`, `gemini` and `openai` at a stand-in. In a `console` block, a line under a command
must be part of its output. A comment may say "exits with N", or "until Ctrl-C" for a server.
"""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import tomllib
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from urllib.request import urlopen

import pytest
import typer
from manual import PAGES, ROOT, anchors, blocks, prose, simple_commands, steps, unaccounted
from projects import edit, git, project
from standin import answer, documents
from standin_batches import BatchStandIn

from reins import ReinsError
from reins.cli.commands import build
from reins.config.spec import parse_tier
from reins.quest.loading import installed_quests, load_quest

TEXT = {page: (ROOT / page).read_text() for page in PAGES}
FOLLOWED = [page for page in PAGES if any(block.language == "console" for block in blocks(TEXT[page]))]


# What is not run


@pytest.mark.parametrize("page", PAGES)
def test_each_command_is_run_or_marked(page):
    advice = "Use a `console` fence, or an `sh` fence that begins `# Needs ...` or `# Benchmark ...`."
    assert unaccounted(TEXT[page]) == [], advice


@pytest.mark.parametrize(
    "block",
    ["    reins status", "```\nls\n```", "```sh\nls\n```", "```bash\nls\n```", "```text\n$ ls\n```"],
)
def test_a_block_that_is_neither_is_found(block):
    assert unaccounted(f"Type this:\n\n{block}\n")


@pytest.fixture(scope="module")
def cli():
    return typer.main.get_command(build())


def parse(cli, words):
    """Raises if a command has a flag, quest, backend, option, extra or script that does not exist."""
    if "reins" in words and words[0] in ("reins", "uv"):
        name, *arguments = words[words.index("reins") + 1 :]
        if name.startswith("--"):
            assert any(name in parameter.opts for parameter in cli.params), name
            return
        cli.commands[name].make_context(name, list(arguments))
        for flag, value in pairwise(arguments):
            if flag in ("--backend", "--skeptic"):
                parse_tier(value)
            elif flag == "--quest" and re.fullmatch(r"[\w-]+", value):
                assert value in installed_quests(), value
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for position, word in enumerate(words):
        if named := re.fullmatch(r"\.\[(.+)\]", word):
            assert set(named[1].split(",")) <= extras.keys(), word
        if word.startswith(("scripts/", ".ci/")) or (word.startswith("tests/") and "pytest" in words):
            assert (ROOT / word).exists(), word
        if re.fullmatch(r"scripts/\w+\.py", word):
            source = (ROOT / word).read_text()
            flags = [later.strip("[]") for later in words[position:] if later.lstrip("[").startswith("--")]
            assert [flag for flag in flags if f'"{flag}"' not in source] == [], word


@pytest.mark.parametrize("page", PAGES)
def test_each_command_parses(cli, page):
    for block in blocks(TEXT[page]):
        for step in steps(block) if block.language in ("sh", "console") else ():
            for words in simple_commands(step.command):
                parse(cli, words)


@pytest.mark.parametrize(
    "line",
    [
        "reins run --qest emails",
        "reins run --quest no-such",
        "reins stop; reins swap --backend 'claude?agent_stepz=2'",
        "ssh HOST 'cd PROJECT && reins view --prot 1'",
        "uv tool install '.[no-such]'",
        "python scripts/bench_gates.py --no-such",
        "scripts/no_such.sh",
    ],
)
def test_a_wrong_command_does_not(cli, line):
    with pytest.raises((AssertionError, ReinsError)):
        for words in simple_commands(line):
            parse(cli, words)


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_each_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose((ROOT / page).read_text())):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
            broken.append(link)
    assert broken == []


# What is run

TOPICS = {
    "returns": r"back\?|swap|return|weeks",
    "billing": r"charged|invoice|card|price|fee",
    "delivery": r"arrived|tracking|parcel|ship|boxes",
}
ORDERS = {("brass hinges", "12"), ("paper cups", "300"), ("wool blankets", "5")}
SHOP = {
    "shop/__init__.py": "",
    "shop/prices.py": "import os\n\n\ndef double(price):\n    return price * 2\n",
    "test_prices.py": "from shop.prices import double\n\n\ndef test_double():\n    assert double(2) == 4\n",
    ".gitignore": "__pycache__/\n",
}
ARTICLE = "The harbour board cancelled all ferries."
EVENT = {"who": "The harbour board", "what": "cancelled all ferries"}
REPLIES = {
    "import os": edit("shop/prices.py", "import os\n\n\ndef double(price):", "def double(price):"),
    "def halve(": "```python\nfrom sums import halve\ndef test_it():\n    assert halve(6) == 3\n```",
    "Good morning": '{"forms": ["Guten Morgen"]}',
    ARTICLE: json.dumps(
        dict.fromkeys(("when", "where", "why", "how"))
        | {field: {"anchor": words, "value": words} for field, words in EVENT.items()}
    ),
}


class Model:
    """Answers each page's quest from the prompt, with a few mistakes for the gate and `score` to find."""

    def __init__(self):
        self.asked = Counter()

    def __call__(self, call):
        task = call.prompt
        if "support ticket" in task:
            return self.ticket(task.rpartition("Ticket:\n")[2].splitlines()[0], call.model)
        if "Copy the product" in task:
            quantity, product = re.search(r"(\d+) (\w+ \w+)", task).groups()
            return json.dumps({"product": product, "quantity": int(quantity)})
        if "vendor" in call.system:
            return self.invoice(task.rpartition("Document:\n")[2])
        if reply := next((reply for words, reply in REPLIES.items() if words in task), None):
            return reply
        if function := re.search(r"assert (triple|double)\(", task):
            return self.solution(function[1])
        if "assert " in task:
            return "```python\ndef (\n```"
        if "Enquiries go to" in task and call.model.startswith("good"):
            return answer(call._replace(model="weak"))
        return answer(call)

    def ticket(self, message, model):
        topic = next((topic for topic, words in TOPICS.items() if re.search(words, message)), "account")
        if "Faroe" in message and not model.startswith("gemini"):
            topic = "billing"
        order = re.search(r"[A-Z]-\d{4}", message)
        return json.dumps({"topic": topic, "order": order and order[0]})

    def invoice(self, text):
        """It misses a line until it is told."""

        def amount(written):
            return int(re.sub(r"\D", "", written)) / 100

        rows = re.findall(r"^(.+)\t\d+\t.+\t(.+)$", text, re.MULTILINE)
        found = {
            "vendor": text.splitlines()[0],
            "number": re.search(r"[A-Z]{2}-\S+", text)[0],
            "total": amount(re.search(r"(?:Total|Gesamt).*\t(.+)", text)[1]),
            "due": "2026-04-15" if "Zahlbar" in text else "2026-04-01",
            "lines": [{"name": name, "amount": amount(written)} for name, written in rows],
        }
        if "Wood glue" in text and "missed-line" not in text:
            found["lines"].pop()
        return json.dumps(found)

    def solution(self, name):
        """The first is wrong, and the others are right and all differ."""
        self.asked[name] += 1
        x = f"x{self.asked[name]}"
        right = f"{x} * 3" if name == "triple" else f"[n * 2 for n in {x}]"
        return f"```python\ndef {name}({x}):\n    return {x if x == 'x1' else right}\n```"


class Reader:
    """Someone who saves each titled block of a page, and types each command."""

    def __init__(self, reins, server):
        self.reins, self.server, self.cwd = reins, server, reins.cwd
        reins.env |= {
            "OLLAMA_HOST": server.url,
            "GEMINI_API_BASE": server.url,
            "GEMINI_API_KEY": "not-a-real-key",
            "OPENAI_BASE_URL": f"{server.url}/v1",
            "OPENAI_API_KEY": "not-a-real-key",
            "BROWSER": "true",
        }

    def follow(self, page):
        self.follow_text(TEXT[page])

    def follow_text(self, markdown):
        for block in blocks(markdown):
            file = self.cwd / block.title
            if block.title.startswith("docs/"):
                assert block.text == file.read_text(), f"It misquotes {block.title}"
            elif block.title:
                self.reins.write(block.title, (file.read_text() + "\n" if block.append else "") + block.text)
            elif block.language == "console":
                for step in steps(block):
                    self.type(step)

    def type(self, step):
        with subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", step.command],
            cwd=self.cwd,
            env=self.reins.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as shell:
            try:
                if "until Ctrl-C" in step.command:
                    address = next(filter(None, (re.search(r"http://\S+", line) for line in shell.stdout)))
                    with urlopen(address[0], timeout=60) as response:
                        assert b"<html" in response.read()
                    os.killpg(shell.pid, signal.SIGINT)
                printed, _ = shell.communicate(timeout=600)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)
        assert shell.returncode == step.exit, f"{step.command}\n{printed}"
        assert [line for line in step.expected if line not in printed] == [], f"{step.command}\n{printed}"

    def table(self, name, rows):
        with (self.cwd / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)

    def rows(self, name):
        with (self.cwd / name).open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    def workbook(self, name, rows):
        from xlsxwriter import Workbook

        with Workbook(self.cwd / name) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)

    def sheet(self, name):
        from python_calamine import load_workbook

        rows = load_workbook(self.cwd / name).get_sheet_by_index(0, load_merged_cells=False).to_python()
        return [[f"{cell:g}" if isinstance(cell, float) else cell for cell in row] for row in rows]

    def run(self, *arguments):
        self.reins("run", *arguments, "--backend", self.server.spec())


@pytest.fixture
def reader(reins):
    """In a folder with the files that the pages speak of as the reader's own."""
    models = ("good", "qwen3:8b", "qwen3-vl:8b")
    with BatchStandIn("openai", reply=Model(), logprob=-0.01, models=models) as server:
        reader = Reader(reins, server)
        shutil.copytree(ROOT / "docs/examples", reins.cwd / "docs/examples")
        shutil.copytree(ROOT / "docs/examples/invoices", reins.cwd / "invoices")
        reader.table("docs.csv", list(documents(30)))
        yield reader
        reins("stop", exit=None)


def shown_table(page):
    """The rows of the sheet that a guide shows."""
    header, _, *lines = re.search(r"^\| id \|.*?\n\n", TEXT[page], re.M | re.S)[0].strip().splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in (header, *lines)]


def label_a_table(reader, page):
    tickets = reader.rows("docs/examples/tickets.csv")
    reader.table("inbox.csv", [{"Body": f"{row['message']} ({n})"} for n in range(20) for row in tickets])
    reader.follow(page)
    shown = shown_table(page)
    assert reader.sheet("labelled.xlsx")[: len(shown)] == shown
    retried = [(row["id"], row["topic"]) for row in reader.rows("labelled.csv") if "gemini" in row["backend"]]
    assert retried == [("t14", "delivery")]
    assert len(reader.sheet("inbox.xlsx")) == 401


def read_documents(reader, page):
    reader.follow(page)
    assert reader.sheet("invoices.xlsx") == shown_table(page)
    assert [attempt["outcome"] for attempt in reader.reins.records("attempt")].count("fail") == 1


def in_a_repository(reader, page):
    project(reader.cwd, SHOP)
    git(reader.cwd, "config", "user.name", "Tester")
    git(reader.cwd, "config", "user.email", "tester@example.com")
    reader.follow(page)
    assert "import os" not in git(reader.cwd, "show", "reins/fix:shop/prices.py")


def build_a_training_set(reader, page):
    reader.follow(page)
    rows = {
        name: [json.loads(line) for line in (reader.cwd / f"{name}.jsonl").read_text().splitlines()]
        for name in ("train", "pairs", "my-train")
    }
    shown = [json.loads(block.text) for block in blocks(TEXT[page]) if '"role"' in block.text]
    assert [rows["train"][0].keys(), rows["pairs"][0].keys()] == [row.keys() for row in shown]
    assert (len(rows["train"]), len(rows["my-train"])) == (4, 3)


def orders(reader):
    return {(row["product"], row["quantity"]) for row in reader.rows("orders.csv")}


def write_a_quest(reader, page):
    reader.follow(page)
    assert orders(reader) == ORDERS


def with_a_workbook(reader, page):
    reader.workbook("leads.xlsx", [["Body"], *([document["text"]] for document in documents(3))])
    reader.follow(page)
    assert [row[1] for row in reader.sheet("results.xlsx")] == ["state", "PASS", "PASS", "PASS"]


def with_news(reader, page):
    reader.table("news.csv", [{"text": ARTICLE}])
    reader.follow(page)
    assert reader.reins.json("status")["states"]["PASS"] == 1


def with_a_catalog(reader, page):
    reader.reins.write("de.po", 'msgid "Good morning"\nmsgstr ""\n')
    reader.reins.write("glossary.csv", next(b.text for b in blocks(TEXT[page]) if b.language == "csv"))
    reader.follow(page)
    assert "Guten Morgen" in (reader.cwd / "de.new.po").read_text()


def with_a_project(reader, page):
    reader.reins.write("path/to/project/sums.py", "def halve(number):\n    return number / 2\n")
    reader.follow(page)
    assert (reader.cwd / "tests/generated/test_sums_halve.py").exists()


def in_batches(reader, page):
    reader.follow(page)
    reader.reins("status", "--watch", timeout=600)
    assert reader.server.batched


def after_a_run(reader, page):
    reader.run("--quest", "emails", "--input", "docs.csv")
    reader.follow(page)


def after_labelling(reader, page):
    for folder in (".reins/tickets", "gpt", "top"):
        reader.run(
            "--quest", "docs/examples/tickets", "--input", "docs/examples/tickets.csv", "--dir", folder
        )
    reader.table("labels.csv", [{"ticket": "t01", "truth": "billing"}])
    reader.follow(page)


# What a page takes for granted, and what must be true after it. Any other page is simply followed.
WAYS = {
    "docs/guides/label-a-table.md": label_a_table,
    "docs/guides/read-documents.md": read_documents,
    "docs/guides/fix-a-repository.md": in_a_repository,
    "docs/guides/build-a-training-set.md": build_a_training_set,
    "docs/writing-quests.md": write_a_quest,
    "docs/files.md": with_a_workbook,
    "docs/quests/events.md": with_news,
    "docs/quests/translate.md": with_a_catalog,
    "docs/quests/pytests.md": with_a_project,
    "docs/batches.md": in_batches,
    "docs/seeing.md": after_a_run,
    "docs/log-format.md": after_a_run,
    "docs/scoring.md": after_labelling,
}


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted({*FOLLOWED, *WAYS}))
def test_following(reader, page):
    WAYS.get(page, Reader.follow)(reader, page)


@pytest.mark.live
def test_the_tutorial_on_a_real_model(reader, ollama):
    page = TEXT["docs/writing-quests.md"]
    reader.follow_text(page.replace("--backend ollama", f"--backend ollama:smollm2:360m?base_url={ollama}"))
    assert len(ORDERS & orders(reader)) >= 2


@pytest.mark.parametrize("name", ["emails", "extract"])
def test_a_quest_s_page_lists_its_rules(name):
    listed = re.findall(r"^\| `(\S+)` \| (\w+) \|", TEXT[f"docs/quests/{name}.md"], re.MULTILINE)
    assert set(listed) == {(rule.id, rule.level) for rule in load_quest(name).quest.rules if rule.check}
