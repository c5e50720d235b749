"""Operators that only move values about, and sliding windows. Most become strides, and cost nothing."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

from pdedge_export.compiler.lowering.program import Program, check_size
from pdedge_export.compiler.lowering.tensor import Array, Operand, Rearrangement, Tensor
from pdedge_export.compiler.operators.table import operator, require


def _arranged(x: Operand, rearrange: Rearrangement) -> Operand:
    return x.arranged(rearrange) if isinstance(x, Tensor) else rearrange(x)


def _along(axis: int, x: Operand, index: int | slice) -> Operand:
    return x[(slice(None),) * range(x.ndim)[axis] + (index, ...)]


@operator("Constant")
def constant(program: Program, *, value: Array) -> Array:
    return value


@operator("ConstantOfShape")
def constant_of_shape(program: Program, shape: Array, *, value: Array | None = None) -> Array:
    return np.broadcast_to(np.float32(0) if value is None else value.reshape(()), shape.tolist())


@operator("Identity")
def identity(program: Program, x: Operand) -> Operand:
    return x


@operator("Cast")
def cast(program: Program, x: Operand, *, to: int, saturate: int = 1) -> Operand:
    if isinstance(x, Tensor):
        require(to == onnx.TensorProto.FLOAT, "a cast to anything but float")
        return x
    check_size(8 * x.size)
    return x.astype(onnx.helper.tensor_dtype_to_np_dtype(to))


@operator("Shape")
def shape_of(program: Program, x: Operand, *, start: int = 0, end: int | None = None) -> Array:
    return np.array(x.shape[start:end], np.int64)


@operator("Reshape")
def reshape(program: Program, x: Operand, shape: Sequence[int], *, allowzero: int = 0) -> Operand:
    sizes = [int(size) or x.shape[axis] for axis, size in enumerate(shape)]
    return program.reshaped(x, sizes) if isinstance(x, Tensor) else x.reshape(sizes)


@operator("Flatten")
def flatten(program: Program, x: Operand, *, axis: int = 1) -> Operand:
    return reshape(program, x, [math.prod(x.shape[:axis]), -1])


@operator("Transpose")
def transpose(program: Program, x: Operand, *, perm: list[int] | None = None) -> Operand:
    return _arranged(x, lambda cells: cells.transpose(perm))


@operator("Squeeze")
def squeeze(program: Program, x: Operand, axes: Array | None = None) -> Operand:
    return _arranged(x, lambda cells: cells.squeeze(None if axes is None else tuple(axes)))


@operator("Unsqueeze")
def unsqueeze(program: Program, x: Operand, axes: Array) -> Operand:
    return _arranged(x, lambda cells: np.expand_dims(cells, tuple(axes)))


@operator("Expand")
def expand(program: Program, x: Operand, shape: Array) -> Operand:
    return _arranged(x, lambda cells: np.broadcast_to(cells, np.broadcast_shapes(cells.shape, tuple(shape))))


@operator("Gather")
def gather(program: Program, x: Operand, index: Array, *, axis: int = 0) -> Operand:
    require(index.size == 1 and index.ndim <= 1, "gathering at several indices")
    picked = _along(axis, x, int(index.item()))
    return unsqueeze(program, picked, np.array([axis])) if index.ndim else picked


@operator("Slice")
def slice_of(
    program: Program, x: Operand, starts: Array, ends: Array, axes: Array | None = None, steps: Array | None = None
) -> Operand:
    for i, (start, end) in enumerate(zip(starts, ends, strict=True)):
        x = _along(i if axes is None else axes[i], x, slice(start, end, None if steps is None else steps[i]))
    return x


@operator("Split")
def split(
    program: Program, x: Operand, sizes: Array | None = None, *, axis: int = 0, num_outputs: int
) -> list[Operand]:
    lengths = [math.ceil(x.shape[axis] / num_outputs)] * num_outputs if sizes is None else sizes
    edges = itertools.pairwise(itertools.accumulate(lengths, initial=0))
    return [_along(axis, x, slice(start, end)) for start, end in edges]


@operator("Concat")
def concat(program: Program, *parts: Operand, axis: int) -> Operand:
    check_size(8 * sum(part.size for part in parts))
    tensors = [part for part in parts if isinstance(part, Tensor)]
    if not tensors:
        return np.concatenate([np.asarray(part) for part in parts], axis)
    shape, lengths = list(parts[0].shape), np.array([part.shape[axis] for part in parts])
    shape[axis] = int(lengths.sum())
    out = Tensor.of(program.allocate(shape, order=tensors[0].memory_order()))
    for place, part in zip(split(program, out, lengths, axis=axis, num_outputs=len(parts)), parts, strict=True):
        program.assign(program.tensor(place).views[0], part)
    return out


@operator("Pad")
def pad(program: Program, x: Tensor, pads: Array, fill: Array | None = None, *, mode: str = "constant") -> Tensor:
    require(mode == "constant", f"{mode} padding")
    margins = list(zip(pads[: x.ndim].tolist(), pads[x.ndim :].tolist(), strict=True))
    return program.padded(x, margins, x.memory_order(), 0 if fill is None else fill.item())


def channels_last(x: Tensor) -> list[int]:
    return [0, *range(2, x.ndim), 1]


def windows(
    program: Program,
    x: Tensor,
    fill: float,
    *,
    kernel_shape: Sequence[int],
    strides: Sequence[int] = (),
    pads: Sequence[int] = (),
    dilations: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
) -> Tensor:
    """For convolution and pooling: (batch, channel, *space) → (batch, channel, *position, *tap)."""
    require(auto_pad == "NOTSET" and not ceil_mode, "automatic padding")
    rank = x.ndim - 2
    strides, dilations = strides or [1] * rank, dilations or [1] * rank
    if any(pads):
        margins = [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)]
        x = program.padded(x, margins, channels_last(x), fill)
    reach = tuple((size - 1) * dilation + 1 for size, dilation in zip(kernel_shape, dilations, strict=True))
    slid = x.arranged(lambda cells: sliding_window_view(cells, reach, tuple(range(2, 2 + rank))))
    result = slid[(..., *(slice(None, None, step) for step in [*strides, *dilations]))]
    check_size(result.size)
    return result
