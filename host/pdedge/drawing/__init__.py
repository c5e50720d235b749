"""A PRPD pattern from an instrument's export: a pulse list, a count matrix or a raw waveform."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from pdedge.drawing.waveform import Pattern, fold_record
from pdedge.reading.inputs import read
from pdedge.reading.patterns import PulseList
from pdedge.reading.waveforms import AS_SAVED, ReadOptions, Record
from pdedge_device.errors import InputError
from pdedge_device.files import StrPath, write_keeping
from pdedge_device.pulses import DetectorSettings

__all__ = ["Pattern", "prpd"]


def prpd(
    file: StrPath,
    output: StrPath,
    *,
    reading: ReadOptions = AS_SAVED,
    detector: DetectorSettings | None = None,
    picocoulombs: float | None = None,
) -> Pattern:
    """Writes the very image that `classify` draws from the file. The keywords are for waveforms."""
    file, output = Path(file), Path(output)
    if output.suffix.lower() != ".png":
        raise InputError(f"expected an output that ends in .png, found {output}")
    if picocoulombs is not None and not 0 < picocoulombs < 1e18:
        raise InputError(f"expected a charge above 0 pC, found {picocoulombs:g}")
    content, detector = read(file, reading), detector or DetectorSettings()
    if isinstance(content, Record):
        detector = replace(detector, mains_frequency=reading.mains_frequency or detector.mains_frequency)
        pulses, pattern = fold_record(content, detector, picocoulombs, reading.trigger_phase)
        content = PulseList(len(pulses), pulses)
    elif isinstance(content, np.ndarray):
        raise InputError(f"{file}: expected a pulse list, a count matrix or a waveform, found an image; classify it")
    elif picocoulombs or detector != DetectorSettings():
        raise InputError(f"{file}: expected a waveform for the detector's options, found pulses; leave them out")
    else:
        pattern = Pattern(content.count)
    Image.fromarray(content.draw()).save(png := io.BytesIO(), "PNG")
    return replace(pattern, kept=write_keeping(output, png.getvalue()))
