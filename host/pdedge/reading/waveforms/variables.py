"""Files of named variables: NPZ, MAT, HDF5 and TDMS. Each becomes one mapping, whose names are dotted paths."""

import logging
from collections.abc import Iterator, Mapping
from math import prod
from typing import Any, BinaryIO

import numpy as np

from pdedge.reading.files import MOST_VALUES, check_length, check_size
from pdedge.reading.names import is_time
from pdedge.reading.options import ReadOptions
from pdedge.reading.rates import rate_in_notes
from pdedge.reading.waveforms.mat_check import check_mat
from pdedge.reading.waveforms.record import Channel, channels_of
from pdedge_device.errors import InputError
from pdedge_export.storage.zips import open_zip

_MOST_VARIABLES = 1000
_MOST_BYTES = 8 * MOST_VALUES


def npy_size(file: Any) -> int:
    """The size that a header announces, in values of up to eight bytes."""
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, kind = read_header(file)
    if kind.hasobject:
        raise InputError("expected numbers, found pickled Python objects; save a plain array")
    return prod(shape) * -(-kind.itemsize // 8)


def read_npz(file: BinaryIO, reading: ReadOptions) -> list[Channel]:
    with open_zip(file, _MOST_VARIABLES) as archive:
        names = archive.namelist()
        check_size(sum(npy_size(archive.open(name)) for name in names))
        variables = {name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name)) for name in names}
    return _channels(variables, reading)


def read_mat(file: BinaryIO, reading: ReadOptions) -> list[Channel]:
    from scipy.io import matlab

    check_length(file, _MOST_BYTES)
    generation, _ = matlab.matfile_version(file)
    if generation == 2:
        return read_hdf5(file, reading)
    if generation == 1:
        check_mat(file.read())
    check_size(sum(prod(shape) for _, shape, _ in matlab.whosmat(file)))
    variables = matlab.loadmat(file, simplify_cells=True)
    return _channels(dict(_flattened({name: variables[name] for name in variables if name[:2] != "__"})), reading)


def _flattened(struct: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        yield from _flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def read_hdf5(file: BinaryIO, reading: ReadOptions) -> list[Channel]:
    import h5py

    with h5py.File(file, "r") as root:
        items = {"": root}
        root.visititems(lambda name, item: _admit(items, name, item))
        sets = {name: item for name, item in items.items() if isinstance(item, h5py.Dataset) and _holds_numbers(item)}
        check_size(
            sum(max(item.size, prod(item.chunks or ())) * -(-item.dtype.itemsize // 8) for item in sets.values())
        )
        attributes = {f"{name}.{key}": value for name, item in items.items() for key, value in item.attrs.items()}
        variables = {name: item[()] for name, item in sets.items()}
        return _channels(variables, reading, attributes)


def _admit(items: dict[str, Any], name: str, item: Any) -> None:
    if len(items) > _MOST_VARIABLES:
        raise InputError(f"expected at most {_MOST_VARIABLES:,} variables, found more; save one record a file")
    if not name.startswith("#"):  # MATLAB's own groups
        items[name.replace("/", ".")] = item


def _holds_numbers(dataset: Any) -> bool:
    """MATLAB stores text as numbers. Values that lie in other files are not followed."""
    is_text = dataset.attrs.get("MATLAB_class") in (b"char", b"logical", "char") or "MATLAB_empty" in dataset.attrs
    return bool(
        dataset.dtype.kind in "iufcV" and dataset.size and not (is_text or dataset.external or dataset.is_virtual)
    )


def read_tdms(file: BinaryIO, reading: ReadOptions) -> list[Channel]:
    from nptdms import TdmsFile
    from nptdms.log import log_manager

    log_manager.set_level(logging.ERROR)  # it would warn of a file cut short, which gets our own line
    check_length(file, _MOST_BYTES)
    tdms = TdmsFile.open(file)
    if tdms.file_status.incomplete_final_segment:
        raise ValueError("it is cut short")
    groups = {group.name: group for group in tdms.groups()}
    channels = {f"{name}.{channel.name}": channel for name, group in groups.items() for channel in group.channels()}
    check_size(sum(map(len, channels.values())))
    owners = {"": tdms, **groups, **channels}
    properties = {f"{name}.{key}": value for name, owner in owners.items() for key, value in owner.properties.items()}
    if any(key.endswith(".wf_xunit_string") and str(unit).lower().endswith("hz") for key, unit in properties.items()):
        raise InputError("expected samples in time, found a spectrum; export the waveform")
    return _channels({name: channel[:] for name, channel in channels.items()}, reading, properties)


def _channels(variables: Mapping[str, Any], reading: ReadOptions, more: Mapping[str, Any] = {}) -> list[Channel]:
    arrays = {name: np.asarray(value) for name, value in variables.items() if not isinstance(value, list)}
    series = {name: values for name, values in arrays.items() if values.dtype.kind in "iufcV" and values.size > 1}
    paths = [name.split(".") for name in series]
    if reading.channel in series and not reading.sync_channel:  # then the others need not be waveforms
        series = {name: values for name, values in series.items() if name == reading.channel or is_time(name)}
    if not series:
        raise InputError(f"expected an array of samples, found only {', '.join(variables)[:200] or 'an empty file'}")
    scalars = {name: np.ravel(value)[0] for name, value in {**arrays, **more}.items() if np.size(value) == 1}
    rates = {name: _rate_beside(name.split("."), paths, scalars) for name in series}
    return [channel for name, values in series.items() for channel in channels_of(values, name, rates[name])]


def _rate_beside(path: list[str], channels: list[list[str]], scalars: Mapping[str, Any]) -> float | None:
    """The nearest statement counts, and none that belongs only to other channels."""
    notes = []
    for key, value in scalars.items():
        *owner, name = key.removeprefix(".").split(".")
        if path[: len(owner)] == owner or not any(other[: len(owner)] == owner for other in channels):
            text = value.decode("latin-1") if isinstance(value, bytes) else value
            notes.append((-sum(map(str.__eq__, owner, path)), f"{name}={text}"))
    return rate_in_notes([note for _, note in sorted(notes, key=lambda pair: pair[0])])
