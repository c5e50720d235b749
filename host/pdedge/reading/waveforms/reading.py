"""From a file or an array to one channel of finite samples."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdedge.reading.tables import opened
from pdedge.reading.waveforms.formats import READERS, Channel, Contents, channels_of
from pdedge.reading.waveforms.rates import is_time, rate_of_times
from pdedge.reading.waveforms.record import AS_SAVED, ReadOptions, Record
from pdedge_device.errors import InputError

LARGEST_SAMPLE = 1e18  # SCPI instruments write 9.9e37 for a sample out of range


def read_record(path: Path, reading: ReadOptions = AS_SAVED) -> Record:
    suffix = path.suffix.lower()
    with opened(path) as file:
        reader = READERS.get(".raw" if suffix not in READERS and reading.raw_type else suffix)
        if reader is None:
            raise InputError(f"expected a waveform file ({', '.join(READERS)}), or --raw-type for any other")
        try:
            contents = reader(file, reading)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # on a damaged file, numpy's and SciPy's readers raise nearly anything
            cause = " ".join(str(error).split())[:120] or type(error).__name__
            raise InputError(f"expected a {suffix[1:].upper()} file, found a damaged or other one ({cause})") from error
        return _record(contents, reading)


def as_record(values: ArrayLike, reading: ReadOptions = AS_SAVED) -> Record:
    return _record(Contents(channels_of(np.asarray(values))), reading)


def _record(contents: Contents, reading: ReadOptions) -> Record:
    channels = contents.channels
    axes = [channel for channel in channels if len(channels) > 1 and (is_time(channel[0]) or _climbs(channel[1]))]
    signals = [channel for channel in channels if not any(channel is axis for axis in axes)]
    if not signals or (len(channels) == 1 and is_time(channels[0][0]) and _climbs(channels[0][1])):
        raise InputError("expected a column of samples, found only times or counts")
    sync = None if reading.sync_channel is None else _choose(signals, reading.sync_channel)
    samples = _choose([signal for signal in signals if reading.channel or signal[1] is not sync], reading.channel)
    rate = reading.sample_rate or _rate(axes, len(samples), contents.sample_rate)
    return Record(_finite(samples), rate, None if sync is None else _finite(sync))


def _climbs(values: NDArray[Any]) -> bool:
    """Whether a column rises from end to end, as times and counts do. A step in a signal does not count."""
    marks = values[:: max(1, len(values) // 16)]
    return len(values) > 2 and bool((marks[1:] > marks[:-1]).all() and (values[1:] >= values[:-1]).all())


def _rate(axes: list[Channel], length: int, stated: float | None) -> float | None:
    """A column named as time comes first, then the header; an unnamed one is taken to be in seconds."""
    axes = [(name, times) for name, times in axes if len(times) == length]
    named = [axis for axis in axes if is_time(axis[0])]
    unnamed = [axis for axis in axes if not stated and not re.search(r"[a-z]{2}", axis[0].lower())]
    return next(filter(None, (rate_of_times(*axis) for axis in named or unnamed)), stated)


def _choose(signals: list[Channel], wanted: str | int | None) -> NDArray[Any]:
    if wanted is None and len(signals) == 1:
        return signals[0][1]
    key = str(wanted).strip().lower()
    matches = [values for name, values in signals if key in (name.lower(), re.split(r" *[(\[]", name.lower())[0])]
    if wanted is not None and len(matches) == 1:
        return matches[0]
    if key.isdecimal() and 1 <= int(key) <= len(signals):
        return signals[int(key) - 1][1]
    names = ", ".join(repr(name[:30]) if name else str(number) for number, (name, _) in enumerate(signals[:8], 1))
    expected = "one channel" if wanted is None else f"the channel {wanted!r}"
    raise InputError(f"expected {expected}, found {len(signals)} ({names}); choose with --channel")


def _finite(samples: NDArray[Any]) -> NDArray[np.float32]:
    # The energy takes one quick pass, and clears nearly every record.
    suspect = samples.dtype.kind == "f" and not float(np.vdot(samples, samples)) < LARGEST_SAMPLE**2
    if suspect and not (sound := np.abs(samples) < np.float64(LARGEST_SAMPLE)).all():
        first = int(sound.argmin())
        found = "NaN or an empty cell" if np.isnan(samples[first]) else f"{samples[first]:g}"
        raise InputError(f"expected finite samples, found {found} at sample {first + 1:,}; mend or remove the record")
    return np.ascontiguousarray(samples, np.float32)
