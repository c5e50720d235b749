"""All that lies beyond the FPGA's pads: the DAC, the analog model and the ADC, with their delays."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pdedge_device.converter import Codes
from pdedge_device.converter.profile import Profile
from pdedge_device.drivers.axi_dma import adc_pipeline
from pdedge_device.drivers.registers import MID_SCALE, TICK_CLOCK, TICKS_PER_SAMPLE
from pdedge_device.simulator.analog import AnalogPath, Chain
from pdedge_gateware.simulation.model import Pads
from pdedge_gateware.simulation.presets import Delays
from pdedge_gateware.simulation.sensor import Sensor

TICK = 1e9 / TICK_CLOCK  # ns
DAC_CLOCK, ADC_CLOCK = 1 << 8, 1 << 9  # in the pads out, beside the DAC's data
MAINS_SYNC = 1 << 8  # in the pads in, beside the ADC's data
SKEWS = (-1, 0.7, -0.4, 0.1, 1, -0.7, 0.4, -0.1)  # of each data line, as a share of the greatest

Ticks = NDArray[np.intp]


class Surroundings:
    """It remembers its past, so the ticks may come in pieces of any size."""

    def __init__(self, profile: Profile, chain: Chain, delays: Delays) -> None:
        self.sensor: Sensor | None = None
        self._path = AnalogPath(replace(chain, stall_after=None), seed=profile.options.get("seed", 0))
        self._sign = MID_SCALE if profile.coding == "twos-complement" else 0
        self._settled = (1 - 1e-3 ** (np.arange(TICKS_PER_SAMPLE + 1) * TICK / delays.settling)).astype(np.float32)
        # A clock's edge shows in the pads out one tick after the one that launched it.
        lags = np.ceil((delays.output + delays.round_trip + delays.skew * np.array(SKEWS)) / TICK).astype(int) - 1
        self._lines_by_lag = {int(lag): sum(1 << int(bit) for bit in np.flatnonzero(lags == lag)) for lag in set(lags)}

        self._last_out = np.zeros(1, np.uint16)
        self._levels = np.full(2, MID_SCALE, np.float32)  # before and after the DAC's last edge
        self._dac_edge = -TICKS_PER_SAMPLE
        self._words: Pads = np.zeros(adc_pipeline(profile) + 1, np.uint16)  # on the ADC's pins, and in its pipeline
        self._mains = np.zeros(1, np.bool_)
        self._flips_to_come = np.zeros(max(lags) + 1, np.uint16)  # the first also holds the pads as they stand

    def answer(self, pads_out: Pads) -> Pads:
        rises = pads_out & ~np.concatenate([self._last_out, pads_out[:-1]])
        self._last_out = pads_out[-1:].copy()
        dac_edges, adc_edges = (np.flatnonzero((rises & clock) != 0) for clock in (DAC_CLOCK, ADC_CLOCK))
        flips = np.concatenate([self._flips_to_come, np.zeros_like(pads_out)])

        codes = pads_out[dac_edges].astype(np.uint8) ^ self._sign
        if self.sensor:
            codes, mains = self.sensor.take(len(codes))
            mains = np.concatenate([self._mains, mains])
            flips[dac_edges[mains[1:] != mains[:-1]]] ^= MAINS_SYNC
            self._mains = mains[-1:]

        words: Pads = np.concatenate([self._words, self._convert(codes, dac_edges, adc_edges) ^ self._sign])
        self._words = words[len(adc_edges) :]
        self._dac_edge -= len(pads_out)
        changes = words[: len(adc_edges)] ^ words[1 : len(adc_edges) + 1]
        for lag, lines in self._lines_by_lag.items():
            flips[adc_edges + lag] ^= changes & lines

        pads_in: Pads = np.bitwise_xor.accumulate(flips[: len(pads_out)])
        self._flips_to_come = flips[len(pads_out) :].copy()
        self._flips_to_come[0] ^= pads_in[-1]
        return pads_in

    def _convert(self, codes: Codes, dac_edges: Ticks, adc_edges: Ticks) -> Pads:
        """At each of the ADC's edges, the level is on its way from one of the model's codes to the next."""
        levels = np.concatenate([self._levels, self._path.carry(codes)])
        # The pins cannot fall behind for good: after a dropped sample the stream slips, until its last one repeats.
        levels = np.concatenate([levels, levels[-1:].repeat(len(codes) + 2 - len(levels))])
        edges = np.concatenate([[self._dac_edge], dac_edges])
        self._levels, self._dac_edge = levels[-2:], int(edges[-1])
        latest = np.searchsorted(edges, adc_edges, "right") - 1
        settled = self._settled.take(adc_edges - edges[latest], mode="clip")
        conversions: Pads = np.rint(levels[latest] + np.diff(levels)[latest] * settled).astype(np.uint16)
        return conversions
