"""A simulated sensor on a noisy site, and the script of what befalls it. The simulated board only plays the result."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pdedge.simulating import prpd_defects, waveforms, waveforms_defects
from pdedge.simulating.prpd_defects import log_uniform
from pdedge.simulating.waveforms import LENGTH as CYCLE
from pdedge.simulating.waveforms import Real, Spectrum
from pdedge_device.errors import InputError
from pdedge_device.pulses.pattern import fitting_scale
from pdedge_device.simulator.sensor import Clip

SWITCHING, NONE = "switching", "none"
DEFECTS = {
    "image": (*prpd_defects.DEFECTS, SWITCHING, NONE),
    "waveform": (*waveforms_defects.DEFECTS, SWITCHING, NONE),
}
FAULTS = ("dead-sensor", "lost-sync", "stalled-dma")
CYCLES_A_SECOND = waveforms.SAMPLE_RATE // CYCLE
NOISE = 1.5  # codes rms
GAIN = 45.0  # a code in the unit of the simulated records, whose noise is 30 to 150
STRAYS_A_SECOND = 2
MID_SCALE = 128

_POOL = 2**23  # samples of noise, from which each cycle takes a stretch of its own
_TIMINGS = 16  # of a pulse, between two samples
_TAIL = 96  # samples, after which a pulse has rung out


class Scene:
    """One site: its sensor, its cable and its defect are drawn once. Every clip has new pulses."""

    def __init__(self, rng: Generator, defect: str = NONE) -> None:
        self._rng, self._defect = rng, defect
        self._sensor = waveforms.hfct(rng)
        self._response = self._sensor * waveforms.cable(rng)
        self._ringing = self._sensor * waveforms.ringing(rng)
        self._switching = waveforms.interference(rng)
        self._drift = rng.uniform(0.001, 0.01)  # of the switching against the mains, in cycles a cycle
        self._cycles = 0
        if defect in prpd_defects.DEFECTS:
            self._source = prpd_defects.DEFECTS[defect](rng)
            self._height = rng.uniform(70, 120) / fitting_scale(self._source.pulses(CYCLES_A_SECOND, rng))
        elif defect in waveforms_defects.DEFECTS:
            self._response *= waveforms.discharge_current(waveforms_defects.DEFECTS[defect], rng)
            self._height = NOISE * log_uniform(rng, 9, 25)

    def clip(self, seconds: int, *, defect: bool = False, switching: bool = False) -> Clip:
        """Noise, a radio's carrier and stray pulses; the defect's discharges and a converter's switching if asked."""
        rng, cycles = self._rng, seconds * CYCLES_A_SECOND
        pool = _floor()
        samples = np.concatenate([pool[start : start + CYCLE] for start in rng.integers(_POOL - CYCLE, size=cycles)])
        strays = rng.poisson(STRAYS_A_SECOND * seconds)
        _add(samples, rng.uniform(0, cycles, strays), rng.normal(0, 30, strays), self._ringing)
        if switching or (defect and self._defect == SWITCHING):
            times, heights = self._switching
            starts = np.arange(cycles) + self._drift * (self._cycles + np.arange(cycles)) % 1
            _add(samples, np.add.outer(starts, times).ravel(), np.tile(NOISE * heights, cycles), self._ringing)
        if defect and self._defect not in (SWITCHING, NONE):
            _add(samples, *self._discharges(cycles), self._response)
        self._cycles += cycles
        return Clip(samples, range(0, len(samples), CYCLE), seconds)

    def _discharges(self, cycles: int) -> tuple[Real, Real]:
        """Times in cycles, and heights in codes."""
        if self._defect in prpd_defects.DEFECTS:
            pulses = self._source.pulses(cycles, self._rng)
            return pulses.phase / 360, pulses.amplitude * self._height
        each = [waveforms_defects.discharges(waveforms_defects.DEFECTS[self._defect], self._rng) for _ in range(cycles)]
        times, charges = np.hstack([(cycle + times, charges) for cycle, (times, charges) in enumerate(each)])
        return times, charges * self._height / np.sqrt(np.mean(charges**2))


@dataclass(frozen=True)
class Script:
    defect: str | None = None  # None is the first that the kind of model knows, unless there is a fault
    fault: str | None = None
    onset: float = 10.0  # seconds
    seed: int = 0

    def clips(self, kind: str) -> list[Clip]:
        """A second of background that repeats until the onset, then two seconds that repeat for ever."""
        defect = self._defect(kind)
        if self.fault not in (None, *FAULTS):
            raise InputError(f"expected a fault among {', '.join(FAULTS)}; found {self.fault!r}")
        if not 0 <= self.onset < math.inf:
            raise InputError(f"expected an onset of 0 seconds or more, found {self.onset:g}")
        scene = Scene(np.random.default_rng(self.seed), defect)
        before, (samples, edges, _) = scene.clip(1), scene.clip(2, defect=True)
        after = {
            None: Clip(samples, list(edges)),
            "dead-sensor": Clip(np.full_like(samples, MID_SCALE), list(edges)),
            "lost-sync": Clip(samples),
            "stalled-dma": Clip(samples[:0]),
        }
        return [Clip(before.samples, list(before.edges), self.onset), after[self.fault]]

    def _defect(self, kind: str) -> str:
        known = {name.casefold(): name for name in DEFECTS[kind]}
        if self.defect is None:
            return NONE if self.fault else DEFECTS[kind][0]
        if self.defect.casefold() not in known:
            raise InputError(
                f"expected a defect for a model of {kind}s, among {', '.join(DEFECTS[kind])}; found {self.defect!r}"
            )
        return known[self.defect.casefold()]


@functools.cache
def _floor() -> NDArray[np.uint8]:
    """White noise, and a medium-wave carrier at 909 kHz with a tenth of its power."""
    floor = np.random.default_rng(0).standard_normal(_POOL, np.float32)
    floor += np.resize(0.45 * np.sin(2 * np.pi * 909 / 6000 * np.arange(6000, dtype=np.float32)), _POOL)
    return np.rint(MID_SCALE + NOISE * floor).astype(np.uint8)


def _add(samples: NDArray[np.uint8], times: Real, heights: Real, response: Spectrum) -> None:
    """Adds pulses at times in cycles, which wrap around, with their peaks in codes."""
    shapes = waveforms.pulse_shapes(response, np.arange(_TIMINGS) / _TIMINGS)[:, :_TAIL]
    starts, timings = np.divmod((times * CYCLE * _TIMINGS).astype(np.int64), _TIMINGS)
    positions = (starts[:, None] + np.arange(_TAIL) - waveforms.LEAD).ravel() % len(samples)
    touched, where = np.unique(positions, return_inverse=True)
    sums = np.bincount(where, (shapes[timings] * heights[:, None]).ravel() / np.abs(shapes).max())
    samples[touched] = np.rint(samples[touched] + sums).clip(0, 255)
