"""Fresh simulated records as users' scopes would give them. No model has seen these seeds."""

import numpy as np

from pdedge.simulating.waveforms import LENGTH, simulate_waveform


def at_any_phase(label, rng, mains=50):
    return np.roll(simulate_waveform(label, rng, mains), rng.integers(LENGTH)).astype(np.float32)


def with_an_offset(label, rng):
    record = at_any_phase(label, rng)
    return record + np.float32(rng.uniform(-3, 3) * np.abs(record).max())


def cycles_of(labels, rng, mains=50):
    """Each cycle has a gain and an interference of its own, which is harsher than one sensor would be."""
    return np.roll(np.concatenate([simulate_waveform(label, rng, mains) for label in labels]), rng.integers(LENGTH))


CONDITIONS = {
    "any phase": at_any_phase,
    "offset": with_an_offset,
    "one cycle of 60 Hz": lambda label, rng: at_any_phase(label, rng, 60),
    "three cycles of 60 Hz": lambda label, rng: np.tile(at_any_phase(label, rng, 60), 3),
    "one cycle in five": lambda label, rng: cycles_of(rng.permutation([label] + ["non-PD"] * 4), rng),
}
