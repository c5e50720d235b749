import os
import random
import sys

import pytest

from pdedge.boards import remote

if sys.platform != "linux":
    collect_ignore_glob = ["test_*.py"]  # they play the board's part, too


@pytest.fixture
def stage(tmp_path, monkeypatch):
    from tests.host.flashing.stage import PASSWORD, Stage

    monkeypatch.setenv("PDEDGE_PASSWORD", PASSWORD)
    monkeypatch.chdir(tmp_path)
    return Stage(tmp_path / "board")


@pytest.fixture
def board(stage, monkeypatch):
    """An address that leads straight to the stage's Python."""
    monkeypatch.setattr(remote, "_connect", stage.link)
    return "ssh://stage.invalid"


@pytest.fixture
def rehearsal(tmp_path, monkeypatch):
    """The folder of a simulated board that has no release yet."""
    monkeypatch.setenv("PDEDGE_REHEARSAL", str(tmp_path / "rehearsal"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "rehearsal"


@pytest.fixture
def ssh_board(stage, monkeypatch):
    from tests.host.flashing.stage import sshd

    with sshd(stage) as address:
        monkeypatch.setenv("PATH", f"{stage.folder / 'client'}:{os.environ['PATH']}")
        yield address


@pytest.fixture
def variant(tmp_path):
    """Options of `flash` for a release of its own: a profile of that name, with an overlay of so many bytes."""

    def options(name, size=1000):
        (tmp_path / f"{name}.toml").write_text('based_on = "sim"\noverlay = "fabric.bit"\n')
        (tmp_path / f"{name}.bit").write_bytes(bytes.fromhex("ffffffffaa995566") + random.Random(name).randbytes(size))
        (tmp_path / f"{name}.hwh").write_text("<EDKSYSTEM/>")
        return {"profile": tmp_path / f"{name}.toml", "overlay": tmp_path / f"{name}.bit"}

    return options
