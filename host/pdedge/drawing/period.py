"""The mains cycles of a record that has no sync, from the times of its pulses."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

LEAST_CYCLES = 4

_SEARCHED = 10.0  # seconds: over more, the mains drifts too far to have one frequency
_MOST_PULSES = 20_000  # that are weighed
_BINS_A_SECOND = 8000
_CLEAR = 12  # the power at which one such measurement is believed
_LEAKAGE = 0.05  # of the strongest line's power, under which a slower one may be only its side lobe
_FOLLOWED = 40  # cycles to each measurement of the drift


@dataclass(frozen=True)
class _Band:
    low: float
    high: float
    usual: tuple[float, ...]
    clusters: int  # to a cycle, at most
    surprise: float  # chance gives this mains to 1 record in e to this power


# In Hz, the slowest first.
_BANDS = _Band(16, 17.5, (16.7,), 2, 8), _Band(20, 31, (25,), 1, 9), _Band(45, 65, (50, 60), 3, 6)


@dataclass(frozen=True)
class _Line:
    frequency: float  # of the mains
    harmonic: int  # at which the pulses show it best
    power: float


def cycle_starts(times: Values, seconds: float) -> Values | None:
    """When each cycle begins, from 0 until past `seconds`, or None if the pulses keep to no mains frequency."""
    if not len(times):
        return None
    busiest, span = _busiest(times), min(seconds, _SEARCHED)
    lines = [line for band in _BANDS if (line := _line_in(busiest, span, band))]
    # Pulses at 16.7 Hz repeat at 50.1 Hz too, so the slowest line is the mains.
    line = next((line for line in lines if line.power > _LEAKAGE * max(each.power for each in lines)), None)
    return None if line is None else _followed(times, seconds, line)


def suits_60_hz(times: Values) -> bool:
    """Whether the pulses fold more tightly on it than on 50 Hz. This is a doubt, too weak to be a measurement."""
    if not len(times):
        return False
    busiest = _busiest(times)
    at_50, at_60 = (sum(_power(busiest, k * hertz) for k in range(1, 5)) for hertz in (50, 60))
    return at_60 > max(1.25 * at_50, _CLEAR)


def _busiest(times: Values) -> Values:
    """The stretch with most pulses, from its own start, and thinned by chance so that no period is added."""
    ends = times.searchsorted(times + _SEARCHED)
    first = int((ends - np.arange(len(times))).argmax())
    stretch: Values = times[first : ends[first]] - (times[first] if times[-1] > _SEARCHED else 0)
    return stretch[np.random.default_rng(0).random(len(stretch)) < _MOST_PULSES / len(stretch)]


def _line_in(times: Values, span: float, band: _Band) -> _Line | None:
    if span * band.high < LEAST_CYCLES:
        return None
    harmonics = range(1, band.clusters + 1)
    frequency = _strongest(times, span, band.low, band.high, harmonics)
    oddness = min(abs(frequency - usual) for usual in band.usual)
    likelier = 2 * oddness * span * band.clusters  # frequencies, each of which could have been a fluke
    needed = band.surprise + math.log(band.clusters * (1 + likelier) ** 2)  # squared, so the chances have a sum
    lines = [_Line(frequency, harmonic, _power(times, harmonic * frequency)) for harmonic in harmonics]
    sure = [line for line in lines if line.power > needed - 2 and _agreement(times, span, line) > needed]
    return max(sure, key=lambda line: line.power, default=None) if band.low <= frequency <= band.high else None


def _strongest(times: Values, span: float, low: float, high: float, harmonics: range) -> float:
    """The frequency whose harmonics hold most power: roughly from a spectrum, then from the times themselves."""
    size = 1 << int(16 * span * _BINS_A_SECOND).bit_length()
    spectrum = np.abs(np.fft.rfft(np.bincount((times * _BINS_A_SECOND).astype(np.intp)), size)) ** 2
    step = _BINS_A_SECOND / size
    bins = np.arange(int(low / step), int(high / step) + 2)
    best = float(step * bins[np.sum([spectrum[harmonic * bins] for harmonic in harmonics], axis=0).argmax()])
    near = [sum(_power(times, k * (best + side * step)) for k in harmonics) for side in (-1, 0, 1)]
    bend = 2 * near[1] - near[0] - near[2]
    rise = near[2] - near[0]
    return best + step * rise / (2 * bend) if 2 * bend > abs(rise) else best  # the top of their parabola


def _power(times: Values, frequency: float) -> float:
    """Rayleigh's statistic: 1 on average for pulses at random, and their number for pulses at one phase."""
    return float(abs(np.exp(2j * np.pi * frequency * times).sum()) ** 2 / len(times))


def _agreement(times: Values, span: float, line: _Line) -> float:
    """-ln of the chance that whole cycles agree this well on a phase. One burst has power, but no such agreement."""
    sums, counts = _phasors(times, line, 1)
    whole = int(span * line.frequency + 0.1)
    angles = np.angle(sums[:whole][counts[:whole] > 0])
    if len(angles) < LEAST_CYCLES:
        return 0.0
    share = min(float(abs(np.exp(1j * angles).mean())) ** 2, 1 - 1e-9)
    return (len(angles) * share - (len(angles) - 2) * math.log(1 - share)) / 2  # phase and frequency were fitted


def _phasors(times: Values, line: _Line, cycles: int) -> tuple[NDArray[np.complex128], NDArray[np.intp]]:
    """For each run of so many cycles, the sum of its pulses as unit vectors, and their number."""
    turns = times * line.frequency
    runs, angles = (turns // cycles).astype(np.intp), 2 * np.pi * line.harmonic * turns
    sums: NDArray[np.complex128] = np.bincount(runs, np.cos(angles)) + np.bincount(runs, np.sin(angles)) * 1j
    return sums, np.bincount(runs)


def _followed(times: Values, seconds: float, line: _Line) -> Values:
    """Cycles that lengthen and shorten with the mains, wherever there are pulses enough to show that they do."""
    sums, counts = _phasors(times, line, _FOLLOWED)
    (clear,) = (np.abs(sums) ** 2 > _CLEAR * counts).nonzero()
    cycles = np.arange(int(seconds * line.frequency * 1.01) + 3, dtype=np.float64)
    if len(clear) >= 3:
        lags = np.unwrap(np.angle(sums[clear])) / (2 * np.pi * line.harmonic)
        late = np.interp(cycles, (clear + 0.5) * _FOLLOWED, lags)
        cycles += late - late[0]
    starts: Values = cycles / line.frequency
    return starts[: starts.searchsorted(seconds) + 1]
