"""A colour bar that stands so close to the plot that its ends seem to continue the axes, or beside a plot with none."""

import numpy as np

from pdedge_device.charts.edges import AXIS
from pdedge_device.charts.sheet import counts, stretches
from pdedge_device.runtime.images import Frame

WIDEST = 0.09  # of the plot and the bar together
GAP = 0.065  # between them, at most


def before_bar(shades: Frame, edges: list[int]) -> int:
    """The columns up to a colour bar at the right, whose many shades change down its rows and not along them."""
    height, width = len(shades), len(shades.T)
    first = width * 3 // 4
    outer, ground = shades[:, first:].astype(np.int16), np.bincount(shades[::4, ::8].ravel(), minlength=1).argmax()
    changes = counts(outer[1:] != outer[:-1], 0)
    graded = (changes > 4) & (counts(np.abs(outer - np.int16(ground)) > 2, 0) > 0.6 * height)
    if not 0 < graded.mean() < 0.9:  # or the plot has a gradient for its ground
        return width
    graded[1:] &= counts(np.abs(outer[:, 1:] - outer[:, :-1]) <= 2, 0) > 0.9 * height
    plain = np.append(~graded & (counts(np.abs(outer[1:] - outer[:-1]) <= 2, 0) > 0.75 * height), True)
    for start, end in stretches(graded):
        middle = outer[:, (start + end) // 2]
        apart = plain[max(0, start - AXIS) : start].any() and plain[end : end + AXIS].any()
        if (
            apart
            and 4 <= end - start <= WIDEST * width
            and np.ptp(middle) > 80
            and np.bincount(middle).max() < height / 3
        ):
            bar = first + start - AXIS
            return max((place for place in edges if bar - GAP * width < place < bar), default=bar)
    return width
