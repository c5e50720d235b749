"""Reductions, and what is built on them: pooling, softmax and the normalisation layers."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pdedge_export.codegen import maths
from pdedge_export.compiler.lowering.program import Program
from pdedge_export.compiler.lowering.sweep import MAXIMUM, MINIMUM, SUM, Reduction
from pdedge_export.compiler.lowering.tensor import Array, Operand, Tensor
from pdedge_export.compiler.operators.arithmetic import divide
from pdedge_export.compiler.operators.shapes import windows
from pdedge_export.compiler.operators.table import operator, require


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


@operator("Softmax")
def softmax(program: Program, x: Tensor, *, axis: int = -1) -> Operand:
    x = program.computed(x)
    largest = reduce(MAXIMUM, program, x, [axis])
    powers = program.computed(program.pointwise(lambda value, top: maths.exp(value - top), x, largest))
    return divide(program, powers, reduce(SUM, program, powers, [axis]))


@operator("BatchNormalization")
def batch_normalization(
    program: Program,
    x: Tensor,
    scale: Array,
    bias: Array,
    average: Array,
    variance: Array,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> Tensor:
    require(not training_mode, "training mode")
    slope = scale / np.sqrt(variance + epsilon)
    by_channel = (-1, *[1] * (x.ndim - 2))
    intercept = (bias - average * slope).reshape(by_channel)
    return program.pointwise(lambda value, a, b: value * a + b, x, slope.reshape(by_channel), intercept)


@operator("LayerNormalization")
def layer_normalization(
    program: Program, x: Tensor, scale: Array, bias: Array | None = None, *, axis: int = -1, epsilon: float = 1e-5
) -> Tensor:
    x, axes = program.computed(x), range(x.ndim)[axis:]
    centred = program.computed(program.pointwise(lambda value, middle: value - middle, x, mean(program, x, axes)))
    variance = mean(program, program.pointwise(lambda value: value * value, centred), axes)
    inverse = program.pointwise(lambda value: 1 / maths.sqrt(value + epsilon), variance)
    bias = np.zeros(()) if bias is None else bias
    return program.pointwise(lambda value, spread, a, b: value * spread * a + b, centred, inverse, scale, bias)
