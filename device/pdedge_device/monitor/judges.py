"""How each kind of model comes to one verdict a second: on the pattern of the pulses, or on records of the waveform."""

import io
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, Protocol, cast

import numpy as np

from pdedge_device.converter import Block, Codes, Converter
from pdedge_device.manifest import UNKNOWN, Kind, WaveformSettings
from pdedge_device.monitor.settings import MonitorSettings
from pdedge_device.pulses import PulseDetector
from pdedge_device.pulses.density import draw
from pdedge_device.pulses.pattern import Pulses
from pdedge_device.runtime import CompiledModel
from pdedge_device.runtime.decision import Decision, clearest, together

_OVERLAP = 0.1  # of a record, at most: a cycle of fast mains is a little shorter than the window
_EDGE_ERROR = 5  # degrees from the mains' zero, past which a sync edge is a glitch
_SECTOR = 10  # degrees
_TELLING = 90  # pulses in a second
_STEADY = 0.5  # the least correlation between one second's counts by sector and those of the seconds before


class Evidence(NamedTuple):
    """What a verdict rests on, as a file that `pdedge classify` reads."""

    suffix: str
    content: bytes


class Verdict(NamedTuple):
    label: str
    confidence: float
    reason: str | None
    evidence: Callable[[], Evidence]  # only an alarm needs it
    candidates: tuple[str, ...] = ()


class Judge(Protocol):
    peak: bool  # whether the converter is to keep the peaks of faster samples
    least_noise: float  # codes rms, under which no sensor is heard

    def hear(self, block: Block, detector: PulseDetector, active: bool) -> None:
        """Takes each block after the detector has. No classifier may be asked unless there are enough pulses."""

    def conclude(self, pulses: Pulses, newest: Pulses, active: bool) -> tuple[Verdict | None, float]:
        """The verdict on a window and its newest second, and the share of that second there was time to judge."""


class PatternJudge(Judge):
    """Discharges keep their phase from second to second. Pulses that do not are `unknown`, whatever they resemble."""

    peak = True
    least_noise = 1.0  # the peak of five samples of noise is 1.65 times as large as one

    def __init__(self, model: CompiledModel, settings: MonitorSettings, converter: Converter) -> None:
        self._model, self._harmless = model, settings.harmless_classes(model.manifest)

    def hear(self, block: Block, detector: PulseDetector, active: bool) -> None:
        """The pulses say all."""

    def conclude(self, pulses: Pulses, newest: Pulses, active: bool) -> tuple[Verdict | None, float]:
        if not active:
            return None, 1.0
        frame = draw(pulses, self._model.manifest.image.drawing)
        decision, evidence = self._model.classify(frame), partial(_png, frame)
        if decision.label in self._harmless or _keep_their_phase(pulses, newest):
            return Verdict(decision.label, decision.confidence, decision.reason, evidence, decision.candidates), 1.0
        return Verdict(UNKNOWN, 0.0, "the pulses do not keep their phase, as of interference", evidence), 1.0


class RecordJudge(Judge):
    """Records are judged together, as a long one's windows are. Any that would hold up the next block is skipped."""

    peak = False
    least_noise = 0.6

    def __init__(self, model: CompiledModel, settings: MonitorSettings, converter: Converter) -> None:
        self._model, self._gain = model, settings.gain
        self._sample_rate, self._clock = converter.profile.sample_rate, converter.clock
        self._cutter = RecordCutter(cast(WaveformSettings, model.manifest.waveform).window)
        self._decisions: list[Decision] = []
        self._evidence: dict[str, Callable[[], Evidence]] = {}
        self._skipped = 0
        self._cost = 0.0  # seconds that the last record took

    def hear(self, block: Block, detector: PulseDetector, active: bool) -> None:
        if not active:
            self._cutter.forget()
            return
        edges = np.array(block.sync, np.int64)
        starts = edges[np.abs(detector.mains.degrees(edges) - 180) > 180 - _EDGE_ERROR].tolist()
        next_block = block.time + len(block.samples) / self._sample_rate
        for index, record in enumerate(self._cutter.cut(block.samples, block.slot * len(block.samples), starts)):
            began = self._clock.now()
            if index and began + self._cost > next_block:
                self._skipped += 1
            else:
                self._classify(record, detector.baseline)
                self._cost = self._clock.now() - began

    def conclude(self, pulses: Pulses, newest: Pulses, active: bool) -> tuple[Verdict | None, float]:
        decisions, evidence, skipped = self._decisions, self._evidence, self._skipped
        self._decisions, self._evidence, self._skipped = [], {}, 0
        if not (active and decisions):
            return None, 1.0
        whole = together(decisions, self._model.manifest.quiet_classes)
        shown = evidence[decisions[clearest(decisions, whole)].label]
        verdict = Verdict(whole.label, whole.confidence, whole.reason, shown, whole.candidates)
        return verdict, len(decisions) / (len(decisions) + skipped)

    def _classify(self, record: Codes, baseline: float) -> None:
        decision = self._model.classify(record, self._gain, -self._gain * baseline)
        self._decisions.append(decision)
        if decision.label not in self._evidence:
            self._evidence[decision.label] = partial(_npz, record.copy(), baseline, self._gain, self._sample_rate)


JUDGES: dict[Kind, Callable[[CompiledModel, MonitorSettings, Converter], Judge]] = {
    "image": PatternJudge,
    "waveform": RecordJudge,
}


class RecordCutter:
    """Records of `window` samples, each from a sync edge. One that meets a gap in the stream is dropped."""

    def __init__(self, window: int) -> None:
        self._window = window
        self._open: dict[int, list[Codes]] = {}  # by its start, the pieces of each record under way
        self._position = self._free_from = 0

    def forget(self) -> None:
        self._open.clear()

    def cut(self, samples: Codes, position: int, edges: Iterable[int]) -> Iterator[Codes]:
        """The records that end within these samples, of which the first is number `position` of the stream."""
        if position != self._position:
            self.forget()
        self._position = position + len(samples)
        for edge in edges:
            if edge >= max(position, self._free_from):
                self._open[edge], self._free_from = [], edge + round((1 - _OVERLAP) * self._window)
        for start, pieces in list(self._open.items()):
            piece = samples[max(start - position, 0) : start + self._window - position]
            if start + self._window > self._position:
                pieces.append(piece.copy())  # the driver will reuse its buffer
            else:
                del self._open[start]
                yield np.concatenate([*pieces, piece]) if pieces else piece


def _keep_their_phase(pulses: Pulses, newest: Pulses) -> bool:
    now = _by_sector(newest)
    before = _by_sector(pulses) - now
    if now.sum() < _TELLING or before.sum() < now.sum() / 2:  # too few to tell, or they have only just begun
        return True
    # A count varies by its own mean through chance alone, which says nothing about phase.
    spreads = [max(counts.var() - counts.mean(), counts.mean() / 2) for counts in (now, before)]
    return bool(np.mean(now * (before - before.mean())) > _STEADY * np.sqrt(spreads[0] * spreads[1]))


def _by_sector(pulses: Pulses) -> Codes:
    sectors = (pulses.phase[np.isfinite(pulses.phase)] / _SECTOR).astype(np.intp)
    return np.bincount(sectors % (360 // _SECTOR), minlength=360 // _SECTOR)


def _png(frame: Codes) -> Evidence:
    from pdedge_device.charts import as_png

    return Evidence(".png", as_png(frame, compression=1))


def _npz(record: Codes, baseline: float, gain: float, sample_rate: float) -> Evidence:
    file = io.BytesIO()
    np.savez_compressed(file, samples=((record - baseline) * gain).astype(np.float32), fs=sample_rate)
    return Evidence(".npz", file.getvalue())
