"""Made-up images that are no PRPD pattern of a discharge, from which a network learns to answer `unknown`."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from pdedge_device.runtime.images import Frame, to_frame

SIDE = 112
_ROWS, _COLUMNS = np.mgrid[:SIDE, :SIDE] / SIDE

Levels: TypeAlias = Any  # an array or a Pillow image, on any scale


def outliers(count: int, random: Generator, *, noise: bool) -> Iterator[Frame]:
    kinds = [*(_clouds, _dashes) * 3, _shapes, _shapes, _stripes, _lines, _hum, *(_static, _noise_band) * noise]
    for index in range(count):
        levels = np.array(kinds[index % len(kinds)](random), np.float32)
        levels -= levels.min()
        yield to_frame((levels * (255 / max(levels.max(), 1e-6))).astype(np.uint8))


def _clouds(random: Generator) -> Levels:
    """A spectrum that falls with frequency, as natural scenes have."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, np.newaxis] * random.uniform(0.5, 2), np.fft.rfftfreq(SIDE))
    phases = np.exp(2j * np.pi * random.random(frequency.shape))
    field = np.fft.irfft2(phases / (frequency + 1 / SIDE) ** random.uniform(1, 2.5))
    shades = np.tanh((field - field.mean()) / field.std() * random.uniform(0.3, 2))
    return shades.clip(np.quantile(shades[::4, ::4], random.choice([0, random.uniform(0.2, 0.7)])))  # deep shadow


def _shapes(random: Generator) -> Levels:
    """Overlapping objects of all sizes: the "dead leaves" model of a scene."""
    picture = Image.new("L", (SIDE, SIDE), int(random.integers(256)))
    pen = ImageDraw.Draw(picture)
    for size in sorted(SIDE * random.uniform(0.2, 0.8, random.integers(4, 40)) ** 2, reverse=True):
        centre, reach = random.uniform(0, SIDE, 2), size * random.uniform(0.4, 1, 2)
        draw = pen.ellipse if random.random() < 0.5 else pen.rectangle
        draw([*(centre - reach), *(centre + reach)], int(random.integers(256)))
    return np.asarray(picture) + random.uniform(0, 100) * random.random((SIDE, SIDE))


def _stripes(random: Generator) -> Levels:
    """From a ramp to a fine grating, crossed by another or not."""

    def wave() -> Levels:
        angle, cycles = random.choice([0, np.pi / 2, random.uniform(0, np.pi)]), np.exp(random.uniform(-1.5, 3))
        return np.sin(2 * np.pi * (cycles * (_ROWS * np.sin(angle) + _COLUMNS * np.cos(angle)) + random.random()))

    return np.tanh(np.exp(random.uniform(-1, 3)) * wave() * (wave() if random.random() < 0.4 else 1))


def _hum(random: Generator) -> Levels:
    """An open input: noise on a slow wave, which runs down the rows."""
    wave = random.uniform(0, 4) * np.sin(random.uniform(3, 30) * _ROWS + random.uniform(0, 2 * np.pi))
    levels = wave + random.standard_normal((SIDE, SIDE))
    return np.abs(levels - np.median(levels)) if random.random() < 0.7 else levels.clip(random.uniform(-4, 1))


def _dashes(random: Generator) -> Levels:
    """Rows of small marks, from one row to a pageful."""
    picture = Image.new("L", (SIDE, SIDE))
    pen = ImageDraw.Draw(picture)
    height = 2 * 12 ** random.random()
    left, first = random.uniform(0, SIDE / 5), SIDE * 0.6 * random.random() ** 1.5
    width, stroke = height * random.uniform(0.5, 0.9), max(1, round(height * random.uniform(0.08, 0.25)))
    tops = np.arange(first, SIDE - height / 2, height * random.uniform(1.3, 2.2)).tolist()
    for top in tops[: round(np.exp(random.uniform(0, 3.3)))]:
        starts = np.arange(left, random.uniform(0.5, 1.1) * SIDE, width * 1.25).tolist()
        for start, (kind, *shape) in zip(starts, random.random((len(starts), 9)).tolist(), strict=True):
            if kind < 0.4:
                box, opening = (start, top + height / 4, start + width, top + height), 360 * shape[0]
                pen.arc(box, opening, opening + 300, 255, stroke)
            elif kind < 0.87:
                corners = zip(shape[::2], shape[1::2], strict=True)
                pen.line([(start + width * round(x), top + height * round(2 * y) / 2) for x, y in corners], 255, stroke)
    return picture


def _lines(random: Generator) -> Levels:
    """A drawing, or a chart with nothing on it."""
    picture = Image.new("L", (SIDE, SIDE))
    pen = ImageDraw.Draw(picture)
    width = int(random.integers(1, 4))
    if random.random() < 0.5:
        pen.line(random.uniform(0, SIDE, 2 * random.integers(3, 12)).tolist(), 255, width)
        return picture
    for place in np.linspace(0, SIDE - 1, random.integers(2, 12)):
        pen.line([0, place, SIDE, place], 255, 1)
    for place in np.linspace(0, SIDE - 1, random.integers(2, 12)):
        pen.line([place, 0, place, SIDE], 255, 1)
    return picture


def _static(random: Generator) -> Levels:
    """Noise all over, from dense to a scatter of dots."""
    return random.random((SIDE, SIDE)) ** np.exp(random.uniform(0, 5))


def _noise_band(random: Generator) -> Levels:
    """Pulses that take no notice of the phase: what an instrument plots when there is no discharge."""
    amplitude = np.abs(_ROWS - random.choice([0.5, 0.95])) - random.choice([0, random.uniform(0, 0.3)])
    density = np.exp(random.uniform(-1, 3) - (amplitude / random.uniform(0.02, 0.15)) ** 2)
    return random.random((SIDE, SIDE)) < density
