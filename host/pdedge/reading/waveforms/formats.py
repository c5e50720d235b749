"""One reader for each form of file. A reader gives named channels, and the sample rate if the file states it."""

import threading
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pdedge.reading.tables import MOST_VALUES, check_bytes, check_size, parse_table
from pdedge.reading.waveforms.mat_check import check_mat
from pdedge.reading.waveforms.rates import is_time, rate_in_notes, rate_in_variables
from pdedge.reading.waveforms.record import ReadOptions
from pdedge_device.errors import InputError
from pdedge_export.storage.zips import open_zip

Channel = tuple[str, NDArray[Any]]  # the name may be empty

_MOST_CHANNELS = 64
_MOST_VARIABLES = 1000
_MOST_WAV_BYTES = 4 * MOST_VALUES
_MOST_MAT_BYTES = 8 * MOST_VALUES
_warning_filters = threading.Lock()  # all threads share them, and one that ends its block puts back the old ones


@dataclass(frozen=True)
class Contents:
    channels: list[Channel]
    sample_rate: float | None = None


def channels_of(values: NDArray[Any], name: str = "") -> list[Channel]:
    """Time runs along the longer side of a matrix."""
    if values.dtype.names:
        return [channel for field in values.dtype.names for channel in channels_of(values[field], field)]
    if values.dtype.kind not in "iuf":
        raise InputError(f"expected real numbers, found {values.dtype.name}")
    if values.size == 0:
        raise InputError("the record is empty")
    check_size(values.size)
    values = np.atleast_2d(values.squeeze())
    if values.ndim > 2 or min(values.shape) > _MOST_CHANNELS:
        raise InputError(f"expected one record of up to {_MOST_CHANNELS} channels, found an array of {values.shape}")
    rows = values if len(values) <= values.shape[1] else values.T
    return [(f"{name}:{number}" if name and len(rows) > 1 else name, row) for number, row in enumerate(rows, 1)]


def _read_text(file: BinaryIO, reading: ReadOptions) -> Contents:
    table = parse_table(file)
    named = table.columns and len(table.values) > 1
    channels = list(zip(table.columns, table.values.T, strict=True)) if named else channels_of(table.values)
    return Contents(channels, rate_in_notes(table.preamble))


def _read_npy(file: BinaryIO, reading: ReadOptions) -> Contents:
    check_size(_npy_size(file))
    file.seek(0)
    return Contents(channels_of(np.lib.format.read_array(file, allow_pickle=False)))


def _read_npz(file: BinaryIO, reading: ReadOptions) -> Contents:
    with open_zip(file, _MOST_VARIABLES) as archive:
        names = archive.namelist()
        check_size(sum(_npy_size(archive.open(name)) for name in names))
        variables = {name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name)) for name in names}
    return _from_variables(variables, reading)


def _npy_size(file: Any) -> int:
    """The size that a header announces, in values of up to eight bytes."""
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, kind = read_header(file)
    if kind.hasobject:
        raise InputError("expected numbers, found pickled Python objects; save a plain array")
    return prod(shape) * -(-kind.itemsize // 8)


def _read_mat(file: BinaryIO, reading: ReadOptions) -> Contents:
    from scipy.io import matlab

    _check_length(file, _MOST_MAT_BYTES)
    generation, _ = matlab.matfile_version(file)
    if generation == 2:
        raise InputError("expected a MAT file up to version 7, found 7.3; in MATLAB, save it with -v7")
    if generation == 1:
        check_mat(file.read())
    check_size(sum(prod(shape) for _, shape, _ in matlab.whosmat(file)))
    variables: dict[str, Any] = {}
    for name, value in matlab.loadmat(file, simplify_cells=True).items():
        if isinstance(value, dict):
            variables |= {f"{name}.{field}": member for field, member in value.items()}
        elif not name.startswith("__"):
            variables[name] = value
    return _from_variables(variables, reading)


def _from_variables(variables: Mapping[str, Any], reading: ReadOptions) -> Contents:
    arrays = {name: np.asarray(value) for name, value in variables.items() if not isinstance(value, list)}
    numeric = {name: values for name, values in arrays.items() if values.dtype.kind in "iufc"}
    series = {name: values for name, values in numeric.items() if values.size > 1}
    if reading.channel in series:  # then the others need not be waveforms
        series = {name: values for name, values in series.items() if name == reading.channel or is_time(name)}
    channels = [channel for name, values in series.items() for channel in channels_of(values, name)]
    if not channels:
        raise InputError(f"expected an array of samples, found only {', '.join(variables) or 'an empty file'}")
    scalars = {name: float(values.real.item()) for name, values in numeric.items() if values.size == 1}
    return Contents(channels, rate_in_variables(scalars))


def _read_wav(file: BinaryIO, reading: ReadOptions) -> Contents:
    from scipy.io import wavfile

    _check_length(file, _MOST_WAV_BYTES)
    with _warning_filters, warnings.catch_warnings():
        warnings.filterwarnings("error", category=wavfile.WavFileWarning)  # SciPy only warns of a file cut short
        warnings.filterwarnings("ignore", "Chunk .* not understood")
        rate, samples = wavfile.read(file)
    check_size(samples.size)
    if samples.dtype == np.uint8:  # silence is 128 in 8-bit WAV, and 0 in the others
        samples = (samples ^ 0x80).view(np.int8)
    return Contents(channels_of(samples), float(rate) or None)


def _check_length(file: BinaryIO, most: int) -> None:
    """For readers that load a whole file before its values can be counted."""
    check_bytes(file.seek(0, 2), most)
    file.seek(0)


def _read_raw(file: BinaryIO, reading: ReadOptions) -> Contents:
    if reading.raw_type is None:
        raise InputError("a raw file does not say what it holds; state it, as in --raw-type int16")
    try:
        kind = np.dtype(reading.raw_type)
    except (TypeError, ValueError, SyntaxError):
        kind = None
    if kind is None or kind.kind not in "iuf":
        raise InputError(f"expected a raw type such as int8, int16, float32 or >i2, found {reading.raw_type!r}")
    count, spare = divmod(file.seek(0, 2), kind.itemsize)
    if spare:
        raise InputError(f"expected whole {kind.name} samples, found {spare} bytes over; check --raw-type")
    check_size(count)
    file.seek(0)
    return Contents([("", np.frombuffer(file.read(), kind))])


def _read_dat(file: BinaryIO, reading: ReadOptions) -> Contents:
    """Instruments give this suffix to text and to binary files alike."""
    return (_read_raw if reading.raw_type else _read_text)(file, reading)


READERS: dict[str, Callable[[BinaryIO, ReadOptions], Contents]] = {
    ".npy": _read_npy,
    ".npz": _read_npz,
    ".csv": _read_text,
    ".tsv": _read_text,
    ".txt": _read_text,
    ".mat": _read_mat,
    ".wav": _read_wav,
    ".bin": _read_raw,
    ".raw": _read_raw,
    ".dat": _read_dat,
}
SUFFIXES = frozenset(READERS)
