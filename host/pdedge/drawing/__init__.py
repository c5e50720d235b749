"""A PRPD pattern from an instrument's export: a pulse list, a count matrix or a raw waveform."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pdedge.reading.inputs import read_content
from pdedge.reading.pulses import Export
from pdedge.reading.waveforms import AS_SAVED, ReadOptions, Record, read_record
from pdedge_device.errors import InputError
from pdedge_device.files import StrPath, replacing
from pdedge_device.pulses import DetectorSettings, PulseDetector
from pdedge_device.pulses.pattern import Activity, Pulses, PulseWindow

_BLOCK = 1 << 16  # samples that share a noise floor
_BASELINE_SPAN = 256  # samples: long against a pulse, short against the mains


@dataclass(frozen=True)
class Pattern:
    pulses: int
    activity: Activity | None = None  # only a waveform tells how long it lasted
    notes: tuple[str, ...] = ()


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
    content = None if reading.raw_type or reading.channel else read_content(file)
    if content is None:
        content, pattern = _from_record(read_record(file, reading), detector or DetectorSettings(), picocoulombs)
    elif not isinstance(content, Export):
        raise InputError(f"{file}: expected a pulse list, a count matrix or a waveform, found an image; classify it")
    elif picocoulombs or (detector and detector != DetectorSettings()):
        raise InputError(f"{file}: expected a waveform for the detector's options, found pulses; leave them out")
    else:
        pattern = Pattern(content.count)
    with replacing(output) as png:
        Image.fromarray(content.draw()).save(png, "PNG")
    return pattern


def _from_record(record: Record, settings: DetectorSettings, picocoulombs: float | None) -> tuple[Export, Pattern]:
    rate = record.sample_rate or len(record.samples) * settings.mains_frequency
    if rate < 100 * settings.mains_frequency:
        found = f"{rate / settings.mains_frequency:g}"
        raise InputError(f"expected at least 100 samples to a mains cycle, found {found}; check --sample-rate")
    seconds = len(record.samples) / rate
    window = PulseWindow(seconds)
    window.add(pulses := _detect(record.samples, rate, settings), seconds)
    notes = [f"a file has no sync: phase counts from its first sample, at exactly {settings.mains_frequency:g} Hz"]
    if record.sample_rate is None:
        notes.append("the file states no sample rate, so it is drawn as one mains cycle; --sample-rate gives the rate")
    elif (cycles := seconds * settings.mains_frequency) < 0.99:
        notes.append(f"the record covers only {360 * cycles:.3g}° of a cycle")
    activity = window.activity("file units", picocoulombs)
    return Export(len(pulses), pulses), Pattern(len(pulses), activity, tuple(notes))


def _detect(samples: NDArray[np.float32], rate: float, settings: DetectorSettings) -> Pulses:
    # In a coarsely quantized record most samples are equal, which must not pass for an absence of noise.
    step = float(np.diff(np.unique(samples[:_BLOCK])).min(initial=np.ptp(samples) / 16))
    detector = PulseDetector(rate, replace(settings, resolution=step or 1.0))
    period = rate / settings.mains_frequency
    found = []
    for block in np.array_split(samples, max(len(samples) // _BLOCK, 1)):
        cycles = range(int(detector.position / period), int((detector.position + len(block)) / period) + 2)
        found.append(detector.feed(_without_hum(block), [cycle * period for cycle in cycles]))
    return Pulses.joined([*found, detector.skip(0)])


def _without_hum(block: NDArray[np.float32]) -> NDArray[np.float64]:
    """Less a line through the medians of short spans, which an instrument's high-pass filter would have removed."""
    span = min(_BASELINE_SPAN, len(block))
    medians = np.median(block[: len(block) // span * span].reshape(-1, span), axis=1)
    medians = np.pad(medians, (1, 2), "reflect", reflect_type="odd")  # carries the slope on to both ends
    return block - np.interp(np.arange(len(block)), (np.arange(len(medians)) - 0.5) * span, medians)
