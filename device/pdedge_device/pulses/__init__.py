"""Finds pulses in a stream of samples, above an adaptive noise floor."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdedge_device.errors import InputError
from pdedge_device.pulses.mains import USUAL_FREQUENCY, MainsPhase
from pdedge_device.pulses.pattern import Pulses
from pdedge_device.pulses.ringing import LONGEST_GAP, SHORTEST_GAP, Trace

_NOISE_SAMPLES = 2048  # from which the floor is judged, to 1.6%
_EVERY_BYTE = 0x0101010101010101

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class DetectorSettings:
    # In noise deviations. At 6 MS/s white noise passes 5.2 about once a second, and a pulse of 8 misses it 1 in 400.
    threshold: float = 5.2
    dead_time: float | None = None  # seconds under the threshold that end a pulse; None waits out its ringing
    gates: Sequence[tuple[float, float]] = ()  # phases to ignore, from and to; (350, 10) wraps round
    mains_frequency: float | None = None  # None leaves it to be measured
    resolution: float = 1.0  # one step of the converter

    def __post_init__(self) -> None:
        for name, least in ("threshold", 1), ("dead_time", 0), ("mains_frequency", 0.01):
            if (value := getattr(self, name)) is not None and not least <= value <= 1000:
                raise InputError(f"expected a {name.replace('_', ' ')} from {least} to 1000, found {value:g}")


@dataclass(frozen=True)
class DetectedPulses(Pulses):
    sample: Counts  # of each peak, since the stream began


class PulseDetector:
    """Feed it blocks of any length in order. A pulse's amplitude is its signed peak above the baseline."""

    def __init__(self, sample_rate: float, settings: DetectorSettings | None = None) -> None:
        self.settings = settings or DetectorSettings()
        self.mains = MainsPhase(sample_rate, self.settings.mains_frequency or USUAL_FREQUENCY)
        self.position = 0  # samples so far
        self.baseline = self.noise = math.nan  # the level and the deviation of the floor
        dead_time = self.settings.dead_time
        gaps = (SHORTEST_GAP, LONGEST_GAP) if dead_time is None else (dead_time, dead_time)
        self._shortest, self._longest = (max(round(seconds * sample_rate), 2) for seconds in gaps)
        self._earlier: NDArray[Any] = np.empty(0, np.uint8)  # samples in which a gap may have begun
        self._quiet: NDArray[Any] = np.empty(0, np.uint8)
        self._unfinished: tuple[int, int, float] | None = None  # a pulse's last crossing, its peak and its amplitude

    def feed(self, block: NDArray[Any], syncs: Iterable[float] = ()) -> DetectedPulses:
        """The pulses that have ended by the end of `block`. `syncs` are the sample counts of new sync edges."""
        self.mains.add(syncs)
        self._judge_floor(block)
        margin = self.settings.threshold * self.noise
        found = _outside(block, self.baseline - margin, self.baseline + margin)
        crossings, amplitudes = found.astype(np.int64) + self.position, block[found].astype(np.float64) - self.baseline
        self.position += len(block)
        pulses = self._pulses(crossings, amplitudes, block)
        kept = 2 * self._longest if self._longest > self._shortest else 1
        self._earlier = np.concatenate([self._earlier, block[-kept:]])[-kept:]
        return pulses

    def skip(self, samples: int) -> DetectedPulses:
        """Passes over lost samples, or ends the stream. Returns the pulse that was under way, if any."""
        self.position += samples
        self._earlier = self._earlier[:0]
        return self._pulses(np.empty(0, np.int64), np.empty(0), self._earlier, ended=True)

    def _judge_floor(self, block: NDArray[Any]) -> None:
        """Mean and deviation of recent samples, less those that the quantiles mark as pulses."""
        stride = max(len(block) // _NOISE_SAMPLES - 1, 1) | 1  # odd, lest it lock to a clock's interference
        self._quiet = np.concatenate([self._quiet, block[::stride]])[-_NOISE_SAMPLES:]
        ranked = np.sort(self._quiet, kind="stable")  # a radix sort, for codes
        if not len(ranked):
            return
        low, median, high = (ranked.item(int(share * len(ranked))) for share in (0.16, 0.5, 0.84))
        reach = 2 * (high - low + self.settings.resolution)
        offsets = ranked.astype(np.float32)
        offsets -= np.float32(median)
        first, last = offsets.searchsorted(np.array([-reach, reach], np.float32)).tolist()
        noise = offsets[first:last]
        mean = float(np.add.reduce(noise)) / len(noise)
        self.baseline = median + mean
        self.noise = math.sqrt(max(float(noise.dot(noise)) / len(noise) - mean**2, self.settings.resolution**2 / 4))

    def _pulses(
        self, crossings: Counts, amplitudes: NDArray[np.float64], block: NDArray[Any], ended: bool = False
    ) -> DetectedPulses:
        times = crossings
        if self._unfinished:
            crossings, times, amplitudes = (
                np.concatenate([[old], new])
                for old, new in zip(self._unfinished, (crossings, times, amplitudes), strict=True)
            )
            self._unfinished = None
        if not len(crossings):
            return DetectedPulses(amplitudes, amplitudes, times)
        peaks = _peaks(np.abs(amplitudes), self._openings(crossings, block))
        if not ended and self.position - crossings[-1] <= self._longest:
            self._unfinished, peaks = (crossings[-1], times[peaks[-1]], amplitudes[peaks[-1]]), peaks[:-1]
        times, amplitudes = times[peaks], amplitudes[peaks]
        phase = self.mains.degrees(times)
        if self.settings.gates:
            free = outside_gates(phase, self.settings.gates)
            phase, amplitudes, times = phase[free], amplitudes[free], times[free]
        return DetectedPulses(phase, amplitudes, times)

    def _openings(self, crossings: Counts, block: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether each crossing begins a pulse."""
        gaps = crossings[1:] - crossings[:-1]
        opens = np.empty(len(crossings), bool)
        opens[0], opens[1:] = True, gaps > self._shortest
        (starts,) = opens.nonzero()
        (doubtful,) = (gaps[starts[1:] - 1] <= self._longest).nonzero()
        if len(doubtful):
            first, last = starts[doubtful + 1], np.append(starts, len(crossings))[doubtful + 2] - 1
            reaches_back = crossings[first[0]] - 2 * self._longest < self.position - len(block)
            samples = np.concatenate([self._earlier, block]) if reaches_back else block
            trace = Trace(samples, self.baseline, self.noise, self.settings.threshold)
            places = crossings - (self.position - len(samples))
            opens[first] = ~trace.rings(places[first - 1], places[first], places[last])
        return opens


def outside_gates(phase: NDArray[np.float64], gates: Sequence[tuple[float, float]]) -> NDArray[np.bool_]:
    free = np.ones(len(phase), bool)
    for start, end in gates:
        after, before = phase >= start % 360, phase < end % 360
        free &= ~(after & before if start % 360 <= end % 360 and end - start < 360 else after | before)
    return free


def _peaks(magnitudes: NDArray[np.float64], opens: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The index of the first largest magnitude in each run of crossings."""
    starts = opens.nonzero()[0]
    largest: NDArray[np.intp] = (magnitudes == np.maximum.reduceat(magnitudes, starts)[opens.cumsum() - 1]).nonzero()[0]
    return largest[largest.searchsorted(starts)]


def _outside(block: NDArray[Any], low: float, high: float) -> NDArray[np.intp]:
    """The indices of the samples under `low` or over `high`."""
    if block.dtype != np.uint8 or not len(block) or not block.flags.c_contiguous:
        return ((block < low) | (block > high)).nonzero()[0]
    low, high = max(math.ceil(low), 0), min(math.floor(high), 255)
    # The board's numpy has no vector loops, so each 64-bit word screens eight codes instead. Counted from the bottom
    # of a band whose width is a power of two, a code outside the band has a bit set at that power or above.
    width = 1 << (high - low + 1).bit_length() - 1
    bottom = (low + high + 1 - width) // 2
    whole = len(block) // 8 * 8
    words = block[:whole].view(np.uint64)
    flags = words - np.uint64(bottom * _EVERY_BYTE)
    flags &= np.uint64((256 - width) * _EVERY_BYTE)
    suspects = (flags != np.uint64(0)).nonzero()[0]
    codes = np.concatenate([words.take(suspects).view(np.uint8), block[whole:]])
    found = (codes - np.uint8(low) > np.uint8(high - low)).nonzero()[0]  # a code under `low` wraps round
    outside: NDArray[np.intp] = np.concatenate([suspects, [whole // 8]]).take(found >> 3) * 8 + (found & 7)
    return outside
