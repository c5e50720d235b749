"""Softmax and the normalisation layers."""

import numpy as np

from pdedge_export.codegen import maths
from pdedge_export.compiler.lowering.program import Program
from pdedge_export.compiler.lowering.sweep import MAXIMUM, SUM
from pdedge_export.compiler.lowering.tensor import Array, Operand, Tensor
from pdedge_export.compiler.operators.arithmetic import divide
from pdedge_export.compiler.operators.pooling import mean, reduce
from pdedge_export.compiler.operators.table import operator, require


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
