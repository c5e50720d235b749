"""Finds near-duplicates: inputs whose pixels or samples correlate closely."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

NEAR = 0.95  # correlation from which two inputs are near-duplicates

_RECORD_PRINT = 256  # values in a record's fingerprint
_BLOCK = 512
_BASIS = 48  # principal directions that screen pairs

Prints = NDArray[np.float32]
Indices = NDArray[np.intp]


def fingerprints(arrays: Sequence[NDArray[Any]] | NDArray[Any]) -> Prints:
    """A unit vector for each small image or record. The product of two is their correlation."""
    if arrays[0].ndim == 1:
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), max(map(len, arrays)))
        prints = np.array([_folded(record, signs) for record in arrays], np.float32)
    else:
        prints = np.array(arrays, np.float32).reshape(len(arrays), -1)
        prints -= np.quantile(prints, 0.05, axis=0)  # axes and legends that all images share say nothing
        prints -= prints.mean(axis=1, keepdims=True)
    prints /= np.maximum(np.linalg.norm(prints, axis=1, keepdims=True), np.float32(1e-30))
    return prints


def _folded(record: NDArray[Any], signs: NDArray[np.int8]) -> NDArray[np.float64]:
    """A count sketch, which keeps correlations."""
    centred = (record - record.mean(dtype=np.float64)) * signs[: len(record)]
    folded: NDArray[np.float64] = (
        np.pad(centred, (0, -len(record) % _RECORD_PRINT)).reshape(-1, _RECORD_PRINT).sum(axis=0)
    )
    folded /= np.abs(folded).max() or 1
    return folded


def near_pairs(prints: Prints) -> Iterator[tuple[Indices, Indices]]:
    """Every pair of near-duplicates at least once, a block at a time.

    Distances only shrink under projection. So a pair must lie close along the first principal direction, which
    sorting exploits, and close in the first few, which is cheap to test. Only what is left is compared in full.
    """
    sample = prints[:: len(prints) // 500 + 1]
    points = prints @ np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][:_BASIS].T
    order = np.argsort(points[:, 0])
    order = order[np.count_nonzero(prints, axis=1)[order] > 0]  # a blank is near to nothing
    points = points[order]
    halves = (points**2).sum(axis=1) / 2
    for start in range(0, len(order), _BLOCK):
        block = slice(start, start + _BLOCK)
        reach = slice(start, np.searchsorted(points[:, 0], points[block, 0][-1] + np.sqrt(2 - 2 * NEAR), "right"))
        close = points[block] @ points[reach].T - halves[reach] >= halves[block, None] - (1.001 - NEAR)
        candidates = order[reach][close.any(axis=0)]
        first, second = np.nonzero(prints[order[block]] @ prints[candidates].T >= NEAR)
        yield order[block][first], candidates[second]


def has_near(prints: Prints, others: Prints) -> NDArray[np.bool_]:
    """Which of `prints` have a near-duplicate among `others`."""
    blocks = np.split(prints, range(_BLOCK, len(prints), _BLOCK))
    return np.concatenate([(block @ others.T >= NEAR).any(axis=1) for block in blocks])


def merged(groups: Indices, first: Indices, second: Indices) -> Indices:
    """Group numbers, after the groups of each pair have become one."""
    links = coo_array((np.ones(len(first), bool), (groups[first], groups[second])), shape=(len(groups),) * 2)
    components: Indices = connected_components(links, directed=False)[1]
    return components[groups].astype(np.intp)
