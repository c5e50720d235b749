"""What pynq adds to tests/device/drivers/test_axi_dma.py."""

import numpy as np
import pytest

from tests.device.drivers.ring_contract import RingContract, noise, read_all
from tests.pynq.boards import AN108, gateware_board, stalled

FRAME = 252_032  # samples


@pytest.fixture
def zynq():
    return gateware_board()


@pytest.fixture
def converter(plug_in, zynq, tmp_path):
    (tmp_path / "design.hwh").unlink()
    return plug_in(zynq, AN108)()


class TestContract(RingContract):
    def stall(self, converter):
        return stalled(converter.overlay.pynq.Device.active_device.fabric)


def test_each_ring_is_flushed_once_and_a_block_costs_only_its_own_bytes(converter, zynq):
    zynq.synced.clear()
    with converter.running(FRAME, signals := noise(3, FRAME), 20):
        assert len(read_all(converter, signals)) == 20
    assert [direction for direction, _ in zynq.synced[:2]] == ["flush"] * 2
    assert zynq.synced[2:] == [("invalidate", FRAME + 64)] * 20


def test_a_block_is_pynqs_buffer_itself_and_outlives_the_run(converter, zynq):
    with converter.running(FRAME, signals := noise(1, FRAME), 2):
        block = converter.read()
    [buffer] = zynq.allocations.values()
    assert np.shares_memory(block.samples, buffer)
    assert np.array_equal(block.samples, signals[0])
