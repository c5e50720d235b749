"""The front end gives each vector lane a slice of its own, so its memory is a list of rows: one register a sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from pdedge_device.features import FEATURE_NAMES
from pdedge_export.codegen.values import Index, Pointer, Value

GRAIN = 8  # slices and warm-ups are multiples of this


class Row(IntEnum):
    """The rows of a summary. The features come first, in their order; the others pass between kernels."""

    MEAN = FEATURE_NAMES.index("mean")
    PERCENTILES = FEATURE_NAMES.index("percentile_0")
    CENTRED_PERCENTILES = FEATURE_NAMES.index("centred_percentile_0")
    PEAKS = FEATURE_NAMES.index("highest_peak")
    WELCH = FEATURE_NAMES.index("psd_peak")
    PIVOT = len(FEATURE_NAMES)  # the sample that was taken off before filtering
    RANGE = PIVOT + 1  # what 1 stands for in a standardised slice
    LOWEST = PIVOT + 2  # of a standardised slice
    COUNT = PIVOT + 3


@dataclass(frozen=True)
class Rows:
    start: Pointer

    @property
    def width(self) -> int:
        return self.start.kernel.cpu.lanes * 4 // self.start.kind.size

    def __add__(self, row: Index) -> "Rows":
        return Rows(self.start + row * self.width)

    def __getitem__(self, row: Index) -> Value:
        return (self + row).start.load(self.width)

    def __setitem__(self, row: Index, value: Value) -> None:
        (self + row).start.store(value)

    def read(self, count: int, step: int = 1) -> list[Value]:
        return [self[row * step] for row in range(count)]

    def write(self, values: Sequence[Value], step: int = 1) -> None:
        for row, value in enumerate(values):
            self[row * step] = value


def combined(values: Sequence[Value], combine: Callable[[Value, Value], Value] = Value.__add__) -> Value:
    """In pairs, so that no instruction waits for the one before it."""
    half = len(values) // 2
    return combine(combined(values[:half], combine), combined(values[half:], combine)) if half else values[0]
