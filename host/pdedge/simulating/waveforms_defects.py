"""When, and how strongly, each of the DecPD paper's six cable defects discharges within a mains cycle.

One model serves them all. The field in a defect is the applied field less that of the charge left by earlier
discharges. Once it passes inception and a starting electron turns up, a discharge takes part of it away. Charge that
stays puts the pulses on the rising slopes; charge that leaks puts them on the crests.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

STEPS = 720  # to a cycle
VARIATION = 0.12  # σ of the logarithm of each parameter, from one record to the next


@dataclass(frozen=True)
class Defect:
    """Fields are fractions of the applied crest, times are in degrees, and pairs are (positive, negative) field."""

    inception: tuple[float, float]
    drop: tuple[float, float]  # the share of the field that a discharge takes away
    lag: tuple[float, float]  # the mean wait for a starting electron
    memory: float  # the time constant with which deposited charge leaks away
    scatter: float  # σ of the logarithm of the charge that reaches the terminals
    ion_tail: float  # the decay of the slow part of the current, in microseconds


DEFECTS = {
    # A void: alike in both half cycles, and its walls hold their charge.
    "IID": Defect(inception=(0.30, 0.30), drop=(0.55, 0.55), lag=(4, 4), memory=900, scatter=0.25, ion_tail=0.5),
    # An electrical tree: many branches, so many pulses, of widely scattered size.
    "ETF": Defect(inception=(0.28, 0.28), drop=(0.18, 0.18), lag=(2, 2), memory=200, scatter=0.60, ion_tail=0.6),
    # Metal in the insulation: sparks of nearly one size, since the metal gives electrons freely.
    "EMI": Defect(inception=(0.40, 0.40), drop=(0.35, 0.35), lag=(1.5, 1.5), memory=70, scatter=0.12, ion_tail=0.4),
    # Metal on the conductor: the same sparks, a little easier in one polarity. It overlaps with EMI by design.
    "CSMP": Defect(inception=(0.45, 0.36), drop=(0.39, 0.30), lag=(2, 1.5), memory=55, scatter=0.15, ion_tail=0.5),
    # A cracked outer screen: surface discharge, few and large in one half cycle, many and small in the other.
    "OSCL": Defect(inception=(0.25, 0.50), drop=(0.22, 0.55), lag=(2, 5), memory=90, scatter=0.35, ion_tail=0.9),
    # A sharp edge on the conductor: Trichel pulses about the negative crest, and now and then a positive streamer.
    "SCD": Defect(inception=(1.05, 0.68), drop=(0.25, 0.12), lag=(8, 1), memory=10, scatter=0.10, ion_tail=1.1),
}


def discharges(defect: Defect, rng: np.random.Generator) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The times, in cycles from a rising zero crossing, and signed charges of one cycle's pulses."""
    inception, drop, lag = (
        (np.array(pair) * rng.lognormal(0, VARIATION) * rng.lognormal(0, VARIATION / 3, 2)).tolist()
        for pair in (defect.inception, defect.drop, defect.lag)
    )
    inception[1] = min(inception[1], 0.85)  # a test voltage is chosen above inception
    kept = math.exp(-360 / STEPS / (defect.memory * rng.lognormal(0, VARIATION)))
    times = np.arange(-STEPS, STEPS) / STEPS  # the first cycle only lets the deposited charge settle
    waits = rng.exponential(STEPS / 360, len(times))
    deposited, pulses = 0.0, []
    for time, applied, wait in zip(times.tolist(), np.sin(2 * np.pi * times).tolist(), waits.tolist(), strict=True):
        deposited *= kept
        field = applied - deposited
        side = field < 0
        if abs(field) > inception[side] and wait * lag[side] < 1:
            deposited += drop[side] * field
            if time >= 0:
                pulses.append((time, drop[side] * field))
    starts, charges = np.array(pulses).T
    return starts + rng.random(len(starts)) / STEPS, charges * rng.lognormal(0, defect.scatter, len(charges))
