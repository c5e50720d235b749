"""Plays test signals through a board, and says how long each of them is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdedge_device.converter import Capture, ConverterStatus
from pdedge_device.converter.profile import Profile

Samples = NDArray[Any]

# Standard errors in a stated uncertainty. Some figures are the worst of hundreds of codes, which two would not cover.
COVERAGE = 4


@dataclass(frozen=True)
class Plan:
    """The sizes of the test signals, in samples unless named otherwise."""

    pattern: int = 1024  # one period of the link's random pattern
    frame: int = 245 * 1024  # whole periods of it, about as long as a frame on this route
    link_frames: int = 2
    levels: int = 4096  # the most DAC codes that the staircase visits
    lead: int = 96  # left out at the start of a signal or a tone
    settling: int = 24  # left out after a change of level
    hits: int = 64  # kept at each level
    tone: int = 16384
    tone_cycles: int = 277  # prime, so that every sample of the tone has a phase of its own
    sweep_tones: int = 24
    sweep_tone: int = 1024
    window: int = 512  # averaged at each end of the step
    frames_per_class: int = 2  # replayed as payload


SHORT = Plan(
    pattern=256, frame=1024, link_frames=1, levels=128, lead=16, settling=4, hits=8,
    tone=1024, tone_cycles=17, sweep_tones=8, sweep_tone=128, window=128, frames_per_class=1,
)  # fmt: skip


class LinkError(Exception):
    """Samples failed to arrive, so the signal that was playing tells nothing."""

    def __init__(self, status: ConverterStatus, lost_samples: int) -> None:
        self.status = status
        self.lost_samples = lost_samples


@dataclass(frozen=True)
class Instrument:
    profile: Profile
    play_and_capture: Callable[[Samples, int, int | None], Capture]  # codes, repeats, sampling phase
    phase: int | None = None
    delay: int = 0
    capture_peaks: Callable[[Samples, int, int | None, int], Capture] | None = None  # the same, and the capture tick

    @property
    def plan(self) -> Plan:
        return SHORT if self.profile.slow else Plan()

    def in_peak_mode(self, tick: int) -> "Instrument":
        capture_peaks = self.capture_peaks
        assert capture_peaks
        return replace(self, play_and_capture=lambda codes, repeats, phase: capture_peaks(codes, repeats, phase, tick))

    def capture(self, signal: ArrayLike, repeats: int = 1) -> Samples:
        """All that the ADC saw from the DAC's first sample on."""
        codes = np.rint(signal).astype(self.profile.dtype)
        capture = self.play_and_capture(codes, repeats, self.phase)
        samples, status = capture.samples, capture.status
        lost = max(status.lost_samples, len(codes) * repeats - len(samples))
        if lost or status != ConverterStatus():
            raise LinkError(status, lost)
        return samples.astype(np.int64)

    def respond(self, signal: Samples) -> Samples:
        """The ADC's answer to each sample of a signal, once the chain has come to rest at its first."""
        padded = np.pad(signal, (self.plan.lead, max(self.delay, 0)), "edge")
        return self.capture(padded)[self.plan.lead + self.delay :][: len(signal)]
