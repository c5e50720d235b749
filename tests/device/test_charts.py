"""On the board's own numpy and Pillow. The host's tests, which have matplotlib, try many more charts."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from pdedge_device.charts import keep
from pdedge_device.manifest import NEW_FRAMES


@pytest.mark.parametrize("ground", ["white", "#20242c", "#00000000"])
def test_only_the_cluster_of_a_chart_is_kept(ground):
    chart = Image.new("RGBA", (500, 400), ground)
    pen = ImageDraw.Draw(chart)
    for x in range(60, 461, 50):
        pen.line((x, 30, x, 330), "gray")
    for y in range(30, 331, 50):
        pen.line((60, y, 460, y), "gray")
        pen.text((25, y - 5), str(330 - y), "gray")
    pen.line([(60 + x, 180 - 120 * np.sin(x / 400 * 2 * np.pi)) for x in range(401)], "red", 3)
    assert not keep(chart, NEW_FRAMES).frame.any()
    for radius, colour in (30, "blue"), (22, "cyan"), (14, "yellow"), (6, "red"):
        pen.ellipse((360 - radius, 130 - radius, 360 + radius, 130 + radius), colour)
    frame, box, removed = keep(chart, NEW_FRAMES)
    assert (box, removed) == (pytest.approx((60, 30, 460, 330), abs=4), ("axes", "grid", "sine"))
    down, across = np.nonzero(frame) / np.array(frame.shape)[:, None]
    assert np.hypot(400 * across - 300, 300 * down - 100).max() < 36
    assert frame[len(frame) // 3, frame.shape[1] * 3 // 4] > 2 * np.percentile(frame[frame > 0], 20)


def instrument(shading=None, voltage=np.sin):
    """The plot spans 800×400 pixels from (60, 40)."""
    chart = Image.new("RGB", (900, 480), "white")
    pen = ImageDraw.Draw(chart)
    curve = [(60 + x, 240 - 180 * voltage(x / 800 * 2 * np.pi)) for x in range(801)]
    if shading == "gradient":
        for y in range(400):
            pen.line((60, 40 + y, 860, 40 + y), (16 + y // 14, 32 + y // 9, 64 + y // 5))
    elif shading == "half cycle":
        pen.rectangle((460, 40, 860, 440), "#e0e0e0")
    elif shading == "filled sine":
        pen.polygon(curve, "#d8e4f4")
    for step in range(9):
        pen.line((60 + 100 * step, 40, 60 + 100 * step, 440), "#909090")
        pen.line((60, 40 + 50 * step, 860, 40 + 50 * step), "#909090")
    if shading != "filled sine":
        pen.line(curve, "green", 2)
    return chart


def dotted(chart, across, down, colour="orange"):
    for x, y in zip(60 + 800 * across, 40 + 400 * down, strict=True):
        ImageDraw.Draw(chart).ellipse((x - 2, y - 2, x + 2, y + 2), colour)
    return chart


def likeness(frame, across, down):
    ink = Image.fromarray(frame).convert("F").resize((14, 14), Image.BOX)
    return np.corrcoef(np.ravel(ink), np.histogram2d(down, across, 14, [(0, 1), (0, 1)])[0].ravel())[0, 1]


@pytest.mark.parametrize("shading", ["gradient", "half cycle", "filled sine"])
def test_shading_is_no_pattern(shading):
    assert not keep(instrument(shading), NEW_FRAMES).frame.any()
    rng = np.random.default_rng(0)
    across, down = rng.normal(0.14, 0.05, 900) % 0.5 + rng.choice([0, 0.5], 900), 0.95 - rng.gamma(2, 0.09, 900)
    frame, box, removed = keep(dotted(instrument(shading), across, down), NEW_FRAMES)
    assert (box, "shading" in removed) == (pytest.approx((60, 40, 860, 440), abs=4), True)
    assert likeness(frame, across, down) > 0.9


def test_a_solid_cloud_is_no_shading():
    rng = np.random.default_rng(0)
    across, down = rng.normal(0.25, 0.08, 30_000) % 0.5 + rng.choice([0, 0.5], 30_000), rng.triangular(0, 1, 1, 30_000)
    frame, _, removed = keep(dotted(instrument(), across, down), NEW_FRAMES)
    assert "shading" not in removed
    assert np.mean(frame > 0) > 0.3


def test_a_voltage_that_fits_no_sine_blanks_a_chart_only_if_it_is_empty():
    chart, rng = instrument(voltage=lambda angle: np.sin(2 * angle)), np.random.default_rng(0)
    assert not keep(chart, NEW_FRAMES).frame.any()
    assert keep(dotted(chart, rng.normal(0.75, 0.02, 300), rng.normal(0.5, 0.05, 300)), NEW_FRAMES).frame.any()


@pytest.mark.parametrize("colour", ["blue", "black"])
def test_pulses_that_clip_at_full_scale_are_kept(colour):
    across, down = np.random.default_rng(0).normal(0.75, 0.04, 500), np.full(500, 0.015)
    assert likeness(keep(dotted(instrument(), across, down, colour), NEW_FRAMES).frame, across, down) > 0.8


def test_small_corona_on_the_trough_of_the_sine_is_kept():
    rng = np.random.default_rng(0)
    across, down = rng.uniform(0.72, 0.78, 1500), rng.uniform(0.938, 0.952, 1500)
    assert likeness(keep(dotted(instrument(), across, down), NEW_FRAMES).frame, across, down) > 0.8
