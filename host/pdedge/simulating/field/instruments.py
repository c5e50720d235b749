"""The lists that instruments make of a source's pulses: detectors with a trigger, free-running ones, and monitors."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pdedge.simulating.prpd_defects import log_uniform
from pdedge_device.pulses.pattern import Pulses

USUAL_PULSES, MOST_PULSES = 40_000, 400_000  # a frame of more looks the same

Real = NDArray[np.float64]


def measured(source: Pulses, rng: Generator, *, true_phase: float) -> Pulses:
    """The list of a source whose large pulses are about 1. Without any, it is a list of noise.

    `true_phase` is the chance that the instrument's phase zero is near the voltage's.
    """
    source = _coupled(source, rng)
    clear = len(source) and rng.random() < 0.45
    level = log_uniform(rng, 0.004, 0.1) if clear else log_uniform(rng, 0.05, 0.7)  # the top of the noise
    level = min(level, _weaker_half(source) * rng.uniform(0.7, 1.1))
    detector = (_triggered, _free_running, _peak_holding)[rng.choice(3, p=(0.42, 0.36, 0.22))]
    pulses = detector(source, level, rng)
    reach = 1.0 if len(source) else level * log_uniform(rng, 1, 8)
    if rng.random() < 0.3:
        strays = round(min(len(source) or len(pulses), 3000) * log_uniform(rng, 0.002, 0.08))
        pulses = Pulses.joined([pulses, Pulses(rng.uniform(0, 360, strays), reach * rng.exponential(0.5, strays))])
    if rng.random() < (0.04 if len(source) else 0.2):
        pulses = Pulses.joined([pulses, _switching(round(len(source) * 0.2) or len(pulses), reach, rng)])
    pulses = Pulses(_synced(pulses.phase, rng, true_phase), _digitized(pulses.amplitude, level, rng))
    return _smoothed(pulses, rng) if rng.random() < 0.1 else pulses


def gated(source: Pulses, rng: Generator, *, true_phase: float) -> Pulses:
    """The list of a quiet laboratory, whose threshold shuts out all of the noise."""
    passed = np.abs(source.amplitude) > min(log_uniform(rng, 0.01, 0.4), _weaker_half(source))
    offset = rng.normal(0, 6) if rng.random() < true_phase else rng.uniform(0, 360)
    return Pulses(source.phase[passed] + offset, source.amplitude[passed])


def _weaker_half(source: Pulses) -> float:
    """A level that some pulses of each half cycle pass: whoever labels a pattern has seen both."""
    halves = (np.abs(source.amplitude[side]) for side in (source.amplitude > 0, source.amplitude < 0))
    return min((float(np.quantile(half, 0.75)) for half in halves if len(half)), default=np.inf)


def _coupled(source: Pulses, rng: Generator) -> Pulses:
    """The path to the sensor scatters sizes and phases, and adds echoes and the other conductors' share."""
    scatter = rng.lognormal(0, log_uniform(rng, 0.005, 0.12), len(source))
    jitter = rng.normal(0, log_uniform(rng, 0.5, 14), len(source))
    parts = [source := Pulses(source.phase + jitter, source.amplitude * scatter)]
    if rng.random() < 0.15:
        size = log_uniform(rng, 0.05, 0.3) * rng.lognormal(0, rng.uniform(0.05, 0.6), len(source))
        parts.append(_some(Pulses(source.phase, source.amplitude * size), rng.uniform(0.1, 1), rng))
    if rng.random() < 0.04:
        parts.append(Pulses(source.phase + rng.choice((120, -120)), source.amplitude * rng.uniform(0.1, 0.35)))
    return Pulses.joined(parts)


def _triggered(source: Pulses, level: float, rng: Generator) -> Pulses:
    """Only what passes a threshold: perhaps none of the noise, or the tip of it."""
    count = round(log_uniform(rng, 4, 20_000))
    if len(source):
        count = round(len(source) * log_uniform(rng, 0.005, 1.5)) * (rng.random() < 0.45)
    phase = _noise_phases(count, rng)
    tips = level * (1 + rng.weibull(rng.uniform(0.8, 2), count) * log_uniform(rng, 0.03, 0.5))
    amplitude = source.amplitude + rng.normal(0, level / rng.uniform(4, 10), len(source))
    passed = np.abs(amplitude) > level
    return Pulses.joined([Pulses(source.phase[passed], amplitude[passed]), Pulses(phase, tips)])


def _free_running(source: Pulses, level: float, rng: Generator) -> Pulses:
    """Every peak of the envelope, so that the noise may hold nearly all of the counts."""
    count = round(min((len(source) or log_uniform(rng, 100, 2000)) * log_uniform(rng, 0.5, 200), USUAL_PULSES))
    if rng.random() < 0.07:
        count = round(log_uniform(rng, USUAL_PULSES, MOST_PULSES))
    pulses = Pulses.joined([source, Pulses(_noise_phases(count, rng), np.zeros(count))])
    return Pulses(pulses.phase, _on_floor(pulses, level, rng))


def _peak_holding(source: Pulses, level: float, rng: Generator) -> Pulses:
    """The largest value in each window of each cycle, so that a busy source lifts the band of noise."""
    windows = int(rng.choice((36, 60, 64, 72, 100, 128, 256)))
    cycles = int(np.clip((len(source) or 1000) / windows * log_uniform(rng, 0.1, 40), 10, USUAL_PULSES / windows))
    peaks = np.zeros(windows * cycles)
    slots = (source.phase % 360 / 360 * windows).astype(np.intp) % windows
    np.maximum.at(peaks, slots + windows * rng.integers(cycles, size=len(source)), np.abs(source.amplitude))
    phase = (np.arange(len(peaks)) % windows + rng.random(len(peaks)) * rng.integers(2)) * (360 / windows)
    return Pulses(phase, _on_floor(Pulses(phase, peaks), level, rng))


def _on_floor(pulses: Pulses, level: float, rng: Generator) -> Real:
    """Magnitudes, on noise that reaches about `level`. It may hum with the mains, and have a second band."""
    count, width = len(pulses), rng.choice((1, log_uniform(rng, 0.1, 1)))
    shape = log_uniform(rng, 1, 5)
    noise: Real = rng.weibull(shape, count) / 4.6 ** (1 / shape)  # its 99th percentile is 1
    if rng.random() < 0.15:
        noise = noise / 2 + rng.uniform(0.2, 0.6) * (rng.random(count) < log_uniform(rng, 0.01, 0.6))
    if rng.random() < 0.35:
        noise += _ripple(pulses.phase, rng) * log_uniform(rng, 0.01, 0.12)
    noise[:] = level * np.abs(1 - width + width * noise)
    power = rng.choice((1, 2, 6))  # an envelope adds the two, or adds their powers, or holds the larger
    struck = np.flatnonzero(pulses.amplitude)
    noise[struck] = (noise[struck] ** power + np.abs(pulses.amplitude[struck]) ** power) ** (1 / power)
    return noise


def _noise_phases(count: int, rng: Generator) -> Real:
    """Even, or a little busier in one part of the cycle."""
    phase = rng.uniform(0, 360, count)
    return phase + _ripple(phase, rng) * rng.uniform(0, 9) if rng.random() < 0.3 else phase


def _ripple(phase: Real, rng: Generator) -> Real:
    harmonic = rng.choice((1, 1, 2, 2, 3, 6))
    wave: Real = np.sin(np.radians(harmonic * phase + rng.uniform(0, 360), dtype=np.float32)) / np.sqrt(harmonic)
    return wave


def _switching(count: int, reach: float, rng: Generator) -> Pulses:
    """A converter's commutations: evenly spaced, and either fixed in phase or drifting."""
    count, lines = min(count, 3000), rng.choice((3, 4, 6, 6, 6, 8, 12))
    line, sizes = rng.integers(lines, size=count), rng.lognormal(0, rng.choice((0.02, 0.4)), lines)
    smear = rng.normal(0, rng.uniform(0.3, 4), count) + rng.random(count) * rng.choice((0, 0, log_uniform(rng, 5, 360)))
    size = reach * rng.uniform(0.3, 1) * sizes[line] * rng.lognormal(0, log_uniform(rng, 0.02, 0.4), count)
    return Pulses(rng.uniform(0, 360) + line * 360 / lines + smear, size)


def _synced(phase: Real, rng: Generator, true_phase: float) -> Real:
    offset = rng.normal(0, 9) if rng.random() < true_phase else rng.uniform(0, 360)
    drift = rng.choice((0, log_uniform(rng, 5, 45)), p=(0.7, 0.3))  # of a record folded at a slightly wrong frequency
    return phase + offset + drift * (rng.random(len(phase)) - 0.5) if drift else phase + offset


def _digitized(amplitude: Real, level: float, rng: Generator) -> Real:
    """Clipped, in decibels over an arbitrary level, with an offset, or in steps."""
    size = np.abs(amplitude)
    if not len(size):
        return amplitude
    if rng.random() < 0.18:
        limit = max(float(np.quantile(size[size >= min(level, size.max())], rng.uniform(0.3, 0.98))), 2 * level)
        size = np.minimum(size, limit * (1 + rng.normal(0, rng.choice((0, 0.03)), len(size))))
    if rng.random() < 0.25:
        size = np.log1p(size / (level * log_uniform(rng, 0.01, 1)))
    if rng.random() < 0.12:
        size += size.max() * log_uniform(rng, 0.05, 1.5)
    if rng.random() < 0.3:
        step = size.max() / log_uniform(rng, 12, 130)
        size = np.round(size / step) * step
    return np.copysign(size, amplitude)


def _smoothed(pulses: Pulses, rng: Generator) -> Pulses:
    """As in a count matrix that was blurred for show."""
    across, up = rng.standard_normal((2, len(pulses)), np.float32) * rng.uniform(0.5, 1.5)
    return Pulses(pulses.phase + 7 * across, pulses.amplitude + 0.035 * np.abs(pulses.amplitude).max(initial=0) * up)


def _some(pulses: Pulses, share: float, rng: Generator) -> Pulses:
    kept = rng.random(len(pulses)) < share
    return Pulses(pulses.phase[kept], pulses.amplitude[kept])
