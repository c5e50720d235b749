"""From waveform files to the features that DecPD learns from. Records are read one at a time and let go."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from pdedge.reading.waveforms import ReadOptions, fit_record, read_record
from pdedge.support.progress import progress
from pdedge.training.architecture import Labelled
from pdedge.training.fitting import Examples
from pdedge_device.errors import InputError
from pdedge_device.features import check_slice_length
from pdedge_device.manifest import WaveformSettings
from pdedge_export.frontend import host_extractor

MOST_SLICES = 300  # in a window that the user has not chosen
SLICES_IN_MEMORY = 6_500_000  # of one set of examples: 0.94 GB
GAIN_SPREAD = 0.2  # σ of the logarithm of a view's gain
CONVERTER_CODES = 200  # that a replayed record spans

Samples = NDArray[np.float32]


class FileSummary(NamedTuple):
    """What is kept of a file between readings."""

    reading: ReadOptions
    length: int
    sample_rate: float | None
    peak: float
    centred_peak: float = 0.0  # about the record's mean


Files = Sequence[Labelled[FileSummary]]


def settings_for(
    files: Files, training: Files, options: Mapping[str, Any], start: WaveformSettings | None, centred: bool = False
) -> WaveformSettings:
    """Rate and window suit all `files`, and the scale is that of the `training` ones. The rest follows `start`."""
    rates = [file.content.sample_rate for file in files if file.content.sample_rate]
    peaks = [peak for file in training if (peak := file.content.centred_peak if centred else file.content.peak)]
    if "resample" in options and not 0 < options["resample"] < math.inf:
        raise InputError(f"expected a rate above 0 Hz to resample to, found {options['resample']:g}")
    if len(rates) < len(files) and (rates or "resample" in options):
        silent = next(file.path for file in files if not file.content.sample_rate)
        raise InputError(f"{silent}: expected a sample rate, to bring all files to one, found none; give --sample-rate")
    if not peaks:
        raise InputError("expected signals, found only zeros in every record; check the channel")
    settings = replace(
        start or WaveformSettings(window=0, scale=1),
        scale=statistics.median(peaks),
        centred=centred,
        sample_rate=options.get("resample") or (statistics.median_low(rates) if rates else None),
        **{name: options[name] for name in ("slice_length", "adaptive") if name in options},
    )
    if "band" in options:
        if options.get("adaptive"):
            raise InputError("expected a fixed band or an adaptive one, found both; leave one out")
        settings = replace(settings, band=tuple(options["band"]), adaptive=False)
    check_slice_length(settings.slice_length)
    return replace(settings, window=options["window"] if "window" in options else _window(files, settings))


def _window(files: Files, settings: WaveformSettings) -> int:
    lengths = [_length(file.content, settings) for file in files]
    usual, shortest = min(statistics.median_low(lengths), MOST_SLICES * settings.slice_length), min(lengths)
    # One broken-off file must not cut every other record down to its size.
    least = max(usual // 2, settings.slice_length)
    if shortest < least:
        expected = f"expected at least {least:,} samples, found {shortest:,}"
        raise InputError(f"{files[lengths.index(shortest)].path}: {expected}; remove the file, or choose a --window")
    return min(usual, shortest) // settings.slice_length * settings.slice_length


def _length(summary: FileSummary, settings: WaveformSettings) -> int:
    ratio = settings.sample_rate / summary.sample_rate if settings.sample_rate and summary.sample_rate else 1
    return round(summary.length * ratio)


def windows_of(file: Labelled[FileSummary], settings: WaveformSettings, most: int) -> Samples:
    """A row for each whole window of the record, or for `most` that are spread over it."""
    record = read_record(file.path, file.content.reading)
    try:
        samples = fit_record(record, settings, file.content.reading)
    except InputError as error:
        raise InputError(f"{file.path}: {error}") from error
    windows = np.lib.stride_tricks.sliding_window_view(samples, settings.window)[:: settings.hop]
    return windows[:: -(-len(windows) // most)]


def examples_of(
    files: Files,
    settings: WaveformSettings,
    views: int,
    random: np.random.Generator,
    denoised: Callable[[Samples], Samples] = np.asarray,
    varied: bool = False,
) -> Examples:
    """The features of the files' windows, each in up to `views` versions, as far as memory allows.

    If `varied`, the classes get equal shares of the views, whose gains differ more, and half run through their slices
    backwards. A network that ignores phase would otherwise learn its files by heart.
    """
    extract, sizes = host_extractor(settings), Counter(file.label for file in files)
    weights = [len(files) / len(sizes) / sizes[file.label] if varied else 1 for file in files]
    shares = [max(1, int(weight * SLICES_IN_MEMORY / settings.slices / len(files))) for weight in weights]
    inputs = np.empty((sum(shares), *settings.input_shape[1:]), np.float32)  # unused rows cost nothing
    labels: list[int] = []
    noise = random.standard_normal(2 * settings.window, np.float32)
    for file, weight, share in zip(progress(files, "features"), weights, shares, strict=True):
        windows = windows_of(file, settings, share)
        for window in windows:
            inputs[len(labels)] = extract(denoised(window))
            labels.append(file.label)
        count = min(round(views * weight), share) - len(windows)
        for view in _views(windows, count, settings.slice_length, noise, random):
            features = extract(denoised(view), random.lognormal(0, GAIN_SPREAD * (2 if varied else 1)))
            inputs[len(labels)] = features[::-1] if varied and len(labels) % 2 else features
            labels.append(file.label)
    return Examples(torch.from_numpy(inputs[: len(labels)]), torch.tensor(labels))


def _views(windows: Samples, count: int, reach: int, noise: Samples, random: np.random.Generator) -> Iterator[Samples]:
    """Windows as another trigger and an 8-bit converter might have given them."""
    length, code = windows.shape[1], float(np.ptp(windows)) / CONVERTER_CODES
    for index in range(count):
        shifted = np.roll(windows[index % len(windows)], random.integers(-reach, reach + 1))
        codes = max(0.0, random.uniform(-0.5, 1))  # a third stay clean, since a code may dwarf the record's own noise
        yield shifted + codes * code * noise[random.integers(length) :][:length]
