"""What the chain does to a tone, to a sweep of tones and to a frame-long step."""

import math
from dataclasses import dataclass

import numpy as np

from pdedge.loopback_testing.instrument import COVERAGE, Instrument, Samples
from pdedge.loopback_testing.static import ROUNDING_VARIANCE, Transfer

HARMONICS = range(2, 11)
HALF_POWER = math.sqrt(0.5)
FAINTEST = 1e-12  # LSB²: keeps the logarithm of a silent output finite


@dataclass(frozen=True)
class Tone:
    """The spectrum of a whole number of cycles, which needs no window."""

    power: Samples  # LSB² in each bin, with the mean taken out
    cycles: int
    bits: int

    @classmethod
    def from_samples(cls, samples: Samples, cycles: int, bits: int) -> "Tone":
        power = np.abs(np.fft.rfft(samples - samples.mean(), norm="forward")) ** 2
        power[1:-1] *= 2
        return cls(np.maximum(power, FAINTEST), cycles, bits)

    @property
    def length(self) -> int:
        return 2 * (len(self.power) - 1)

    @property
    def harmonic_bins(self) -> list[int]:
        """Folded back where they pass the Nyquist rate."""
        return [min(order * self.cycles % self.length, -order * self.cycles % self.length) for order in HARMONICS]

    @property
    def dbfs(self) -> Samples:
        return np.asarray(10 * np.log10(self.power / (4**self.bits / 8)))

    @property
    def snr(self) -> float:
        return self._below_tone(np.delete(self.power, [self.cycles, *self.harmonic_bins]).sum())

    @property
    def sinad(self) -> float:
        return self._below_tone(self._rest.sum())

    @property
    def thd(self) -> float:
        return -self._below_tone(self.power[self.harmonic_bins].sum())

    @property
    def sfdr(self) -> float:
        return self._below_tone(self._rest.max())

    @property
    def enob(self) -> float:
        """Referred to full scale: the width of a perfect converter whose rounding equals this noise and distortion."""
        return self.bits - math.log2(self._rest.sum() / ROUNDING_VARIANCE) / 2

    @property
    def uncertainty(self) -> float:
        """In dB, of a noise power from this many samples."""
        return 10 * math.log10(1 + COVERAGE * math.sqrt(2 / self.length))

    def spur_uncertainty(self, below_tone: float) -> float:
        """In dB, of a line so far below the tone: the noise in its own bin adds to it or takes from it."""
        return 20 * math.log10(1 + COVERAGE * 10 ** ((below_tone - self.snr) / 20) / math.sqrt(self.length))

    @property
    def _rest(self) -> Samples:
        return np.delete(self.power, self.cycles)

    def _below_tone(self, power: float) -> float:
        return 10 * math.log10(self.power[self.cycles] / power)


@dataclass(frozen=True)
class Response:
    frequencies: Samples  # as shares of the sample rate
    gains: Samples  # against the lowest frequency
    gain_uncertainty: float

    @property
    def bandwidth(self) -> float:
        """The highest frequency tried, if the gain never falls by 3 dB."""
        return self._falls_to(HALF_POWER)

    @property
    def uncertainty(self) -> float:
        return self._falls_to(HALF_POWER - self.gain_uncertainty) - self.bandwidth

    def _falls_to(self, gain: float) -> float:
        falling = np.minimum.accumulate(self.gains)
        return (
            float(np.interp(-gain, -falling, self.frequencies)) if falling[-1] < gain else float(self.frequencies[-1])
        )


@dataclass(frozen=True)
class Step:
    levels: Samples  # means of windows, from the level before the step, upward whatever the polarity
    window: int
    scatter: float  # the uncertainty that noise leaves in the difference of two levels
    rounding: float  # LSB that the ADC's rounding may add to it

    @property
    def droop(self) -> float:
        """From the first window to the last. A line through all of them resolves what rounding hides."""
        fall = self.levels[0] - self.levels[-1]
        slope = np.polyfit(np.linspace(0, 1, len(self.levels)), self.levels, 1)[0]
        return float(np.clip(-slope, fall - self.rounding, fall + self.rounding)) / self._height

    @property
    def uncertainty(self) -> float:
        return (self.scatter + 0.4 * self.rounding) / self._height

    @property
    def _height(self) -> float:
        return max(float(self.levels[0]), 1.0)


def measure_tone(instrument: Instrument, transfer: Transfer) -> Tone:
    plan = instrument.plan
    [samples] = _respond_to_tones(instrument, transfer.span, np.array([plan.tone_cycles]), plan.tone)
    return Tone.from_samples(samples, plan.tone_cycles, instrument.profile.bits)


def measure_response(instrument: Instrument, transfer: Transfer) -> Response:
    length = instrument.plan.sweep_tone
    # Closer together at low frequencies. Odd counts keep every harmonic from folding onto its own tone.
    cycles = np.unique(np.rint(np.linspace(0, 1, instrument.plan.sweep_tones) ** 2 * (length / 2 - 2)).astype(int) | 1)
    records = _respond_to_tones(instrument, transfer.span, cycles, length)
    amplitudes = 2 * np.abs(np.fft.rfft(records, norm="forward")[np.arange(len(cycles)), cycles])
    reference = max(amplitudes[0], 1.0)
    # A small tone sees another slope of a bent curve than a large one does.
    error = COVERAGE * 2 * math.sqrt((transfer.noise**2 + ROUNDING_VARIANCE) / length) + transfer.margin / 2
    return Response(cycles / length, amplitudes / reference, error / reference)


def measure_step(instrument: Instrument, transfer: Transfer) -> Step:
    plan, full_scale = instrument.plan, instrument.profile.top_code
    # A pattern on top dithers the ADC, and leaves the mean of each window as it is.
    heights = np.rint(np.random.default_rng(0).uniform(0, 0.08 * full_scale, plan.window // 2))
    dither = np.outer(heights, (1, -1)).ravel()
    rest = (full_scale + 1) // 2
    raised = rest + round(0.3 * full_scale)
    signal = np.concatenate([rest + dither, np.full(plan.settling, raised), raised + np.resize(dither, plan.frame)])
    samples = instrument.respond(signal)
    before, after = samples[: plan.window], samples[plan.window + plan.settling :]
    levels = after.reshape(-1, plan.window).mean(axis=1) - before.mean()
    error = COVERAGE * math.sqrt(2 * (transfer.noise**2 + ROUNDING_VARIANCE) / plan.window)
    return Step(levels * math.copysign(1, levels[0]), plan.window, error, transfer.rounding)


def _respond_to_tones(instrument: Instrument, span: tuple[int, int], cycles: Samples, length: int) -> Samples:
    """A row for each count of cycles. The tones fill the span of DAC codes."""
    lead = instrument.plan.lead
    phases = 2 * np.pi * cycles[:, None] * np.arange(-lead, length) / length
    tones = np.interp(np.sin(phases), (-1, 1), span)
    return instrument.respond(tones.ravel()).reshape(tones.shape)[:, lead:]
