"""The long, straight, sharp edges of a picture."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdedge_device.charts.sheet import Indices, Mask, counts, runs
from pdedge_device.runtime.images import Frame

ALONG = 109  # pixels that are looked at along a line; across it, all are
STEP = 5  # grey levels that make an edge
BLUR = 3  # pixels over which the step is taken, past a soft edge or a dashed line that lies on it
LONG = 0.28  # of the picture's side
MOST_EDGES = 80
AXIS = 6  # pixels thick, at most


class Edge(NamedTuple):
    place: int  # across it
    start: int
    end: int


def find_edges(shades: Frame, grounds: Mask, length: int) -> list[Edge]:
    """Between rows. An edge is an even step; it runs on under ink, and ends at bare background."""
    steps = np.subtract(shades[BLUR:], shades[:-BLUR], dtype=np.int16)
    flat = steps.ravel()  # whose rows run into each other, which costs a sample and saves half the time
    even = np.abs(flat) >= STEP
    even[2:] &= np.minimum(np.abs(flat[2:] - flat[1:-1]), np.abs(flat[2:] - flat[:-2])) <= STEP  # past a crossing
    even = even.reshape(steps.shape)
    found = _sharpest(steps, even)
    passable = (np.abs(steps[found]) >= STEP) | ~grounds.take(shades[found])
    passable[:, 1:-1] |= passable[:, :-2] & passable[:, 2:]  # a grid line in the colour of the margin
    row, start, end = runs(passable)
    long = end - start >= LONG * ALONG
    edges, scale = [], length / ALONG
    evens = even[found].tobytes()
    for index, first, last in zip(row[long].tolist(), start[long].tolist(), end[long].tolist(), strict=True):
        marks = evens[index * ALONG : (index + 1) * ALONG]
        first, last = max(first, marks.find(1, first, last) - 1), marks.rfind(1, first, last) + 1
        if last - first >= LONG * ALONG and marks.count(1, first, last) >= 0.6 * (last - first):
            edges.append(Edge(int(found[index]) + 2, round(first * scale), round(last * scale)))
    return edges


def _sharpest(steps: NDArray[np.int16], even: Mask) -> Indices:
    """The best row of each long edge. The slope of a density map is even too, but goes on before and after."""
    scores = counts(even, 1)
    rows = np.flatnonzero(scores >= 0.6 * LONG * ALONG)
    before, this, after = (steps.take(rows + shift, 0, mode="clip") for shift in (-BLUR, 0, BLUR))
    sharp = np.zeros(len(steps) + 2, np.int16)
    sharp[rows + 1] = counts(even[rows] & (np.abs(before + this + after) < 2 * np.abs(this)), 1)
    rows = np.flatnonzero((sharp[1:-1] > sharp[:-2]) & (sharp[1:-1] >= sharp[2:]) & (3 * sharp[1:-1] > 2 * scores))
    return np.sort(rows[np.argsort(-scores[rows], kind="stable")[:MOST_EDGES]])
