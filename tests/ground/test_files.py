import asyncio
import os

import pytest

from reins.core.verdict import Finding
from reins.errors import ReinsError
from reins.ground.lookups import File
from reins.ground.resolver import Resolver


@pytest.fixture
def read(tmp_path):
    docs = tmp_path / "docs"
    (docs / "sub").mkdir(parents=True)
    (docs / "sub/a.txt").write_bytes("\ufeffone\r\ntwo".encode())
    (docs / "image").write_bytes(b"\xff\xd8")
    (docs / ".env").write_text("hunter2")
    (tmp_path / "secret").write_text("hunter2")
    (docs / "link").symlink_to("../secret")
    (docs / "up").symlink_to("..")
    (docs / "loop").symlink_to("loop")
    os.mkfifo(docs / "pipe")
    return lambda path, folder="docs": asyncio.run(Resolver(base=tmp_path).look_up(File(folder, path)))


def test_a_file_is_read_as_text(read):
    assert read("sub/../sub/a.txt").value == "one\ntwo"
    assert read("image").finding is Finding.UNCHECKED


def test_a_path_cannot_lead_out_or_hang(read, tmp_path):
    paths = ["../secret", str(tmp_path / "secret"), "link", "up/secret", ".env", "pipe", "loop", "sub", ""]
    grounds = [read(path) for path in [*paths, "gone", "a\0", "\ud800", "x" * 9999]]
    assert {(g.finding, g.value, g.detail) for g in grounds} == {
        ("refuted", None, "no such file in the folder")
    }


def test_a_missing_folder_is_the_quests_fault(read):
    with pytest.raises(ReinsError, match="not a folder"):
        read("a.txt", folder="gone")
