"""The ways from a full-size frame to a network's input."""

import zlib
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from pdedge.reading.inputs import read_pattern
from pdedge.reading.options import AS_SAVED, ReadOptions
from pdedge.training.disturbances import DISTURBANCES
from pdedge_device.features import FULL_FRAME, SIDE
from pdedge_device.runtime.images import Frame
from pdedge_export.frontend import host_resizer

CLEAN = "clean"
CONDITIONS = (CLEAN, *DISTURBANCES)

Levels = NDArray[np.float32]


def _with_pillow(method: Image.Resampling, frame: Frame) -> Levels:
    """In floats, like our Lanczos: sparse dots shrink to so few grey levels that rounding would count."""
    return np.asarray(Image.fromarray(frame).convert("F").resize((SIDE, SIDE), method))


def _b_spline(frame: Frame) -> Levels:
    """Samples the cubic spline through the pixels. Like nearest, it does not average over what it skips."""
    levels: Levels = ndimage.zoom(frame, np.divide(SIDE, frame.shape), np.float32, mode="reflect", grid_mode=True)
    return levels


INTERPOLATIONS: dict[str, Callable[[Frame], Levels]] = {
    "nearest": partial(_with_pillow, Image.Resampling.NEAREST),
    "bilinear": partial(_with_pillow, Image.Resampling.BILINEAR),
    "bicubic": partial(_with_pillow, Image.Resampling.BICUBIC),
    "b-spline": _b_spline,
    "lanczos": lambda frame: host_resizer()(frame).copy(),
}


class Shrinker:
    """Serves one study. A file is read and disturbed once for all its interpolations; full frames are not kept."""

    def __init__(self, interpolations: Iterable[str], reading: ReadOptions = AS_SAVED) -> None:
        self._reading = reading
        self._names = INTERPOLATIONS.keys() & interpolations
        self._shrunk: dict[tuple[Path, str], dict[str, Levels]] = {}

    def __call__(self, path: Path, condition: str, interpolation: str) -> NDArray[Any]:
        if interpolation == "none":
            return np.asarray(Image.fromarray(_frame(path, condition, self._reading)).resize(FULL_FRAME[::-1]))
        if (path, condition) not in self._shrunk:
            frame = _frame(path, condition, self._reading)
            self._shrunk[path, condition] = {name: INTERPOLATIONS[name](frame) for name in self._names}
        return self._shrunk[path, condition][interpolation]


def _frame(path: Path, condition: str, reading: ReadOptions) -> Frame:
    """Noise is seeded by the frame, so that every variant meets the same."""
    frame = read_pattern(path, reading)
    if condition == CLEAN:
        return frame
    return DISTURBANCES[condition](frame, np.random.default_rng(zlib.crc32(condition.encode() + frame.tobytes())))
