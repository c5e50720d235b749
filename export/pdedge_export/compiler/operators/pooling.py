"""Pooling and other reductions."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pdedge_export.compiler.lowering.program import Program
from pdedge_export.compiler.lowering.sweep import MAXIMUM, MINIMUM, SUM, Reduction
from pdedge_export.compiler.lowering.tensor import Array, Tensor
from pdedge_export.compiler.operators.table import operator, require
from pdedge_export.compiler.operators.windows import windows


def reduce(
    how: Reduction, program: Program, x: Tensor, axes: Array | Sequence[int] | None = None, *, keepdims: int = 1
) -> Tensor:
    gone = tuple(range(x.ndim) if axes is None else map(int, axes))
    result = program.reduced(x, gone, how)
    return result.arranged(lambda cells: np.expand_dims(cells, gone)) if keepdims else result


for name, reduction in {"ReduceSum": SUM, "ReduceMax": MAXIMUM, "ReduceMin": MINIMUM}.items():
    operator(name)(functools.partial(reduce, reduction))


@operator("ReduceMean")
def mean(program: Program, x: Tensor, axes: Array | Sequence[int] | None = None, *, keepdims: int = 1) -> Tensor:
    total = reduce(SUM, program, x, axes, keepdims=keepdims)
    return program.pointwise(lambda value: value * (total.size / x.size), total)


@operator("GlobalAveragePool")
def global_average_pool(program: Program, x: Tensor) -> Tensor:
    return mean(program, x, range(2, x.ndim))


@operator("MaxPool")
def max_pool(program: Program, x: Tensor, *, storage_order: int = 0, **geometry: Any) -> Tensor:
    return program.reduced(windows(program, x, -math.inf, **geometry), range(2 - x.ndim, 0), MAXIMUM)


@operator("AveragePool")
def average_pool(program: Program, x: Tensor, *, count_include_pad: int = 0, **geometry: Any) -> Tensor:
    require(count_include_pad or not any(geometry.get("pads", ())), "padding that is left out of the count")
    return mean(program, windows(program, x, 0, **geometry), range(2 - x.ndim, 0), keepdims=0)
