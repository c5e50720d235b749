"""Pointwise operators."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pdedge_export.codegen import maths
from pdedge_export.codegen.values import Value
from pdedge_export.compiler.lowering.program import Program, check_size
from pdedge_export.compiler.lowering.tensor import Array, Operand, Tensor
from pdedge_export.compiler.operators.table import operator, require

# What each does to constants, and to a kernel's values.
FORMULAS: dict[str, tuple[Callable[..., Any], Callable[..., Value]]] = {
    "Abs": (np.abs, Value.__abs__),
    "Add": (np.add, Value.__add__),
    "Asinh": (np.arcsinh, maths.asinh),
    "Exp": (np.exp, maths.exp),
    "Log": (np.log, maths.log),
    "Max": (lambda *xs: functools.reduce(np.maximum, xs), lambda *xs: functools.reduce(Value.maximum, xs)),
    "Min": (lambda *xs: functools.reduce(np.minimum, xs), lambda *xs: functools.reduce(Value.minimum, xs)),
    "Mul": (np.multiply, Value.__mul__),
    "Neg": (np.negative, Value.__neg__),
    "Reciprocal": (np.reciprocal, lambda x: 1 / x),
    "Relu": (lambda x: np.maximum(x, 0), lambda x: x.maximum(0)),
    "Sigmoid": (lambda x: 1 / (1 + np.exp(-x)), maths.sigmoid),
    "Sqrt": (np.sqrt, maths.sqrt),
    "Sub": (np.subtract, Value.__sub__),
    "Tanh": (np.tanh, maths.tanh),
}


def apply(name: str, program: Program, *operands: Operand) -> Operand:
    on_constants, on_values = FORMULAS[name]
    if any(isinstance(operand, Tensor) for operand in operands):
        return program.pointwise(on_values, *operands)
    check_size(8 * math.prod(np.broadcast_shapes(*(operand.shape for operand in operands))))
    return np.asarray(on_constants(*operands[: getattr(on_constants, "nin", None)]))


for name in FORMULAS:
    operator(name)(functools.partial(apply, name))


@operator("Div")
def divide(program: Program, x: Operand, divisor: Operand) -> Operand:
    if isinstance(divisor, np.ndarray) and divisor.dtype.kind == "i":  # arithmetic on shapes
        require(divisor.size == 1, "integer division by several numbers")
        return np.asarray(np.asarray(x) // divisor)
    if isinstance(divisor, Tensor) and divisor.size >= x.size:
        return program.pointwise(Value.__truediv__, x, divisor)
    return apply("Mul", program, x, apply("Reciprocal", program, divisor))


@operator("Clip")
def clip(program: Program, x: Operand, lowest: Array | None = None, highest: Array | None = None) -> Operand:
    x = x if lowest is None else apply("Max", program, x, lowest)
    return x if highest is None else apply("Min", program, x, highest)
