"""A model as the fabric takes it. The compiler writes this file beside the CPU's kernels."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdedge_device.fabric.interface import Region

Words = NDArray[np.uint32]


@dataclass(frozen=True)
class Program:
    regions: dict[Region, Words]
    limits: NDArray[np.int32]  # for each `Score`
    scores: NDArray[np.int32]  # the `Score` of each of the model's guards
    check_logits: NDArray[np.int32]  # that the fabric must give for the check vectors, to the last bit
    probe: NDArray[np.uint8]  # a frame on which every weight counts, under these scales of the filters
    probe_scales: Words
    probe_logits: NDArray[np.int32]

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {name: value for name, value in vars(self).items() if name != "regions"}
        arrays |= {region.name: words for region, words in self.regions.items()}
        np.savez(path, **arrays)

    @classmethod
    def open(cls, path: Path) -> "Program":
        with np.load(path) as arrays:
            regions = {region: arrays[region.name] for region in Region if region.name in arrays}
            return cls(regions, *(arrays[field.name] for field in fields(cls)[1:]))
