"""Oscilloscopes' own files, through RigolWFM. It reads Rigol, Keysight, Tektronix, LeCroy, Rohde & Schwarz and more."""

import re
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from pdedge.reading.files import check_bytes, check_size, head_of
from pdedge.reading.options import ReadOptions
from pdedge.reading.rates import rounded_rate, segments_error
from pdedge.reading.waveforms.record import Channel
from pdedge_device.errors import InputError

# The library decodes a whole file at once, so its length must bound its samples: of one byte, or of four.
MOST_BYTES = 40 << 20
MOST_FLOAT_BYTES = 160 << 20

_PAYLOAD = ".wfm.bin"  # Rohde & Schwarz keeps the samples beside the .bin that describes them
_SPECTRUM = "expected samples in time, found a spectrum or I/Q data; save the waveform"


def description_of(path: Path) -> Path | None:
    """The file that describes this one, if this holds only the samples of a Rohde & Schwarz capture."""
    return path.with_name(path.name[: -len(_PAYLOAD)] + ".bin") if path.name.lower().endswith(_PAYLOAD) else None


def is_scope_file(path: Path) -> bool:
    """Some signatures are a few small numbers, which raw samples hit by chance: then the whole file must parse."""
    from RigolWFM import wfm

    if description_of(path):
        return True
    try:
        family = wfm.detect_model(str(path))
        if family in ("Z", "Siglent", "SiglentOld") or (family == "DHO" and not path.suffix):
            return path.stat().st_size <= MOST_BYTES and bool(wfm.Wfm.from_file(str(path)).channels)
    except Exception:
        return False
    return True


def read_scope(file: BinaryIO, reading: ReadOptions) -> list[Channel]:
    from RigolWFM import Wfm

    path = description_of(Path(file.name)) or Path(file.name)
    if not path.is_file():
        raise InputError(f"expected {path.name} beside these Rohde & Schwarz samples, found none; copy it there")
    head = head_of(file, 8192)
    size = sum(part.stat().st_size for part in {path, path.with_suffix(".Wfm.bin")} if part.is_file())
    check_bytes(size, MOST_FLOAT_BYTES if head[:2] in (b"AG", b"RG") else MOST_BYTES)
    _check_header(head)
    try:
        capture = Wfm.from_file(str(path))
    except ValueError as error:
        if re.search("segmented|multi-acquisition", str(error), re.IGNORECASE):
            raise segments_error("several") from error
        raise
    if capture.frame_count > 1:
        raise segments_error(capture.frame_count)
    if capture.iq_info:
        raise InputError(_SPECTRUM)
    traces = [trace for trace in capture.channels if trace.volts is not None and len(trace.volts)]
    check_size(samples := sum(len(trace.volts) for trace in traces))
    if (announced := re.search(rb"NR_PT? (\d+)", head)) and b"ENV" not in head[:1000] and samples < int(announced[1]):
        raise ValueError("it is cut short")  # the library takes what there is of an ISF file
    return [
        Channel(f"CH{trace.channel_number}", trace.volts, rounded_rate(1 / trace.seconds_per_point)) for trace in traces
    ]


def _check_header(head: bytes) -> None:
    """What `Wfm` does not pass on: it would join LeCroy's segments, and take an axis of hertz for seconds."""
    if re.search(rb'XUN(IT)? "Hz"', head):
        raise InputError(_SPECTRUM)
    if (start := head.find(b"WAVEDESC")) >= 0:
        version, order = "1_0" if b"LECROY_1_0" in head else "2_3", "le" if head[start + 34] else "be"
        parsers = import_module(f"RigolWFM.lecroy_{version}_{order}_trc")
        parser = getattr(parsers, f"Lecroy{version.replace('_', '')}{order.title()}Trc")
        description = parser.from_bytes(head[start:]).wavedesc
        if description.subarray_count > 1:
            raise segments_error(description.subarray_count)
        if description.hor_unit.lower().startswith(b"hz"):
            raise InputError(_SPECTRUM)
