"""Simulated HFCT records of one mains cycle, in the seven classes of the DecPD paper.

The numbers here and in `waveforms_defects` are frozen: a change makes every published accuracy incomparable.
"""

import io

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.io import wavfile

from pdedge.simulating.prpd_defects import log_uniform
from pdedge.simulating.waveforms_defects import DEFECTS, Defect, discharges

PAPER_COUNTS = {"IID": 458, "ETF": 444, "EMI": 440, "CSMP": 449, "OSCL": 431, "SCD": 446, "non-PD": 3000}
SAMPLE_RATE = 6_000_000
LENGTH = 120_000
PULSE_LENGTH = 256
LEAD = 8  # samples, to hold what the anti-alias filter spreads ahead of a pulse
FREQUENCIES = fft.rfftfreq(PULSE_LENGTH, 1e6 / SAMPLE_RATE)  # in MHz, to go with times in microseconds
FULL_SCALE = np.iinfo(np.int16).max

Real = NDArray[np.float64]
Spectrum = NDArray[np.complex128]


def simulate_waveform(label: str, rng: np.random.Generator, mains: float = 50) -> NDArray[np.int16]:
    """One cycle of `mains` Hz. Gain, sensor, noise and interference are drawn alike for every class."""
    sensor = hfct(rng)
    record = rng.standard_normal(round(SAMPLE_RATE / mains), np.float32)
    if rng.random() < 0.85:
        _add_pulses(record, *interference(rng), ringing(rng) * sensor)
    if label in DEFECTS:
        defect = DEFECTS[label]
        times, charges = discharges(defect, rng)
        heights = charges / np.sqrt(np.mean(charges**2)) * log_uniform(rng, 9, 40)
        current = discharge_current(defect, rng)
        trigger_error = rng.normal(0, 5 / 360)
        _add_pulses(record, times + trigger_error, heights, current * cable(rng) * sensor)
    record *= log_uniform(rng, 30, 150)
    return record.round().clip(-FULL_SCALE, FULL_SCALE).astype(np.int16)


def encode_wav(samples: NDArray[np.int16]) -> bytes:
    """A record as a file that holds its sample rate."""
    file = io.BytesIO()
    wavfile.write(file, SAMPLE_RATE, samples)
    return file.getvalue()


def hfct(rng: np.random.Generator) -> Spectrum:
    return _resonance(rng.uniform(0.6, 1.1), quality=rng.uniform(0.7, 1.6))


def ringing(rng: np.random.Generator) -> Spectrum:
    return _resonance(rng.uniform(0.2, 0.7), rng.uniform(2, 8))


def discharge_current(defect: Defect, rng: np.random.Generator) -> Spectrum:
    """The electrons' share comes at once, and the ions' as a tail."""
    current: Spectrum = 0.6 + 0.4 / (1 + 2j * np.pi * FREQUENCIES * defect.ion_tail * rng.lognormal(0, 0.4))
    return current


def interference(rng: np.random.Generator) -> tuple[Real, Real]:
    """A converter's switching: evenly spaced clusters of equal pulses, which drift along the phase axis."""
    clusters, size = rng.choice([2, 4, 6, 12]), rng.integers(1, 6)
    starts = rng.random() + np.arange(clusters) / clusters
    times = starts[:, None] + np.arange(size) * rng.uniform(1, 6) / 360
    signs = np.repeat((-1.0) ** np.arange(clusters), size)
    return times.ravel(), signs * log_uniform(rng, 6, 60) * rng.normal(1, 0.03, times.size)


def cable(rng: np.random.Generator) -> Spectrum:
    """The direct wave and its echo from the far end, each dulled by the XLPE cable that it has crossed."""
    per_metre = 4e-4 * FREQUENCIES + 2j * np.pi * FREQUENCIES / 170  # nepers, and radians at 170 m/µs
    near, far = rng.uniform(0, 500, 2)
    response: Spectrum = np.exp(-per_metre.real * near) * (1 + rng.uniform(-0.4, 0.4) * np.exp(-2 * per_metre * far))
    return response


def _resonance(centre: float, quality: float) -> Spectrum:
    """A second-order band-pass, which is the lumped model of an HFCT and of a ringing switch alike."""
    s = 1j * FREQUENCIES / centre
    response: Spectrum = s / quality / (s * s + s / quality + 1)
    return response


def pulse_shapes(response: Spectrum, fractions: Real) -> Real:
    """A row of samples for a pulse that comes each fraction of a sample after sample LEAD."""
    response = response / (1 + (FREQUENCIES / 2) ** 8)  # the digitiser's anti-alias filter
    shapes: Real = fft.irfft(response * np.exp(-2j * np.pi * np.outer(LEAD + fractions, fft.rfftfreq(PULSE_LENGTH))))
    return shapes


def _add_pulses(record: NDArray[np.float32], times: Real, heights: Real, response: Spectrum) -> None:
    """Adds pulses at times in cycles, which fall between samples and wrap around, with peaks in σ of the noise."""
    starts, fractions = np.divmod(times * len(record), 1)
    shapes = pulse_shapes(response, fractions)
    positions = starts.astype(int)[:, None] + np.arange(PULSE_LENGTH) - LEAD
    np.add.at(record, positions % len(record), (shapes * heights[:, None] / np.abs(shapes).max()).astype(np.float32))
