"""Winograd's F(4, 5) along the rows of an integer convolution: four outputs for 8 products in place of 20, exactly.

Inputs and weights are read as polynomials and evaluated at eight points, which keeps them within 16 bits. Getting
the outputs back takes a division by 360 = 45 × 8. Sums may wrap, so we multiply by 45's inverse modulo 2³² and shift.
"""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pdedge_export.codegen.values import I16, I32, Value
from pdedge_export.compiler.lowering.matmul import matmul
from pdedge_export.compiler.lowering.program import Program
from pdedge_export.compiler.lowering.tensor import Array, Tensor

TAPS, OUTPUTS = 5, 4
POINTS = [(0, 1), (1, 1), (-1, 1), (2, 1), (-2, 1), (1, 2), (-1, 2), (1, 0)]  # p/q; the last is infinity
ODD_DIVISOR, SHIFT = 45, 3
FEWEST_CHANNELS = 8  # with fewer, the transforms cost more than they save


def _powers(count: int) -> Array:
    return np.array([[p**i * q ** (count - 1 - i) for i in range(count)] for p, q in POINTS])


def _vanishing_except(own: tuple[int, int]) -> Array:
    """The polynomial that is zero at every other point."""
    factors = [np.array([-p, q]) for p, q in POINTS if (p, q) != own]
    return functools.reduce(np.convolve, factors)


INPUT = np.array([_vanishing_except(point) for point in POINTS])
OUTPUT = _powers(OUTPUTS).T * ((ODD_DIVISOR << SHIFT) // (INPUT * _powers(len(POINTS))).sum(axis=1))


def suits(x: Tensor, weights: Array) -> bool:
    """Whether an unpadded, dense convolution with unit strides can take this route."""
    return (
        x.kind == I16
        and (x.ndim, weights.shape[-1]) == (4, TAPS)
        and (x.shape[-1] - TAPS + 1) % OUTPUTS == 0
        and x.shape[1] >= FEWEST_CHANNELS
        and 255 * abs(weights).sum(axis=(1, 2, 3)).max() < 2 ** (31 - SHIFT)
    )


def convolve(program: Program, x: Tensor, weights: Array, bias: Array) -> Tensor:
    """(batch, channel, y, x) → (batch, y, x, filter)."""
    spans = x.arranged(lambda cells: sliding_window_view(cells, len(POINTS), 3)[:, :, :, ::OUTPUTS])
    spans = spans.transposed([4, 0, 3, 2, 1])  # sample of the span, batch, span, y, channel
    evaluated = program.allocate(spans.shape, I16)
    for point, row in enumerate(INPUT):
        program.assign(evaluated[point], _combination(program, row, spans))

    taps = Tensor.of(evaluated).arranged(lambda cells: sliding_window_view(cells, weights.shape[2], 3)).moved(-1, -2)
    macs = program.macs
    sums = matmul(program, taps, np.einsum("pk,fcyk->pycf", _powers(TAPS), weights), batch_rank=1)
    _, batch, across, height, filters = sums.shape
    out = program.allocate((batch, height, across, OUTPUTS, filters), I32)
    program.macs = macs + batch * height * across * OUTPUTS * weights.size

    inverse, biases = pow(ODD_DIVISOR, -1, 2**32), Tensor.of(program.store(bias, I32))
    for column, row in enumerate(OUTPUT):
        scaled = _combination(program, row, sums).moved(1, 2)
        exact = program.pointwise(lambda total, own: (total * inverse >> SHIFT) + own, scaled, biases, kind=I32)
        program.assign(out[..., column, :], exact)
    return program.reshaped(Tensor.of(out), (batch, height, -1, filters))


def _combination(program: Program, coefficients: Array, terms: Tensor) -> Tensor:
    used = np.flatnonzero(coefficients)

    def weighted_sum(*values: Value) -> Value:
        weighted = [value * int(coefficients[i]) for i, value in zip(used, values, strict=True)]
        return sum(weighted[1:], weighted[0])

    return program.pointwise(weighted_sum, *(terms[i] for i in used), kind=terms.kind)
