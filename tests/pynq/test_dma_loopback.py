import shutil

import numpy as np
import pynq
import pytest

from pdedge_device.converter import StallError, play_and_capture
from pdedge_device.errors import InputError
from tests.device.converter.contract import ConverterContract
from tests.pynq.boards import LOOPBACK, loopback_board, stalled
from tests.pynq.fabrics import Fifo
from tests.pynq.fake_zynq import SLAVE_ERROR, FakeDma, FakeZynq

FRAME = np.random.default_rng(0).integers(0, 256, 250_800, np.uint8)


class TestContract(ConverterContract):
    @pytest.fixture(params=[8, 12])
    def converter(self, plug_in, request):
        return plug_in(loopback_board(Fifo), LOOPBACK)(bits=request.param)

    def stall(self, converter):
        return stalled(pynq.Device.active_device.receiver)


def test_a_frame_goes_round_the_workshops_overlay_as_its_own_hwh_describes_it(plug_in, real_data, tmp_path):
    def install(zynq):
        sending, receiving = FakeDma(zynq, receives=False), FakeDma(zynq, sends=False)
        address = {name: block.get("phys_addr") for name, block in zynq.ip_dict.items()}
        zynq.blocks = {address["axi_dma_from_ps_to_pl"]: sending, address["axi_dma_from_pl_to_ps"]: receiving}
        zynq.fabric, zynq.sender, zynq.receiver = Fifo(), sending.channels[0], receiving.channels[0x30]

    shutil.copyfile(real_data / "pynq-overlay/dma_tutorial.hwh", tmp_path / "design.hwh")
    zynq = FakeZynq(None, install)
    converter = plug_in(zynq, LOOPBACK)()
    assert np.array_equal(play_and_capture(converter, FRAME).samples, FRAME)
    assert zynq.events == ["download", "arm", "send"]
    assert "digital" in converter.description


@pytest.mark.parametrize(("last", "message"), [(True, "found 4,096 bytes.*TLAST"), (False, "receiver: halted.*TLAST")])
def test_a_misplaced_tlast_is_named(plug_in, last, message):
    class Misplaced(Fifo):
        def emit(self, room):
            data, _ = super().emit(room)
            return data, last and bool(data)

    converter = plug_in(loopback_board(Misplaced), LOOPBACK)()
    with converter.running(8192), pytest.raises(StallError, match=message):
        converter.read()


def test_it_has_no_peak_mode(plug_in):
    with pytest.raises(InputError, match="peak mode"), plug_in(loopback_board(Fifo), LOOPBACK)().running(64, peak=True):
        pass


def test_a_signal_is_flushed_once_however_often_it_is_sent(plug_in):
    converter = plug_in(zynq := loopback_board(Fifo), LOOPBACK)()
    with converter.running(8192, [FRAME[:8192]], 3):
        zynq.synced.clear()
        assert len(list(iter(converter.read, None))) == 3
    assert {direction for direction, _ in zynq.synced} == {"invalidate"}


def test_nothing_is_sent_to_a_receiver_that_has_halted_and_the_next_run_recovers(plug_in):
    converter = plug_in(zynq := loopback_board(Fifo), LOOPBACK)()
    with converter.running(8192), pytest.raises(StallError, match="receiver: slave error"):
        zynq.receiver.fail(SLAVE_ERROR)
        converter.read()
    assert "send" not in zynq.events and converter.status().stalled
    assert np.array_equal(play_and_capture(converter, FRAME).samples, FRAME)


def test_a_dma_that_will_not_reset_is_cured_by_loading_the_overlay_again(plug_in):
    converter = plug_in(zynq := loopback_board(Fifo), LOOPBACK)()
    with converter.running(8192):
        zynq.receiver.wedged = True
    assert np.array_equal(play_and_capture(converter, FRAME).samples, FRAME)
    assert zynq.events.count("download") == 2
