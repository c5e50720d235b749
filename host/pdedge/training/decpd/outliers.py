"""Made-up waveforms that belong to no class. DecPD learns from them what to call `unknown`."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from pdedge.simulating.prpd_defects import log_uniform
from pdedge.training.decpd.windows import Samples

Maker = Callable[[Samples, Generator], Samples]  # from a real window, which most use only for its length


def outliers(
    windows: Sequence[Samples], scale: float, count: int, random: Generator, *, noise: bool
) -> Iterator[Samples]:
    """Each of any strength that the real ones might have; with `noise`, also plain background noise."""
    makers = [*NONSENSE, *BACKGROUND * noise]
    for index in range(count):
        samples = makers[index % len(makers)](windows[int(random.integers(len(windows)))], random)
        samples = samples / (np.abs(samples).max() or np.float32(1))
        samples += log_uniform(random, 1e-4, 5e-2) * _white(samples, random)
        offset = random.choice([0, 0, random.normal()])
        yield ((samples + offset) * scale * log_uniform(random, 0.02, 5)).astype(np.float32)


def _phases(window: Samples, random: Generator, sweep: float = 1.0) -> Samples:
    """In radians, at any frequency from two cycles a window to near the filter's edge."""
    frequency = log_uniform(random, 2 / len(window), 0.3)
    cycles = np.cumsum(np.linspace(frequency, min(0.5, frequency * sweep), len(window))) + random.random()
    phases: Samples = (2 * np.pi * (cycles - np.floor(cycles))).astype(np.float32)
    return phases


def _tones(window: Samples, random: Generator) -> Samples:
    tones: Samples = np.sum([np.sin(_phases(window, random)) for _ in range(random.integers(1, 5))], axis=0)
    return tones


def _chirp(window: Samples, random: Generator) -> Samples:
    return np.sin(_phases(window, random, sweep=log_uniform(random, 0.01, 100)))


def _square(window: Samples, random: Generator) -> Samples:
    return (_phases(window, random) < random.uniform(0.3, 6)).astype(np.float32) - np.float32(random.random())


def _keyed(window: Samples, random: Generator) -> Samples:
    """A carrier that comes and goes, as of a radio."""
    keyed: Samples = _tones(window, random) * _steps(window, random).clip(0)
    return keyed


def _steps(window: Samples, random: Generator) -> Samples:
    """Held levels, as of a digital line or a loose contact."""
    hold = round(log_uniform(random, 4, len(window) / 3))
    return random.uniform(-1, 1, len(window) // hold + 1).astype(np.float32).repeat(hold)[: len(window)]


def _clipped(window: Samples, random: Generator) -> Samples:
    """A real record through an amplifier driven so hard that even its noise meets the rails."""
    centred: Samples = window - window.mean()
    rail = np.float32(np.median(np.abs(centred[::16])) * random.uniform(0.2, 2))
    return centred.clip(-rail, rail)


def _stuck(window: Samples, random: Generator) -> Samples:
    """A real record that lies on one rail for much of its length."""
    stuck = window.copy()
    stuck[: round(len(window) * random.uniform(0.3, 0.9))] = np.abs(window).max() * random.choice([-1, 1])
    return np.roll(stuck, random.integers(len(window)))


def _white(window: Samples, random: Generator) -> Samples:
    return random.standard_normal(len(window), np.float32)


def _coloured(window: Samples, random: Generator) -> Samples:
    """Noise through one resonance, from broad to sharp."""
    radius, angle = 1 - log_uniform(random, 1e-3, 0.7), log_uniform(random, 1e-3, 2)
    samples: Samples = signal.lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], _white(window, random))
    return samples.astype(np.float32)


def _scrambled(window: Samples, random: Generator) -> Samples:
    """The spectrum of a real record with random phases: the same sensor's noise, and no pulses."""
    spectrum = fft.rfft(window - window.mean())
    samples: Samples = fft.irfft(spectrum * np.exp(2j * np.pi * random.random(len(spectrum), np.float32)), len(window))
    return samples


NONSENSE: tuple[Maker, ...] = (_tones, _chirp, _square, _keyed, _steps, _clipped, _stuck)
BACKGROUND: tuple[Maker, ...] = (_white, _coloured, _scrambled)
