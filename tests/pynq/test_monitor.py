from contextlib import closing

from pdedge_device.drivers.registers import Control, Register
from pdedge_device.monitor.listening import readings
from pdedge_device.monitor.settings import MonitorSettings
from tests.device.monitor.rig import Model
from tests.pynq.boards import AN108, gateware_board, stalled


def test_the_monitor_runs_the_real_driver_in_peak_mode_through_a_stall(plug_in):
    zynq = gateware_board()
    with closing(readings(plug_in(zynq, AN108)(), Model(), MonitorSettings())) as heard:
        reading = next(heard)
        assert (reading.state, reading.coverage) == ("dead sensor", 1)  # the fake ADC rests on one code
        assert zynq.fabric.settings[Register.CONTROL] & Control.PEAK
        with stalled(zynq.fabric):
            assert [next(heard).state for _ in range(2)] == ["stalled DMA"] * 2
        assert (next(heard).state, next(heard).coverage) == ("dead sensor", 1)
    assert not zynq.fabric.active
