import time

from pdedge_device.rpc import relay

BUSY = """
import pathlib, signal, time
signal.signal(signal.SIGTERM, signal.default_int_handler)
try:
    pathlib.Path("running").touch()
    time.sleep(60)
finally:
    pathlib.Path("running").unlink()
"""


def test_a_program_in_the_middle_of_a_run_may_stop_its_dma_when_the_host_leaves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(relay, "_GRACE", 1.5)
    busy, deadline = relay.Relay(BUSY), time.monotonic() + 30
    while not (tmp_path / "running").exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)
    busy.close()
    assert not (tmp_path / "running").exists()
