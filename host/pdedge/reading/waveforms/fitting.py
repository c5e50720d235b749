"""Brings a record to the sample rate that a model was trained at."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from pdedge.reading.tables import MOST_VALUES
from pdedge.reading.waveforms.record import Record
from pdedge_device.errors import InputError
from pdedge_device.manifest import WaveformSettings

SAME_RATE = 1e-3  # rates this close are one: rounded times and clock errors move them as far
STEPS = (0.009, 100_000)  # old samples to a new one; beyond these the filter grows too long


def fit_record(record: Record, settings: WaveformSettings) -> NDArray[np.float32]:
    """The samples at the model's rate. If either rate is unknown, they are taken to be the same."""
    found, wanted = record.sample_rate, settings.sample_rate
    note = ""
    if found and wanted and abs(found / wanted - 1) > SAME_RATE:
        least = wanted * (1.0 if settings.adaptive else settings.band[1])
        if found < least * (1 - SAME_RATE):
            raise InputError(
                f"expected a sample rate of at least {least:g} Hz, to hold the model's band, found {found:g} Hz; "
                "record faster, or state the true rate with --sample-rate"
            )
        note = f" once resampled from {found:g} to {wanted:g} Hz"
        _check_length(round(len(record.samples) * wanted / found), settings.window, note)
        record = resample(record, wanted)
    _check_length(len(record.samples), settings.window, note)
    return record.samples


def resample(record: Record, sample_rate: float) -> Record:
    """Polyphase resampling, whose low-pass filter keeps what the new rate cannot hold from folding back."""
    from scipy.signal import resample_poly

    step = (record.sample_rate or sample_rate) / sample_rate
    if not STEPS[0] <= step <= STEPS[1] or len(record.samples) / step > MOST_VALUES:
        raise InputError(
            f"expected a rate near {sample_rate:g} Hz, giving at most {MOST_VALUES:,} samples, "
            f"found {len(record.samples):,} at {record.sample_rate:g} Hz; check --sample-rate, or split the record"
        )
    ratio = Fraction(step).limit_denominator(max(1, round(2000 / step)))
    # This window stops aliases by 90 dB; with the default one, strong interference would show through.
    samples = resample_poly(record.samples, ratio.denominator, ratio.numerator, window=("kaiser", 9.0), padtype="mean")
    return Record(samples.astype(np.float32, copy=False), sample_rate)


def _check_length(length: int, window: int, note: str) -> None:
    if length < window:
        raise InputError(
            f"expected at least {window:,} samples, the model's window, found {length:,}{note}; "
            "record for longer, or train a model on records like this one"
        )
