"""A test of every weight in the fabric.

The check vectors leave most features at 0, which hides the weights before and behind them. So the same weights first
run on a frame of noise, under scales that keep every activation off both ends of its range.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pdedge_device.fabric.interface import MULTIPLIER_FRACTION, VALUE_FRACTION
from pdedge_device.features import SIDE
from pdedge_export.fabric.network import Integers, Layer, Network, as_input

PROBE = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE), np.uint8)


def wide_awake(network: Network) -> Network:
    image = as_input(PROBE)
    first = _spanning(network.first, image[..., None])
    maps = Network(first, network.second, network.dense).maps(image)
    return Network(first, _spanning(network.second, maps), network.dense)


def _spanning(layer: Layer, maps: Integers) -> Layer:
    """Each channel's sums then become activations from 2 to 253."""
    sums = layer.sums(sliding_window_view(maps, layer.weights.shape[2:], (0, 1)))
    least, extent = sums.min(axis=(0, 1)), np.ptp(sums, axis=(0, 1))
    multipliers = (251 << MULTIPLIER_FRACTION) // np.maximum(extent, 2**14)
    biases = (2 << VALUE_FRACTION) - (least * multipliers >> MULTIPLIER_FRACTION - VALUE_FRACTION)
    return Layer(layer.weights, multipliers, biases.clip(-(2**31), 2**31 - 1))
