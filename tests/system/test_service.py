"""The monitor under a real systemd: from a card, through a hang, a bad release and a power cut."""

import pytest

import pdedge
from pdedge_device.errors import BoardError
from pdedge_device.system.systemd import BOOT_UNITS
from tests.host.flashing.test_install import tamper

pytestmark = pytest.mark.system

UNIT = "pdedge-monitor"
AWAIT_START = f"until systemctl -q is-active {UNIT}; do sleep 2; done"


def test_the_service_outlives_a_hang_a_bad_release_and_a_power_cut(guest, tmp_path, monkeypatch):
    def watched():
        with pdedge.monitor(guest.ssh, duration=0.1, port=None) as watcher:
            return watcher.status["state"], [(event["id"], event["kind"]) for event in watcher.events()]

    # The emulator is too slow for the full rate. Nothing feeds the simulated board here, so its sensor is dead.
    (tmp_path / "slow.toml").write_text('based_on = "sim"\nsample_rate = 128_000\n')
    good = pdedge.flash(image="pynq.zip", card="card.img", models=["micro-cnn"], profile="slow.toml", monitor=True)
    with guest.powered():
        waiting = "until [ -e /boot/pdedge-install.txt ]; do sleep 1; done; cat /boot/pdedge-install.txt"
        assert good.release in guest.root(waiting), guest.root("journalctl --lines=40")
        assert watched() == ("dead sensor", [(1, "start"), (2, "fault")])

        hang = f"pid=$(systemctl show -P MainPID {UNIT}); kill -STOP $pid; while [ -e /proc/$pid ]; do sleep 2; done"
        assert "Watchdog timeout" in guest.root(f"{hang}; {AWAIT_START}; journalctl --unit={UNIT}")

        with monkeypatch.context() as patch, pytest.raises(BoardError, match=f"to start.*{good.release} is current"):
            main = "pdedge_device/__main__.py"  # which the trial does not run, so that it is systemd that fails
            tamper(patch, lambda files: files.update({main: b"raise SystemExit(1)"}))
            pdedge.flash(guest.ssh)
        state, events = watched()
        assert state == "dead sensor" and [kind for _, kind in events[-3:]] == ["stop", "start", "fault"]

    with guest.powered():
        journal = guest.root(f"{AWAIT_START}; journalctl --boot --output=cat --identifier=systemd").splitlines()
        starting = next(index for index, line in enumerate(journal) if line.startswith(f"Starting {UNIT}"))
        for unit in BOOT_UNITS:
            assert any(line.startswith(f"Finished {unit}") for line in journal[:starting]), journal
        state, after = watched()
        assert state == "dead sensor" and after[: len(events)] == events
        assert [kind for _, kind in after[len(events) :]] == ["start", "fault"]
