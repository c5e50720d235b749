"""The way from the DAC's pins to the ADC's, with the flaws and the faults of real converters."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdedge_device.errors import InputError

NEGLIGIBLE = 1e-6  # of full scale: well under a step of a 16-bit converter


@dataclass(frozen=True)
class Wiring:
    """A converter's data lines. Bit 0 is the least significant."""

    stuck: tuple[int, int] | None = None  # a bit, and the level that it keeps
    swapped: tuple[int, int] | None = None

    def table(self, bits: int) -> NDArray[Any]:
        """What each code becomes on these lines."""
        codes = np.arange(1 << bits)
        if self.swapped:
            first, second = self.swapped
            differ = (codes >> first ^ codes >> second) & 1
            codes ^= differ << first | differ << second
        if self.stuck:
            bit, level = self.stuck
            codes = codes & ~(1 << bit) | level << bit
        return codes.astype(np.min_scalar_type(len(codes) - 1))


@dataclass(frozen=True)
class Chain:
    """The defaults are perfect. Levels are in steps of the ADC (LSB), and times in samples."""

    gain: float = 1.0  # about mid-scale
    offset: float = 0.0
    inverted: bool = False
    bandwidth: float = math.inf  # the corner of a one-pole low-pass, as a share of the sample rate
    droop_time: float = math.inf  # the time constant of a coupling capacitor
    delay: int = 0
    noise: float = 0.0  # rms
    bow: float = 0.0  # second-order error at the ends of the range
    compression: float = 0.0  # third-order error at the ends of the range
    rails: tuple[float, float] = (-math.inf, math.inf)  # of the DAC's amplifier; the DAC itself spans -1 to 1
    connected: bool = True
    dac: Wiring = Wiring()
    adc: Wiring = Wiring()
    drop_rate: float = 0.0  # the chance that a sample is lost
    stall_after: int | None = None  # samples, after which none arrives


HEALTHY = Chain(gain=0.96, offset=1.7, bandwidth=0.6, delay=7, noise=0.35, bow=0.4, compression=0.6)

PRESETS = {
    "sim": HEALTHY,
    "ideal": Chain(),
    "inverted": replace(HEALTHY, inverted=True),
    "open-cable": replace(HEALTHY, connected=False),
    "stuck-bit": replace(HEALTHY, adc=Wiring(stuck=(4, 0))),
    "swapped-bits": replace(HEALTHY, dac=Wiring(swapped=(4, 5))),
    "clipping": replace(HEALTHY, rails=(-0.55, 0.55)),
    "noisy": replace(HEALTHY, noise=4.0),
    "low-bandwidth": replace(HEALTHY, bandwidth=0.04),
    "ac-coupled": replace(HEALTHY, droop_time=60_000),
    "dropped-samples": replace(HEALTHY, drop_rate=1 / 20_000),
    "dma-stall": replace(HEALTHY, stall_after=100_000),
}


def preset(name: str) -> Chain:
    if name not in PRESETS:
        raise InputError(f"expected a preset of the simulated board ({', '.join(PRESETS)}), found {name!r}")
    return PRESETS[name]


class AnalogPath:
    """A chain at work. It remembers its past, so a stream may be carried in pieces of any size."""

    def __init__(self, chain: Chain, bits: int = 8, seed: int = 0) -> None:
        self.chain = chain
        self._top_code = (1 << bits) - 1
        self._random = np.random.default_rng(seed)
        self._levels = _dac_levels(chain, bits)
        self._readings = chain.adc.table(bits)
        self._low_pass = _OnePole(math.exp(-2 * math.pi * chain.bandwidth))
        self._capacitor = _OnePole(math.exp(-1 / chain.droop_time))
        self._in_flight: NDArray[Any] = np.zeros(chain.delay, np.float32)
        self._carried = 0

    @property
    def stalled(self) -> bool:
        return self.chain.stall_after is not None and self._carried >= self.chain.stall_after

    def carry(self, codes: NDArray[Any]) -> NDArray[Any]:
        """The ADC's codes while the DAC plays these: one for each, less any that are dropped or follow a stall."""
        chain = self.chain
        if chain.stall_after is not None:
            codes = codes[: chain.stall_after - self._carried]
        self._carried += len(codes)
        signal = self._low_pass.filter(self._levels.take(codes))
        if math.isfinite(chain.droop_time):
            signal -= self._capacitor.filter(signal)
        readings = self._convert(self._delay(signal))
        if chain.drop_rate:
            return readings.compress(self._random.random(len(readings)) >= chain.drop_rate)
        return readings

    def _delay(self, signal: NDArray[Any]) -> NDArray[Any]:
        line: NDArray[Any] = np.concatenate([self._in_flight, signal])
        self._in_flight = line[len(signal) :].copy()
        return line[: len(signal)]

    def _convert(self, signal: NDArray[Any]) -> NDArray[Any]:
        if self.chain.noise:
            signal += self.chain.noise * self._random.standard_normal(len(signal), np.float32)
        signal += self._top_code / 2 + self.chain.offset
        codes: NDArray[np.intp] = np.rint(signal).clip(0, self._top_code).astype(np.intp)
        return self._readings.take(codes)


def _dac_levels(chain: Chain, bits: int) -> NDArray[Any]:
    """What each code settles to at the ADC's input, from mid-scale."""
    half_scale = ((1 << bits) - 1) / 2
    swing = (chain.dac.table(bits) / half_scale - 1).clip(*chain.rails)
    levels = chain.gain * half_scale * swing + chain.bow * swing**2 - chain.compression * swing**3
    return np.asarray(levels * chain.connected * (-1 if chain.inverted else 1), np.float32)


class _OnePole:
    """y[n] = (1 - pole) x[n] + pole y[n-1]. Each pass doubles the history summed, which spares a loop over samples."""

    def __init__(self, pole: float) -> None:
        self._pole = pole
        self._last = 0.0

    def filter(self, signal: NDArray[Any]) -> NDArray[Any]:
        output: NDArray[Any] = signal * (1 - self._pole)
        if not len(output):
            return output
        output[0] += self._pole * self._last
        reach = 1
        while reach < len(output) and self._pole**reach > NEGLIGIBLE:
            output[reach:] += self._pole**reach * output[:-reach]
            reach *= 2
        self._last = float(output[-1])
        return output
