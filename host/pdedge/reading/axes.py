"""Tells a column that is an axis, such as time, from one that holds measurements."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdedge.reading.names import FREQUENCY, words
from pdedge_device.errors import InputError

_SHORTEST_RECORD = 400  # rows: a shorter table is no waveform, however evenly a column rises


def climbs(values: NDArray[Any]) -> bool:
    """Whether a column rises from end to end, as times and counts do. A step in a signal does not count."""
    marks = values[:: max(1, len(values) // 16)]
    return len(values) > 2 and bool((marks[1:] > marks[:-1]).all() and (values[1:] >= values[:-1]).all())


def rises_evenly(line: NDArray[Any]) -> bool:
    if len(line) < 3 or not np.isfinite(line).all():
        return False
    ramp, step = np.linspace(line[0], line[-1], len(line), retstep=True)
    return bool(step > 0 and np.abs(line - ramp).max() <= step * max(0.25, len(line) / 1000))


def is_index(column: NDArray[Any]) -> bool:
    """Whether a column of a long table holds even times, or numbers its rows."""
    return len(column) >= _SHORTEST_RECORD and rises_evenly(column)


def refuse_spectrum(name: str, values: NDArray[Any]) -> None:
    is_axis = FREQUENCY.search(words(name)) and (climbs(values) or climbs(values[::-1]))
    if is_axis and np.ptp(values) > values.min() / 99:  # a log of the mains frequency moves less
        raise InputError(f"expected samples in time or pulses, found a spectrum over {name!r}; export the waveform")
