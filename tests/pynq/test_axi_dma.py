"""What pynq adds to tests/device/drivers/test_axi_dma.py."""

from types import SimpleNamespace

import numpy as np
import pynq
import pytest

from pdedge_device.drivers.fabric import MappedWindow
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


def test_words_pass_through_pynqs_own_mapping_and_come_back_signed():
    """A board maps its registers, which the fake chip cannot do."""
    mapped = np.zeros(8, np.uint32)
    board = SimpleNamespace(has_capability="MEMORY_MAPPED".__eq__, mmap=lambda address, size: mapped)
    window = MappedWindow(pynq.MMIO(0, mapped.nbytes, board))
    window.write_words(8, np.array([1, 2**32 - 2, 3], np.uint32))
    assert mapped.tolist() == [0, 0, 1, 2**32 - 2, 3, 0, 0, 0]
    assert window.read_words(12, 3) == [-2, 3, 0]
