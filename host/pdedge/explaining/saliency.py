"""Saliency by occlusion (Zeiler and Fergus, 2014): erase a patch of the input, and see what the decision loses."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pdedge_device.features import FEATURE_NAMES
from pdedge_device.runtime import CompiledModel

PATCH = 5  # cells a side, of the 28×28
RUNS_A_WINDOW = 30  # an erased run of slices is this part of a window: 12° of a mains cycle

Values = NDArray[np.float32]
Patch = tuple[slice, ...]


def of_image(model: CompiledModel, levels: Values, favourite: int) -> Values:
    """An erased patch becomes background, which is the level of the darker cells."""
    rows, columns = (_spans(side, PATCH) for side in levels.shape)
    patches = ((down, across) for down in rows for across in columns)
    return _occlusion(model, levels, favourite, patches, np.quantile(levels, 0.1))


def of_window(model: CompiledModel, features: Values, favourite: int) -> Values:
    """An erased run becomes copies of a quiet slice, so that the record keeps its noise but loses its pulses."""
    slices = len(features)
    quiet = features[features[:, FEATURE_NAMES.index("largest_magnitude")].argsort()[slices // 4]]
    length = math.ceil(slices / RUNS_A_WINDOW)
    patches = ((span,) for span in _spans(slices, length, stride=math.ceil(length / 10)))
    return _occlusion(model, features, favourite, patches, quiet)[:, 0]


def _spans(size: int, length: int, stride: int = 1) -> list[slice]:
    """They overhang both ends, so that every place is erased equally often."""
    return [slice(max(start, 0), start + length) for start in range(1 - length, size, stride)]


def _occlusion(
    model: CompiledModel, inputs: Values, favourite: int, patches: Iterable[Patch], blank: Values | np.floating
) -> Values:
    """For each place, the mean loss over the patches that cover it."""
    whole = _log_odds(model, inputs, favourite)
    losses, covers = np.zeros_like(inputs), np.zeros_like(inputs)
    for patch in patches:
        erased = inputs.copy()
        erased[patch] = blank
        losses[patch] += whole - _log_odds(model, erased, favourite)
        covers[patch] += 1
    return np.nan_to_num(losses / covers, posinf=0, neginf=0)  # a record far out of range overflows the network


def _log_odds(model: CompiledModel, inputs: Values, favourite: int) -> float:
    """Unlike a probability, they still move when the model is sure."""
    logits = model.executor(inputs)["logits"][0].tolist()
    own = logits.pop(favourite)
    return float(own - max(logits)) / model.manifest.temperature
