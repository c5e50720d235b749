"""Simulated PRPD images: a defect's pulses, as an instrument would measure and plot them."""

import io
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw

from pdedge.simulating.prpd_defects import DEFECTS, log_uniform
from pdedge_device.pulses.pattern import FAINTEST, Plot, Pulses, fitting_scale

PAPER_COUNTS = {"corona": 616, "internal": 609, "surface": 632}

COLOUR_MAPS = (  # from a lone pulse to the densest spot
    ("navy", "blue", "cyan", "yellow", "red"),
    ("#b4b4ff", "deepskyblue", "lime", "yellow", "red"),
    ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"),
    ("darkred", "red", "orange", "yellow"),
    ("dodgerblue", "dodgerblue"),
    ("#909090", "#606060", "red"),
)
_GRID, _SINE = 1, 2  # palette entries that no dot uses


def simulate_image(label: str, rng: Generator) -> Image.Image:
    """One time in four, pdedge's own plot; otherwise in the manner of some other instrument."""
    pulses = measured_pulses(label, rng)
    if rng.random() < 0.25:
        return Image.fromarray(Plot().draw(pulses))
    scale = fitting_scale(pulses) * log_uniform(rng, 0.8, 2.5)
    if rng.random() < 0.2:
        decades = 10 ** rng.uniform(0.7, 1.7)
        pulses = Pulses(pulses.phase, np.arcsinh(pulses.amplitude / scale * decades) / np.arcsinh(decades) * scale)
    radius = rng.integers(0 if len(pulses) > 4000 else 1, 5)
    return _styled(Image.fromarray(Plot(dot_radius=int(radius), full_scale=scale).draw(pulses)), rng)


def encode_png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def measured_pulses(label: str, rng: Generator) -> Pulses:
    """A defect, at times beside a weaker one of any class, through a sensor with noise and an imperfect sync."""
    cycles = round(log_uniform(rng, 50, 1500))
    parts = [_scaled(DEFECTS[label](rng).pulses(cycles, rng), 1)]
    if rng.random() < 0.15:
        other = DEFECTS[rng.choice(list(DEFECTS))](rng)
        parts.append(_scaled(other.pulses(cycles // 4, rng), rng.uniform(0.15, 0.5)))
    noise = log_uniform(rng, 0.003, 0.03)
    if rng.random() < 0.35:
        parts.append(_noise(cycles * 10, noise * rng.uniform(1.5, 3), rng))
    if rng.random() < 0.3:
        parts.append(_noise(round(len(parts[0]) * rng.uniform(0, 0.02)), 0.4, rng))
    pulses = Pulses.joined(parts)

    # A sensor on another phase than the sync sees everything 120° off.
    offset = rng.normal(0, 12) + rng.choice((0, 120, -120, rng.uniform(0, 360)), p=(0.85, 0.04, 0.04, 0.07))
    phase = pulses.phase + offset + rng.normal(0, rng.uniform(0.5, 4), len(pulses))
    amplitude = pulses.amplitude + rng.normal(0, noise, len(pulses))
    if rng.random() < 0.35:
        amplitude = np.abs(amplitude)
    else:  # the sensor's polarity is arbitrary, and ringing can make the opposite swing the larger
        flipped = rng.random(len(pulses)) < rng.choice((0, 1, 0.5, rng.random()))
        amplitude = np.where(flipped, -amplitude, amplitude)
    seen = np.abs(amplitude) > noise * rng.uniform(1, 4)
    return Pulses(phase[seen] % 360, amplitude[seen])


def palette_of(colour_map: Sequence[str]) -> NDArray[np.float64]:
    """Red, green and blue for each grey level of a `Plot`."""
    colours = np.array([ImageColor.getrgb(name) for name in colour_map])
    stops = np.linspace(FAINTEST, 255, len(colours))
    return np.column_stack([np.interp(np.arange(256), stops, channel) for channel in colours.T])


def _scaled(pulses: Pulses, full_scale: float) -> Pulses:
    return Pulses(pulses.phase, pulses.amplitude * full_scale / fitting_scale(pulses))


def _noise(count: int, deviation: float, rng: Generator) -> Pulses:
    return Pulses(rng.uniform(0, 360, count), rng.normal(0, deviation, count))


def _styled(dots: Image.Image, rng: Generator) -> Image.Image:
    """Colours the dots by density, over a white, black or transparent ground that may have a grid and a sine."""
    width, height = dots.size
    image = Image.new("P", dots.size)
    pen = ImageDraw.Draw(image)
    if rng.random() < 0.5:
        for x in np.linspace(0, width - 1, rng.choice((5, 9, 13))):
            pen.line((x, 0, x, height), _GRID)
        for y in np.linspace(0, height - 1, rng.choice((3, 5, 11))):
            pen.line((0, y, width, y), _GRID)
    if rng.random() < 0.25:
        wave = height / 2 * (1 - rng.uniform(0.5, 1) * np.sin(np.linspace(0, 2 * np.pi, width)))
        pen.line(list(enumerate(wave.tolist())), _SINE, int(rng.integers(1, 4)))
    image = Image.fromarray(np.maximum(np.asarray(image), np.asarray(dots)))

    palette = palette_of(COLOUR_MAPS[rng.integers(len(COLOUR_MAPS))])
    ground = rng.choice((0, 255))
    palette[0], palette[_GRID], palette[_SINE] = ground, abs(ground - rng.uniform(25, 150)), (200, 60, 60)
    image.putpalette(palette.astype(np.uint8).tobytes())
    if rng.random() < 1 / 3:
        image.info["transparency"] = 0
    return image
