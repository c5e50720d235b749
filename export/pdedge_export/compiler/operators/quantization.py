"""QuantizeLinear and DequantizeLinear. Codes are held in 16 bits, the width that every CPU multiplies fastest."""

import numpy as np

from pdedge_export.codegen import maths
from pdedge_export.codegen.values import F32, I16, I32
from pdedge_export.compiler.lowering.program import Program
from pdedge_export.compiler.lowering.tensor import Array, Operand, Quantized, Tensor
from pdedge_export.compiler.operators.table import operator, require


@operator("QuantizeLinear")
def quantize(program: Program, x: Tensor, scale: Array, zero_point: Array | None = None, *, axis: int = 1) -> Tensor:
    zero_point = np.zeros((), np.uint8) if zero_point is None else zero_point
    require(scale.size == 1 and zero_point.itemsize == 1, "anything but one scale and 8-bit codes for an activation")
    codes, zero, inverse = np.iinfo(zero_point.dtype), zero_point.item(), (1 / scale).item()
    return program.pointwise(
        lambda value: (maths.rounded((value * inverse).clip(codes.min - zero, codes.max - zero)) + zero).to(I16),
        x,
        kind=I16,
    )


@operator("DequantizeLinear")
def dequantize(
    program: Program, codes: Operand, scale: Array, zero_point: Array | None = None, *, axis: int = 1
) -> Quantized:
    zero = np.zeros((), np.int32) if zero_point is None else zero_point.astype(np.int32)
    if isinstance(codes, Tensor):
        offset = zero.item()
        return Quantized(program.pointwise(lambda code: code - offset, codes, kind=I16), scale.reshape(()))
    along_axis = [-1 if each == axis % codes.ndim else 1 for each in range(codes.ndim)]
    return Quantized(codes - zero.reshape(along_axis), scale.reshape(along_axis))


def dequantized(program: Program, x: Operand | Quantized) -> Operand:
    if not isinstance(x, Quantized):
        return x
    if isinstance(x.codes, Tensor):
        return program.pointwise(lambda code, scale: code.to(I32).to(F32) * scale, x.codes, x.scale)
    return np.asarray(x.codes * x.scale, np.float32)
