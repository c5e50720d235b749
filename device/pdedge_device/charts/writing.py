"""Tells writing from pulses by its stems: upright strokes as tall as most of a line, which round dots never make."""

from collections.abc import Iterator

import numpy as np

from pdedge_device.charts.sheet import Box, Canvas, Mask, counts, runs, stretches

INKED = 40  # grey levels of contrast
SMALLEST_TYPE = 6  # pixels in a line's height
TALLEST = 0.2  # of the picture's height
LEAST_INK = 12  # pixels of the canvas
MOST_BLOCKS = 6  # that are read closely
HANDLE = 4  # heights of a line, before it, in which a legend shows its marker
MARGIN = 0.08  # of a side
PAGE = 0.7  # of the ink that is in lines of writing


def is_page(canvas: Canvas, least_lines: int) -> bool:
    """Whether the picture is lines of writing and little else."""
    inked = canvas.ink >= INKED
    amounts = counts(inked, 1)
    low = [
        band for band in stretches(amounts > amounts.max() // 16) if 1 < band[1] - band[0] <= TALLEST * canvas.height
    ]
    if len(low) < least_lines or sum(int(amounts[top:bottom].sum()) for top, bottom in low) < PAGE * amounts.sum():
        return False
    low.sort(key=lambda band: -int(amounts[band[0] : band[1]].sum()))
    lines = (_type_height(canvas, Box(0, top, canvas.width, bottom)) > 0 for top, bottom in low[:6])
    return all(any(lines) for _ in range(min(least_lines, 3)))  # each turn reads on to the next line of writing


def rub_out_writing(canvas: Canvas) -> bool:
    """Whether there were legends or notes. Coloured ones are sought only at the top of an otherwise empty plot."""
    found = _rub_out(canvas, (canvas.ink >= INKED) & (canvas.chroma <= canvas.ink >> 2))
    inked = canvas.ink >= INKED
    if 10 * np.count_nonzero(inked[canvas.height // 4 :]) >= np.count_nonzero(inked):
        return found
    return _rub_out(canvas, inked & (canvas.chroma > canvas.ink >> 2)) or found


def rub_out_margins(canvas: Canvas) -> None:
    """Of a chart whose axes do not show: grey labels at the left and below, and a legend that stands apart above."""
    down, across = round(MARGIN * canvas.height), round(MARGIN * canvas.width)
    for part in np.s_[-down:], np.s_[:, :across]:
        canvas.ink[part] *= canvas.chroma[part] > canvas.ink[part] >> 2
    bare = np.flatnonzero(counts(canvas.ink[: 3 * down // 2] >= INKED, 1) == 0)
    canvas.ink[: bare.max(initial=0)] = 0


def _rub_out(canvas: Canvas, inked: Mask) -> bool:
    if np.count_nonzero(inked) < LEAST_INK:
        return False
    found = False
    blocks = sorted(_blocks(inked, Box(0, 0, canvas.width, canvas.height)), key=lambda block: -block.area)
    for block in blocks[:MOST_BLOCKS]:
        part = slice(block.top, block.bottom), slice(block.left, block.right)
        apart = 3 * np.count_nonzero(inked[part]) > np.count_nonzero(canvas.ink[part] >= INKED)
        if apart and (height := _type_height(canvas, block)):
            canvas.ink[_around(block, height)] = 0
            canvas.smudged[_around(block, 3 * height)] = True
            found = True
    return found


def _around(block: Box, height: float) -> tuple[slice, slice]:
    left, top = max(0, block.left - round(HANDLE * height)), max(0, block.top - round(height))
    return slice(top, block.bottom + round(height)), slice(left, block.right + round(height))


def _blocks(inked: Mask, box: Box, depth: int = 3) -> Iterator[Box]:
    """Those of the size of a note or a legend, by cuts along empty rows and columns (Nagy and Seth, 1984)."""
    height, width = inked.shape
    for top, bottom in stretches(inked[box.top : box.bottom, box.left : box.right].any(axis=1), gap=1):
        if bottom - top < 3:
            continue
        band = inked[box.top + top : box.top + bottom, box.left : box.right]
        for left, right in stretches(band.any(axis=0), gap=width // 50):
            block = Box(box.left + left, box.top + top, box.left + right, box.top + bottom)
            if right - left < width / 30:
                continue
            if block != box and depth:
                yield from _blocks(inked, block, depth - 1)
            elif right - left < 0.7 * width and bottom - top < 0.4 * height:
                yield block


def _type_height(canvas: Canvas, block: Box) -> float:
    """Of the lines in a block, in the canvas's pixels; 0 if it holds no writing. It is read from the picture itself."""
    left, top, right, bottom = block
    box = canvas.on_sheet(Box(left, max(0, top - 1), right, min(canvas.height, bottom + 1)))
    shades = canvas.sheet.lightness(box, box.size)
    contrast = np.abs(shades - np.int16(np.bincount(shades[::2, ::2].ravel()).argmax()))
    inked = contrast > contrast.max() * 0.45
    inked[counts(inked, 1) > 0.85 * inked.shape[1]] = False  # a frame, or the grid
    inked[:, counts(inked, 0) > 0.92 * inked.shape[0]] = False
    amounts = counts(inked, 1)
    bands = stretches(amounts > amounts.max() // 8)
    if not bands:
        return 0
    first, last = max(bands, key=lambda band: amounts[band[0] : band[1]].sum())
    line = inked[first:last]
    return (last - first) / canvas.step * (_is_line(line) or _is_line(line[:, HANDLE * (last - first) :]))


def _is_line(inked: Mask) -> bool:
    """Letters stand on a baseline, have stems, and cross a column about 1.7 times."""
    height, width = len(inked), np.count_nonzero(inked.any(axis=0))
    if height < SMALLEST_TYPE or width < 1.5 * height:
        return False
    if 2 * np.count_nonzero(counts(inked[1:] != inked[:-1], 1) < width / 100) > height:  # the cells of a matrix
        return False
    columns, tops, bottoms = runs(inked.T)
    feet = np.bincount(bottoms[np.append(columns[1:] != columns[:-1], True)])
    on_baseline = np.convolve(feet, np.ones(max(2, height // 9))).max() / width
    stems = np.count_nonzero(bottoms - tops >= 0.45 * height) / width
    uprightness = len(runs(inked)[0]) / len(tops)  # 1 for round dots, and less where they run together in a row
    return bool(on_baseline >= 0.45 and stems >= 0.15 and uprightness >= 0.83 and 1.25 <= len(tops) / width <= 2)
