"""What a board's converters are, what they must achieve, and what a loopback found them to do.

Everywhere above the drivers, a sample is an offset-binary code from 0 to `Profile.top_code`.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Limits:
    """The worst that the DAC, the cable and the ADC may do together. The defaults suit a pair of 8-bit converters."""

    # Static
    gain_error: float = 0.12  # of unit gain, whatever the polarity
    offset: float = 6.0  # LSB at mid-scale
    clipping: float = 0.10  # share of the DAC's range that is flat, at either end
    inl: float = 1.5  # LSB from the best-fit line
    dnl: float = 1.0  # LSB
    missing_codes: int = 0  # beyond those that a gain above 1 skips
    # Dynamic
    noise: float = 0.75  # LSB rms, without quantization
    snr: float = 36.0  # dB
    sinad: float = 34.0  # dB
    thd: float = -36.0  # dB
    sfdr: float = 36.0  # dB
    enob: float = 5.8  # bits
    bandwidth: float = 0.25  # the lowest -3 dB frequency, as a share of the sample rate
    delay: int = 64  # samples
    droop: float = 0.02  # share of a step that is gone after one frame
    # Link and payload
    lost_samples: int = 0
    lost_frames: int = 0
    psnr: float = 25.0  # dB: the lowest bandwidth alone blurs a dense pattern to about 28
    agreement: float = 1.0  # share of replayed frames decided as they are without the converters
    # Each frame's pilots: past these, the frame is damaged
    pilot_error: float = 0.04  # share of full scale by which a pilot may miss the line through all of them
    pilot_clipping: float = 0.02  # share of pilot samples on a rail of the ADC
    pilot_drift: float = 0.08  # share of full scale by which a pilot may miss the stored calibration


@dataclass(frozen=True)
class Profile:
    name: str = "sim"
    driver: str = "simulated"
    sample_rate: float = 6e6
    bits: int = 8
    coding: Literal["offset-binary", "twos-complement"] = "offset-binary"  # at the converters' pins
    volts: tuple[float, float] = (-5.0, 5.0)  # at the lowest code and at the highest
    digital: bool = False  # the samples never leave the chip, so no figure says anything about a converter
    overlay: str | None = None  # the bitstream, as the board finds it
    options: dict[str, Any] = field(default_factory=dict)  # for the driver alone
    limits: Limits = field(default_factory=Limits)

    @property
    def top_code(self) -> int:
        return (1 << self.bits) - 1

    @property
    def dtype(self) -> "np.dtype[Any]":  # numpy 1.21 cannot evaluate this
        return np.min_scalar_type(self.top_code)

    @property
    def slow(self) -> bool:
        """A full frame would take seconds, so only the 28×28 image and short test signals travel."""
        return self.sample_rate < 100e3

    @property
    def peak_mode(self) -> bool:
        """The option is false for an ADC that cannot convert five times as fast as the sample rate."""
        return self.options.get("peak_mode") is not False

    def rest(self, length: int) -> NDArray[Any]:
        """So many codes of mid-scale."""
        return np.full(length, 1 << self.bits - 1, self.dtype)


@dataclass(frozen=True)
class Calibration:
    """ADC code = gain × DAC code + offset, `delay` samples later. An inverting chain has a negative gain."""

    gain: float
    offset: float
    delay: int
    phase: int | None = None  # the ADC's best sampling phase, where the driver has a choice
