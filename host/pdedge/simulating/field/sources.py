"""Sources of pulses in the breadth that real equipment shows, where the classes overlap.

The models of `prpd_defects` give the textbook shapes. Those here describe only how a cluster looks.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from numpy.random import Generator

from pdedge.simulating import prpd_defects
from pdedge.simulating.prpd_defects import Defect, Several, log_uniform
from pdedge_device.pulses.pattern import Pulses

TEXTBOOK = 0.3  # the share of sources that come from a physical model


@dataclass(frozen=True)
class Cloud:
    """The cluster of one half cycle."""

    middle: float  # degrees
    width: float
    rate: float  # pulses a cycle, on average
    charge: float
    shape: float  # Weibull's, of the charge: under 2 most pulses are small, and past 8 they are nearly equal
    busiest: float = 0.5  # the share of the width at which most pulses come
    tallest: float = 0.5  # and the largest
    taper: float = 1.0  # of the charge towards the ends: 0 leaves the top flat, 1 makes a dome and 4 a spire
    crowding: float = 2.0  # of the pulses round the busiest phase: 0 spreads them evenly

    def pulses(self, cycles: int, rng: Generator) -> Pulses:
        count = rng.poisson(self.rate * cycles)
        along = rng.beta(1 + self.crowding * self.busiest, 1 + self.crowding * (1 - self.busiest), count)
        outline = (along / self.tallest) ** self.tallest * ((1 - along) / (1 - self.tallest)) ** (1 - self.tallest)
        charge = self.charge * outline**self.taper * rng.weibull(self.shape, count)
        return Pulses(360 * rng.integers(cycles, size=count) + self.middle + self.width * (along - 0.5), charge)

    def opposite(self, rng: Generator, charge: float, rate: float, unlike: float) -> "Cloud":
        """The cluster of the other half cycle, with these multiples of charge and rate, and so `unlike` in shape."""
        return replace(
            self,
            middle=self.middle + 180 + rng.normal(0, 25 * unlike),
            width=min(self.width * rng.lognormal(0, 0.6 * unlike), 185),
            rate=self.rate * rate,
            charge=-self.charge * charge,
            shape=self.shape * rng.lognormal(0, 0.6 * unlike),
            taper=self.taper * rng.lognormal(0, unlike),
        )


def _tip(rng: Generator) -> Defect:
    """One cluster on a peak of the voltage; at times fewer and larger streamers on the other peak."""
    if rng.random() < TEXTBOOK / 3:
        return prpd_defects.corona(rng)
    even = rng.random() < 0.45  # as a charge detector sees Trichel pulses; an antenna sees them vary
    tip = Cloud(
        middle=rng.choice((270, 90), p=(0.65, 0.35)) + rng.normal(0, 5),
        width=log_uniform(rng, 22, 165),
        rate=log_uniform(rng, 5, 40),
        charge=-1,
        shape=log_uniform(rng, 5, 40) if even else log_uniform(rng, 1.2, 6),
        busiest=rng.uniform(0.35, 0.65),
        tallest=rng.uniform(0.3, 0.7),
        taper=rng.uniform(-0.05, 0.25) if even else rng.uniform(0, 1.2),
        crowding=rng.uniform(0.5, 5),
    )
    parts = [tip]
    if rng.random() < 0.2:  # a second tip
        parts.append(replace(tip, charge=-log_uniform(rng, 0.3, 0.8), width=tip.width * rng.uniform(0.5, 1.3)))
    if rng.random() < 0.22:
        streamers = tip.opposite(rng, log_uniform(rng, 1.4, 10), log_uniform(rng, 0.01, 0.25), 0.1)
        width, shape = min(tip.width * rng.uniform(0.3, 1), 70), log_uniform(rng, 5, 25)
        parts.append(replace(streamers, width=width, shape=shape, taper=rng.uniform(0, 0.3)))
    return Several(tuple(parts))


def strong_corona(rng: Generator) -> Defect:
    """Far above inception, there is a dome on each peak. Only their phase tells them from other discharges."""
    dome = Cloud(
        middle=rng.choice((270, 90)) + rng.normal(0, 4),
        width=rng.uniform(50, 160),
        rate=log_uniform(rng, 20, 60),
        charge=-1,
        shape=log_uniform(rng, 1.3, 3.5),
        taper=rng.uniform(0.4, 1.3),
        crowding=rng.uniform(1, 4),
    )
    other = dome.opposite(rng, rng.uniform(0.1, 1), log_uniform(rng, 0.15, 1.2), 0.2)
    return Several(
        (dome, replace(other, tallest=rng.choice((0.5, rng.uniform(0.02, 0.5))), taper=rng.uniform(0.2, 1.2)))
    )


def _loose_metal(rng: Generator) -> Defect:
    """Loose metal sparks over whenever its gap has charged: large, even pulses while the voltage changes."""
    band = Cloud(
        middle=rng.uniform(5, 70),
        width=rng.uniform(35, 150),
        rate=log_uniform(rng, 1, 8),
        charge=1,
        shape=log_uniform(rng, 8, 70),
        busiest=rng.uniform(0.2, 0.8),
        tallest=rng.uniform(0.1, 0.9),
        taper=rng.choice((0, rng.uniform(0, 0.25))),
        crowding=rng.uniform(0, 3),
    )
    parts = [band, band.opposite(rng, rng.lognormal(0, 0.17), rng.lognormal(0, 0.25), 0.2)]
    if rng.random() < 0.25:  # a second gap
        share = rng.uniform(0.3, 0.85)
        parts += [replace(part, charge=part.charge * share) for part in parts]
    return Several(tuple(parts))


def _void(rng: Generator) -> Defect:
    """Two like clusters that lead the peaks, of pulses whose size the void bounds."""
    if rng.random() < TEXTBOOK:
        return prpd_defects.internal(rng)
    cloud = Cloud(
        middle=rng.uniform(20, 65),
        width=rng.uniform(50, 185),
        rate=log_uniform(rng, 2, 25),
        charge=1,
        shape=log_uniform(rng, 1.05, 5),
        busiest=rng.uniform(0.25, 0.6),
        tallest=rng.uniform(0.25, 0.7),
        taper=rng.uniform(0, 1.3),
        crowding=rng.uniform(1, 7),
    )
    parts = [cloud, cloud.opposite(rng, rng.lognormal(0, 0.13), rng.lognormal(0, 0.2), 0.15)]
    if rng.random() < 0.2:  # "rabbit ears": a late first electron finds a higher field
        size, rate = rng.uniform(1.5, 3), log_uniform(rng, 0.03, 0.3)
        ears = (
            replace(part, charge=part.charge * size, rate=part.rate * rate, width=part.width * 0.7) for part in parts
        )
        parts += [replace(ear, middle=ear.middle - 15, shape=12, tallest=0.9, taper=0.8) for ear in ears]
    return Several(tuple(parts))


def _surface(rng: Generator) -> Defect:
    """Two unlike clusters, of many small pulses and a few that reach far."""
    if rng.random() < TEXTBOOK:
        return prpd_defects.surface(rng)
    cloud = _one_sided(rng)
    return Several((cloud, cloud.opposite(rng, log_uniform(rng, 0.2, 0.87), log_uniform(rng, 0.25, 3), 0.45)))


def _one_sided(rng: Generator) -> Cloud:
    """One cloud with a long tail: of a surface just past inception, or of a rough tip."""
    return Cloud(
        middle=rng.choice((0, 180)) + rng.uniform(40, 85),
        width=rng.uniform(45, 175),
        rate=log_uniform(rng, 3, 25),
        charge=1,
        shape=log_uniform(rng, 0.75, 2.4),
        busiest=rng.uniform(0.25, 0.65),
        tallest=rng.uniform(0.35, 0.8),
        taper=log_uniform(rng, 0.5, 4),
        crowding=rng.uniform(1, 6),
    )


# How often each class takes each look. A flat void beside an electrode looks like a surface, a void with electrons to
# spare gives bands, and metal with a rough gap gives clouds. So no look proves a class, and a network learns to doubt.
LOOKS: dict[str, dict[Callable[[Generator], Defect], float]] = {
    "corona": {_tip: 0.82, _one_sided: 0.16, _surface: 0.02},
    "floating": {_loose_metal: 0.88, _void: 0.08, _surface: 0.04},
    "internal": {_void: 0.81, _surface: 0.14, _loose_metal: 0.04, _one_sided: 0.01},
    "surface": {_surface: 0.81, _void: 0.15, _loose_metal: 0.02, _one_sided: 0.02},
}


def source_of(label: str, rng: Generator) -> Defect:
    looks = LOOKS[label]
    return list(looks)[rng.choice(len(looks), p=list(looks.values()))](rng)
