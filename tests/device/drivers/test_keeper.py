"""A lock on a plain file stands for the memory: the kernel frees both when the file is last closed."""

import fcntl
import os
import signal
import time

import pytest

from pdedge_device.drivers.keeper import memory_kept


def is_free(path):
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["alone", "with its group"])
def test_the_memory_of_a_killed_process_lingers_and_is_then_freed(tmp_path, kill):
    device = tmp_path / "renderD128"
    if not (child := os.fork()):
        try:
            os.setsid()
            fcntl.flock(file := device.open("w"), fcntl.LOCK_EX)
            with file, memory_kept(tmp_path, linger=2):
                kill(os.getpid(), signal.SIGKILL)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    time.sleep(0.1)  # a child that died with it is gone by then
    assert not is_free(device)
    deadline = time.monotonic() + 20
    while not is_free(device):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_nothing_lingers_after_an_orderly_end(tmp_path):
    with (device := tmp_path / "renderD128").open("w") as file, memory_kept(tmp_path):
        fcntl.flock(file, fcntl.LOCK_EX)
    assert is_free(device)
