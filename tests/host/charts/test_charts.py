import io
import json
import textwrap
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy.stats import spearmanr

import pdedge
from pdedge.simulating.field import simulate_list
from pdedge.simulating.prpd import PAPER_COUNTS, simulate_image
from pdedge_device.charts import as_png, keep, read_picture
from pdedge_device.manifest import NEW_FRAMES, ImageSettings
from pdedge_device.pulses.density import draw
from pdedge_device.pulses.pattern import Plot, Pulses
from pdedge_device.runtime.images import to_frame
from tests.device.test_charts import instrument
from tests.host.charts.screenshots import faults, pattern, screenshot
from tests.host.training.micro_cnn.outsiders import FONTS, PROSE

SEEDS = range(200, 220)


@pytest.fixture(scope="module")
def chart():
    return screenshot(4)  # a density map with a grid, a sine and a colour bar


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    stored, path = pdedge.load().file, tmp_path_factory.mktemp("model") / "new.pdm"
    replace(stored, manifest=replace(stored.manifest, image=NEW_FRAMES)).save(path)
    return pdedge.load(path)


def test_a_plot_that_fills_the_picture_is_kept_whole():
    """Where clusters hide parts of its grid, the rest must not pass for a smaller plot."""
    rng = np.random.default_rng(0)
    kept = [keep(simulate_image(label, rng), NEW_FRAMES) for label in PAPER_COUNTS for _ in range(30)]
    assert sum(not frame.any() or (box is not None and box.area < 0.95 * 570 * 440) for frame, box, _ in kept) <= 2


def test_the_pattern_is_found_in_charts_of_many_styles():
    found = {chart.about: faults(chart, keep(chart.image, NEW_FRAMES)) for chart in map(screenshot, SEEDS)}
    assert sum(map(bool, found.values())) <= 1, found


def test_an_empty_chart_is_blank():
    assert [seed for seed in SEEDS[:12] if keep(screenshot(seed, empty=True).image, NEW_FRAMES).frame.any()] == []


@pytest.mark.parametrize("mode", ["RGBA", "P", "L", "CMYK", "array"])
def test_the_image_mode_does_not_matter(chart, mode):
    picture = np.asarray(chart.image) / 255 if mode == "array" else chart.image.convert(mode, dither=Image.Dither.NONE)
    assert faults(chart, keep(picture, NEW_FRAMES)) == []


@pytest.mark.parametrize(("font", "size", "paper", "ink"), [(0, 12, "white", "black"), (2, 30, "#202020", "lime")])
def test_a_page_of_text_is_blank(font, size, paper, ink):
    page = Image.new("RGB", (800, 1000), paper)
    lines = "\n".join(textwrap.wrap(" ".join(PROSE), 1200 // size))
    ImageDraw.Draw(page).text((40, 40), lines, ink, ImageFont.truetype(FONTS[font], size))
    assert not keep(page, NEW_FRAMES).frame.any()


@pytest.mark.parametrize(
    ("paper", "size", "lines", "corners"),
    [((640, 480), 16, 15, [(30, 30), (340, 40)]), ((1240, 1754), 12, 40, [(70, 100)]), ((570, 440), 24, 1, [(30, 90)])],
    ids=["two columns", "small type", "one line"],
)
def test_other_layouts_of_text_are_blank(paper, size, lines, corners):
    page, letters = Image.new("RGB", paper, "white"), int(1.3 * paper[0] / size / len(corners))
    text = "\n".join(textwrap.wrap(" ".join(filter(str.isalpha, PROSE * 3)).upper(), letters)[:lines])
    for corner in corners:
        ImageDraw.Draw(page).text(corner, text, "black", ImageFont.truetype(FONTS[0], size), spacing=5)
    assert not keep(page, NEW_FRAMES).frame.any()


def test_coloured_notes_leave_a_chart_empty():
    image, font = instrument(), ImageFont.truetype(FONTS[0], 16)
    ImageDraw.Draw(image).text((670, 55), "CH1 50.0 Hz", "blue", font)
    ImageDraw.Draw(image).text((80, 360), "Threshold", "red", font)
    assert not keep(image, NEW_FRAMES).frame.any()


def test_one_flat_cluster_is_no_line_of_writing():
    rng = np.random.default_rng(0)
    for _ in range(100):
        count = int(np.exp(rng.uniform(4, 7)))
        pulses = Pulses(rng.normal(270, rng.uniform(5, 30), count), rng.normal(0.5, rng.uniform(0.003, 0.04), count))
        frame = Plot(dot_radius=int(rng.integers(1, 5)), full_scale=1.0).draw(pulses)
        assert keep(Image.fromarray(frame), NEW_FRAMES).frame.any()


def test_a_floor_of_noise_is_seldom_taken_for_axes():
    rng = np.random.default_rng(0)
    frames = (draw(simulate_list(label, rng), "density") for label in ("noise", "internal", "surface") * 30)
    assert sum(bool(keep(Image.fromarray(frame), NEW_FRAMES).box) for frame in frames) <= 2


@pytest.mark.parametrize("seed", range(12))
def test_a_pattern_without_furniture_is_unharmed(seed):
    phase, amplitude, _ = pattern(np.random.default_rng(seed))
    amplitude = [amplitude, np.round(20 * amplitude), np.minimum(amplitude, 0.3)][seed % 3]  # in steps; clipped
    frame = Plot(dot_radius=seed % 4).draw(Pulses(phase, amplitude))
    assert np.array_equal(keep(Image.fromarray(~frame).convert("RGB"), NEW_FRAMES).frame, frame)


@pytest.mark.parametrize("colours", ["jet", "turbo", "viridis", "plasma", "hot", "YlOrRd", "jet_r"])
@pytest.mark.parametrize("ground", ["white", "transparent", "lowest"])
def test_a_colour_map_is_read_as_density(colours, ground):
    across, down = np.meshgrid(np.linspace(-4, 4, 200), np.linspace(-4, 4, 150))
    density = np.exp(-(across**2 + down**2) / 1.5)
    pixels = matplotlib.colormaps[colours](density * 0.9, bytes=True)
    if ground != "lowest":
        pixels[density < 0.02] = 255 if ground == "white" else 0
    frame, inside = keep(pixels, NEW_FRAMES).frame, density > 0.06
    assert spearmanr(frame[inside], density[inside]).statistic > 0.7
    assert frame[inside].min() > 20  # the faint tail shows
    assert not frame[density < 0.001].any()


def test_bytes_our_own_files_and_earlier_models_keep_everything(chart):
    grey = np.asarray(chart.image.convert("L"))
    assert np.array_equal(keep(grey, NEW_FRAMES).frame, frame := to_frame(grey))
    assert np.array_equal(read_picture(io.BytesIO(as_png(frame)), NEW_FRAMES), frame)
    assert np.array_equal(keep(chart.image, ImageSettings()).frame, to_frame(chart.image))
    assert np.array_equal(keep(grey, NEW_FRAMES, (10, 20, 110, 220)).frame, to_frame(grey[20:220, 10:110]))


def test_no_picture_is_too_odd():
    rng = np.random.default_rng(0)
    for _ in range(150):
        shape = np.exp(rng.uniform(0, 7, 2)).astype(int).tolist()
        cells = rng.integers(256, size=(*rng.integers(1, 40, 2), rng.integers(2, 5)), dtype=np.uint8)
        picture = Image.fromarray(cells * (rng.random(cells.shape[:2]) < rng.random())[..., None]).resize(shape, 0)
        frame = keep(picture, NEW_FRAMES).frame
        assert to_frame(frame).shape == frame.shape


def test_real_screenshots_keep_their_dots_and_nothing_else(real_data):
    for file in sorted((real_data / "prpd-screenshots").rglob("*.png")):
        pixels = np.array(Image.open(file))
        red, green, blue = np.moveaxis(pixels[..., :3].astype(int), 2, 0)
        dots = blue > red + 25 if (blue > red + 25).any() else red > green + 25
        dots[:40] = False  # the legend
        frame, (left, top, right, bottom), _ = keep(pixels, NEW_FRAMES)
        assert (right - left) * (bottom - top) > 0.7 * dots.size, file
        expected = Image.fromarray(dots[top:bottom, left:right]).convert("F").resize((28, 28), Image.Resampling.BOX)
        found = Image.fromarray(frame).convert("F").resize((28, 28), Image.Resampling.BOX)
        assert not frame.any() or np.corrcoef(np.ravel(expected), np.ravel(found))[0, 1] > 0.8, file
        assert frame.any() or dots.mean() < 0.001, file
        pixels[dots] = 0
        assert not keep(pixels, NEW_FRAMES).frame.any(), file
        on_white = Image.alpha_composite(Image.new("RGBA", dots.shape[::-1], "white"), Image.fromarray(pixels))
        assert not keep(on_white.convert("RGB").convert("P"), NEW_FRAMES).frame.any(), file  # dithered


def test_real_patterns_have_no_furniture(real_data):
    for name in "prpd-corona-surface", "generator-examples", "generator-thumbnails":
        kept = {file.name: keep(Image.open(file), NEW_FRAMES) for file in (real_data / name).rglob("*.png")}
        assert [name for name, each in kept.items() if each.box or each.removed] == []


def test_explain_shows_what_was_kept_and_a_crop_overrules_it(cli, model, chart, tmp_path):
    chart.image.save(path := tmp_path / "chart.png")
    found = model.explain(path)
    assert faults(chart, keep(chart.image, NEW_FRAMES)._replace(frame=found.shown, box=found.box)) == []
    assert "sine" in found.removed
    result = cli(
        "classify", path, "--model", model.path, "--crop", "100,50,300,250", "--explain", "-o", tmp_path, "--json"
    )
    page = (tmp_path / json.loads(result.stdout)["explanation"]).read_text(encoding="utf-8")
    assert "--crop 100,50,300,250" in page
    assert model.read(path, pdedge.ReadOptions(crop=(100, 50, 300, 250))).shape == (200, 200)


def test_an_empty_chart_is_unknown(model):
    assert model.classify(screenshot(4, empty=True).image).candidates == ()


@pytest.mark.parametrize("crop", ["1,2,3", "a,b,c,d", "50,0,40,90", "-1,0,40,90", "0,0,9000,90"])
def test_a_bad_crop_is_refused(cli, chart, tmp_path, crop):
    chart.image.save(tmp_path / "chart.png")
    result = cli("classify", tmp_path / "chart.png", "--crop", crop)
    assert (result.exit_code, result.stderr.count("\n"), "--crop" in result.stderr) == (2, 1, True)
