"""A record, and what a user can state about the file that it comes from."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pdedge_device.errors import InputError


@dataclass(frozen=True)
class Record:
    samples: NDArray[np.float32]  # one channel, finite, in the file's own unit
    sample_rate: float | None = None  # in hertz
    sync: NDArray[np.float32] | None = None  # the mains, sampled alongside


@dataclass(frozen=True)
class ReadOptions:
    channel: str | int | None = None  # a name, or a number counted from 1
    sample_rate: float | None = None  # takes the place of the file's own
    raw_type: str | None = None  # of a raw binary file, in numpy's words: int16, float32, >i2
    sync_channel: str | int | None = None  # the channel that holds the mains, named as `channel` is
    trigger_phase: float | None = None  # of the mains at the first sample, in degrees, where there is no such channel

    def __post_init__(self) -> None:
        if self.sample_rate is not None and not 0 < self.sample_rate < math.inf:
            raise InputError(f"expected a sample rate above 0 Hz, found {self.sample_rate:g}")
        if self.trigger_phase is not None and not math.isfinite(self.trigger_phase):
            raise InputError(f"expected a trigger phase in degrees, found {self.trigger_phase:g}")


AS_SAVED = ReadOptions()
