"""The Lanczos paper's seven disturbances, applied to a full-size frame. They need no torch."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from pdedge_device.runtime.images import Frame

GAUSSIAN_SIGMA = 10.0  # grey levels
UNIFORM_REACH = 20.0  # grey levels
SPECKLE_SIGMA = 0.2  # of each pixel's own level
ROTATION = 10.0  # degrees
SHIFT = 0.05  # of the width, along the phase axis

DISTURBANCES: dict[str, Callable[[Frame, Generator], Frame]] = {
    "gaussian": lambda frame, random: _in_eight_bits(frame + random.normal(0, GAUSSIAN_SIGMA, frame.shape)),
    "uniform": lambda frame, random: _in_eight_bits(frame + random.uniform(-UNIFORM_REACH, UNIFORM_REACH, frame.shape)),
    "speckle": lambda frame, random: _in_eight_bits(frame * random.normal(1, SPECKLE_SIGMA, frame.shape)),
    "rotate left": lambda frame, _: _moved(frame, degrees=ROTATION),
    "rotate right": lambda frame, _: _moved(frame, degrees=-ROTATION),
    "shift left": lambda frame, _: _moved(frame, shift=-SHIFT),
    "shift right": lambda frame, _: _moved(frame, shift=SHIFT),
}


def _moved(frame: Frame, degrees: float = 0, shift: float = 0) -> Frame:
    translation = (round(shift * frame.shape[1]), 0)
    return np.asarray(Image.fromarray(frame).rotate(degrees, Image.Resampling.BILINEAR, translate=translation))


def _in_eight_bits(levels: NDArray[Any]) -> Frame:
    return levels.round().clip(0, 255).astype(np.uint8)
