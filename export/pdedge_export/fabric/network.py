"""The micro-CNN in the fabric's integers, and the arithmetic that the gateware must match to the last bit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pdedge_device.fabric import tables
from pdedge_device.fabric.interface import (
    CODE_FRACTION,
    LEVEL_FRACTION,
    MULTIPLIER_FRACTION,
    VALUE_FRACTION,
    WEIGHT_FRACTION,
    Region,
)

Integers = NDArray[np.int64]


class Layer(NamedTuple):
    """Each array has the output channel as its first axis."""

    weights: Integers
    multipliers: Integers
    biases: Integers  # with the half that rounds an activation

    def sums(self, inputs: Integers) -> Integers:
        """`inputs` end in the axes of one channel's weights. The result ends in the channels."""
        return np.tensordot(inputs, np.moveaxis(self.weights, 0, -1), self.weights.ndim - 1)

    def values(self, inputs: Integers) -> Integers:
        return (self.sums(inputs) * self.multipliers >> MULTIPLIER_FRACTION - VALUE_FRACTION) + self.biases

    def convolved(self, maps: Integers) -> Integers:
        """From bytes by row, column and channel, through the ReLU, to the same."""
        windows = sliding_window_view(maps, self.weights.shape[2:], (0, 1))
        return (self.values(windows) >> VALUE_FRACTION).clip(0, 255)


@dataclass(frozen=True)
class Network:
    first: Layer
    second: Layer
    dense: Layer

    def maps(self, image: Integers) -> Integers:
        full = self.first.convolved(image[..., None])
        pooled: Integers = full.reshape(len(full) // 2, 2, len(full) // 2, 2, -1).max(axis=(1, 3))
        return pooled

    def features(self, image: Integers) -> Integers:
        return np.moveaxis(self.second.convolved(self.maps(image)), -1, 0)

    def logits(self, image: Integers) -> Integers:
        return self.dense.values(self.features(image).ravel())


def resized(frame: NDArray[np.uint8]) -> Integers:
    """The 28×28 codes, with CODE_FRACTION bits after the point."""
    along = _rounded(frame @ tables.weights(Region.COLUMNS, frame.shape[1]).T, WEIGHT_FRACTION - CODE_FRACTION)
    return _rounded(tables.weights(Region.ROWS, frame.shape[0]) @ along, WEIGHT_FRACTION)


def stretched(levels: Integers) -> Integers:
    """From grey levels, with LEVEL_FRACTION bits after the point, to the network's input."""
    heights = levels - levels.min()
    return _rounded(2 * 255 * heights // max(heights.max(), 1 << LEVEL_FRACTION), 1)


def as_input(frame: NDArray[np.uint8]) -> Integers:
    """For a frame whose codes are its grey levels."""
    return stretched(resized(frame) << LEVEL_FRACTION - CODE_FRACTION)


def _rounded(values: Integers, bits: int) -> Integers:
    return values + (1 << bits - 1) >> bits
