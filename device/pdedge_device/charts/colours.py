"""Reads density from a colour map, with no table of maps: the hues on a pattern's fringe are the low ones."""

from functools import cache

import numpy as np
from PIL import Image

from pdedge_device.charts.sheet import GREY, Canvas, Mask
from pdedge_device.runtime.images import Frame

FAINTEST = 96  # the grey level of the lowest colour; the highest has 255
SOLID = 64  # the contrast from which a pixel is wholly inked, however faint its colour
HUES = 32
LEAST_SPAN = 3  # of the hues, which a colour map passes through
RARE = 0.001  # of the coloured pixels
FRINGE = 0.7  # the most that the high hues lie on the fringe, against the low ones


@cache
def _hue_table() -> Frame:
    """By five bits each of red, green and blue."""
    levels = (np.indices((32, 32, 32), np.uint8).reshape(3, -1).T << 3) + 4
    hues = Image.frombytes("RGB", (len(levels), 1), levels.tobytes()).convert("HSV").tobytes("raw", "H")
    return np.asarray((np.frombuffer(hues, np.uint8) + np.uint8(4)) >> 3, np.uint8)


def density(canvas: Canvas) -> Frame | None:
    """None unless colour stands for density."""
    inked = canvas.ink > 0
    pixels = np.flatnonzero(inked & (canvas.chroma >= GREY // 2))
    if len(pixels) < max(30, np.count_nonzero(inked) / 2):
        return None
    red, green, blue = (canvas.colours.take(pixels, axis=1) >> 3).astype(np.uint16)
    hues = _hue_table().take(red << 10 | green << 5 | blue)
    inner = inner_of(inked)
    on_fringe, inside = np.bincount(hues + inner.take(pixels) * np.uint8(HUES), minlength=2 * HUES).reshape(2, HUES)
    if not (order := _order((on_fringe + inside).tolist(), on_fringe.tolist())):
        return None
    table = np.interp(np.arange(HUES), order, np.linspace(FAINTEST, 255, len(order)), period=HUES)
    # A pixel of no hue is a map's white or black top if the pattern surrounds it, and else its grey tail.
    shades = np.where(inner, np.uint8(255), np.uint8(FAINTEST))
    shades.ravel()[pixels] = table.astype(np.uint8).take(hues)
    return np.asarray(np.multiply(shades, np.minimum(canvas.ink, SOLID), dtype=np.uint16) // SOLID, np.uint8)


def with_tails(ink: Frame) -> Frame:
    """Of a map in one hue, most of which is faint beside its peak: the square root, so that the tails count."""
    inside, peak = ink[inner_of(ink > 0)], max(int(ink.max()), 1)
    if len(inside) < ink.size / 100 or 2 * np.count_nonzero(inside < peak // 3) < len(inside):
        return ink.copy()
    return (255 * np.sqrt(np.arange(peak + 1) / peak)).astype(np.uint8).take(ink)


def inner_of(inked: Mask) -> Mask:
    inner = inked.copy()
    inner[2:-2] &= inked[:-4] & inked[4:]
    inner[:, 2:-2] &= inked[:, :-4] & inked[:, 4:]
    return inner


def _order(amounts: list[int], on_fringe: list[int]) -> list[int]:
    """The hues of the map from low to high; none if they are too few, or lie alike in the pattern."""
    total = sum(amounts)
    used = [hue for hue in range(HUES) if amounts[hue] > max(1, RARE * total)]
    if len(used) < LEAST_SPAN:
        return []
    gap, first = max(((hue - used[place - 1]) % HUES, hue) for place, hue in enumerate(used))
    order = [(first + step) % HUES for step in range(HUES - gap + 1)]
    halves = order[: len(order) // 2], order[len(order) // 2 :]
    low, high = (sum(on_fringe[hue] for hue in half) / sum(amounts[hue] for hue in half) for half in halves)
    return order if high < FRINGE * low else order[::-1] if low < FRINGE * high else []
