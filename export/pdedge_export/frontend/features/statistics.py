"""Mean, largest magnitude, standard deviation, peak factor, skewness and kurtosis."""

from pdedge_export.codegen.kernel import Kernel, Library
from pdedge_export.codegen.maths import sqrt
from pdedge_export.codegen.values import F32, Value
from pdedge_export.frontend.features.rows import GRAIN, Row, Rows, combined

FLAT = 1e-6  # a spread this small, as a fraction of the model's scale, is no signal
LARGEST = 1e15  # features saturate here, so that their squares stay finite


def statistics(library: Library, length: int) -> Kernel:
    """Also standardises each slice in place, to a mean of 0 and a range of 1, so that no later kernel sees its size.

    A filtered row stands for `factor` × row + `pivot_factor` × pivot + `shift`.
    """
    with library.kernel("statistics", [F32], [F32], F32, F32, F32, exported=False) as k:
        rows, summary = map(Rows, k.arguments[:2])
        factor, pivot_factor, shift = (argument.splat(k.cpu.lanes) for argument in k.arguments[2:])
        centre, lowest, highest = _extent(k, rows, length)
        spread = (highest - lowest).maximum(1e-30)
        inverse = (factor < 0).select(spread.like(-1), 1) / spread
        second, third, fourth = _standardise(k, rows, length, centre, inverse)

        ends = [(end - centre) * inverse for end in (lowest, highest)]
        low, high = ends[0].minimum(ends[1]), ends[0].maximum(ends[1])
        size = (spread * abs(factor)).clip(1e-18, LARGEST)
        mean = (centre * factor + (summary[Row.PIVOT] * pivot_factor + shift)).clip(-LARGEST, LARGEST)
        largest = abs(mean + low * size).maximum(abs(mean + high * size))
        peak_factor = largest / sqrt(second * size * size + mean * mean + FLAT**2)
        floor = FLAT / size
        weight = 1 / (second + floor * floor)
        skewness, kurtosis = third * weight * sqrt(weight), fourth * weight * weight
        (summary + Row.MEAN).write([mean, largest, sqrt(second) * size, peak_factor, skewness, kurtosis])
        summary[Row.RANGE], summary[Row.LOWEST] = size, low
    return k


def _extent(k: Kernel, rows: Rows, length: int) -> tuple[Value, Value, Value]:
    total, lowest, highest = k.variable(0, F32, rows.width), k.variable(rows[0]), k.variable(rows[0])
    for start in k.range(0, length, GRAIN):
        block = (rows + start).read(GRAIN)
        total.set(total + combined(block))
        lowest.set(lowest.minimum(combined(block, Value.minimum)))
        highest.set(highest.maximum(combined(block, Value.maximum)))
    return (total * (1 / length)).clip(lowest, highest), lowest, highest


def _standardise(k: Kernel, rows: Rows, length: int, centre: Value, inverse: Value) -> list[Value]:
    """The second, third and fourth moments of the rows that it leaves."""
    sums = [[k.variable(0, F32, rows.width) for _ in range(3)] for _ in range(2)]
    for start in k.range(0, length, GRAIN):
        block = rows + start
        for row in range(GRAIN):
            x = block[row] = (block[row] - centre) * inverse
            square = x * x
            for total, power in zip(sums[row % 2], (square, square * x, square * square), strict=True):
                total.set(total + power)
    return [(even + odd) * (1 / length) for even, odd in zip(*sums, strict=True)]
