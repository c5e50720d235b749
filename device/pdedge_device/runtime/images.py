"""The one conversion from any image to a frame: 8-bit contrast against the image's own background."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, reduce
from os import PathLike
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from pdedge_device.errors import InputError
from pdedge_device.files import StrPath

Frame = NDArray[np.uint8]
Indices = NDArray[np.intp]

MAX_IMAGE_PIXELS = 50_000_000  # a larger image is refused
MAX_FRAME_PIXELS = 2**21  # a larger image is shrunk
MAX_FRAME_SIDE = 8192

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")
_DECODING_ERRORS = (OSError, SyntaxError, ValueError, TypeError, EOFError, LookupError, struct.error)
_EXIF_ORIENTATION = 0x0112
_PROBES = 63  # pixels from which the background is judged
_MAJORITY = _PROBES // 2 + 1
_BAND = 2**18  # pixels worked on at once, so that they stay in the cache
_FLAT = 16  # grey levels by which a noisy or compressed background strays


@contextmanager
def opened_image(file: StrPath | BinaryIO) -> Iterator[Image.Image]:
    """Turned as its EXIF data says. Of several pages, the first is read. Errors name the file."""
    name = file if isinstance(file, str | PathLike) else getattr(file, "name", "image")
    try:
        with Image.open(file, formats=_FORMATS) as image:
            _check_size(*image.size)
            image.load()
            upright = image.format == "TIFF" or image.getexif().get(_EXIF_ORIENTATION, 1) == 1  # load() turns a TIFF
            yield image if upright else ImageOps.exif_transpose(image)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{name}: expected 1 to {MAX_IMAGE_PIXELS:,} pixels, found far more; resize it") from error
    except MemoryError as error:
        raise InputError(f"{name}: too large for the memory that is free; resize it") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: expected a PNG, JPEG, BMP, GIF, TIFF or WebP image; export it as one") from error
    except _DECODING_ERRORS as error:
        if getattr(error, "filename", None):
            raise InputError(f"{name}: {getattr(error, 'strerror', error)}; check the path") from error
        raise InputError(f"{name}: cannot decode the image ({error}); copy or export it again") from error


def to_frame(image: NDArray[Any] | Image.Image) -> Frame:
    """Contrast against the background: 0 where there is nothing. A frame is returned as it is, without a copy."""
    if isinstance(image, Image.Image):
        return _picture_contrast(image)
    if image.ndim == 2 and image.dtype.char == "B":
        probes = _probes(image.shape)
        if probes is not None:
            return _grey_contrast(np.ascontiguousarray(image), probes)
    return _picture_contrast(_as_picture(image))


def as_image(picture: NDArray[Any] | Image.Image) -> Image.Image:
    """In the mode L, RGB or RGBA."""
    image = picture if isinstance(picture, Image.Image) else _as_picture(picture)
    _check_size(*image.size)
    return _in_plain_mode(image)


def backdrop_of(image: Image.Image) -> tuple[int, ...]:
    """The colour for the transparent pixels of a small RGBA image."""
    probes = _probes((image.height, image.width))
    assert probes is not None
    return _backdrop(planes_of(image), probes, 1)


def _grey_contrast(grey: Frame, probes: Indices) -> Frame:
    levels = grey.take(probes).tobytes()
    if levels.count(0) >= _MAJORITY:  # these two cases only spare `_background` its work
        return grey
    if levels.count(255) >= _MAJORITY:
        return ~grey
    [background] = _background([grey], probes)
    return np.maximum(grey, background) - np.minimum(grey, background) if background else grey


def _background(planes: list[Frame], probes: Indices) -> list[int]:
    """The colour that most probes share. Failing that, black or white: the commoner if it is common, else the nearer.

    Contrast against that colour has a black background by the same rule, so converting twice changes nothing.
    """
    channels = [plane.take(probes).tobytes() for plane in planes]
    medians = [sorted(channel)[_PROBES // 2] for channel in channels]
    if max(medians) <= _FLAT:
        return [0] * len(planes)
    colours = np.frombuffer(b"".join(channels), np.uint8).reshape(len(planes), -1)
    if np.count_nonzero(np.abs(colours.T - medians).max(axis=1) <= _FLAT) >= _MAJORITY:
        return medians
    black, white = np.count_nonzero(colours.max(axis=0) == 0), np.count_nonzero(colours.min(axis=0) == 255)
    common = black != white and max(black, white) > _PROBES // 4
    light = white > black if common else sum(medians) > 127.5 * len(planes)
    return [255 if light else 0] * len(planes)


@lru_cache(maxsize=256)
def _probes(shape: tuple[int, int]) -> Indices | None:
    """Flat indices on a golden-ratio lattice, which no grid line follows. None if no frame has this shape.

    They crowd towards the top, where a pattern is thinnest.
    """
    height, width = shape
    if not height * width or _shrink_factor(width, height) > 1:
        return None
    steps = np.arange(_PROBES) + 0.5
    down = np.interp(steps / _PROBES, (0, 0.4, 1), (0.01, 0.2, 0.99))
    across = 0.03 + 0.94 * (steps * (math.sqrt(5) - 1) / 2 % 1)
    rows, columns = (down * height).astype(np.intp), (across * width).astype(np.intp)
    return rows * width + columns


def _picture_contrast(image: Image.Image) -> Frame:
    _check_size(*image.size)
    if (factor := _shrink_factor(*image.size)) > 1:
        image = _in_plain_mode(image).reduce(factor)
    elif image.mode != "P":
        image = _in_plain_mode(image)
    shape = image.height, image.width
    probes = _probes(shape)
    assert probes is not None
    if image.mode == "L":
        return _grey_contrast(np.array(image), probes)
    contrast = {"P": _palette_contrast, "RGB": _colour_contrast, "RGBA": _run_contrast}[image.mode]
    return _grey_contrast(contrast(image, probes).reshape(shape), probes)


def _palette_contrast(image: Image.Image, probes: Indices) -> Frame:
    """Worked out once for each of the 256 colours."""
    indices = bytearray(image.tobytes())
    strip = image.crop((0, 0, 256, 1))  # which keeps the palette and the transparency
    strip.frombytes(bytes(range(256)))
    probes = np.frombuffer(indices, np.uint8).take(probes).astype(np.intp)
    shades = _colour_contrast(_opaque(strip.convert("RGBA"), probes, image.histogram()), probes)
    return np.frombuffer(indices.translate(shades.tobytes()), np.uint8)


def _run_contrast(image: Image.Image, probes: Indices) -> Frame:
    """Worked out once for each run of equal pixels, of which a plot has few."""
    pixels = np.frombuffer(image.tobytes(), np.uint32)
    ends = np.append(np.flatnonzero(pixels[:-1] != pixels[1:]), len(pixels) - 1)
    lengths, probes = np.diff(ends, prepend=-1), ends.searchsorted(probes)
    strip = Image.frombytes("RGBA", (len(ends), 1), pixels.take(ends).tobytes())
    return _colour_contrast(_opaque(strip, probes, lengths), probes).repeat(lengths)


def _colour_contrast(image: Image.Image, probes: Indices) -> Frame:
    planes = planes_of(image)
    background = _background(planes, probes)
    bands = ([plane[start : start + _BAND] for plane in planes] for start in range(0, len(planes[0]), _BAND))
    return np.concatenate([contrast_against(background, band) for band in bands])


def contrast_against(background: list[int], planes: list[NDArray[Any]]) -> Frame:
    """The largest difference of a channel from the background, or twice the chroma if that is more.

    Navy differs from white by 255 but from black by only 128. Its chroma is the same on any grey, edges included.
    """
    if set(background) in ({0}, {255}):  # the same in bytes, which is several times quicker
        high, low = reduce(np.maximum, planes), reduce(np.minimum, planes)
        chroma: Frame = high - low
        chroma += np.minimum(chroma, ~chroma)  # doubled, up to 255
        np.maximum(~low if background[0] else high, chroma, out=chroma)
        return chroma
    planes = [plane.astype(np.int16) - level for plane, level in zip(planes, background, strict=True)]
    high, low = reduce(np.maximum, planes), reduce(np.minimum, planes)
    contrast: NDArray[np.int16] = np.maximum(np.maximum(high, -low), 2 * (high - low))
    return contrast.clip(np.int16(0), np.int16(255)).astype(np.uint8)


def _opaque(strip: Image.Image, probes: Indices, counts: ArrayLike) -> Image.Image:
    """Colours, which stand for `counts` pixels each, on a backdrop."""
    backdrop = Image.new("RGB", strip.size, _backdrop(planes_of(strip), probes, counts))
    backdrop.paste(strip, mask=strip)
    return backdrop


def _backdrop(planes: list[Frame], probes: Indices, counts: ArrayLike) -> tuple[int, ...]:
    """The colour for transparent pixels: an opaque grey background's own, or the one on which the ink shows best."""
    *colours, alpha = planes
    if np.count_nonzero(alpha.take(probes) == 255) >= _MAJORITY:
        background = _background(colours, probes)
        if max(background) - min(background) <= _FLAT:  # a hue is rather dense ink
            return tuple(background)
    cover = np.multiply(alpha, counts, dtype=np.int64)
    light = sum(cover.dot(colour) for colour in colours) > 170 * len(colours) * cover.sum()
    return (0, 0, 0) if light else (255, 255, 255)


def planes_of(image: Image.Image) -> list[Frame]:
    """Flat. Packing one channel at a time is five times quicker than `split`."""
    return [np.frombuffer(image.tobytes("raw", channel), np.uint8) for channel in image.mode]


def _in_plain_mode(image: Image.Image) -> Image.Image:
    """The image as L, RGB or RGBA."""
    if image.mode[0] in "IF":  # Pillow's own conversion clips these at 255
        return _as_picture(np.asarray(image))
    if image.mode in ("RGBA", "RGBa", "LA", "P", "PA") or "transparency" in image.info:
        mode = "RGBA"
    else:
        mode = "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _as_picture(pixels: NDArray[Any]) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if not (pixels.ndim == 2 or (pixels.ndim == 3 and 2 <= pixels.shape[2] <= 4)):
        raise InputError(f"expected an image of shape (rows, columns) or (rows, columns, 1 to 4), found {pixels.shape}")
    _check_size(pixels.shape[1], pixels.shape[0])
    return Image.fromarray(np.ascontiguousarray(_in_eight_bits(pixels)))


def _in_eight_bits(pixels: NDArray[Any]) -> Frame:
    """Full scale is the least that holds the pixels: 1 (not for integers), 255 or 65535."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind not in "biuf":
        raise InputError(f"expected pixels that are real numbers, found {pixels.dtype}")
    low, high = float(pixels.min()), float(pixels.max())
    scales = (255, 65535) if pixels.dtype.kind in "iu" else (1, 255)
    if not 0 <= low <= high <= scales[-1]:
        expected = f"from 0 to {scales[0]} or to {scales[1]}"
        raise InputError(f"expected {pixels.dtype} pixels {expected}, found {low:g} to {high:g}; rescale the image")
    levels = pixels.astype(np.float32)
    levels *= 255 / next(scale for scale in scales if high <= scale)
    return levels.round(out=levels).astype(np.uint8)


def _shrink_factor(width: int, height: int) -> int:
    factor = math.ceil(max(width, height) / MAX_FRAME_SIDE)
    while math.ceil(width / factor) * math.ceil(height / factor) > MAX_FRAME_PIXELS:
        factor += 1
    return factor


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_IMAGE_PIXELS:
        raise InputError(f"expected 1 to {MAX_IMAGE_PIXELS:,} pixels, found {width}×{height}; resize the image")
