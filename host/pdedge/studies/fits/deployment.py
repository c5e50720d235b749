"""A study's image network as a model file, and how long its compiled form takes on this host."""

import timeit
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import nn

from pdedge.classifying.model import load
from pdedge.training.confidence import fit_temperature
from pdedge.training.fitting import Examples, predict
from pdedge.training.micro_cnn.architecture import MicroCNNTraining
from pdedge.training.novelty import Guarded
from pdedge.training.packaging import package, spread
from pdedge_device.manifest import Manifest
from pdedge_device.replay.probes import FULL_FRAME

PROBES = 48  # inputs of each part to check parity on: the reference runtime is slow on eleven million weights
TIMINGS = 51


def deploy(
    network: nn.Module, manifest: Manifest, training: Examples, validation: Examples, path: Path
) -> dict[str, float]:
    """The large networks stay in floats, as in the paper: fifty layers magnify rounding past the limits of parity."""
    architecture, quantized = MicroCNNTraining((), "default", {}, None, 0), manifest.architecture == "micro-cnn"
    manifest = replace(manifest, temperature=fit_temperature(predict(network, validation.inputs), validation.labels))
    guarded = Guarded(network, architecture.input_checks, exposed=False)
    known, held_out = spread(training, PROBES), spread(validation, PROBES)
    package(architecture, guarded, manifest, known, held_out, quantized=quantized).save(path)

    runtime = load(path).runtime
    runtime.self_test()
    frame = np.random.default_rng(0).integers(256, size=FULL_FRAME, dtype=np.uint8)
    (levels,) = runtime.prepare(frame)
    return {
        "network_ms": _fastest_ms(lambda: runtime.executor(levels)),
        "total_ms": _fastest_ms(lambda: runtime.classify(frame)),
    }


def _fastest_ms(work: Callable[[], object]) -> float:
    return 1e3 * min(timeit.repeat(work, number=1, repeat=TIMINGS))
