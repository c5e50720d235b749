"""What runs a network. The CPU's compiled kernels are one executor."""

from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pdedge_device.runtime.description import NETWORK, WEIGHTS, Description, MemoryLayout, Place
from pdedge_device.runtime.native import POINTER, address, aligned, load_kernel


class Executor(Protocol):
    """A model's executor has the outputs `logits`, `probabilities` and, with guards, `novelty`: each of one row."""

    outputs: dict[str, NDArray[np.float32]]

    def __call__(self, values: NDArray[Any]) -> dict[str, NDArray[np.float32]]:
        """Runs the network on one input. It fills the arrays of `outputs` in place, and gives them."""


class CpuExecutor:
    def __init__(self, library: Path, weights: bytes, layout: MemoryLayout) -> None:
        self._kernel = load_kernel(library, "network")
        self._weights, self._scratch = aligned(len(weights), np.uint8), aligned(layout.scratch_bytes, np.uint8)
        self._weights[:] = np.frombuffer(weights, np.uint8)
        self._addresses = POINTER(address(self._weights)), POINTER(address(self._scratch))
        self._input = self._array(layout.input)
        self.outputs = {name: self._array(place) for name, place in layout.outputs.items()}

    def _array(self, place: Place) -> NDArray[np.float32]:
        return np.ndarray(place.shape, np.float32, self._scratch, place.start)

    def __call__(self, values: NDArray[Any]) -> dict[str, NDArray[np.float32]]:
        self._input[...] = values
        self._kernel(*self._addresses)
        return self.outputs


def on_cpu(folder: Path, description: Description) -> Executor:
    return CpuExecutor(folder / NETWORK, (folder / WEIGHTS).read_bytes(), description.layout)
