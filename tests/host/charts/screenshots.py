"""Charts as other programs draw them, each with the truth: where its plot is, and the pattern without furniture."""

import io
from dataclasses import dataclass

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from PIL import Image, ImageDraw
from scipy.ndimage import binary_dilation

STYLES = ("default", "default", "classic", "ggplot", "dark_background", "bmh", "seaborn-v0_8", "Solarize_Light2")
MAPS = ("jet", "viridis", "hot", "turbo", "plasma", "inferno", "rainbow", "YlOrRd")


@dataclass
class Screenshot:
    image: Image.Image
    box: tuple[int, int, int, int]  # of the plot
    pulses: np.ndarray  # (2, count): across and down the plot, from 0 to 1
    about: str


def pattern(rng):
    """Phases in degrees, and amplitudes up to about 1."""
    count, shift = int(np.exp(rng.uniform(5, 9.5))), rng.uniform(0, 360) * (rng.random() < 0.4)
    kind = rng.choice(["corona", "clouds", "clouds", "floating", "noise"])
    halves = 180 * rng.integers(2, size=count)
    phase, amplitude = {
        "corona": (rng.normal(270, 14, count), rng.normal(0.5, 0.08, count)),
        "clouds": (rng.normal(50, 22, count) + halves, 0.05 + rng.gamma(2, 0.11, count)),
        "floating": (rng.uniform(20, 100, count) + halves, rng.normal(0.7, 0.015, count)),
        "noise": (rng.uniform(0, 360, count), 0.1 + rng.gamma(2, 0.05, count)),
    }[kind]
    if rng.random() < 0.3:
        phase, amplitude = np.r_[phase, rng.uniform(0, 360, count)], np.r_[amplitude, rng.normal(0.07, 0.02, count)]
    return (phase + shift) % 360, amplitude, kind


def screenshot(seed, empty=False):
    rng = np.random.default_rng(seed)
    style = rng.choice(STYLES)
    with matplotlib.style.context(style):
        figure = Figure((rng.uniform(5, 10), rng.uniform(3.8, 6)), dpi=rng.choice([80, 100, 100, 150]))
        canvas, axes = FigureCanvasAgg(figure), figure.subplots()
        phase, amplitude, kind = pattern(rng)
        if bipolar := rng.random() < 0.3:
            amplitude = amplitude * np.where(phase < 180, 1, -1)
        limits = (-1.0 if bipolar else 0.0, 1.0)
        drawn, about = _draw(axes, phase, amplitude, limits, rng)
        about += _furnish(axes, drawn, limits, rng)
        drawn.set_visible(not empty)
        if transparent := rng.random() < 0.15:
            figure.patch.set_alpha(0)
            axes.patch.set_alpha(0)
        canvas.draw()
    image, box = Image.fromarray(np.array(canvas.buffer_rgba())), axes.get_window_extent()
    corners = np.array([box.x0, image.height - box.y1, box.x1, image.height - box.y0])
    pulses = axes.transLimits.transform(np.c_[phase, amplitude]).T
    if not transparent:
        image = image.convert("RGB")
        if rng.random() < 0.25:
            image, corner = _in_window(image, rng)
            corners, about = corners + corner * 2, about + " window"
        if rng.random() < 0.2:
            image.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(70, 95)))
            image, about = Image.open(file).convert("RGB"), about + " jpeg"
    box = tuple(corners.round().astype(int).tolist())
    return Screenshot(image, box, np.array([pulses[0], 1 - pulses[1]]), f"{seed} {kind} {style} {about}")


def _draw(axes, phase, amplitude, limits, rng):
    way, colours = rng.choice(["dots", "dots", "cells", "map"]), rng.choice(MAPS)
    if way == "dots":
        colour = rng.choice(["C0", "C1", "red", "green", matplotlib.rcParams["text.color"]])
        size, alpha = rng.choice([2, 5, 14]), rng.choice([1, 1, 0.5])
        return axes.scatter(phase, amplitude, size, colour, alpha=alpha, linewidths=0, label="PD pulses"), "dots"
    counts = np.histogram2d(amplitude, phase, rng.choice([64, 128, 200]), [limits, (0, 360)])[0]
    norm = LogNorm() if way == "cells" and rng.random() < 0.5 else None
    shown = np.ma.masked_equal(counts, 0) if way == "cells" else counts
    options = {"origin": "lower", "extent": (0, 360, *limits), "interpolation": "nearest"}
    return axes.imshow(shown, colours, norm, aspect="auto", **options), f"{way} {colours}"


def _furnish(axes, drawn, limits, rng):
    about, margin = "", 18 * (rng.random() < 0.2 and drawn in axes.collections)
    axes.set(xlim=(-margin, 360 + margin), ylim=limits, xlabel="Phase (°)", ylabel="Amplitude (pC)")
    if rng.random() < 0.5:
        axes.set(title="PRPD pattern, channel 2", xticks=range(0, 361, rng.choice([30, 45, 90])))
    if rng.random() < 0.6:
        axes.grid(True, linestyle=rng.choice(["-", "-", "--", ":"]), alpha=rng.choice([0.3, 1]))
    if rng.random() < 0.2:
        axes.spines[["top", "right"]].set_visible(False)
    if rng.random() < 0.75:
        degrees = np.linspace(0, 360, 200)
        wave = np.sin(np.radians(degrees + rng.choice([0, 0, 0, 0, 90, 180])))
        wave = 2 * np.abs(np.sin(np.radians(degrees))) - 1 if rng.random() < 0.1 else wave
        wave = np.mean(limits) + np.ptp(limits) / 2 * rng.uniform(0.5, 1) * wave
        look = {"color": rng.choice(["red", "gray", "green", "C0", "orange"]), "linewidth": rng.choice([0.8, 1.5, 3])}
        axes.plot(degrees, wave, linestyle=rng.choice(["-", "-", "--", ":"]), label="Test voltage", **look)
        about += " sine"
    if rng.random() < 0.35 and axes.get_legend_handles_labels()[0]:
        axes.legend(loc=rng.choice(["upper right", "upper left"]), frameon=rng.random() < 0.7)
        about += " legend"
    elif rng.random() < 0.2:
        axes.text(0.7, 0.93, "Qmax = 412 pC", transform=axes.transAxes)
        about += " note"
    if drawn in axes.images and rng.random() < 0.75:
        side = rng.choice(["right", "right", "right", "bottom"])
        axes.figure.colorbar(drawn, location=side, pad=rng.choice([0.01, 0.05]) if side == "right" else 0.18)
        about += " bar"
    return about


def _in_window(image, rng):
    """A title bar, a toolbar, a side panel and a status line."""
    left, top = int(rng.choice([8, 160])), int(rng.integers(60, 100))
    window = Image.new("RGB", (image.width + left + 8, image.height + top + 30), rng.choice(["#f0f0f0", "#2b2b2b"]))
    pen = ImageDraw.Draw(window)
    pen.rectangle((0, 0, window.width, 26), "#1f5fa8")
    pen.text((8, 7), "PD Analyser - measurement 17", "white")
    for place in range(8):
        pen.rectangle((8 + 34 * place, 32, 36 + 34 * place, 54), tuple(rng.integers(256, size=3).tolist()), "gray")
        if left > 100:
            pen.text((10, top + 30 * place), f"Channel {place}: 12.5 pC", "gray")
    pen.text((8, window.height - 20), "Ready    50.02 Hz    12.1 kV", "gray")
    window.paste(image, (left, top))
    pen.rectangle((left - 1, top - 1, left + image.width, top + image.height), outline="gray")
    return window, [left, top]


def faults(chart, kept):
    """Off by more than a cell of the 28×28 input: a side of the plot, 3% of the ink, or 10% of the pulses."""
    size = np.subtract(chart.box[2:], chart.box[:2])
    if not kept.box or (np.abs(np.subtract(kept.box, chart.box)) > np.tile(size, 2) / 28).any():
        return ["plot missed"]
    ink = np.asarray(Image.fromarray(kept.frame).convert("F").resize((28, 28), Image.Resampling.BOX))
    pulses = np.histogram2d(*chart.pulses[::-1], 28, [(0, 1), (0, 1)])[0]
    stray = ink[~binary_dilation(pulses > 0, np.ones((3, 3)))].sum() > 0.03 * ink.sum()
    lost = pulses[~binary_dilation(ink > 0.02 * ink.max(), np.ones((3, 3)))].sum() > 0.1 * pulses.sum()
    return ["furniture left"] * bool(stray) + ["pulses lost"] * bool(lost)
