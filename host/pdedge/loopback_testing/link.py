"""Delay, lost samples and the ADC's sampling phase, from a random pattern played over and over.

A miswired bit can cancel the plain correlation of input and output. So nothing here assumes a linear chain: periods
of the output are compared with each other, and with the input only through the mean output at each input level.
"""

from dataclasses import dataclass, replace

import numpy as np

from pdedge.loopback_testing.instrument import Instrument, Samples

PATTERN_LEVELS = 8
CHANCE = 6 * PATTERN_LEVELS  # over a period: more variance than the levels of an unrelated signal ever explain
MOST_PHASES = 32


@dataclass(frozen=True)
class Link:
    delay: int | None  # None if the pattern is not to be found in the output
    samples: int
    slips: Samples  # samples lost so far, at each period of the pattern
    lost_frames: int
    changed_samples: int  # that differ from what was sent: only a digital route has none

    @property
    def lost_samples(self) -> int:
        return int(np.abs(np.diff(self.slips)).sum())


@dataclass(frozen=True)
class PhaseSweep:
    phases: Samples
    errors: Samples  # LSB rms that the pattern leaves unexplained
    best: int


def measure_link(instrument: Instrument) -> Link:
    plan = instrument.plan
    steps, pattern = _pattern(instrument)
    samples = instrument.capture(np.resize(pattern, plan.frame), plan.link_frames)
    periods = samples.reshape(-1, plan.pattern)[1:]  # the first one holds the delay
    spectra = np.fft.rfft(periods - periods.mean(axis=1, keepdims=True))
    steadiest = int((spectra[:-1] * spectra[1:].conj()).real.sum(axis=1).argmax())
    lags = np.fft.irfft(spectra[steadiest] * spectra.conj()).argmax(axis=1)
    slips = np.unwrap(lags, period=plan.pattern) - lags[0]
    explained = _explained_variance(periods[steadiest], steps)
    found = explained.max() > CHANCE / plan.pattern * periods[steadiest].var()
    # The delay is negative where the gateware takes out more latency than the ADC has.
    delay = int(explained.argmax() + slips[steadiest] + plan.lead) % plan.pattern - plan.lead
    slipped_frames = (np.flatnonzero(np.diff(slips)) + 2) * plan.pattern // plan.frame
    changed = np.count_nonzero(periods != np.roll(pattern, delay))
    return Link(delay if found else None, len(samples), slips, len(set(slipped_frames)), int(changed))


def sweep_phase(instrument: Instrument, settings: int) -> PhaseSweep:
    """Near the DAC's edge the ADC catches levels in between. The best phase is the farthest from all such."""
    steps, pattern = _pattern(instrument)
    phases = np.linspace(0, settings, min(settings, MOST_PHASES), endpoint=False).astype(int)
    periods = [replace(instrument, phase=int(phase)).capture(np.tile(pattern, 2))[len(pattern) :] for phase in phases]
    errors = np.sqrt([max(period.var() - _explained_variance(period, steps).max(), 0) for period in periods])
    poor = phases[errors >= errors.min() + 0.1 * np.ptp(errors)]
    distances = np.abs((phases[:, None] - poor + settings / 2) % settings - settings / 2)
    return PhaseSweep(phases, errors, int(phases[distances.min(axis=1).argmax()]))


def _pattern(instrument: Instrument) -> tuple[Samples, Samples]:
    """Which level each sample takes, and its code."""
    steps = np.random.default_rng(0).permutation(instrument.plan.pattern) % PATTERN_LEVELS
    return steps, np.rint(np.linspace(0.1, 0.9, PATTERN_LEVELS)[steps] * instrument.profile.top_code)


def _explained_variance(period: Samples, steps: Samples) -> Samples:
    """At each lag, the variance of the mean outputs of the pattern's levels."""
    at_level = steps == np.arange(PATTERN_LEVELS)[:, None]
    sums = np.fft.irfft(np.fft.rfft(period - period.mean()) * np.fft.rfft(at_level).conj())
    return np.asarray(np.mean((sums * PATTERN_LEVELS / len(period)) ** 2, axis=0))
