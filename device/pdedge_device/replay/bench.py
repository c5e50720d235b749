"""Latency by stage, sustained rate, memory and cold start, on full-size inputs that need no file."""

import heapq
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pdedge_device.converter import Codes
from pdedge_device.errors import InputError
from pdedge_device.features import FULL_FRAME
from pdedge_device.framing.encoder import Payload
from pdedge_device.manifest import ImageSettings, Kind, WaveformSettings
from pdedge_device.replay.choice import ASKED_FOR_CPU
from pdedge_device.replay.latency import STAGES, latency_log, statistics
from pdedge_device.replay.results import BenchResult, Paper, Statistics
from pdedge_device.replay.rig import WORK, Deployment, Rig
from pdedge_device.runtime import CompiledModel

FRAMES = 300
SLOW_FRAMES = 10  # on a route where a frame takes seconds
INPUTS = 4  # played in turn; an even number, as odd frames travel upside down
WARM_UP = 8  # frames
LONGEST_RUN = 250  # frames: between runs the log is written, so memory stays flat
PARTS = 5  # a figure's noise is its range over so many consecutive parts of the benchmark


def bench(
    rig: Rig,
    model: Deployment,
    frames: int | None,
    log_path: Path,
    advance: Callable[[int], object] = lambda frames: None,
) -> BenchResult:
    frames = default_frames(rig) if frames is None else frames
    if frames < 1:
        raise InputError(f"expected at least 1 frame, found {frames}")
    inputs = _clear_cases(model.reference)
    expected = [model.reference.classify(values).label for values in inputs]
    payloads = [Payload.of(rig.fit(model, values)) for values in inputs]
    digest = rig.load(model)
    choice = rig.choose(model, digest)
    warm_up = 1 if _takes_seconds(rig) else WARM_UP
    period_ms = rig.run(digest, choice, payloads, warm_up)[0].period_ms

    with latency_log(log_path, rig.setting(model), choice) as log:
        for done in range(0, frames, LONGEST_RUN):
            outcomes = rig.run(digest, choice, payloads, min(LONGEST_RUN, frames - done))
            for slot, outcome in enumerate(outcomes):
                log.add(outcome, expected[slot % len(expected)])
            advance(len(outcomes))
        shape, totals, session = payloads[0].codes.shape, log.totals(), rig.session(5 * WORK)
        # Damaged frames are turned away at once, so a rate that counted them would flatter.
        decided = totals.frames > totals.dropped + totals.damaged
        # Only a board's time for a full frame can stand beside the paper's.
        like_the_paper = rig.machine.place == "board" and shape == FULL_FRAME
        result = BenchResult(
            totals,
            log.setting,
            str(log_path),
            input_shape=shape,
            period_ms=period_ms,
            warm_up=warm_up,
            threads=rig.threads,
            noise_ms={stage: _noise(spent) for stage, spent in log.milliseconds.items()},
            frames_per_second=session.sustained_rate(digest, payloads, rig.calibration) if decided else None,
            cold_start_ms=rig.session().cold_start(digest, shape),
            memory_mb=rig.session().memory(),
            paper=Paper(rig.session().pillow_resize()) if like_the_paper else None,
            cpu_latency_ms=_on_cpu(rig, digest, payloads, warm_up, frames) if totals.fabric_us else None,
        )
        log.finish(result)
    return result


def default_frames(rig: Rig) -> int:
    return SLOW_FRAMES if _takes_seconds(rig) else FRAMES


def _on_cpu(rig: Rig, digest: str, payloads: list[Payload], warm_up: int, frames: int) -> dict[str, Statistics]:
    """One run of the same frames, to stand beside the fabric's."""
    outcomes = rig.run(digest, ASKED_FOR_CPU, payloads, warm_up + min(frames, LONGEST_RUN))[warm_up:]
    spent = [outcome.latency_ms for outcome in outcomes if outcome.latency_ms]
    return {stage: statistics([each[stage] for each in spent]) for stage in STAGES}


def _takes_seconds(rig: Rig) -> bool:
    return rig.profile.slow or rig.converter.simulated_gateware


def _clear_cases(model: CompiledModel) -> list[Codes]:
    """Clusters of dots, or white noise. Any frame costs the same once it has been through the converters.

    Those nearest a tie are left out, so that a decision which differs points to the chain and not to chance.
    """
    random, manifest = np.random.default_rng(0), model.manifest
    made = (_MADE_UP[manifest.kind](random, manifest.front_end) for _ in range(3 * INPUTS))
    return heapq.nlargest(INPUTS, made, key=lambda values: max(model.classify(values).probabilities.values()))


def _dots(random: np.random.Generator, settings: ImageSettings) -> Codes:
    frame = np.zeros(FULL_FRAME, np.uint8)
    for centre in ((0.4, 0.15), (0.6, 0.65)):
        rows, columns = (random.normal(centre, 0.05, (4000, 2)).clip(0, 0.99) * FULL_FRAME).astype(int).T
        frame[rows, columns] = 255
    return frame


def _hiss(random: np.random.Generator, waveform: WaveformSettings) -> Codes:
    return random.normal(0, waveform.scale / 30, waveform.window).astype(np.float32)


_MADE_UP: dict[Kind, Callable[..., Codes]] = {"image": _dots, "waveform": _hiss}


def _noise(milliseconds: Any) -> dict[str, float] | None:
    if len(milliseconds) < PARTS:
        return None
    parts = [statistics(part) for part in np.array_split(np.asarray(milliseconds), PARTS)]
    return {name: round(float(np.ptp([part[name] or 0 for part in parts])), 4) for name in ("p50", "p99")}
