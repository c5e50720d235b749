"""From samples to the network's inputs: one front end for frames, and one for records."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pdedge_device.errors import InputError
from pdedge_device.features import SIDE
from pdedge_device.manifest import ImageSettings, Kind, WaveformSettings
from pdedge_device.runtime.extractor import FeatureExtractor
from pdedge_device.runtime.lanczos import Resizer

Inputs = list[NDArray[np.float32]]


class FrontEnd(Protocol):
    """It keeps its scratch memory and its output, so it serves one thread."""

    threads: int  # that it takes to keep up with the converters on a board

    def prepare(self, samples: NDArray[Any], gain: float = 1.0, offset: float = 0.0) -> Inputs:
        """The network's inputs for gain × samples + offset, valid until the next call."""

    def remove_droop(self, inputs: Inputs, droop: float) -> None:
        """Takes off, in place, an error that rose by so much from the first sample to the last."""

    def shrunk(self, samples: NDArray[Any]) -> NDArray[Any]:
        """The fewest samples that give the same decision, for a slow route."""


class FrameFrontEnd:
    threads = 1  # a frame takes a twentieth of its slot
    _RAMP = np.linspace(-0.5, 0.5, SIDE, dtype=np.float32)[:, None]

    def __init__(self, library: Path, settings: ImageSettings) -> None:
        self._resize = Resizer(library)

    def prepare(self, samples: NDArray[Any], gain: float = 1.0, offset: float = 0.0) -> Inputs:
        return [self._resize(samples, gain, offset)]

    def remove_droop(self, inputs: Inputs, droop: float) -> None:
        inputs[0] -= droop * self._RAMP

    def shrunk(self, samples: NDArray[Any]) -> NDArray[Any]:
        return self._resize(samples).copy()


class RecordFrontEnd:
    threads = 2  # a record takes one core longer than its slot lasts

    def __init__(self, library: Path, settings: WaveformSettings) -> None:
        self._extract, self._window = FeatureExtractor(library, settings), settings.window

    def prepare(self, samples: NDArray[Any], gain: float = 1.0, offset: float = 0.0) -> Inputs:
        """One input for each window. Windows are spread evenly, and overlap as little as covers the record."""
        window = self._window
        if len(samples) == window:
            return [self._extract(samples, gain, offset)]
        if len(samples) < window:
            raise InputError(f"expected a record of at least {window} samples, found {len(samples)}; record for longer")
        starts = np.linspace(0, len(samples) - window, math.ceil(len(samples) / window)).astype(int)
        return [self._extract(samples[start : start + window], gain, offset).copy() for start in starts]

    def remove_droop(self, inputs: Inputs, droop: float) -> None:
        """A slice is too short to droop."""

    def shrunk(self, samples: NDArray[Any]) -> NDArray[Any]:
        return samples


FRONT_ENDS: dict[Kind, Callable[[Path, Any], FrontEnd]] = {"image": FrameFrontEnd, "waveform": RecordFrontEnd}
