"""Waveform records: reading them from files and arrays, and fitting them to a model."""

from pdedge.reading.waveforms.fitting import fit_record, resample
from pdedge.reading.waveforms.formats import SUFFIXES
from pdedge.reading.waveforms.reading import as_record, read_record
from pdedge.reading.waveforms.record import AS_SAVED, ReadOptions, Record

__all__ = [
    "AS_SAVED",
    "SUFFIXES",
    "ReadOptions",
    "Record",
    "as_record",
    "fit_record",
    "read_record",
    "resample",
]
