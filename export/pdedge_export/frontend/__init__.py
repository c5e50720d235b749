"""The kernels of the two front ends: the Lanczos resize, and DecPD's filter and features."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pdedge_device.manifest import Kind, WaveformSettings
from pdedge_device.runtime.extractor import FeatureExtractor
from pdedge_device.runtime.lanczos import Resizer
from pdedge_export.codegen import toolchain
from pdedge_export.codegen.cpus import Cpu, host_cpu
from pdedge_export.codegen.kernel import Library
from pdedge_export.frontend import lanczos
from pdedge_export.frontend.features import window

# For each kind of model, the kernels for a CPU and the manifest's `front_end`.
KERNELS: dict[Kind, Callable[[Cpu, Any], Library]] = {
    "image": lambda cpu, settings: lanczos.library(cpu),
    "waveform": lambda cpu, settings: window.library(cpu, settings.slice_length),
}


def host_resizer() -> Resizer:
    """The same resize that the board runs, compiled for this machine. Make one for each thread."""
    return Resizer(_for_host(lanczos.library))


def host_extractor(settings: WaveformSettings) -> FeatureExtractor:
    """The same front end that the board runs, compiled for this machine. Make one for each thread."""
    return FeatureExtractor(_for_host(window.library, settings.slice_length), settings)


@functools.cache
def _for_host(library: Callable[..., Library], *sizes: int) -> Path:
    return toolchain.build(library(host_cpu(), *sizes))
