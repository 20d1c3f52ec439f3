import shutil
import sys

import pytest
from projects import bytes_under, edit, project, write

from reins.actions.audit import audit
from reins.actions.status import status_of
from reins.actions.trusting import UntrustedError
from reins.errors import ReinsError
from reins.log.run import Run

FILES = {"a.txt": "bad apple\n", "b.txt": "bad pear\n"}
APPLE, PEAR = edit("a.txt", "bad apple", "good apple"), edit("b.txt", "bad pear", "good pear")
ONE_GOOD_AT_MOST = "test $(cat *.txt | grep -c good) -lt 2"
GITS_OWN = (".git/objects", ".git/refs/heads/reins", ".git/logs/refs/heads/reins")


def trouble(mending):
    with Run(mending.folder) as run:
        return status_of(run).branch.trouble


@pytest.mark.slow
def test_a_pass_is_one_commit_and_the_branch_is_rebuilt_from_the_log(mending):
    root = project(mending.root, FILES)
    hook = f"#!/bin/sh\ntouch {root}/ran\n"
    write(
        root, {"a.txt": "bad, and not committed\n", "new": "mine", ".git/hooks/reference-transaction": hook}
    )
    (root / ".git/hooks/reference-transaction").chmod(0o755)
    before = bytes_under(root, less=GITS_OWN)

    assert "bad apple" in mending.scan().next().prompt
    assert mending.submit("a.txt", APPLE).state == "PASS"
    assert bytes_under(root, less=GITS_OWN) == before
    assert mending.subjects == ["Fix 1 finding in a.txt"]
    assert mending.git("show", "reins/fix:a.txt") == "good apple"
    assert (audit(mending.folder).passes, audit(mending.folder).flaws) == (1, [])

    tip = mending.git("rev-parse", "reins/fix")
    mending.git("branch", "-D", "reins/fix")
    mending.git("prune")
    assert "deleted" in trouble(mending)
    mending.next()
    assert (mending.git("rev-parse", "reins/fix"), trouble(mending)) == (tip, None)
    mending.git("fsck", "--strict")

    mending.git("branch", "-f", "reins/fix", "main")
    with pytest.raises(ReinsError, match="has been moved"):
        mending.submit("b.txt", PEAR)
    assert mending.subjects == []


@pytest.mark.slow
def test_two_patches_that_fail_together_never_both_land(mending):
    mending.scan(FILES, verify=ONE_GOOD_AT_MOST)
    mending.next("b.txt", lease=60)
    assert mending.submit("a.txt", APPLE).state == "PASS"

    lost = mending.submit("b.txt", PEAR)
    assert (lost.outcome, lost.cause, lost.tries) == ("overtaken", "breaks-verify", 0)
    assert "others have landed since" in mending.next("b.txt").prompt
    assert len(mending.subjects) == 1


@pytest.mark.live
def test_a_patch_that_was_written_on_the_tip_and_fails_there_spends_its_try(mending):
    mending.scan(FILES, verify=f"{ONE_GOOD_AT_MOST} || (echo see b.txt:1; false)").submit("a.txt", APPLE)
    failed = mending.submit("b.txt", PEAR)
    assert (failed.outcome, failed.tries, failed.facts[0].where) == ("fail", 1, "b.txt:1")


@pytest.mark.live
def test_no_commit_has_a_file_whose_merge_would_replace_an_ignored_one(mending):
    mending.scan(FILES | {".gitignore": "local.*\n"})
    new = "{}\n<<<<<<< SEARCH\n=======\nfig\n>>>>>>> REPLACE\n"
    assert mending.submit("a.txt", APPLE + new.format("local.md")).cause == "plain-files"
    assert mending.submit("a.txt", APPLE + new.format("shared.md")).state == "PASS"


@pytest.mark.live
def test_an_item_is_read_at_the_tip(mending):
    mending.scan(FILES | {"c.txt": "bad plum\n"})
    mending.submit("a.txt", APPLE + PEAR + edit("c.txt", "bad plum", "fig\nbad plum"))
    assert "c.txt:2: bad plum" in mending.next().prompt
    assert mending.submit("c.txt", edit("c.txt", "fig\nbad plum", "fig\ngood plum")).remaining == 0
    assert audit(mending.folder).flaws == []
    with Run(mending.folder) as run:
        assert run.story(run.progress("b.txt")).result.cause == "nothing-to-fix"


@pytest.mark.live
def test_a_branch_that_is_checked_out_is_not_moved(mending):
    mending.scan(FILES).git("switch", "-q", "reins/fix")
    assert mending.submit("a.txt", APPLE).state == "PASS"
    assert (mending.subjects, mending.git("status", "--short")) == ([], "")
    assert "checked out" in trouble(mending)
    mending.git("switch", "-q", "main")
    mending.next()
    assert len(mending.subjects) == 1


@pytest.mark.live
def test_a_verify_that_stops_working_spends_no_try(mending, tmp_path):
    write(tmp_path, {"tools/licence": ""})
    mending.scan(FILES, verify=f"cat {tmp_path}/tools/licence", toolchain=[str(tmp_path / "tools")])
    (tmp_path / "tools/licence").unlink()
    with pytest.raises(ReinsError, match="no try was spent"):
        mending.submit("a.txt", APPLE)


@pytest.mark.live
@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"verify": "echo 3 failed; false"}, r"verify .* fails with no patch at all(?s:.*)3 failed"),
        ({"verify": "cat .env"}, "share=PATH: .env"),
        ({"verify": "sleep 9", "seconds": 0.1}, "ran for more than 0.1 s"),
        ({"verify": None}, "needs the command that must pass"),
        ({"find": None}, "needs a command that prints"),
        ({"find": "no-such-linter"}, "exited with 127"),
        ({"find": "echo Found 3 errors; false"}, "gives no `path:line: message`"),
        ({"find": "true"}, "nothing to do"),
        ({"branch": "a..b"}, "cannot be the name of a branch"),
        ({"branch": "other"}, "already has a branch other"),
        ({"toolchain": ["~"]}, "too wide"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(mending, settings, said):
    project(mending.root, FILES | {".env": "KEY=1"})
    mending.git("branch", "other")
    mending.git("commit", "-q", "--allow-empty", "-m", "Go on")
    before = bytes_under(mending.root)
    with pytest.raises(ReinsError, match=said):
        mending.scan(**settings)
    assert not mending.folder.exists()
    assert bytes_under(mending.root) == before


def test_the_commands_of_a_run_from_elsewhere_need_trust(mending, monkeypatch, tmp_path):
    mending.scan(FILES, verify="true theirs")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "someone-else"))
    with pytest.raises(UntrustedError, match=r"(?s)true theirs.*commit to its branch 'reins/fix'"):
        mending.next()
    with pytest.raises(UntrustedError, match="commit to its branch"):
        mending.scan(verify="true")
    assert trouble(mending) is None  # reading needs nothing


@pytest.mark.live
def test_a_copied_project_commits_to_its_own_repository(mending, tmp_path):
    mending.folder = mending.root / ".reins/fix"
    original = mending.scan(FILES).root
    mending.root = shutil.copytree(original, tmp_path / "copy")
    mending.folder = mending.root / ".reins/fix"
    before = bytes_under(original)
    assert mending.submit("a.txt", APPLE).state == "PASS"
    assert (len(mending.subjects), bytes_under(original)) == (1, before)


@pytest.mark.live
def test_a_failing_test_is_mended_in_the_code_and_not_by_failing_elsewhere(mending):
    files = {
        "sums.py": "import json\n\n\ndef double(n):\n    return n + 2\n",
        "test_sums.py": "from sums import double\n\n\ndef test_it():\n    assert double(3) == 6\n",
        "test_other.py": "def test_it():\n    assert False\n",
    }
    mending.scan(files, find=f"{sys.executable} -m pytest -q --tb=line")
    replies = [edit("test_sums.py", "== 6", "== 5"), edit("sums.py", "n + 2", "json.loads(n)")]
    causes = [mending.submit("test_sums.py", reply).cause for reply in replies]
    assert causes == ["protected-file", "leaves-findings"]
    assert mending.submit("test_sums.py", edit("sums.py", "n + 2", "n * 2")).state == "PASS"
