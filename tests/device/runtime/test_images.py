import io
import struct
import zlib
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from pdedge_device.charts import read_picture
from pdedge_device.errors import InputError
from pdedge_device.manifest import ImageSettings
from pdedge_device.runtime.images import MAX_FRAME_PIXELS, to_frame

read_frame = partial(read_picture, settings=ImageSettings())

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.Image", "ignore:::PIL.TiffImagePlugin")

ROWS, COLUMNS = np.mgrid[:90, :120]
FRAME = (255 * (2 - np.hypot((ROWS - 30) / 9, (COLUMNS - 40) / 12)).clip(0, 1)).round().astype(np.uint8)
ON_WHITE = Image.fromarray(255 - FRAME)


def saved(image, form="PNG", **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    file.seek(0)
    return file


def inked(colour, ground=None):
    image = Image.new("RGB", ON_WHITE.size, colour)
    image.putalpha(Image.fromarray(FRAME))
    return Image.alpha_composite(Image.new("RGBA", image.size, ground), image).convert("RGB") if ground else image


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def grey_png(width, height, rows=b"", interlaced=False):
    header = png_chunk(b"IHDR", struct.pack(">2I5B", width, height, 8, 0, 0, 0, interlaced))
    return io.BytesIO(b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", zlib.compress(rows)) + png_chunk(b"IEND", b""))


def error(frame, expected=FRAME):
    assert (frame.dtype, frame.shape, frame.flags.c_contiguous) == (np.uint8, expected.shape, True)
    return np.abs(frame.astype(int) - expected).max()


def test_a_frame_is_not_copied():
    assert to_frame(FRAME) is FRAME


@pytest.mark.parametrize("ground", ["white", "black", "#282828", None])
def test_navy_dots_look_alike_on_any_ground(ground):
    assert error(read_frame(saved(inked("navy", ground)))) <= 2


@pytest.mark.parametrize("ink", ["white", "black"])
def test_any_ink_shows_on_a_transparent_ground(ink):
    assert error(to_frame(inked(ink))) == error(to_frame(inked(ink).convert("LA"))) == 0


def test_colour_under_transparent_pixels_stays_hidden():
    pixels = np.array(inked("navy"))
    pixels[60:, ::2, :3] = 255, 0, 0
    assert error(to_frame(pixels)) <= 2


def test_a_transparent_margin_joins_an_opaque_ground():
    pixels = np.array(ON_WHITE.convert("RGBA"))
    pixels[-8:] = 0
    assert error(to_frame(pixels)) == 0


def test_many_shades_over_most_of_the_plot_are_still_the_ink():
    dense = ((COLUMNS % 60 < 40) * (160 + ROWS)).astype(np.uint8)
    assert error(to_frame(dense), dense) == error(to_frame(~dense), dense) == 0


def test_a_pattern_over_half_the_plot_is_still_the_ink():
    dense = 255 * (abs(ROWS - 45) < 25).astype(np.uint8)
    assert error(to_frame(dense), dense) == error(to_frame(~dense), dense) == 0


@pytest.mark.parametrize(
    ("mode", "form", "tolerance"),
    [
        *[(mode, "PNG", 0) for mode in ("L", "P", "LA", "RGB", "RGBA")],
        *[(mode, "TIFF", 0) for mode in ("I", "F", "CMYK")],
        ("RGB", "BMP", 0),
        ("P", "GIF", 0),
        ("RGB", "JPEG", 25),
        ("CMYK", "JPEG", 25),
    ],
)
def test_modes_and_formats(mode, form, tolerance):
    assert error(read_frame(saved(ON_WHITE.convert(mode), form))) <= tolerance


@pytest.mark.parametrize(("mode", "order", "form"), [("I;16", "<u2", "PNG"), ("I;16B", ">u2", "TIFF")])
def test_sixteen_bits_are_scaled(mode, order, form):
    image = Image.frombytes(mode, ON_WHITE.size, (np.array(ON_WHITE, int) * 257).astype(order).tobytes())
    assert error(read_frame(saved(image, form))) == 0


def test_a_transparent_palette_entry():
    image = Image.fromarray((FRAME > 127).astype(np.uint8)).convert("P")
    image.putpalette([0, 0, 128] * 2)
    assert error(read_frame(saved(image, transparency=0)), 255 * (FRAME > 127)) == 0


def test_an_interlaced_png():
    adam7 = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2), (1, 2, 0, 1)]
    rows = b"".join(b"\0" + row.tobytes() for y, down, x, across in adam7 for row in FRAME[y::down, x::across])
    assert error(read_frame(grey_png(120, 90, rows, interlaced=True))) == 0


@pytest.mark.parametrize(("form", "options"), [("JPEG", {"quality": 95}), ("PNG", {}), ("TIFF", {})])
def test_exif_rotation(form, options):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert error(read_frame(saved(ON_WHITE.rotate(90, expand=True), form, exif=exif, **options))) <= 8


@pytest.mark.parametrize(
    "pixels",
    [
        FRAME / 255,
        FRAME.astype(np.float32),
        FRAME.astype(np.int64),
        FRAME.astype(np.uint16) * 257,
        FRAME[..., None],
        np.dstack([~FRAME] * 3) / 255,
        np.asfortranarray(FRAME),
    ],
)
def test_arrays(pixels):
    assert error(to_frame(pixels)) == 0


def test_booleans():
    assert error(to_frame(FRAME == 0), 255 * (FRAME > 0)) == 0


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.zeros(100), "shape"),
        (np.zeros((3, 40, 40)), "shape"),
        (np.zeros((0, 40), np.uint8), "40×0"),
        (np.full((9, 9), np.nan), "nan"),
        (np.full((9, 9), -1), "found -1"),
        (np.zeros((9, 9), complex), "complex"),
    ],
)
def test_other_arrays_are_refused(pixels, cause):
    with pytest.raises(InputError, match=cause):
        to_frame(pixels)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=14)), st.integers(0, 255), st.integers(0, 60))
def test_conversion_is_idempotent_and_blind_to_mode(sparse, level, spread):
    grey = sparse + (level + np.random.default_rng(level).integers(spread + 1, size=sparse.shape)).astype(np.uint8)
    assert np.array_equal(to_frame(np.dstack([grey] * 3)), to_frame(grey))
    for frame in to_frame(grey), to_frame(np.dstack([grey, sparse, grey, ~sparse])):
        assert to_frame(frame) is frame


@pytest.mark.parametrize(
    ("shape", "shrunk"), [((1024, 2048), (1024, 2048)), ((1500, 2000), (750, 1000)), ((9, 8194), (5, 4097))]
)
def test_large_images_shrink_by_a_whole_factor(shape, shrunk):
    frame = to_frame(np.zeros(shape, np.uint8))
    assert frame.shape == shrunk
    assert frame.size <= MAX_FRAME_PIXELS


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (io.BytesIO(saved(ON_WHITE).read(300)), "truncated"),
        (io.BytesIO(b"phase,amplitude"), "expected a PNG"),
        (grey_png(10_000, 10_000), "50,000,000 pixels"),
        (grey_png(10**6, 10**6), "50,000,000 pixels"),
        ("absent.png", "absent.png: No such file"),
    ],
)
def test_bad_files_are_refused(file, cause):
    with pytest.raises(InputError, match=cause):
        read_frame(file)


@pytest.mark.parametrize("form", ["PNG", "JPEG", "BMP", "GIF", "TIFF"])
def test_damaged_files_are_read_or_refused(form):
    rng, whole, refused = np.random.default_rng(0), saved(inked("navy", "white").resize((24, 18)), form).read(), 0
    for _ in range(60):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.integers(150, size=2)] = rng.integers(40, size=2)
        try:
            assert read_frame(io.BytesIO(damaged.tobytes())).ndim == 2
        except InputError:
            refused += 1
    assert refused
