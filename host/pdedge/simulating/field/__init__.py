"""Patterns as the field gives them, in five classes: many sources, through many instruments, as lists or pictures."""

import numpy as np
from numpy.random import Generator
from PIL import Image

from pdedge.simulating.field.instruments import gated, measured
from pdedge.simulating.field.pictures import plotted
from pdedge.simulating.field.sources import LOOKS, source_of, strong_corona
from pdedge.simulating.prpd import encode_png
from pdedge.simulating.prpd_defects import Defect, log_uniform
from pdedge_device.charts import as_png
from pdedge_device.manifest import NEW_FRAMES
from pdedge_device.pulses.density import draw
from pdedge_device.pulses.pattern import Pulses

NOISE = "noise"
CLASSES = tuple(sorted((*LOOKS, NOISE)))
# Of the patterns, and twice that of corona. Either source may give the label, so a network learns to trust neither.
TWO_SOURCES = 0.07
STRONG_CORONA = 0.45  # of the pictures of corona

_CYCLES = 40  # that are simulated, before the pulses are repeated or thinned to the number wanted


def simulate_list(label: str, rng: Generator) -> Pulses:
    return measured(_pulses(label, round(log_uniform(rng, 70, 8000)), rng), rng, true_phase=0.35)


def simulate_picture(label: str, rng: Generator) -> Image.Image:
    """Whoever publishes a picture has usually synchronised it to the voltage."""
    if label == "corona" and rng.random() < STRONG_CORONA:
        source = _sampled(strong_corona(rng), round(log_uniform(rng, 500, 30_000)), rng)
        return plotted(gated(source, rng, true_phase=1), rng, ringing=0.9)
    count = round(log_uniform(rng, 20, 400) if rng.random() < 0.2 else log_uniform(rng, 400, 15_000))
    instrument = gated if label != NOISE and rng.random() < 0.4 else measured
    return plotted(instrument(_pulses(label, count, rng), rng, true_phase=0.85), rng, ringing=0.5)


def simulate_png(label: str, rng: Generator) -> bytes:
    """A picture, or as often the frame of a list."""
    if rng.random() < 0.5:
        return encode_png(simulate_picture(label, rng))
    return as_png(draw(simulate_list(label, rng), NEW_FRAMES.drawing), compression=1)


def _pulses(label: str, count: int, rng: Generator) -> Pulses:
    if label == NOISE:
        return Pulses.joined(())
    pulses = _sampled(source_of(label, rng), count, rng)
    if rng.random() >= TWO_SOURCES * (2 if label == "corona" else 1):
        return pulses
    # Voids and surfaces together look like either, so the second source is of another family.
    others = ("internal", "surface", "floating") if label == "corona" else ("corona",)
    other = _sampled(source_of(rng.choice(others), rng), round(count * log_uniform(rng, 0.5, 2)), rng)
    size = log_uniform(rng, 0.5, 2)
    return Pulses(np.r_[pulses.phase, other.phase], np.r_[pulses.amplitude, other.amplitude * size] / max(size, 1))


def _sampled(source: Defect, count: int, rng: Generator) -> Pulses:
    """About `count` pulses, of which the large ones are 1."""
    pulses = source.pulses(_CYCLES, rng)
    if len(pulses) < count:
        pulses = source.pulses(min(_CYCLES * count // max(len(pulses), 1), 1000), rng)
    kept = rng.permutation(len(pulses))[:count]
    return Pulses(pulses.phase[kept], pulses.amplitude[kept] / np.quantile(np.abs(pulses.amplitude), 0.98))
