"""The pulses of corona, internal and surface discharge under a sine voltage of peak 1.

A defect is drawn once, as in `DEFECTS["corona"](rng)`, and then gives pulses for any number of cycles. Their phase
keeps counting from cycle to cycle, so it is also their time. A charge has the sign of the field that drove it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from pdedge_device.pulses.pattern import Pulses

_STEPS = 90  # to a cycle


class Defect(Protocol):
    def pulses(self, cycles: int, rng: Generator) -> Pulses: ...


@dataclass(frozen=True)
class Tip:
    """A point in gas, in one polarity. No charge stays behind, so pulses centre on the voltage's peak."""

    peak: float  # degrees
    inception: float
    rate: float  # pulses a cycle, on average
    charge: float
    spread: float  # of the charge's logarithm
    growth: float  # of the charge with the overvoltage

    def pulses(self, cycles: int, rng: Generator) -> Pulses:
        # The repetition rate rises with the overvoltage, which near the peak is a parabola in phase.
        offset = np.arccos(self.inception) * (2 * rng.beta(2, 2, rng.poisson(self.rate * cycles)) - 1)
        overvoltage = (np.cos(offset) - self.inception) / (1 - self.inception)
        charge = self.charge * (1 + self.growth * (overvoltage - 1)) * rng.lognormal(0, self.spread, len(offset))
        return Pulses(360 * rng.integers(cycles, size=len(offset)) + self.peak + np.degrees(offset), charge)


@dataclass(frozen=True)
class Site:
    """A gap bounded by insulation, after Niemeyer's model (IEEE Trans. DEI 2(4), 1995).

    It discharges once its field passes inception and a first electron turns up. The charge left on the wall
    opposes the field, and so moves the next discharges ahead of the voltage's peak, until it leaks away.
    """

    inception: tuple[float, float]  # for a positive and a negative field
    residual: float  # the field after a discharge, as a share of inception
    lag: float  # mean wait for an electron, in degrees
    leak: float  # time constant of the wall's charge, in degrees
    charge: tuple[float, float]  # for a unit drop of a positive and of a negative field
    spread: float  # of the charge's logarithm
    creep: float  # a streamer along a surface lengthens with this power of the voltage

    def pulses(self, cycles: int, rng: Generator) -> Pulses:
        """Runs all cycles side by side, each after half a cycle that charges the wall."""
        step, warm_up = 360 / _STEPS, _STEPS // 2
        jitter = rng.random((warm_up + _STEPS, cycles), np.float32)
        phase = (np.arange(-warm_up, _STEPS, dtype=np.float32)[:, None] + jitter) * np.float32(step)
        voltage = np.sin(phase * np.float32(np.pi / 180))
        electron = rng.random(phase.shape, np.float32) < 1 - np.exp(-step / self.lag)
        wall, drop = np.zeros(cycles, np.float32), np.zeros_like(phase)
        (upper, lower), kept = self.inception, np.float32(np.exp(-step / self.leak))
        for now in range(len(phase)):
            field = voltage[now] + wall
            limited = np.minimum(np.maximum(field, -lower), upper)
            drop[now] = (field - self.residual * limited) * (electron[now] & (field != limited))
            wall = (wall - drop[now]) * kept
        when = np.nonzero(drop * (phase >= 0))
        size = np.where(drop[when] > 0, *self.charge) * (0.15 + np.abs(voltage[when])) ** self.creep
        return Pulses(phase[when] + 360.0 * when[1], drop[when] * size * rng.lognormal(0, self.spread, len(size)))


@dataclass(frozen=True)
class Several:
    parts: tuple[Defect, ...]

    def pulses(self, cycles: int, rng: Generator) -> Pulses:
        pulses = Pulses.joined(part.pulses(cycles, rng) for part in self.parts)
        order = np.argsort(pulses.phase)
        return Pulses(pulses.phase[order], pulses.amplitude[order])


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def corona(rng: Generator) -> Defect:
    """Even Trichel pulses while a tip is negative and, at a higher voltage, a few large streamers while positive."""
    negative_peak, sign = (270, -1) if rng.random() < 0.7 else (90, 1)  # a live tip, or an earthed one
    tips = []
    for _ in range(rng.choice((1, 1, 2, 3))):
        inception, charge, spread = rng.uniform(0.45, 0.95), log_uniform(rng, 0.3, 1), log_uniform(rng, 0.02, 0.3)
        tips.append(Tip(negative_peak, inception, rng.uniform(8, 40), sign * charge, spread, rng.uniform(-0.3, 0.3)))
        if rng.random() < 0.55:
            inception, charge = min(inception + rng.uniform(0, 0.3), 0.98), charge * rng.uniform(1, 4)
            tips.append(
                Tip(360 - negative_peak, inception, rng.uniform(1, 8), -sign * charge, spread, rng.random() / 3)
            )
    return Several(tuple(tips))


def internal(rng: Generator) -> Defect:
    """Voids: both walls insulate and hold their charge, so the two half-cycles look alike."""

    def void() -> Site:
        inception, charge = rng.uniform(0.15, 0.7), log_uniform(rng, 0.4, 1)
        return Site(
            inception=(inception, inception * rng.uniform(0.93, 1.07)),
            residual=rng.uniform(0.1, 0.7),
            lag=log_uniform(rng, 4, 40),
            leak=log_uniform(rng, 500, 10_000),
            charge=(charge, charge * rng.lognormal(0, 0.08)),
            spread=rng.uniform(0.1, 0.35),
            creep=0,
        )

    return Several(tuple(void() for _ in range(rng.integers(1, 4))))


def surface(rng: Generator) -> Defect:
    """An electrode's edge on insulation: charge leaks off, streamers vary widely, and one polarity reaches further."""
    bias = log_uniform(rng, 1.4, 4) ** rng.choice((-1, 1))

    def edge() -> Site:
        inception, charge = rng.uniform(0.15, 0.55), log_uniform(rng, 0.4, 1)
        return Site(
            inception=(inception * bias**0.15, inception / bias**0.15),
            residual=rng.uniform(0.5, 0.85),
            lag=log_uniform(rng, 2, 12),
            leak=log_uniform(rng, 60, 900),
            charge=(charge * bias, charge),
            spread=rng.uniform(0.35, 0.8),
            creep=rng.uniform(0.4, 1.6),
        )

    return Several(tuple(edge() for _ in range(rng.integers(1, 3))))


DEFECTS: dict[str, Callable[[Generator], Defect]] = {"corona": corona, "internal": internal, "surface": surface}
