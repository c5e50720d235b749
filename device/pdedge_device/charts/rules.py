"""Rubs out straight lines: the grid, the axes and their ticks."""

from collections.abc import Iterator

import numpy as np

from pdedge_device.charts.sheet import GREY, Canvas, Indices, Mask, counts, stretches
from pdedge_device.runtime.images import Frame

REACH = 2  # pixels from a line to its sides
SEGMENTS = 8
DOTTED = 0.12  # of a line's length that is ink, at least
RIM = 0.025  # of the plot's shorter side, which holds the axes and the ticks that point inwards
CLIPPED = 0.04, 0.6  # of the plot's width: the least and the most that pulses at full scale span


def find_rules(ink: Frame, chroma: Frame) -> Indices:
    """The rows that hold a thin line from end to end, solid or broken. A row of pulses is patchy, or thicker."""
    width = ink.shape[1]
    sides = np.maximum(ink[: -2 * REACH], ink[2 * REACH :])
    ridge: Mask = ink[REACH:-REACH] >> 1 > sides
    lengths = counts(ridge, 1)
    around = np.zeros(len(lengths) + 6, np.int16)
    around[3:-3] = lengths
    rows = np.flatnonzero((lengths >= DOTTED * width) & (lengths > 3 * np.minimum(around[:-6], around[6:])))
    if not len(rows):
        return rows
    ridge, starts = ridge[rows], np.arange(SEGMENTS) * width // SEGMENTS
    marked, clear = np.add.reduceat(np.array([ridge, sides[rows] < 16]), starts, 2, np.intp)
    shares, seen = marked / np.maximum(clear, 1), clear >= width / SEGMENTS / 2
    even = np.where(seen, shares, np.inf).min(axis=1) >= 0.6 * lengths[rows] / np.maximum(clear.sum(axis=1), 1)
    grey = 2 * counts(ridge & (chroma[rows + REACH] < GREY), 1) > lengths[rows]
    spread = counts((marked > 0) | ~seen, 1) >= SEGMENTS - 1
    return rows[even | (grey & spread)] + REACH  # type: ignore[no-any-return]


def rub_out_rules(canvas: Canvas, rows: Indices, ink: Frame, strides: tuple[int, int]) -> None:
    """`ink` and its `strides` are the canvas's, or their transposes for columns. A dot on a fainter line stays."""
    if not len(rows):
        return
    lines, bare = ink[rows], np.maximum(ink[rows - REACH], ink[rows + REACH]) < 16
    alone = np.sort(np.where(bare, lines, 0), axis=1, kind="stable")
    level = alone[np.arange(len(rows)), -1 - counts(alone > 0, 1) // 4]
    crossed = np.minimum(ink[rows - REACH], ink[rows + REACH]) > 0
    line, place = np.divmod(np.flatnonzero((lines >> 1 <= level[:, None]) | crossed), ink.shape[1])
    pixels = rows[line] * strides[0] + place * strides[1]
    canvas.cover(pixels, pixels - REACH * strides[0], pixels + REACH * strides[0])


def rub_out_rim(canvas: Canvas) -> None:
    """Grey ink at the edge stays only if the pattern reaches it from further in, or is a row of clipped pulses."""
    depth = max(2, round(RIM * min(canvas.ink.shape)))
    clipped = [(part, canvas.ink[part].copy()) for part in _clipped(canvas.ink, depth)]
    for ink, chroma in (canvas.ink, canvas.chroma), (canvas.ink.T, canvas.chroma.T):
        for rim, inner in (slice(None, depth), depth), (slice(-depth, None), -depth - 1):
            ink[rim] *= (chroma[rim] >= GREY) | (ink[inner] > 0)
    canvas.smudged[:depth] = canvas.smudged[:, :depth] = canvas.smudged[:, -depth:] = True
    for part, pulses in clipped:
        canvas.ink[part], canvas.smudged[part] = pulses, False


def _clipped(ink: Frame, depth: int) -> Iterator[tuple[slice, slice]]:
    """The stretches of the top and the bottom rim whose ink is longer than a tick, and shorter than an axis."""
    width = ink.shape[1]
    for rim in slice(None, depth), slice(-depth, None):
        inked = ink[rim].max(axis=0) >= 2 * GREY
        if np.count_nonzero(inked) < CLIPPED[1] * width:
            yield from ((rim, slice(*ends)) for ends in stretches(inked) if ends[1] - ends[0] > CLIPPED[0] * width)
