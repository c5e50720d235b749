"""Rubs out what tints a plot's ground: a gradient, a shaded part of the cycle, or a filled sine."""

import numpy as np

from pdedge_device.charts.sheet import VISIBLE, Canvas, Mask, counts
from pdedge_device.charts.sine import FLATTEST
from pdedge_device.runtime.images import contrast_against

LEAST_SHARE = 0.1  # of the plot
SAME = 3  # grey levels between two pixels of one tint
GLANCE = 48  # columns that are looked at


def rub_out_shading(canvas: Canvas) -> bool:
    """Whether there was any. Unlike a pattern, it is of one even colour, and its outline is exact."""
    if np.count_nonzero(canvas.ink) < LEAST_SHARE * canvas.ink.size:
        return False
    return _rub_out_gradient(canvas) or _rub_out_tint(canvas)


def _rub_out_gradient(canvas: Canvas) -> bool:
    """Each row has a ground of its own, which changes evenly from the top to the bottom."""
    planes, rows = canvas.colours.reshape(3, *canvas.ink.shape), np.arange(canvas.height)
    glance = planes[:, :, :: 1 + canvas.width // GLANCE].astype(np.int16)
    medians = np.sort(glance)[..., glance.shape[2] // 2]
    bare = 2 * counts(np.abs(glance - medians[..., None]).max(axis=0) <= SAME, 1) > glance.shape[2]
    slopes = np.median(medians[:, canvas.height // 3 :] - medians[:, : -(canvas.height // 3)], axis=1)
    grounds = np.outer(slopes / (canvas.height // 3), rows)
    grounds += np.median(medians - grounds, axis=1)[:, None]
    if np.abs(slopes).max() < SAME or np.mean(bare & (np.abs(medians - grounds).max(axis=0) <= SAME)) < 0.6:
        return False
    ink = contrast_against([128] * 3, list(planes + (128 - grounds.round().astype(np.int16))[..., None]))
    canvas.ink[:] = ink * (ink >= 2 * VISIBLE)
    return True


def _rub_out_tint(canvas: Canvas) -> bool:
    """The commonest colour of the ink, if it fills columns or a sine."""
    samples = np.flatnonzero(canvas.flat_ink[::37]) * 37
    colours, amounts = np.unique(np.array([2**16, 2**8, 1]) @ canvas.colours[:, samples], return_counts=True)
    if 37 * amounts.max(initial=0) < LEAST_SHARE * canvas.ink.size:
        return False
    tint = list(int(colours[amounts.argmax()]).to_bytes(3, "big"))
    contrast = contrast_against(tint, list(canvas.colours)).reshape(canvas.ink.shape)
    if not (_is_band(tinted := contrast < VISIBLE) or _is_wave(tinted)):
        return False
    np.minimum(canvas.ink, contrast * (contrast >= VISIBLE), out=canvas.ink)
    return True


def _is_band(tinted: Mask) -> bool:
    """Nearly all of it lies in columns that it fills to the top, where pulses are fewest."""
    amounts, quarter = counts(tinted, 0), len(tinted) // 4
    return bool(amounts[counts(tinted[:quarter], 0) > 0.75 * quarter].sum() > 0.9 * amounts.sum())


def _is_wave(tinted: Mask) -> bool:
    """One side of the fill is level and the other is the sine, so the sum of its top and its bottom is a sine."""
    height, width = tinted.shape
    columns = np.flatnonzero(tinted.any(axis=0))
    sums = (tinted.argmax(axis=0) - tinted[::-1].argmax(axis=0))[columns]
    angles = 2 * np.pi * columns / width
    bases, weights = np.array([np.ones(len(columns)), np.sin(angles), np.cos(angles)]), np.ones(len(columns))
    for _ in range(4):  # pulses hide some of the outline, so columns that stray count ever less
        fit = np.linalg.lstsq((bases * weights).T, sums * weights, rcond=None)[0]
        errors = np.abs(sums - fit @ bases)
        weights = 1 / (1 + errors)
    return bool(np.hypot(*fit[1:]) >= FLATTEST * height and np.count_nonzero(errors < 1 + height / 100) > 0.7 * width)
