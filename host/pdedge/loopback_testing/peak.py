"""Peak mode's capture tick. The ADC's outputs change five times a sample, and at some ticks they are caught changing.

Across mid-scale every bit flips, so a word caught then is far from both levels: to a monitor, a pulse.
"""

from dataclasses import dataclass

import numpy as np

from pdedge.loopback_testing.instrument import Instrument, Samples
from pdedge.loopback_testing.static import Transfer
from pdedge_device.drivers.registers import DEFAULT_CAPTURE_TICK

CROSSINGS = 4096  # of mid-scale, at each tick
HOLD = 4  # samples between two crossings
SWING = 4.5  # LSB to either side
OVERSHOOT = 4  # LSB that the faster conversions may see beyond the plain ones, apart from noise
LEAST_WINDOW = 3  # clean ticks in a row: the chosen one, and one to spare on either side


@dataclass(frozen=True)
class TickSweep:
    false_peaks: Samples  # at each tick

    @property
    def best(self) -> int:
        """The farthest from all bad ticks, on their circle. Of equals, one with a clean neighbour, and then the nearest
        to the driver's default."""
        ticks = np.arange(len(self.false_peaks))
        bad = ticks[self.false_peaks > 0]

        def distance(tick: int, others: Samples) -> int:
            return int(np.minimum((tick - others) % len(ticks), (others - tick) % len(ticks)).min(initial=len(ticks)))

        def demerit(tick: int) -> tuple[int, int, bool, int]:
            alone = bool(self.false_peaks.take([tick - 1, tick + 1], mode="wrap").all())
            return self.false_peaks[tick], -distance(tick, bad), alone, distance(tick, np.array([DEFAULT_CAPTURE_TICK]))

        return min(range(len(ticks)), key=demerit)

    @property
    def window(self) -> int:
        """The most clean ticks in a row."""
        longest = run = 0
        for count in np.tile(self.false_peaks, 2):
            run = 0 if count else run + 1
            longest = max(longest, run)
        return min(longest, len(self.false_peaks))


def sweep_capture_tick(instrument: Instrument, transfer: Transfer, ticks: int) -> TickSweep:
    signal = _crossings(transfer)
    plain = instrument.respond(signal)
    margin = OVERSHOOT + 2 * transfer.noise

    def false_peaks(tick: int) -> int:
        peaks = instrument.in_peak_mode(tick).respond(signal)
        if np.ptp(peaks) < np.ptp(plain) / 4:  # it follows nothing, and so would show no pulse either
            return len(peaks)
        return int(np.count_nonzero((peaks < plain.min() - margin) | (peaks > plain.max() + margin)))

    return TickSweep(np.array([false_peaks(tick) for tick in range(ticks)]))


def _crossings(transfer: Transfer) -> Samples:
    """The DAC codes that put the ADC just below its mid-scale and just above, in turn."""
    levels = transfer.top_code / 2 + np.array([-SWING, SWING])
    codes = transfer.codes[np.abs(transfer.means[:, None] - levels).argmin(axis=0)]
    return np.tile(codes.repeat(HOLD), CROSSINGS // 2)
