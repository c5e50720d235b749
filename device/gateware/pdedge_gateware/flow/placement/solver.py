"""Places blocks so that their nets are short, after SimPL (Kim, Lee and Markov, 2010).

Two steps take turns. Springs pull the blocks of each net together, and then the blocks are spread until no tile is
overfull. Each block is also tied to where it was last spread to, ever more tightly, until the two steps agree.
Meanwhile the nets on slow paths gain weight.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array, diags_array

from pdedge_gateware.flow.placement.wiring import Floats, Wiring

Numbers = NDArray[np.intp]

TIGHTNESS = 0.1 * np.full(120, 1.029).cumprod()  # of the ties, in each round, against a net's first weight
RELAXED_SHARE = 0.75  # of its clock's period. A net on a longer path gains weight in each round
HASTE, HEAVIEST = 0.5, 40  # its gain for each further period, and its limit
MOST_STEPS = 150


class Crowd(NamedTuple):
    """Blocks that compete for the same sites."""

    members: Numbers
    room: Floats  # that each needs, in sites
    sites: Floats


def solve(points: Floats, crowds: Sequence[Crowd], wiring: Wiring) -> Floats:
    """From first points for all blocks to good ones. Those in no crowd stay where they are."""
    springs = _Springs(wiring, np.isin(np.arange(len(points)), np.concatenate([crowd.members for crowd in crowds])))
    for _ in range(6):
        points = springs.relaxed(points, points, 1e-4)
    best, least_share = points, np.inf
    for tightness in TIGHTNESS:
        spread = points.copy()
        for members, room, sites in crowds:
            _spread(members, points, room, sites, spread)
        shares = wiring.shares(spread)
        if (share := np.sort(shares)[-100:].mean()) < least_share:
            best, least_share = spread, share
        springs.weights = np.minimum(springs.weights * (1 + HASTE * (shares - RELAXED_SHARE).clip(0, 0.5)), HEAVIEST)
        points = springs.relaxed(points, spread, tightness)
    return best


class _Springs:
    """From each pin of a net to its two outermost, so that their energy is the net's extent (Spindler et al., 2008)."""

    def __init__(self, wiring: Wiring, free: NDArray[np.bool_]) -> None:
        self._nets, self._blocks, self._free = wiring.nets, wiring.blocks, free
        self._sizes = np.bincount(self._nets)
        self._ends = self._sizes.cumsum()
        self.weights: Floats = np.ones(len(self._sizes))

    def relaxed(self, points: Floats, anchors: Floats, tightness: float) -> Floats:
        return np.column_stack([self._along(points[:, axis], anchors[:, axis], tightness) for axis in range(2)])

    def _along(self, now: Floats, anchors: Floats, tightness: float) -> Floats:
        ordered = self._blocks[np.lexsort((now[self._blocks], self._nets))]
        lowest, highest = ordered[np.append(0, self._ends[:-1])], ordered[self._ends - 1]
        one, other = np.tile(self._blocks, 2), np.concatenate([lowest[self._nets], highest[self._nets]])
        stiffness = np.tile((self.weights / np.maximum(self._sizes - 1, 1))[self._nets], 2) / np.maximum(
            abs(now[one] - now[other]), 1
        )
        between = coo_array((stiffness, (one, other)), (len(now), len(now))).tocsr()
        between += between.T
        ties = np.where(self._free, tightness / np.maximum(abs(now - anchors), 1), 1e4)
        matrix = diags_array(between.sum(axis=1) + ties) - between
        return now + _displacement(matrix, ties * anchors - matrix @ now)


def _displacement(stiffness: csr_array, force: Floats) -> Floats:
    """By conjugate gradients. SciPy's use BLAS, whose last bits differ between CPUs, and so would the bitstream."""
    diagonal, moved = stiffness.diagonal(), np.zeros_like(force)
    direction = force / diagonal
    left = at_first = (force * direction).sum()
    for _ in range(MOST_STEPS):
        if left <= 1e-6 * at_first:
            break
        response = stiffness @ direction
        step = left / (direction * response).sum()
        moved, force = moved + step * direction, force - step * response
        left, before = (force * force / diagonal).sum(), left
        direction = force / diagonal + left / before * direction
    return moved


def _spread(members: Numbers, points: Floats, room: Floats, sites: Floats, spread: Floats) -> None:
    """Halves the sites again and again. A block changes sides only if its own has no room for it."""
    if len(sites) == 1 or not len(members):
        spread[members] = sites[0]
        return
    axis = int(np.ptp(sites, axis=0).argmax())
    sites = sites[sites[:, axis].argsort(kind="stable")]
    order = points[members, axis].argsort(kind="stable")
    members, room = members[order], room[order]
    gaps = np.flatnonzero(np.diff(sites[:, axis])) + 1
    half = gaps[abs(gaps - len(sites) / 2).argmin()]
    filled = np.append(0, room.cumsum())
    wanted = filled[np.searchsorted(points[members, axis], sites[half - 1 : half + 1, axis].mean())]
    fullness = max(1, filled[-1] / len(sites))
    cut = abs(filled - np.clip(wanted, filled[-1] - (len(sites) - half) * fullness, half * fullness)).argmin()
    _spread(members[:cut], points, room[:cut], sites[:half], spread)
    _spread(members[cut:], points, room[cut:], sites[half:], spread)
