"""The real driver, under the real pynq, on the Amaranth design. The simulator manages about 50 µs a second, so the
FIFOs are small and the driver's waits are shortened in proportion."""

import numpy as np
import pytest

from pdedge_device.converter import ConverterStatus, play_and_capture
from pdedge_device.drivers import axi_dma, core, library, overlay
from tests.gateware.bench import Bench
from tests.pynq.boards import AN108, gateware_board
from tests.pynq.fabrics import SimulatedCore

LENGTH, RATE = 64, 6e6
SIGNALS = list(np.random.default_rng(0).integers(0, 256, (3, LENGTH), np.uint8))


@pytest.fixture
def bench():
    return Bench(fifo_words=32)


@pytest.fixture
def open_converter(plug_in, bench, monkeypatch):
    for module, name in [(library, "POLL"), (axi_dma, "POLL"), (overlay, "SETTLING"), (core, "CLOCK_TRIAL")]:
        monkeypatch.setattr(module, name, 1e-6)
    for module in (library, axi_dma):
        monkeypatch.setattr(module, "PATIENCE", 50e-6)
    zynq = gateware_board(lambda zynq: SimulatedCore(bench, zynq.clock))
    zynq.access_time = 20e-9
    return plug_in(zynq, AN108)


def test_signals_cross_the_pins_with_sync_edges_and_a_late_reader_loses_counted_slots(open_converter, bench):
    converter = open_converter()
    bench.analog = lambda code: 255 - code  # as the AN108 does
    bench.mains = lambda: bench.ticks // (20 * 25) % 2
    with converter.running(LENGTH, SIGNALS, 9):
        blocks = []
        while block := converter.read():
            assert np.array_equal(block.samples, 255 - SIGNALS[block.slot % 3])
            blocks.append(block)
            if block.slot == 1:
                converter.clock.sleep_until(block.time + 4.5 * LENGTH / RATE)

    assert [block.slot for block in blocks] == [0, 1, 2, 3, 7, 8]
    assert converter.status().lost_samples == 3 * LENGTH
    assert blocks[-1].time - blocks[0].time == pytest.approx(8 * LENGTH / RATE, abs=2 / RATE)
    assert np.diff(blocks[-1].sync).tolist() == [50] * 5
    assert 0 < 9 * LENGTH - blocks[-1].sync[-1] <= 50


def test_the_digital_loopback_after_a_run_that_was_cut_short(open_converter, bench):
    converter = open_converter(digital=True)
    bench.analog = lambda code: 0
    with converter.running(LENGTH, SIGNALS):
        converter.read()
    samples, status = play_and_capture(converter, SIGNALS[2])
    assert np.array_equal(samples, SIGNALS[2])
    assert status == ConverterStatus()
    assert "digital" in converter.description
