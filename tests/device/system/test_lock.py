import subprocess
import sys

import pytest

from pdedge_device.errors import BoardError
from pdedge_device.system import lock

HOLD = """
from pdedge_device.system.lock import exclusive
with exclusive("FPGA", "a notebook"):
    print(flush=True)
    input()
"""


def test_a_second_process_is_told_the_holder_and_a_killed_one_holds_nothing():
    with subprocess.Popen([sys.executable, "-c", HOLD], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with (
            pytest.raises(BoardError, match=rf"in use by a notebook \(process {holder.pid}\)"),
            lock.exclusive("FPGA", "us"),
        ):
            pass
        holder.kill()
    with (
        lock.exclusive("FPGA", "us"),
        pytest.raises(BoardError, match="in use by us"),
        lock.exclusive("FPGA", "others"),
    ):
        pass


def test_a_holder_that_systemd_started_is_named_by_its_unit(monkeypatch):
    monkeypatch.setattr(lock, "read_system_file", lambda path: "0::/system.slice/pdedge-monitor.service\n")
    with (
        lock.exclusive("FPGA", "us"),
        pytest.raises(BoardError, match=r"in pdedge-monitor\.service;"),
        lock.exclusive("FPGA", "others"),
    ):
        pass
