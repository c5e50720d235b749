"""The pulses of a whole record, found by the board's detector."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pdedge_device.pulses import DetectorSettings, PulseDetector

_BLOCK, _BLOCK_SECONDS = 1 << 16, 1.6e-3  # the longer of the two shares a noise floor
_SPAN, _SPAN_SECONDS = 256, 40e-6  # of the baseline: long against a pulse, short against the mains


def find_pulses(
    samples: NDArray[np.float32], rate: float, settings: DetectorSettings
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The sample at which each pulse peaks, and its amplitude. No gate applies, for they have no phase yet."""
    # In a coarsely quantized record most samples are equal, which must not pass for an absence of noise.
    step = float(np.diff(np.unique(samples[:_BLOCK])).min(initial=np.ptp(samples) / 16))
    detector = PulseDetector(rate, replace(settings, resolution=step or 1.0, gates=()))
    blocks = np.array_split(samples, max(len(samples) // max(_BLOCK, int(_BLOCK_SECONDS * rate)), 1))
    span = _baseline_span(blocks[0], rate)
    found = [*(detector.feed(_without_hum(block, span)) for block in blocks), detector.skip(0)]
    return np.concatenate([part.sample for part in found]), np.concatenate([part.amplitude for part in found])


def _baseline_span(block: NDArray[np.float32], rate: float) -> int:
    """At a fast rate a short span would eat into slow pulses. It is used only if it also lowers the noise."""
    if (long := int(_SPAN_SECONDS * rate)) <= _SPAN:
        return _SPAN
    noises = [_quiet_noise(_without_hum(block, span), long) for span in (_SPAN, long)]
    return _SPAN if noises[0] < 0.985 * noises[1] else long


def _quiet_noise(block: NDArray[np.float64], span: int) -> float:
    """The median deviation in the stretches that hold no pulse."""
    stretches = np.array_split(block, max(len(block) // span, 1))
    return float(np.quantile([np.median(np.abs(stretch)) for stretch in stretches], 0.25))


def _without_hum(block: NDArray[np.float32], span: int) -> NDArray[np.float64]:
    """Less a line through the medians of short spans, which an instrument's high-pass filter would have removed."""
    span = min(span, len(block))
    medians = np.median(block[: len(block) // span * span].reshape(-1, span), axis=1)
    medians = np.pad(medians, (1, 2), "reflect", reflect_type="odd")  # carries the slope on to both ends
    return block - np.interp(np.arange(len(block)), (np.arange(len(medians)) - 0.5) * span, medians)
