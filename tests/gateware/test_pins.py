"""The waveforms at the pads, to half a tick."""

import numpy as np
import pytest
from amaranth.sim import Simulator

from pdedge_device.drivers.registers import TICK_CLOCK, TICKS_PER_SAMPLE
from pdedge_gateware.design.pins import ConverterPins

HALF_TICK = 1e9 / TICK_CLOCK / 2  # ns
PERIOD = 2 * TICKS_PER_SAMPLE


def waveforms(**settings):
    """The DAC's clock and data and the ADC's clock, for each half tick. The DAC is given a new code at every tick."""
    pins, rows = ConverterPins(), []

    async def watch(context):
        context.set(pins.settings, settings)
        adc_ck = 0
        for tick in range(6 * TICKS_PER_SAMPLE):
            context.set(pins.played.code, tick)
            await context.tick("tick")
            rows.extend((context.get(pins.dac_ck), context.get(pins.dac_data), adc_ck >> half & 1) for half in (0, 1))
            adc_ck = context.get(pins.adc_ck)  # the output cell takes a tick

    simulator = Simulator(pins)
    simulator.add_clock(1 / TICK_CLOCK, domain="tick")
    simulator.add_testbench(watch)
    simulator.run()
    return np.array(rows[2 * PERIOD :]).T


def rises(clock):
    return np.flatnonzero(np.diff(clock) == 1)


@pytest.mark.parametrize("phase", [0, 1, 19, 24])
def test_the_adcs_clock_follows_the_dacs_by_the_phase(phase):
    dac_ck, _, adc_ck = waveforms(phase=phase)
    assert set(np.diff(rises(dac_ck))) == set(np.diff(rises(adc_ck))) == {PERIOD}
    assert (rises(adc_ck)[0] - rises(dac_ck)[0]) % PERIOD == 2 * phase


def test_the_dacs_data_changes_as_its_clock_falls():
    dac_ck, dac_data, _ = waveforms()
    assert np.array_equal(np.flatnonzero(np.diff(dac_data)), rises(1 - dac_ck))


def test_in_peak_mode_the_adcs_clock_is_square_at_30_mhz():
    *_, adc_ck = waveforms(peak=1, phase=19)
    assert np.diff(np.flatnonzero(np.diff(adc_ck))) * HALF_TICK == pytest.approx(1e3 / 30 / 2)


def test_the_dac_rests_in_digital_loopback():
    assert set(waveforms(loopback=1)[1]) == {128}
    assert set(waveforms(loopback=1, twos_complement=1)[1]) == {0}
