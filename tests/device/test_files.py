import os
import subprocess
import sys

import pytest

from pdedge_device import files
from pdedge_device.files import replacing, write_atomically, write_keeping

WRITER = """
import pathlib, sys
from pdedge_device.files import replacing

with replacing(pathlib.Path(sys.argv[1])) as file:
    file.write(b"slow")
    print(flush=True)
    input()
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def refuse(*_):
    raise PermissionError


def writer(path):
    process = subprocess.Popen([sys.executable, "-c", WRITER, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


@pytest.mark.parametrize("links", [True, False])
def test_each_earlier_content_is_kept_once(tmp_path, monkeypatch, links):
    if not links:
        monkeypatch.setattr(os, "link", refuse)
    (tmp_path / "x.old-2.png").write_bytes(b"mine")
    kept = [write_keeping(tmp_path / "x.png", content) for content in (b"a", b"a", b"b", b"a", b"c")]
    assert [path and path.name for path in kept] == [None, None, "x.old-1.png", "x.old-3.png", "x.old-1.png"]
    assert contents(tmp_path) == {"x.png": b"c", "x.old-1.png": b"a", "x.old-2.png": b"mine", "x.old-3.png": b"b"}


def test_a_file_that_cannot_be_kept_is_not_replaced(tmp_path, monkeypatch):
    (tmp_path / "x.png").write_bytes(b"old")
    monkeypatch.setattr(files, "_duplicate", refuse)
    with pytest.raises(PermissionError):
        write_keeping(tmp_path / "x.png", b"new")
    assert contents(tmp_path) == {"x.png": b"old"}


def test_the_draft_of_a_killed_writer_is_cleared_and_no_other_file(tmp_path):
    (tmp_path / ".download.part").write_bytes(b"mine")
    with writer(tmp_path / "x.img") as killed:
        killed.kill()
    assert len(contents(tmp_path)) == 2
    with replacing(tmp_path / "x.img"):
        assert len(contents(tmp_path)) == 2, "its room is needed for the new one"
    assert contents(tmp_path) == {".download.part": b"mine", "x.img": b""}


def test_live_writers_keep_their_drafts(tmp_path):
    with writer(tmp_path / "x.img") as other, replacing(tmp_path / "y.img") as mine:
        write_atomically(tmp_path / "x.img", b"quick")
        mine.write(b"mine")
        other.communicate(b"\n")
    assert contents(tmp_path) == {"x.img": b"slow", "y.img": b"mine"}
