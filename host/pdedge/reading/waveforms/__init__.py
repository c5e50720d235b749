"""Waveform records: reading them from files and arrays, and fitting them to a model."""

from pdedge.reading.options import AS_SAVED, ReadOptions
from pdedge.reading.waveforms.fitting import fit_record, resample
from pdedge.reading.waveforms.formats import SUFFIXES
from pdedge.reading.waveforms.reading import as_record, read_record
from pdedge.reading.waveforms.record import Record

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
