from contextlib import contextmanager

import numpy as np
import pynq
import pytest

from pdedge_device.converter import play_and_capture
from pdedge_device.drivers.pmod import check_wiring
from pdedge_device.errors import BoardError, InputError
from tests.device.converter.contract import ConverterContract
from tests.pynq.fake_pmods import PMOD, PORTS, pmod_board
from tests.pynq.fake_zynq import metadata


@pytest.fixture
def zynq(monkeypatch):
    return pmod_board(monkeypatch)


@pytest.fixture
def converter(plug_in, zynq):
    return plug_in(zynq, PMOD)()


class TestContract(ConverterContract):
    length = 128
    tolerance = 1

    @contextmanager
    def stall(self, converter):
        pynq.Device.active_device.blocks[PORTS["iop_pmoda"]].hung = True  # until it is programmed again
        yield


def test_the_dac_spans_the_profiles_volts_at_its_rate_and_never_exceeds_the_adcs_reference(converter, zynq):
    codes = np.linspace(0, 4095, 64).astype(np.uint16)
    began = converter.clock.now()
    play_and_capture(converter, codes)
    assert zynq.wire == pytest.approx(codes / 4095 * 2.0, abs=0.31e-3)
    assert converter.clock.now() - began == pytest.approx(0.063, abs=1e-3)


def test_its_commands_are_those_of_pynqs_own_classes(converter, zynq):
    [heard] = play_and_capture(converter, np.array([3000], np.uint16)).samples
    ours = zynq.wire[-1]
    pynq.lib.Pmod_DAC(converter.overlay.design.iop_pmodb.mb_info).write(3000 / 4095 * 2.0)
    [raw] = pynq.lib.Pmod_ADC(converter.overlay.design.iop_pmoda.mb_info).read_raw()
    assert zynq.wire[-1] == pytest.approx(ours, abs=1e-3)
    assert raw / 2000 == pytest.approx(heard / 4095 * 2.0, abs=1.5e-3)


def test_it_takes_pmod_a_from_the_raspberry_pi_header_and_says_that_it_is_slow(converter, zynq):
    zynq.gpio["pmoda_rp_pin_sel"].write.assert_called_once_with(0)
    assert "slow" in converter.description


def test_two_levels_tell_whether_the_pmods_are_there(converter, zynq):
    assert check_wiring(converter) == "the DA4 played 0.50 V and 1.50 V, and the AD2 read 0.50 V and 1.50 V"
    zynq.blocks[PORTS["iop_pmoda"]].wire = [0.0]  # the firmware answers all the same
    with pytest.raises(BoardError, match=r"found 0\.00 V and 0\.00 V; put the DA4 on Pmod B"):
        check_wiring(converter)


def test_too_many_volts_and_another_overlay_are_refused(plug_in, zynq):
    open_converter = plug_in(zynq, PMOD)
    with pytest.raises(InputError, match=r"2\.048, found 0 to 2\.5"):
        open_converter(volts=(0, 2.5))
    zynq.metadata = metadata
    with pytest.raises(BoardError, match=r"base\.bit"):
        open_converter()
