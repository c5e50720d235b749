"""Lays a record's cycles out as a model that depends on phase cuts its windows: each from a rising zero crossing."""

import math

import numpy as np
from numpy.typing import NDArray

from pdedge.reading.options import ReadOptions
from pdedge.reading.waveforms.record import Record
from pdedge.reading.waveforms.sync import Values, mains_edges
from pdedge_device.errors import InputError
from pdedge_device.manifest import WaveformSettings

NEARLY = 0.98  # of a cycle or a window, which passes for a whole one: the mains drifts
OTHER_MAINS = (6 / 5, 5 / 6)  # 60 Hz for 50, and 50 Hz for 60

Samples = NDArray[np.float32]


def cycle_starts(record: Record, settings: WaveformSettings, reading: ReadOptions, step: float) -> Values | None:
    """In the record's samples, `step` of which make one of the model's. None if the record is to be cut as it is."""
    if settings.phase == "any":
        return None
    if record.sync is not None:
        return mains_edges(record.sync, record.sample_rate)
    if reading.trigger_phase is None and settings.phase == "reference":
        raise InputError(
            "expected a phase reference, since the model's classes differ only by phase, found none; name the mains "
            "with --sync-channel, or give --trigger-phase 0 if the record starts where the training records did"
        )
    lead = (reading.trigger_phase or 0) / 360 % 1
    if reading.mains_frequency and record.sample_rate:
        period = record.sample_rate / reading.mains_frequency
    elif not lead:
        return None
    elif settings.cycle:
        period = settings.cycle * step
    else:
        raise InputError(
            "expected the length of a cycle, to apply --trigger-phase, found none that fits the model's window; "
            "give --mains and --sample-rate, or --sync-channel"
        )
    return np.arange(-lead, len(record.samples) / period + 1) * period


def stretch_for(edges: Values, settings: WaveformSettings) -> float:
    """How many times longer the record must last, for its cycles to last as those of the model's mains did."""
    ratio = (settings.cycle or 0) / _period(edges)
    return next((other for other in OTHER_MAINS if abs(ratio / other - 1) < 1 - NEARLY), 1.0)


def from_each_edge(samples: Samples, edges: Values, settings: WaveformSettings) -> Samples:
    """Whole hops from every edge, or from every few if a window is longer than a cycle."""
    period, hop = _period(edges), settings.hop
    if len(samples) < NEARLY * period:
        found = f"found {len(samples) / period:.2f} of one"
        raise InputError(f"expected a whole cycle of the mains, to align it, {found}; record for longer")
    cycles = max(1, int(hop / period / NEARLY))
    length = math.ceil(NEARLY * cycles * period / hop) * hop
    starts = edges[::cycles][edges[::cycles] < len(samples) - settings.slice_length]
    if NEARLY * len(samples) < length:  # both of its ends make one whole
        starts = starts[:1]
    return np.concatenate([_stretch_from(samples, round(start), length, round(period)) for start in starts])


def _stretch_from(samples: Samples, start: int, length: int, period: int) -> Samples:
    """What lies outside the record is taken from the nearest cycle in it."""
    before, after = max(-start, 0), max(start + length - len(samples), 0)
    head = np.resize(samples[:period][::-1], before)[::-1]
    inside = samples[max(start, 0) : max(start + length, 0)]
    return np.concatenate([head, inside, np.resize(samples[-period:], after)])[:length]


def _period(edges: Values) -> float:
    return float(np.median(np.diff(edges)))
