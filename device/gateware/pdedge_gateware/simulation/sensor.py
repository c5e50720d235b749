"""A sensor and the mains, in the place of the cable from the DAC."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pdedge_device.converter import Codes
from pdedge_device.drivers.registers import MID_SCALE, SAMPLE_RATE
from pdedge_device.simulator.sensor import Clip

SYNC_PULSE = SAMPLE_RATE // 500  # samples for which the sync input is high


class Sensor:
    """Plays the clips in turn. The last goes on past its end."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self._clips = clips
        self._ends = np.cumsum([clip.seconds * SAMPLE_RATE for clip in clips]).round()
        self._mains = [_square_wave(clip) for clip in clips]
        self._position = 0

    @property
    def remaining(self) -> float:
        """Samples."""
        return float(self._ends[-1] - self._position)

    @property
    def stalls(self) -> bool:
        return not len(self._clips[self._index()].samples)

    def take(self, count: int) -> tuple[Codes, NDArray[np.bool_]]:
        """The next codes, and the level of the sync input beside each."""
        codes, mains = np.full(count, MID_SCALE, np.uint8), np.zeros(count, np.bool_)
        done = 0
        while done < count:
            index = self._index()
            begins = int(self._ends[index - 1]) if index else 0
            ends = self._ends[index] if index + 1 < len(self._clips) else math.inf
            part = int(min(count - done, ends - self._position))
            if len(samples := self._clips[index].samples):
                places = (self._position - begins + np.arange(part)) % len(samples)
                codes[done : done + part], mains[done : done + part] = samples[places], self._mains[index][places]
            done, self._position = done + part, self._position + part
        return codes, mains

    def _index(self) -> int:
        return int(np.searchsorted(self._ends[:-1], self._position, "right"))


def _square_wave(clip: Clip) -> NDArray[np.bool_]:
    high = np.zeros(len(clip.samples), np.bool_)
    for edge in clip.edges:
        high.put(range(edge, edge + SYNC_PULSE), True, "wrap")
    return high
