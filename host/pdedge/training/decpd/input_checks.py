"""Checks of a window's raw features for plain signs that it holds no measurement."""

import math

import numpy as np
from torch import Tensor

from pdedge.training.architecture import InputCheck
from pdedge_device.features import FEATURE_NAMES

PEAK, DEVIATION, KURTOSIS = map(FEATURE_NAMES.index, ("largest_magnitude", "standard_deviation", "kurtosis"))

EXTREME_SHARE = 0.02  # of the training data, at each end, is ignored: one dead record must not move a limit
HEADROOM = 5.0  # a window may be this many times weaker or stronger than the rest
LEAST_KURTOSIS = 2.4
KURTOSIS_MARGIN = 0.35  # below the training data, where narrowband interference brings that close


def input_checks(known: Tensor) -> tuple[InputCheck, ...]:
    weak, strong = np.quantile(_level(known), [EXTREME_SHARE, 1 - EXTREME_SHARE]).tolist()
    least_kurtosis = min(LEAST_KURTOSIS, float(np.quantile(_kurtosis(known), EXTREME_SHARE)) - KURTOSIS_MARGIN)
    return (
        InputCheck("flat, or far too weak: check the sensor and unit", lambda x: -_level(x), math.log(HEADROOM) - weak),
        InputCheck("far too strong: check the gain and unit", _level, math.log(HEADROOM) + strong),
        InputCheck("saturated, or a steady tone", lambda x: -_kurtosis(x), -least_kurtosis),
    )


def _kurtosis(features: Tensor) -> Tensor:
    """A mean that pulses do not raise: 3 for Gaussian noise, 1.5 for a sine, and towards 1 with clipping."""
    return features[..., KURTOSIS].clamp(max=3).mean(1, keepdim=True)


def _level(features: Tensor) -> Tensor:
    """The logarithm of the σ of the strongest slice."""
    return (features[..., DEVIATION].amax(1, keepdim=True) + 1e-9).log()
