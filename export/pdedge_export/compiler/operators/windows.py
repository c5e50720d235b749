"""The sliding windows of convolution and pooling."""

from collections.abc import Sequence

from numpy.lib.stride_tricks import sliding_window_view

from pdedge_export.compiler.lowering.program import Program, check_size
from pdedge_export.compiler.lowering.tensor import Tensor
from pdedge_export.compiler.operators.table import require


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
    """(batch, channel, *space) → (batch, channel, *position, *tap)."""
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
