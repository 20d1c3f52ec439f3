"""Documents as the items of a run, through real worker processes."""

import json
import os
import pty

import pytest
from speed.made_documents import at, endless_pdf, invoice_page, pdf, swelling_docx

from reins import Fact, Quest, ReinsError, State, document_of, run_quest
from reins.documents.pool import Pool
from reins.documents.reading import Job
from reins.documents.worker import Limits
from reins.tables.read import Reading, read_items

QUEST = """\
from reins import Fact, Quest

quest = Quest("first-word", prompt="{{ text }}", answer=str)


@quest.fail
def first(case):
    if case.answer != case.item["text"].split()[0]:
        return Fact("answer", "the first word", case.answer)
"""


def saying(word):
    return pdf(at(60, 60, f"{word} and more"))


def folder_of(parent, files):
    for name, content in files.items():
        (path := parent / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return parent / "in"


def test_a_folder_goes_on_past_every_file_that_cannot_be_read(tmp_path):
    files = {
        "a.pdf": saying("one"),
        "b.pdf": b"%PDF-1.4",
        "c/no-extension": saying("two"),
        "d.zip": b"PK\3\4" + bytes(99),
        "e.txt": "é".encode("cp1252"),
        "f.csv": b"x,y\n1,2\n",
        "g.md": b"three",
    }
    notes = []
    items = list(read_items([str(folder_of(tmp_path, files))], Reading(tell=notes.append), ["body"]))
    assert [item.key for item in items] == list(files)
    read = [item.fields["body"] for item in items if not document_of(item.fields).obstacle]
    assert read == ["one and more", "two and more", "three"]
    [note] = notes
    for words in ("4 files could not", "b.pdf: it is damaged", ".zip file", "--encoding", "no column 'body'"):
        assert words in note


def test_a_pdf_that_hangs_its_parser_costs_only_itself():
    """The limit is of CPU time, so a busy machine changes nothing."""
    with Pool(Limits(seconds=0.4)) as pool:
        endless = pool.submit(Job(b"a.pdf", endless_pdf()), print).result()
    assert "took over 0.4 s" in endless.document.problem


@pytest.mark.live
def test_bombs_cost_only_themselves():
    files = [swelling_docx(), swelling_docx(200), endless_pdf(), endless_pdf(), *map(saying, "abcdef")]
    with Pool(Limits(memory=150 << 20)) as pool:
        reads = [future.result() for future in [pool.submit(Job(b"a", data), print) for data in files]]
    assert "unpacks to over 256 MB" in reads[0].document.problem
    assert all("too much memory" in read.document.problem for read in reads[1:4])
    assert [read.text[0] for read in reads[4:]] == list("abcdef")


@pytest.mark.slow
def test_a_blocked_file_is_read_again_by_retry_and_by_nothing_else(reins, standin):
    folder = folder_of(reins.cwd, {"a.pdf": saying("one"), "b.pdf": saying("two")[:99]})
    reins.write("quest.py", QUEST)
    standin.reply = lambda call: call.prompt.split()[0]
    command = ["run", "--quest", "quest.py", "--input", "in", "--backend", standin.spec("any")]
    assert "b.pdf: it is damaged" in reins(*command).stderr
    results = {result["key"]: result for result in reins.lines("results.jsonl")}
    assert [results[key]["state"] for key in ("a.pdf", "b.pdf")] == ["PASS", "BLOCKED"]

    (folder / "b.pdf").write_bytes(saying("two"))
    assert "unreadable: it is damaged or cut short." in reins("export", "--format", "csv").stdout
    assert "2 were there already" in "".join((done := reins(*command)).stdout + done.stderr)
    reins("retry", "--state", "BLOCKED")
    exported = map(json.loads, reins("export").stdout.splitlines())
    assert [row["answer"] for row in exported] == ["one", "two"]


def test_an_unchanged_file_is_not_read_twice(tmp_path):
    folder = str(folder_of(tmp_path, {"a.html": b"<p>one"}))
    [first] = read_items([folder], Reading())
    knowing = Reading(known=lambda keys: dict.fromkeys(keys, first))
    assert next(read_items([folder], knowing)) is first
    folder_of(tmp_path, {"a.html": b"<p>two"})
    assert [item.values["text"] for item in read_items([folder], knowing)] == ["two"]


def test_the_python_call_takes_paths(tmp_path, standin):
    quest = Quest("kind", prompt="{{ text }}", answer=str)

    @quest.fail
    def kind(case):
        if case.answer != document_of(case.item).kind:
            yield Fact("answer", "the kind of file", case.answer)

    standin.reply = lambda call: "html"
    folder = folder_of(tmp_path, {"a.html": b"<p>one", "b.pdf": b""})
    results = run_quest(quest, folder, standin.spec("any"), dir=tmp_path / "run")
    assert [(result.key, result.state) for result in results] == [
        ("a.html", State.PASS),
        ("b.pdf", State.BLOCKED),
    ]
    [again] = run_quest(quest, folder.glob("*.html"), standin.spec("any"), dir=tmp_path / "run")
    assert again.answer == "html"


def test_a_quest_that_needs_other_columns_is_refused(tmp_path):
    with pytest.raises(ReinsError, match="no column 'question'"):
        next(read_items([str(folder_of(tmp_path, {"a.pdf": b""}))], Reading(), ["question", "options"]))


@pytest.mark.live
def test_two_broken_files_of_one_name_are_not_one_item(reins):
    folder_of(reins.cwd, {"may/a.pdf": b"1", "june/a.pdf": b"2"})
    assert "two different" in reins("scan", "in/may", "in/june", "--quest", "extract", exit=2).stderr


@pytest.mark.live
def test_a_dry_run_shows_the_text_of_one_file_or_of_stdin(reins):
    folder_of(reins.cwd, {"a.pdf": pdf(invoice_page(7))})
    command = ["run", "--quest", "extract", "--dry-run", "--input"]
    assert "INV-00007" in reins(*command, "in/a.pdf").stdout
    assert "INV-00008" in reins(*command, "-", "--format", "pdf", input=pdf(invoice_page(8)).decode()).stdout
    assert not (reins.cwd / ".reins").exists()


@pytest.mark.live
def test_a_terminal_shows_a_bar_until_a_slow_file_is_given_up(reins):
    folder_of(reins.cwd, {"a.pdf": saying("one"), "slow.pdf": endless_pdf()})
    ours, theirs = pty.openpty()
    command = ["scan", "in", "--quest", "extract", "--read-timeout", "2"]
    with reins.start(*command, stderr=theirs, env={"TERM": "xterm"}, fresh=True) as process:
        os.close(theirs)
        shown = b""
        while b"took over 2 s" not in shown:
            shown += os.read(ours, 65536)
        process.communicate()
    os.close(ours)
    assert process.returncode == 0 and b"Reading" in shown and b"slow.pdf, page 1" in shown
