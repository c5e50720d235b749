"""The plots that instruments make of their lists: scatters of dots, and maps of density in colour."""

import numpy as np
from numpy.random import Generator
from PIL import Image

from pdedge.simulating.prpd import COLOUR_MAPS, palette_of
from pdedge.simulating.prpd_defects import log_uniform
from pdedge_device.pulses.pattern import Plot, Pulses, fitting_scale

WIDTH, HEIGHT = 228, 176  # the network sees no finer detail, and small pictures are quick to make

_COLOUR_MAPS = (
    *COLOUR_MAPS,
    ("lavender", "mediumpurple", "cyan", "springgreen", "lime", "yellow", "red"),
    ("#504070", "royalblue", "turquoise", "lime", "orange"),
    ("navy",) * 3 + ("blue", "cyan", "yellow", "red"),  # these two are nearer to linear in the density
    ("navy",) * 12 + ("blue", "cyan", "yellow", "red"),
)


def plotted(pulses: Pulses, rng: Generator, *, ringing: float) -> Image.Image:
    """The inside of the plot, as reading a screenshot leaves it. `ringing` is the chance of a sensor that rings."""
    size, scale = np.abs(pulses.amplitude), fitting_scale(pulses) * log_uniform(rng, 0.85, 2.2)
    if rng.random() < 0.2:
        scale *= rng.uniform(1, 3)
    style = "ringing" if rng.random() < ringing else rng.choice(("one polarity", "signed"), p=(0.6, 0.4))
    if style == "signed":
        height = pulses.amplitude * rng.choice((-1, 1)) / scale
    elif style == "ringing":  # either swing may be the larger
        height = np.where(rng.random(len(size)) < rng.uniform(0.3, 0.7), size, -size * rng.uniform(0.7, 1)) / scale
    else:
        raised = rng.choice((0, rng.uniform(0.2, 0.5)))  # as on an axis in decibels
        height = raised + (1 - raised) * size / scale
    if rng.random() < 0.3:  # some of the mains leaks into the sensor
        height = height + rng.uniform(0, 0.12) * np.sin(np.radians(pulses.phase + rng.uniform(0, 360)))
    radius = int(rng.integers(0 if len(pulses) > 3000 else 1, 3 if len(pulses) > 1000 else 5))
    plot = Plot(WIDTH, HEIGHT, radius, full_scale=1.0, bipolar=style != "one polarity")
    image = Image.fromarray(plot.draw(Pulses(pulses.phase, height)))
    palette = palette_of(_COLOUR_MAPS[rng.integers(len(_COLOUR_MAPS))])
    palette[0] = rng.choice((0, 255))
    image.putpalette(palette.astype(np.uint8).tobytes())
    return image
