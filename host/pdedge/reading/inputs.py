"""From a file or an array to what a model takes: a frame or a record."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pdedge.reading import waveforms
from pdedge.reading.pulses import MATRIX_SIDES, Export, UnclearExportError, as_export, is_record
from pdedge.reading.tables import Table, check_size, opened, parse_table, read_table
from pdedge_device.errors import InputError
from pdedge_device.files import StrPath
from pdedge_device.manifest import ImageSettings, Kind, Manifest, WaveformSettings
from pdedge_device.runtime.images import Frame, read_frame, to_frame

Source = StrPath | NDArray[Any] | Image.Image

_VOTERS = 9


def _read_table(path: Path) -> Export | None:
    if is_record(read_table(path, head_only=True)):
        return None
    with opened(path) as file:
        return as_export(parse_table(file))


def _read_array(path: Path) -> Frame | Export | None:
    """Bytes, booleans and three axes are an image. Other numbers are read like a table."""
    with opened(path):
        try:
            values = np.lib.format.open_memmap(path, "r")
        except (ValueError, SyntaxError, OverflowError) as error:
            raise InputError(f"expected an NPY file of numbers, found a damaged or other one ({error})") from error
        if values.squeeze().ndim < 2 or values.dtype.kind not in "biuf":
            return None
        check_size(values.size)
        if values.ndim > 2 or (values.dtype.char in "B?" and min(values.shape) >= MATRIX_SIDES.start):
            return to_frame(np.array(values))
        return as_export(Table(np.array(values, np.float64), (), []))


# A reader gives None for a file that holds a waveform instead. `waveforms.formats` has the readers for those.
PATTERN_READERS: dict[str, Callable[[Path], Frame | Export | None]] = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"), read_frame),
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat"), _read_table),
    ".npy": _read_array,
}


def read_content(path: Path) -> Frame | Export | None:
    """An image's frame, the pulses of a list or a matrix, or None for a waveform. An odd suffix means an image."""
    suffix = path.suffix.lower()
    if suffix in waveforms.SUFFIXES and suffix not in PATTERN_READERS:
        return None
    return PATTERN_READERS.get(suffix, read_frame)(path)


def kind_of(path: StrPath, reading: waveforms.ReadOptions = waveforms.AS_SAVED) -> Kind:
    """The kind of model that a file is for. Pulse lists and count matrices become images."""
    path = Path(path)
    if reading.raw_type and not is_input(path):
        return "waveform"
    if path.suffix.lower() not in waveforms.SUFFIXES:
        return "image"
    try:
        return "waveform" if read_content(path) is None else "image"
    except InputError as error:  # which comes up again, and is reported, when the file is read
        return "image" if isinstance(error.__cause__, UnclearExportError) else "waveform"


def kind_of_most(paths: Sequence[Path], reading: waveforms.ReadOptions = waveforms.AS_SAVED) -> Kind:
    """By a vote of a few, so that one stray file does not decide. A tie goes to images."""
    kinds = [kind_of(path, reading) for path in paths[:: len(paths) // _VOTERS + 1]]
    return "waveform" if 2 * kinds.count("waveform") > len(kinds) else "image"


def read_pattern(path: StrPath) -> Frame:
    """The frame of an image, a pulse list or a count matrix."""
    content = read_content(Path(path))
    if content is None:
        raise InputError(
            f"{path}: expected an image, a pulse list or a count matrix, found a waveform or another table; "
            "use a waveform model, draw it with `pdedge prpd`, or head the columns phase,amplitude"
        )
    return to_frame(content.draw()) if isinstance(content, Export) else content


def read_input(source: Source, manifest: Manifest, reading: waveforms.ReadOptions = waveforms.AS_SAVED) -> NDArray[Any]:
    """The frame, or the record at the model's sample rate."""
    return _READ_FOR[manifest.kind](source, manifest.front_end, reading)


def _frame(source: Source, settings: ImageSettings, reading: waveforms.ReadOptions) -> Frame:
    if isinstance(source, (np.ndarray, Image.Image)):
        return to_frame(source)
    return read_pattern(source) if isinstance(source, str | os.PathLike) else to_frame(np.asarray(source))


def _record(source: Source, settings: WaveformSettings, reading: waveforms.ReadOptions) -> NDArray[Any]:
    if not isinstance(source, str | os.PathLike):
        at_its_rate = replace(reading, sample_rate=reading.sample_rate or settings.sample_rate)
        return waveforms.fit_record(waveforms.as_record(np.asarray(source), at_its_rate), settings, reading)
    path = Path(source)
    try:
        record = waveforms.read_record(path, reading)
        with opened(path):
            return waveforms.fit_record(record, settings, reading)
    except InputError as error:
        if path.suffix.lower() in PATTERN_READERS and path.is_file() and kind_of(path) == "image":
            raise InputError(f"{path}: expected a waveform, found a PRPD pattern; use a model of images") from error
        raise


_READ_FOR: dict[Kind, Callable[..., NDArray[Any]]] = {"image": _frame, "waveform": _record}


def is_input(path: PurePath) -> bool:
    suffix = path.suffix.lower()
    return suffix in PATTERN_READERS or suffix in waveforms.SUFFIXES
