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
SPARSE = 0.01  # of a plot, which a few notes cover at most
PAGE = 0.7  # of the ink that is in lines of writing


def is_page(canvas: Canvas, least_lines: int) -> bool:
    """Whether the picture is lines of writing and little else. The lines of two columns need not align."""
    inked, width = canvas.ink >= INKED, canvas.width
    if _is_column(canvas, inked, 0, width, least_lines):
        return True
    columns = [ends for ends in stretches(inked.any(axis=0), gap=width // 50) if ends[1] - ends[0] > width / 8]
    return len(columns) > 1 and all(_is_column(canvas, inked, *ends, max(least_lines, 3)) for ends in columns)


def _is_column(canvas: Canvas, inked: Mask, left: int, right: int, least_lines: int) -> bool:
    amounts = counts(inked[:, left:right], 1)
    thinnest = 1 if 2 * canvas.step > SMALLEST_TYPE else 2
    bands = stretches(amounts > amounts.max() // 16)
    low = [band for band in bands if thinnest <= band[1] - band[0] <= TALLEST * canvas.height]
    if len(low) <= 2 and least_lines <= 2 and _is_spaced(inked[:, left:right]):
        least_lines = 1
    if len(low) < least_lines or sum(int(amounts[top:bottom].sum()) for top, bottom in low) < PAGE * amounts.sum():
        return False
    low.sort(key=lambda band: -int(amounts[band[0] : band[1]].sum()))
    lines = (_type_height(canvas, Box(left, top, right, bottom)) > 0 for top, bottom in low[:6])
    return all(any(lines) for _ in range(min(least_lines, 3)))  # each turn reads on to the next line of writing


def _is_spaced(inked: Mask) -> bool:
    """As letters and words are. By its shape alone, one flat cluster may pass for a line of writing."""
    widths = [end - start for start, end in stretches(inked.any(axis=0))]
    return sum(widths) > 4 * max(widths, default=0)


def rub_out_writing(canvas: Canvas) -> bool:
    """Whether there were legends or notes. Coloured ones resemble pulses, so they count only in an empty plot."""
    grey = canvas.chroma <= canvas.ink >> 2
    found = _rub_out(canvas, _notes(canvas, (canvas.ink >= INKED) & grey))
    inked, quarter = canvas.ink >= INKED, canvas.height // 4
    amount, at_the_top = np.count_nonzero(inked), np.count_nonzero(inked[:quarter])
    if 10 * at_the_top > 9 * amount:
        return _rub_out(canvas, _notes(canvas, inked & ~grey)) or found
    if 5 * at_the_top > amount and amount < SPARSE * inked.size:  # a readout at the top, and labels further down
        notes = _notes(canvas, inked & ~grey)
        if 10 * sum(np.count_nonzero(inked[_around(*note)]) for note in notes.items()) > 9 * amount:
            return _rub_out(canvas, notes)
    return found


def rub_out_margins(canvas: Canvas) -> None:
    """Of a chart whose axes do not show: grey labels at the left and below, and a legend that stands apart above."""
    down, across = round(MARGIN * canvas.height), round(MARGIN * canvas.width)
    for part in np.s_[-down:], np.s_[:, :across]:
        canvas.ink[part] *= canvas.chroma[part] > canvas.ink[part] >> 2
    bare = np.flatnonzero(counts(canvas.ink[: 3 * down // 2] >= INKED, 1) == 0)
    canvas.ink[: bare.max(initial=0)] = 0


def _notes(canvas: Canvas, inked: Mask) -> dict[Box, float]:
    """The blocks that hold writing, each with the height of its type."""
    if np.count_nonzero(inked) < LEAST_INK:
        return {}
    notes = {}
    blocks = sorted(_blocks(inked, Box(0, 0, canvas.width, canvas.height)), key=lambda block: -block.area)
    for block in blocks[:MOST_BLOCKS]:
        part = _around(block, 0)
        apart = 3 * np.count_nonzero(inked[part]) > np.count_nonzero(canvas.ink[part] >= INKED)
        if apart and (height := _type_height(canvas, block)):
            notes[block] = height
    return notes


def _rub_out(canvas: Canvas, notes: dict[Box, float]) -> bool:
    for block, height in notes.items():
        canvas.ink[_around(block, height)] = 0
        canvas.smudged[_around(block, 3 * height)] = True
    return bool(notes)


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
    _, lefts, rights = runs(inked)
    widths = rights - lefts
    if 2 * widths[2 * widths > height].sum() > widths.sum():  # a solid cluster, not strokes
        return False
    columns, tops, bottoms = runs(inked.T)
    feet = np.bincount(bottoms[np.append(columns[1:] != columns[:-1], True)])
    on_baseline = np.convolve(feet, np.ones(max(2, height // 9))).max() / width
    stems = np.count_nonzero(bottoms - tops >= 0.45 * height) / width
    uprightness = len(lefts) / len(tops)  # 1 for round dots, and less where they run together in a row
    return bool(on_baseline >= 0.45 and stems >= 0.15 and uprightness >= 0.83 and 1.25 <= len(tops) / width <= 2)
