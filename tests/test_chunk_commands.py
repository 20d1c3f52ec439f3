"""What the commands make of a document that is read in chunks."""

import json
import re
import zlib
from email.message import EmailMessage

import pytest
from speed.made_documents import at, pdf
from standin import StandIn

from reins import run_quest
from reins.actions.audit import audit
from reins.actions.salvage import salvage
from reins.log.run import Run

QUEST = """# bill
## Prompt
Copy the bill.
{{ text }}
## Answer
| field | type |
|---|---|
| total | number |
| lines | list of object |
| lines.name | string |
| lines.amount | number |
## Rules
| id | level | check |
|---|---|---|
| copied | fail | `in-source total, lines` |
| given | fail | `present total` |
| sum | fail | `adds-up lines.amount: total` |
"""
ORDERS = """# orders
## Settings
| setting | value |
|---|---|
| pictures | yes |
## Prompt
List the orders. {{ text }}
## Answer
| field | type |
|---|---|
| orders | list of string |
## Rules
| id | level | check |
|---|---|---|
| copied | fail | `in-source orders` |
"""
NAMES = ["freight", *(f"part {n} of the long kind" for n in range(150)), "freight"]
LINES = [{"name": name, "amount": 2.5} for name in NAMES]
TEXT = "item\tamount\n" + "".join(f"{name}\t2.50\n" for name in NAMES) + "\nTotal: 380.00"
ANSWER = {"total": 380, "lines": LINES}


def answer(prompt):
    total = re.search(r"Total: ([\d.]+)", prompt)
    rows = re.findall(r"(?m)^(.+)\t([\d.]+)$", prompt)
    lines = [{"name": name, "amount": float(amount)} for name, amount in rows]
    return json.dumps({"total": total and float(total[1]), "lines": lines})


@pytest.fixture
def server():
    with StandIn(
        message="the maximum context length is 1000 tokens", reply=lambda c: answer(c.prompt)
    ) as made:
        made.on_request = lambda call: setattr(made, "status", 400 * (len(call.system + call.prompt) > 4000))
        yield made


@pytest.fixture
def run(reins, server):
    reins.write("bill.md", QUEST)
    reins.write("bills.jsonl", json.dumps({"id": "bill.txt", "text": TEXT}))
    return ["run", "--quest", "bill.md", "--input", "bills.jsonl", "--backend", server.spec()]


@pytest.fixture
def folder(tmp_path, server):
    """A finished run, made by the Python call."""
    (tmp_path / "bill.md").write_text(QUEST)
    items = [{"id": "bill", "text": TEXT}]
    [result] = run_quest(tmp_path / "bill.md", items, backend=server.spec(), dir=tmp_path / "run")
    assert result.answer == ANSWER  # with the freight twice, since only then do the lines add up
    assert result.evidence["total"].start == TEXT.index("380.00")
    return tmp_path / "run"


def read_bills(tmp_path, server, *texts, quest=QUEST):
    (tmp_path / "bill.md").write_text(quest)
    items = [{"id": str(number), "text": text} for number, text in enumerate(texts)]
    return run_quest(tmp_path / "bill.md", items, backend=server.spec(concurrency=1), dir=tmp_path / "run")


NO_SUM = QUEST.partition("| given")[0]


def test_a_refusal_in_unknown_words_that_speaks_of_size_has_the_item_cut(tmp_path, server):
    server.message = "The request has 1400 tokens, and 1000 are allowed."
    [result] = read_bills(tmp_path, server, TEXT, quest=NO_SUM)
    assert result.answer == ANSWER


@pytest.mark.slow
def test_a_server_that_drops_the_end_of_a_prompt_is_found_out_by_its_count(tmp_path, server):
    window = 6000  # characters

    def count(call):
        server.tokens = (min(len(call.prompt), window) // 4, 10)

    server.on_request, server.reply = count, lambda call: answer(call.prompt[:window])
    texts = ["".join(f"\na part of kind {n}\t2.50" for n in range(rows)) for rows in (600, 290)]
    quest = NO_SUM.replace("| total | number |", "| total | number or null |")
    results = read_bills(tmp_path, server, *texts, quest=quest)
    # The second is too little over the window to be known by its size.
    assert [len(result.answer["lines"]) for result in results] == [600, 290]


@pytest.mark.live
def test_a_chunk_may_not_copy_the_example(tmp_path, server):
    example = json.dumps({"total": None, "lines": [{"name": "tea", "amount": 3}]})
    quest = QUEST.partition("| copied")[0].replace("| total | number |", "| total | number or null |")
    quest += f"| own | fail | `not-example` |\n## Example\n```text\ntea 3\n```\n```json\n{example}\n```\n"
    server.reply = lambda call: (
        example if "part 70 " in call.prompt and "tea" in call.system else answer(call.prompt)
    )
    [result] = read_bills(tmp_path, server, TEXT, quest=quest)
    assert result.answer == ANSWER
    [again] = [call for call in server.requests if "part 70 " in call.prompt and "tea" not in call.system]
    assert "Your last answer" not in again.prompt


@pytest.mark.live
def test_pages_that_are_shown_as_pictures_are_read_a_few_at_a_time(tmp_path, server):
    pages = [at(72, 72, f"Page {n} has the order PO-{n}") for n in range(5)]
    (tmp_path / "orders.pdf").write_bytes(pdf(*pages))
    (quest := tmp_path / "orders.md").write_text(ORDERS)
    server.message = "prompt is too long"
    server.on_request = lambda call: setattr(server, "status", 400 * (len(call.pictures) > 2))
    server.reply = lambda call: json.dumps({"orders": re.findall(r"PO-\d", call.prompt)})
    spec = server.spec(pictures="true")
    [result] = run_quest(quest, tmp_path / "orders.pdf", backend=spec, dir=tmp_path / "run")
    assert result.answer == {"orders": [f"PO-{n}" for n in range(5)]}
    assert result.evidence["orders[4]"].page == 5
    read = [call for call in server.requests if 0 < len(call.pictures) <= 2]
    assert sum(len(call.pictures) for call in read) == 5
    assert all(len(call.pictures) == call.prompt.count("PO-") for call in read)
    assert audit(tmp_path / "run").flaws == []


@pytest.mark.live
def test_a_long_mail_whose_body_cannot_be_shown_is_blocked_before_it_is_cut(tmp_path, server):
    mail = EmailMessage()
    mail["Subject"] = "Orders"
    mail.set_content("The orders are attached. " * 400)
    attached = pdf(*(at(72, 72, f"Order {n} is here") for n in range(4)))
    mail.add_attachment(attached, maintype="application", subtype="pdf", filename="orders.pdf")
    (tmp_path / "orders.eml").write_bytes(bytes(mail))
    (quest := tmp_path / "orders.md").write_text(ORDERS.replace(" {{ text }}", "").partition("## Rules")[0])
    server.message, server.reply = "prompt is too long", '{"orders": []}'
    server.on_request = lambda call: setattr(server, "status", 400 * (len(call.pictures) > 2))
    spec = server.spec(pictures="true")
    [result] = run_quest(quest, tmp_path / "orders.eml", backend=spec, dir=tmp_path / "run", max_turns=50)
    assert (result.state, result.cause) == ("BLOCKED", "unreadable")
    assert not server.calls


@pytest.mark.live
def test_people_see_one_document(reins, run):
    done = reins(*run)
    assert "bill.txt is too long" in done.stderr and re.search(r"1 long item: \d chunks read", done.stdout)
    assert reins.json("status")["total"] == 1
    assert [json.loads(row)["answer"] for row in reins("export").stdout.splitlines()] == [ANSWER]
    assert "-- bill.txt#2, " in reins("show", "bill.txt").stdout
    assert "item\tamount\npart" in reins("show", "bill.txt#2").stdout
    assert reins.json("audit")["passes"] == 1
    assert "which is bill.txt" in reins("retry", "--key", "bill.txt#2", exit=2).stderr
    reins("retry", "--key", "bill.txt")


@pytest.mark.slow
def test_an_agent_can_finish_what_a_daemon_has_cut(reins, run):
    reins(*run, "--max-turns", "2", exit=None)
    while (task := reins.json("next", "--claim"))["key"]:
        assert (task["key"].partition("#")[0], task["remaining"]) == ("bill.txt", 1)
        receipt = reins.json("submit", "--key", task["key"], input=answer(task["prompt"]))
    assert receipt["remaining"] == 0 and "bill.txt is locked PASS" in receipt["feedback"]
    assert [row["answer"] for row in reins.lines("results.jsonl")] == [ANSWER]


def resealed(line):
    body = line.rpartition(b',"crc":')[0]
    return body + b',"crc":"%08x"}\n' % zlib.crc32(body)


@pytest.mark.live
def test_audit_holds_a_merged_answer_to_its_chunks_and_salvage_reads_a_lost_one_again(folder, server):
    assert audit(folder).flaws == []
    lines = (log := folder / "log.jsonl").read_bytes().splitlines(keepends=True)
    at = next(n for n, line in enumerate(lines) if line.startswith(b'{"type":"item","key":"bill#2"'))

    log.write_bytes(
        b"".join([*lines[:at], resealed(lines[at].replace(b"long", b"LONG", 1)), *lines[at + 1 :]])
    )
    [flaw] = audit(folder).flaws
    assert flaw.key == "bill" and "bill#2 does not hold" in flaw.problem

    merge = next(n for n, line in enumerate(lines) if b'"merged":true' in line)
    log.write_bytes(b"".join([*lines[:at], b"damage\n", *lines[at + 1 : merge]]))
    salvage(folder, new := folder.with_name("new"))
    items = [{"id": "bill", "text": TEXT}]
    lifted = {"max_turns": "none", "max_cost": "none"}  # salvage caps a run whose config may be lost
    [result] = run_quest(folder.with_name("bill.md"), items, backend=server.spec(), dir=new, **lifted)
    assert result.answer == ANSWER and audit(new).flaws == []
    with Run(new) as salvaged:
        assert salvaged.summary.total == 1


def test_a_dry_run_counts_the_chunks_where_the_window_is_listed(reins, run):
    reins.write("bills.jsonl", json.dumps({"text": TEXT}) + "\n" + json.dumps({"text": TEXT * 130}))
    preview = reins.json(*run[:-1], "openai:gpt-4o", "--dry-run")
    assert (preview["items"], preview["long_items"]) == (2, 1)
    assert preview["chunks"] >= 130 * len(TEXT) / 64_000
    assert preview["estimates"][0]["most_tokens_out"] == (preview["chunks"] + 1) * 2048
